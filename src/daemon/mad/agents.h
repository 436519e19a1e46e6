/* Registered agents: who gets a MAD, and which of its requests still wait. */
#pragma once

#include "daemon/mad/plane.h"

struct mad_agent;

struct mad_agent_ops {
	/*
	 * A MAD of `address->length` bytes has come, or a send has timed out.
	 * At least MAD_SIZE bytes are there.
	 */
	void (*receive)(struct mad_agent *agent,
			const struct ib_user_mad_hdr *address, const void *mad);
	/* Whether its process has gone, unnoticed so far. May be NULL. */
	bool (*is_abandoned)(const struct mad_agent *agent);
};

/* Its owner zeroes it, and sets the first four. */
struct mad_agent {
	struct mad_plane *plane;
	const struct mad_agent_ops *ops;
	/* One that has a LID. */
	uint32_t port;
	struct mad_registration registration;

	uint32_t tid_prefix;
	struct list_node node;
	struct list sends;
};

/* A MAD that awaits a response, or RMPP's acknowledgements, or both. */
struct mad_send {
	struct list_node agent_node;
	struct list_node plane_node;
	struct mad_agent *agent;
	struct ib_user_mad_hdr address;
	/* For RMPP, only its headers count. */
	struct mad_packet packet;
	uint64_t deadline;
	uint32_t retries_left;

	/* For RMPP: the whole message, if longer than `packet`. Owned. */
	uint8_t *whole;
	/* These count segments, and are all 0 without RMPP. */
	uint32_t segments;
	uint32_t sent;
	uint32_t acknowledged;
	uint32_t window_end;
};

/* Returns 0, or -EINVAL when another agent serves one of its methods. */
int agent_register(struct mad_agent *agent);
/* What it was sending or receiving ends without a word. */
void agent_unregister(struct mad_agent *agent);

/* NULL when nobody wants the packet. */
struct mad_agent *agent_for_packet(struct mad_plane *plane, uint32_t port,
				   const struct mad_packet *packet);

static inline bool agent_reassembles(const struct mad_agent *agent,
				     const struct umad_rmpp_packet *mad)
{
	return agent->registration.whole_messages && mad_is_rmpp(mad);
}

/* Hand over a message, which came in `packet` or in several like it. */
void agent_take(struct mad_agent *agent, const struct mad_packet *packet,
		const void *mad, size_t length);

/*
 * Send the MAD of a MAD_SEND or MAD_AWAIT, with its TID as it is. It owns
 * `whole`, which is NULL or all of a longer MAD. Returns 0, -EINVAL or -ENOMEM.
 */
int agent_send(struct mad_agent *agent, const struct mad_message *message,
	       void *whole);

/* Whether a request with this class and TID still waits. */
bool agent_awaits(const struct mad_agent *agent, const struct umad_hdr *header);

/* The agent's send that `packet`, from the other end, belongs to; or NULL. */
struct mad_send *agent_find_send(const struct mad_agent *agent,
				 const struct mad_packet *packet);

/* Start the wait anew. */
void send_wait(struct mad_send *send);
void send_end(struct mad_send *send);
/* Retry, or fail, the sends that are due. */
void sends_expire(struct mad_plane *plane, uint64_t now);
