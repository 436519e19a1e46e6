/* Both ends of a connection in one process, through stock librdmacm. */
#pragma once

#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <string.h>

#include "../unit/unit.h"

/* The default host's two adapters. A case's state is one of these. */
#define INFINIBAND "127.2.0.0"
#define ETHERNET "127.1.0.0"

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define CASE_AT(name, address)                                                 \
	{                                                                      \
#name " at " address, name, set_up, tear_down, address         \
	}
#define ON_BOTH(name) CASE_AT(name, INFINIBAND), CASE_AT(name, ETHERNET)

#define assert_ok(call) assert_return_code(call, errno)
#define assert_fails(call, error)                                              \
	do {                                                                   \
		assert_int_equal(call, -1);                                    \
		assert_int_equal(errno, error);                                \
	} while (0)

/* Made for each case, and closed after it with all their ids. */
extern struct rdma_event_channel *passive, *active;

int set_up(void **state);
/* It fails the case if softhca has said anything that was not expected. */
int tear_down(void **state);
/* Since the last call, softhca has printed one line, with `part` in it. */
void assert_explained(const char *part);

/* The result lasts until the next call but three. */
struct sockaddr *address(const char *ip, int port);
/* It lasts until the next call. */
const char *ip_of(const struct sockaddr *address);

struct rdma_cm_id *new_id(struct rdma_event_channel *channel,
			  enum rdma_port_space space);
void destroy(struct rdma_cm_id *id);
struct rdma_cm_id *listen_at(const char *ip, enum rdma_port_space space);
/* An id with a route to the listener's port at `ip`. */
struct rdma_cm_id *route_to(const char *ip, struct rdma_cm_id *listener);
void add_qp(struct rdma_cm_id *id);
/* Parameters for an id that has none. Each call makes up a new QP number. */
struct rdma_conn_param *without_qp(void);

bool has_event(struct rdma_event_channel *channel, int wait_ms);
/*
 * Take the next event. The copy, with its private data, lasts until the next.
 */
const struct rdma_cm_event *expect(struct rdma_event_channel *channel,
				   enum rdma_cm_event_type type, int status);

struct pair {
	struct rdma_cm_id *listener;
	struct rdma_cm_id *client;
	struct rdma_cm_id *server;
};

/* With QPs, as far as the server's CONNECT_REQUEST. */
struct pair request(struct rdma_cm_id *listener, const char *ip);
void establish(const struct pair *pair);
/* A SEND from one arrives at the other. */
void assert_data_flows(struct rdma_cm_id *from, struct rdma_cm_id *to);
