/*
 * What clients ask of a fabric's daemon. Each request gets one reply, and the
 * daemon never speaks first. See base/message.h for the framing.
 */
#pragma once

#include "fabric/flow_rule.h"
#include "fabric/model.h"
#include "fabric/operation.h"

#define DAEMON_SOCKET_NAME "socket"

enum request_type {
	/*
	 * Gives the model (descriptor 0) and the index of the host called
	 * `host`, which is plugged in if new. "" is the default host.
	 * -ENOSPC when the fabric is full; -ENXIO when its topology lacks it.
	 */
	REQUEST_ATTACH,
	/* Keep the fabric while a process lives. Descriptor 0 is its pidfd. */
	REQUEST_HOLD,
	/* Keep the fabric until REQUEST_STOP. */
	REQUEST_PERSIST,
	REQUEST_STOP,
	/*
	 * Add `fault`. It lasts as long as the process whose pidfd is
	 * descriptor 0, if there is one. -ENOSPC when there are too many.
	 */
	REQUEST_ADD_FAULT,
	REQUEST_CLEAR_FAULTS,
	/*
	 * Capture at port `index` into the memory of descriptor 1, for as long
	 * as the process whose pidfd is descriptor 0. -ENOSPC as above.
	 */
	REQUEST_START_CAPTURE,
	/*
	 * Gives the memory (descriptor 0) of the capture whose id is `index`.
	 */
	REQUEST_OPEN_CAPTURE,
	/* Change links or counters: see fabric/operation.h. */
	REQUEST_OPERATE,
	/* Gives the steering tables (descriptor 0): see steering/steering.h. */
	REQUEST_STEERING,
	/*
	 * Serve descriptor 0, a SOCK_SEQPACKET socket, as `mad_file` until its
	 * other end is closed. -EAGAIN for an issm file that is in use.
	 */
	REQUEST_OPEN_MAD,
	/* Gives the FD_HOME of `member`: see link/census.h. -ESRCH. */
	REQUEST_CENSUS,
	/* Fill the memfd in descriptor 0: see mgmt/cm/listing.h. */
	REQUEST_CM_IDS,
	/*
	 * Become a member on host `index` for as long as this connection is
	 * open. Brings FD_HOME and perhaps FD_MEMORY. Gives `member`.
	 */
	REQUEST_JOIN,

	/* The rest are for members. */

	/*
	 * Leave FD_RING for `member`, which may be the asker, as an
	 * introduction. Gives that member's `pid`, FD_HOME and FD_MEMORY;
	 * -ESRCH when it is dead.
	 */
	REQUEST_CONNECT,
	/*
	 * Take the oldest introduction: its sender's `member`, `pid`, FD_HOME,
	 * FD_MEMORY and FD_RING, even if the sender has died since. -EAGAIN
	 * when there is none.
	 */
	REQUEST_ACCEPT,
	/*
	 * Add or remove the asker's `group` entry. Equal joins share one entry,
	 * which goes with the last leave. -ENOMEM, -ENOENT.
	 */
	REQUEST_JOIN_GROUP,
	REQUEST_LEAVE_GROUP,
	/* As in steering/editor.h. The first two give `index`. */
	REQUEST_ADD_RULE,
	REQUEST_CLAIM,
	REQUEST_RELEASE,
	/*
	 * The asker only serves others, so it does not keep the fabric alive.
	 */
	REQUEST_SERVE_ONLY,
	/* Gives the UDP socket of --roce (descriptor 0): see link/udp.h. */
	REQUEST_ROCE_SOCKET,
	REQUEST_TYPE_COUNT,
};

/* Positions in struct message_fds. */
enum {
	/* The member's shared memory: see link/home.h. */
	FD_HOME,
	/* Its /proc/self/mem, or -1. */
	FD_MEMORY,
	FD_RING,
};

enum mad_file {
	/* See fabric/mad_channel.h. */
	MAD_FILE_UMAD,
	/* The port has an SM while this is open. */
	MAD_FILE_ISSM,
	/* Each message is the node's new description. */
	MAD_FILE_DESCRIPTION,
	/* rdma_cm for the port's host: see mgmt/cm/protocol.h. */
	MAD_FILE_CM,
	MAD_FILE_COUNT,
};

struct request {
	/* FABRIC_LAYOUT. The daemon answers any other with -EPROTO. */
	uint32_t layout;
	uint32_t type;
	union {
		char host[HOST_NAME_SIZE];
		uint32_t index;
		uint32_t member;
		struct group_entry group;
		struct fault fault;
		struct flow_rule rule;
		struct operation_request operation;
		struct {
			/* enum steering_resource. */
			uint32_t kind;
			uint32_t index;
		} resource;
		struct {
			/* enum mad_file. */
			uint32_t kind;
			uint32_t port;
		} mad_file;
	};
};

struct reply {
	/* 0 or -errno. */
	int32_t status;
	uint32_t index;
	uint32_t member;
	/* As the daemon sees it; 0 from another PID namespace. */
	int32_t pid;
};
