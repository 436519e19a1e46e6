/*
 * Between rdma_cm in a process and the connection manager in the daemon: see
 * MAD_FILE_CM. The process keeps ids, events and what follows from the model.
 * The daemon keeps what must be shared or outlive it: ports, the state of each
 * connection, timers and memberships of groups.
 *
 * Commands and replies use FD_CHANNEL. Notices come on FD_ARRIVALS, which is a
 * second socket.
 */
#pragma once

#include "mgmt/cm/request.h"

/*
 * A process names its ids below this. The daemon names those of connection
 * requests from here to INT32_MAX: librdmacm indexes an array with the int.
 */
#define CM_FIRST_PASSIVE_HANDLE 0x40000000U
#define CM_LEASE_PORTS 16
#define CM_RESPONSE_TIMEOUT 20
#define CM_RETRIES 15
#define CM_ROCE_HOP_LIMIT 64

enum cm_command_type {
	/*
	 * Take `binding`, or any port for number 0, and give `number`. For an
	 * id that is bound, it changes the options.
	 */
	CM_BIND,
	/* Set CM_LEASE_PORTS source ports aside. Gives the first `number`. */
	CM_LEASE,
	/* With the `binding` as it is now. */
	CM_LISTEN,
	/* Ask the SA for the rest of `message.path`. */
	CM_FIND_PATH,
	/* Join the group `message.path.dest_gid`, until CM_DESTROY. */
	CM_JOIN,
	/*
	 * The daemon adds ids, TID and GUID. DREQ stands for DREP if need be.
	 */
	CM_SEND,
	/* Stop waiting for the RTU. */
	CM_ESTABLISH,
	CM_DESTROY,
	/* Destroy a request without an answer, so that it is sent again. */
	CM_IGNORE,
};

struct cm_binding {
	union socket_address address;
	/* The fabric's port, or FABRIC_NONE for all of the host's. */
	uint32_t port;
	/* RDMA_PS_, which the address's port number is in. */
	uint16_t space;
	uint8_t reusable;
	uint8_t one_family;
};

struct cm_command {
	uint32_t type;
	uint32_t handle;
	uint8_t wants_reply;
	/* For CM_SEND: --time-scale, or 0. */
	double time_scale;
	/* For CM_FIND_PATH. */
	uint8_t qos_class;
	uint32_t timeout_ms;
	/* For CM_JOIN: IB_JOIN_STATE_. */
	uint8_t join_state;
	struct cm_binding binding;
	struct cm_message message;
};

struct cm_reply {
	/* 0 or -errno. */
	int32_t status;
	uint16_t number;
};

enum cm_notice_type {
	/* The path of a REQ or SIDR_REQ is as the receiver sees it. */
	CM_RECEIVED,
	/* Nothing has answered the last `message.attribute`. */
	CM_UNANSWERED,
	CM_TIMEWAIT_OVER,
	/*
	 * The end of CM_FIND_PATH or CM_JOIN: `message.path`, or else `status`
	 * and the MAD's in `message.status`.
	 */
	CM_SA_ANSWERED,
};

struct cm_notice {
	uint32_t type;
	uint32_t handle;
	/* For a new id. */
	uint32_t listener;
	int32_t status;
	struct cm_message message;
};

/* For ids, PSNs and ports, which a stranger must not guess. */
uint32_t cm_random(void);

/* Whether the request's addresses suit a listener on its port. */
bool cm_binding_takes(const struct cm_binding *binding,
		      const struct cm_message *request);
