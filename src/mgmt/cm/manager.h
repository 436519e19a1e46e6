/*
 * The connection manager of every host: what ib_cm, the port spaces of rdma_cm
 * and the SA client do in Linux. It runs in the daemon.
 */
#pragma once

#include "base/list.h"
#include "mgmt/cm/index.h"
#include "mgmt/cm/protocol.h"

struct cm;
struct cm_client;

/* None of these may call back into the manager. */
struct cm_ops {
	void (*transmit)(struct cm *cm, uint32_t port,
			 const struct mad_packet *packet);
	/* Have cm_expire() called no later than `deadline`. */
	void (*wake_at)(struct cm *cm, uint64_t deadline);
	void (*notify)(struct cm_client *client,
		       const struct cm_notice *notice);
};

/* Zero it, and set the first two. */
struct cm {
	const struct fabric *fabric;
	const struct cm_ops *ops;

	struct list ids;
	uint32_t last_serial;
	struct index ports;
	struct index by_local_id;
	struct index by_remote_id;
	struct index by_remote_qpn;
	struct list timers;
	struct list memberships;
	struct list early;
	uint32_t early_count;
};

/* A process. Zero it, and set the first three. */
struct cm_client {
	struct cm *cm;
	uint32_t host;
	pid_t pid;
	/* Set by its owner while it should get no new requests. */
	bool congested;

	struct index by_handle;
	struct list ids;
	uint32_t last_handle;
};

void cm_perform(struct cm_client *client, const struct cm_command *command,
		struct cm_reply *reply);
/* The process has gone: end its connections, and free its ports. */
void cm_client_close(struct cm_client *client);

/* Offer it a MAD that has come to `port`. Returns whether it was the CM's. */
bool cm_receive(struct cm *cm, uint32_t port, const struct mad_packet *packet);
void cm_expire(struct cm *cm, uint64_t now);
