/*
 * The rdma_cm ids that are bound or have a connection, for any client to see.
 */
#pragma once

#include "mgmt/cm/manager.h"

/* The values of Linux's enum rdma_cm_state. */
enum cm_record_state {
	CM_RECORD_CONNECTED = 5,
	CM_RECORD_DISCONNECTED = 6,
	CM_RECORD_BOUND = 7,
	CM_RECORD_LISTENING = 8,
};

struct cm_record {
	/* Counts up as ids are made. */
	uint32_t serial;
	uint32_t host;
	/* 0 from another PID namespace. */
	int32_t pid;
	uint32_t qpn;
	uint8_t qp_type;
	uint8_t state;
	struct cm_binding own;
	/* Its family is 0 without a connection. */
	union socket_address peer;
};

/* In the daemon: fill the asker's empty memfd. Returns 0 or -errno. */
int cm_records_write(const struct cm *cm, int fd);

/*
 * Ask the daemon at `socket`. Gives the count, and an array for the caller to
 * free; or -errno.
 */
int cm_records_read(int socket, struct cm_record **records);
