/*
 * Event channels and their ids. One lock, in link.c, covers them all, and every
 * function here is called with it held.
 */
#pragma once

#include <infiniband/verbs.h>
#include <pthread.h>
#include <rdma/rdma_user_cm.h>
#include <semaphore.h>

#include "base/hidden_fd.h"
#include "base/list.h"
#include "kernel/file.h"
#include "kernel/ucma/network.h"
#include "mgmt/cm/index.h"
#include "mgmt/cm/protocol.h"

/* rdma_cm's Q_Key for UD. */
#define UDP_QKEY 0x01234567

/* enum rdma_cm_event_type, whose header cannot be included beside the ABI's. */
enum event_type {
	EVENT_ADDR_RESOLVED,
	EVENT_ADDR_ERROR,
	EVENT_ROUTE_RESOLVED,
	EVENT_ROUTE_ERROR,
	EVENT_CONNECT_REQUEST,
	EVENT_CONNECT_RESPONSE,
	EVENT_CONNECT_ERROR,
	EVENT_UNREACHABLE,
	EVENT_REJECTED,
	EVENT_ESTABLISHED,
	EVENT_DISCONNECTED,
	EVENT_DEVICE_REMOVAL,
	EVENT_MULTICAST_JOIN,
	EVENT_MULTICAST_ERROR,
	EVENT_ADDR_CHANGE,
	EVENT_TIMEWAIT_EXIT,
};

enum id_state {
	ID_IDLE,
	ID_BOUND,
	ID_LISTENING,
	ID_ADDRESS_RESOLVED,
	ID_ROUTE_ASKED,
	ID_ROUTE_RESOLVED,
	/* From here on it has, or had, a connection. */
	ID_CONNECTING,
	ID_REQUESTED,
	ID_ACCEPTED,
	ID_ANSWERED,
	ID_ESTABLISHED,
	ID_DISCONNECTING,
	ID_DISCONNECTED,
	/* Rejected, timed out, or a UD look-up that is over. */
	ID_ENDED,
};

struct channel {
	struct file file;
	/* A forked child may not use its parent's. */
	uint32_t fork_count;
	/* A copy of the program's eventfd, readable while there are events. */
	struct hidden_fd ready;
	sem_t arrivals;
	struct list events;
	struct list ids;
	/* A thread that has waited for an event, and has not yet come back. */
	pthread_t absent_waiter;
	bool has_absent_waiter;
};

/* An rdma_cm_id, or its membership of a multicast group. */
struct id {
	struct index_key handle;
	struct channel *channel;
	struct list_node channel_node;
	/* librdmacm's name for it. With 0 it gets no events. */
	uint64_t uid;
	struct list events;
	uint32_t events_reported;

	enum id_state state;
	uint16_t space;
	uint8_t qp_type;
	union socket_address source;
	union socket_address dest;
	/* Its port is FABRIC_NONE until the id has a device. */
	struct cm_path path;
	bool has_route;
	/* The fabric's when the SA was asked. */
	uint32_t generation;

	bool known_to_daemon;
	/*
	 * Where its port number is from: the daemon, or this process's lease.
	 */
	bool holds_number;
	bool leases_number;
	uint32_t backlog_room;

	uint8_t type_of_service;
	bool reusable;
	bool has_one_family;
	bool one_family;
	bool has_ack_timeout;
	uint8_t ack_timeout;

	uint32_t psn;
	uint32_t qkey;
	uint8_t retry_count;
	/* For this end's QP, by the last REQ or REP in either direction. */
	uint8_t responder_resources;
	uint8_t initiator_depth;
	/* The REQ or REP that the peer sent. */
	struct cm_message peer;

	/* Set in a membership. */
	struct id *member;
	struct list_node member_node;
	struct list memberships;
};

/* A command that has been checked against its row in file.c. */
struct call {
	struct channel *channel;
	struct id *id;
	/* What the program left out is zero. */
	const void *in;
	void *out;
	size_t out_size;
};

