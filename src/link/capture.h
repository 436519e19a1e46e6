/* Giving packets to captures. One thread at a time may use a writer. */
#pragma once

#include "fabric/passage.h"
#include "link/buffer.h"

struct capture_writer {
	const struct fabric *fabric;
	uint32_t lane;
	/* Returns a descriptor of capture `id`, which is closed; or -errno. */
	int (*open)(uint32_t id);
	struct capture_outlet {
		uint32_t id;
		/* NULL if it could not be mapped. */
		struct capture_area *area;
		uint8_t *records;
		/* The reader stood here for too long, plus 1. */
		uint64_t stalled_at;
	} outlets[CAPTURES_MAX];
};

/* A lane's records, or NULL. Children do not inherit them. */
uint8_t *capture_map_lane(int fd, uint32_t lane);

/*
 * `captures` has a bit for each. Begin before the packet can be received, and
 * put it once it has gone. A NULL record says that none went after all.
 */
void capture_begin(struct capture_writer *writer, uint32_t captures);
/* It waits for a slow reader, and drops once that has stopped for a second. */
void capture_put(struct capture_writer *writer, uint32_t captures,
		 const struct capture_record *record,
		 const struct buffer *payload, uint32_t offset);

/* Both, for a packet that nobody can have received yet. */
void capture_show(struct capture_writer *writer, uint32_t captures,
		  const struct capture_record *record,
		  const struct buffer *payload, uint32_t offset);
/* The same for an Ethernet frame without its FCS. */
void capture_show_frame(struct capture_writer *writer, uint32_t captures,
			const struct buffer *frame, bool corrupted);

/*
 * The same for what has come to `port` from another machine, from the BTH on.
 */
void capture_show_arrival(struct capture_writer *writer, uint32_t port,
			  const struct grh_fields *network, uint16_t udp_port,
			  uint16_t id, const uint8_t *packet, uint32_t size);

/* Those of `captures` that see a packet which is lost after it has left. */
uint32_t captures_at_sender(const struct fabric *fabric, uint32_t captures,
			    uint32_t source, uint32_t dest);

/* Unmap the captures that have ended, or all. */
void capture_release(struct capture_writer *writer, bool all);
