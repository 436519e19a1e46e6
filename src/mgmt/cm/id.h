/* What the parts of the connection manager share. */
#pragma once

#include "base/clock.h"
#include "mgmt/cm/manager.h"

enum cm_state {
	CM_IDLE,
	CM_LISTENING,
	CM_REQ_SENT,
	CM_REQ_RECEIVED,
	CM_REP_SENT,
	CM_REP_RECEIVED,
	CM_ESTABLISHED,
	CM_DREQ_SENT,
	CM_DREQ_RECEIVED,
	CM_TIMEWAIT,
	CM_SIDR_REQ_SENT,
	CM_SIDR_REQ_RECEIVED,
	CM_ASKING_SA,
};

struct cm_id {
	struct cm_client *client;
	enum cm_state state;
	struct list_node node;
	struct list_node client_node;
	uint32_t serial;
	struct index_key handle;
	/* Random, so that a stranger cannot speak for the peer. */
	struct index_key local_id;

	/* NULL unless it is bound. */
	struct cm_port *bound_to;
	struct list_node port_node;
	/* A connection too has its addresses here, to be listed. */
	struct cm_binding binding;
	union socket_address peer;
	uint8_t qp_type;

	/* The last that it sent from `port`, whose address serves the next. */
	uint32_t port;
	struct mad_packet packet;
	struct list_node timer_node;
	uint64_t deadline;
	uint64_t timeout;
	uint32_t retries;
	uint32_t retries_left;

	uint32_t peer_id;
	uint32_t peer_qpn;
	uint32_t qpn;
	uint64_t timewait;
	double time_scale;
	/*
	 * With the port and the peer's GUID. They find repeats and leftovers.
	 */
	struct index_key remote_id;
	struct index_key remote_qpn;

	/* For a member of a group, whose record is in `packet`. */
	struct list_node membership_node;
};

static inline uint32_t cm_local_id(const struct cm_id *id)
{
	return id->local_id.words[0];
}

static inline uint64_t cm_scaled(const struct cm_id *id, uint64_t duration)
{
	return duration_scale(duration, id->time_scale);
}

/* manager.c */

/* NULL for lack of memory. */
struct cm_id *cm_id_create_passive(struct cm_client *client);
struct cm_id *cm_id_find(const struct cm *cm, uint32_t local_id);
/* Without a word to the peer. */
void cm_id_free(struct cm_id *id);
/* Send `packet` once, or again each `timeout` until the timer is stopped. */
void cm_transmit(struct cm_id *id, bool repeat);
void cm_timer_start(struct cm_id *id, uint64_t wait);
void cm_timer_stop(struct cm_id *id);
/* Fills in the handle. */
void cm_notify(struct cm_id *id, struct cm_notice *notice);

/* ports.c. Those that return a number give -errno, or 0 or a port's. */

int cm_bind(struct cm_id *id, const struct cm_binding *binding);
int cm_lease(struct cm_id *id);
int cm_listen(struct cm_id *id, const struct cm_binding *binding);
void cm_unbind(struct cm_id *id);
/* The one that takes the request, or else one that will turn it down. */
struct cm_id *cm_find_listener(const struct cm *cm,
			       const struct cm_message *request);

/* connection.c */

int connection_send(struct cm_id *id, struct cm_message message);
void connection_establish(struct cm_id *id);
/* Tell the peer that the id is about to go. */
void connection_abort(struct cm_id *id);
void connection_forget_peer(struct cm_id *id);
/* `may_wait` lets a request wait for its listener. */
void connection_receive(struct cm *cm, uint32_t port,
			const struct mad_packet *packet,
			const struct cm_message *message, bool may_wait);
/* Its timer has run out, with no retries left. */
void connection_time_out(struct cm_id *id);

/* early.c */

/* False when there is no room. */
bool early_hold(struct cm *cm, const struct mad_packet *packet,
		const struct cm_message *request);
/* Whether `packet` repeats or withdraws a request, which then waits no more. */
bool early_forget(struct cm *cm, const struct mad_packet *packet);
/* Take up those that have a listener now, or have waited long enough. */
void early_release(struct cm *cm, uint64_t now);

/* sa_client.c */

int sa_client_find_path(struct cm_id *id, const struct cm_command *command);
int sa_client_join(struct cm_id *id, const struct cm_command *command);
void sa_client_leave(struct cm_id *id);
bool sa_client_receive(struct cm *cm, uint32_t port,
		       const struct mad_packet *packet);
void sa_client_time_out(struct cm_id *id);