/* Copy as much of a response as the program has room for. Returns 0. */
static inline int call_answer(const struct call *call, const void *response,
			      size_t size)
{
	memcpy(call->out, response, MIN(size, call->out_size));
	return 0;
}

static inline uint32_t id_handle(const struct id *id)
{
	return id->handle.words[0];
}

static inline bool id_has_device(const struct id *id)
{
	return id->path.port != FABRIC_NONE;
}

static inline __be64 id_service(const struct id *id,
				const union socket_address *address)
{
	return address->family == AF_IB
		       ? address->ib.sib_sid
		       : cm_service_id(id->space,
				       socket_address_number(address));
}

/* The bytes of a request's private data that are not the program's. */
static inline size_t id_header_size(const struct id *id)
{
	return id->source.family == AF_IB ? 0 : CM_IP_HEADER_SIZE;
}

/* id.c */

/* `handle` is 0, or the daemon's. NULL for lack of memory. */
struct id *id_create(struct channel *channel, uint32_t handle);
struct id *id_find(uint32_t handle);
void id_destroy(struct id *id);
/* The fabric has stopped. */
void ids_lose_devices(void);
void ids_forget_in_child(void);
int ucma_create_id(struct call *call);
int ucma_destroy_id(struct call *call);
int ucma_migrate_id(struct call *call);
int ucma_set_option(struct call *call);

/* events.c */

/* `event` has its type, status and parameters. False if it was not queued. */
bool event_post(struct id *id, struct rdma_ucm_event_resp *event);
void event_post_status(struct id *id, enum event_type type, int status);
/* Requests that the program has not seen go with their listener. */
void events_discard(struct id *id);
/* Move the id, with its events and those requests, to another channel. */
void events_move(struct id *id, struct channel *to);
/* -EAGAIN when there is none. */
int ucma_get_event(struct call *call);

/* bind.c */

/* `to_connect` takes a wildcard's port number from the lease. */
int id_bind(struct id *id, const union socket_address *address,
	    bool to_connect);
void id_set_device(struct id *id, uint32_t port);
struct cm_binding id_binding(const struct id *id);
/* Tell the daemon of an option that has changed since the id was bound. */
int id_rebind(struct id *id);
void lease_return(uint16_t number);
void lease_forget(void);
int ucma_bind_ip(struct call *call);
int ucma_bind(struct call *call);
int ucma_listen(struct call *call);

/* resolve.c */

int ucma_resolve_ip(struct call *call);
int ucma_resolve_addr(struct call *call);
int ucma_resolve_route(struct call *call);
/* 0, or -EAGAIN after a line when its port knows of no SM. */
int id_check_manager(const struct id *id);
/* What the SA did, in words. */
const char *sa_failure(const struct cm_notice *notice, const char *refusal);
void route_take_answer(struct id *id, const struct cm_notice *notice);
/* From `size` bytes of struct ib_path_rec_data. */
int route_set(struct id *id, const void *paths, size_t size);

/* connect.c */

int ucma_connect(struct call *call);
int ucma_accept(struct call *call);
int ucma_reject(struct call *call);
int ucma_disconnect(struct call *call);
int ucma_notify(struct call *call);

/* notices.c */

void notice_take(const struct cm_notice *notice);

/* query.c */

/* The code for twice the packet's life and the adapter's delay. */
uint8_t ack_timeout_for(uint8_t ack_delay, uint8_t packet_life);
uint32_t id_qkey(const struct id *id);
struct ib_uverbs_ah_attr address_handle_for(const struct cm_path *path);
int ucma_init_qp_attr(struct call *call);
int ucma_query(struct call *call);
int ucma_query_route(struct call *call);

/* multicast.c */

int ucma_join_ip_mcast(struct call *call);
int ucma_join_mcast(struct call *call);
int ucma_leave_mcast(struct call *call);
void membership_take_answer(struct id *id, const struct cm_notice *notice);
