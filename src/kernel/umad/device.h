/*
 * An open umad device.
 *
 * The program's descriptor is an eventfd that counts unread messages, so Linux
 * itself serves poll, epoll, blocking, signals and cancellation. A message
 * waits in `inbox` or in the socket, and is counted only once it is there.
 */
#pragma once

#include <pthread.h>

#include "base/hidden_fd.h"
#include "base/list.h"
#include "fabric/mad_channel.h"
#include "fabric/model.h"
#include "kernel/file.h"

/* What one read(2) gives. */
struct umad_record {
	struct list_node node;
	/* `length` counts the MAD's bytes alone. */
	struct ib_user_mad_hdr address;
	struct umad_packet mad;
	/* NULL, or all of a longer MAD. Owned. */
	void *whole;
};

struct umad_agent {
	/* 0 marks a free entry. */
	uint32_t tid_prefix;
	uint8_t qpn;
	bool whole_messages;
	/* No request that the daemon holds has a TID this high. */
	uint64_t fresh_tids;
};

struct umad_device {
	struct file file;
	struct fabric *fabric;
	uint32_t port;
	struct hidden_fd arrivals;

	/* Guards the rest. Nothing under it is a cancellation point. */
	pthread_mutex_t lock;
	struct hidden_fd socket;
	struct list inbox;
	uint32_t inbox_count;
	bool has_pkey_index;
	bool has_had_agents;
	/* The daemon has gone. */
	bool is_dead;
	/* When to look again whether it has, on clock_now(). */
	uint64_t next_check;
	uint32_t sequence;
	/* A Get must not overtake this message until the daemon has seen it. */
	uint32_t last_change;
	bool change_pending;
	uint64_t dice;
	struct umad_agent agents[MAD_CHANNEL_AGENTS];
};

static inline struct umad_device *to_umad_device(struct file *file)
{
	return container_of(file, struct umad_device, file);
}

/* The size of the header before each MAD. */
static inline size_t umad_header_size(const struct umad_device *device)
{
	return device->has_pkey_index ? sizeof(struct ib_user_mad_hdr)
				      : sizeof(struct ib_user_mad_hdr_old);
}

/* The file's operations. They take the lock. */
ssize_t umad_read(struct file *file, void *data, size_t size);
ssize_t umad_write(struct file *file, const void *data, size_t size);

/* Make the descriptor readable `count` more times. It needs no lock. */
void umad_count_arrivals(struct umad_device *device, uint64_t count);

/* For the rest, the caller holds the lock. Errors are -errno. */

/*
 * Send `message`, with `mad` as for mad_message_send(). If it wants a verdict,
 * wait for that, which replaces it, and give its status.
 */
int umad_tell_daemon(struct umad_device *device, struct mad_message *message,
		     const void *mad);
/* Whether the daemon has gone. It may take a few milliseconds to show. */
bool umad_is_dead(struct umad_device *device);
/* Queue a response that the daemon never saw. The caller then counts it. */
int umad_queue(struct umad_device *device,
	       const struct ib_user_mad_hdr *address,
	       const struct umad_packet *mad);
void umad_free_records(struct umad_device *device);
