/*
 * What the Ethernet examples share. It needs only rdma-core, and ends the
 * program on any failure.
 */
#pragma once

#include <infiniband/verbs.h>
#include <linux/if_ether.h>

/* Room for one frame, in a sender's or a receiver's memory. */
#define SLOT_SIZE 128
#define BURST 32
#define RECEIVE_QUEUES 4
#define RECEIVE_DEPTH 512
#define VXLAN_PORT 4789

/* For verbs that return an object, and for those that return an errno value. */
void *need(void *object, const char *what);
void check(int err, const char *what);

/* Each is a context of its own. Frames to `mac` loop back to the others. */
struct port {
	struct ibv_context *context;
	struct ibv_pd *pd;
	uint8_t mac[ETH_ALEN];
};

/* Port 1 of the device. */
struct port port_open(const char *device);
void port_close(const struct port *port);
/* A raw packet QP that is ready to send, and has no receive buffers. */
struct ibv_qp *raw_qp_create(const struct port *port, uint32_t send_depth);
void raw_qp_destroy(struct ibv_qp *qp);

/* The addresses and ports of one UDP conversation, in host order. */
struct conversation {
	uint32_t source, dest;
	uint16_t source_port, dest_port;
};

/* Each writes a header for a frame that ends at `end`, and returns its end. */
uint8_t *put_ethernet(uint8_t *at, const uint8_t dest[ETH_ALEN]);
uint8_t *put_ipv4(uint8_t *at, const uint8_t *end, uint8_t protocol,
		  struct conversation conversation);
/* Both IPv4 and UDP. */
uint8_t *put_udp(uint8_t *at, const uint8_t *end,
		 struct conversation conversation);
/* All headers, from the outer Ethernet to the inner UDP. */
void put_vxlan(uint8_t *at, const uint8_t *end, const uint8_t dest[ETH_ALEN],
	       struct conversation inner);

struct sender {
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	/* The caller writes its frames here. */
	uint8_t (*slots)[SLOT_SIZE];
	uint32_t bursts_in_flight;
	struct ibv_send_wr requests[BURST];
	struct ibv_sge pieces[BURST];
};

struct sender *sender_create(const struct port *port, uint32_t slot_count);
/* Post the frames in BURST slots, as one list. */
void sender_burst(struct sender *sender, uint32_t first_slot, uint32_t length);
/* Wait until all that was posted has gone. */
void sender_drain(struct sender *sender);
void sender_destroy(struct sender *sender);

/* Receive queues behind an indirection table, with one CQ. */
struct receiver {
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq *cq;
	struct ibv_wq *queues[RECEIVE_QUEUES];
	struct ibv_rwq_ind_table *table;
	/* How many frames each queue has had. */
	uint64_t frames[RECEIVE_QUEUES];
	struct ibv_recv_wr requests[RECEIVE_QUEUES * RECEIVE_DEPTH];
	struct ibv_sge pieces[RECEIVE_QUEUES * RECEIVE_DEPTH];
};

struct receiver *receiver_create(const struct port *port);
/* A QP that spreads frames over the queues by `enum ibv_rx_hash_fields`. */
struct ibv_qp *receiver_hash_qp(const struct receiver *receiver,
				uint64_t fields);
/* Count what has come, and post its buffers again. Returns how many. */
int receiver_poll(struct receiver *receiver);
void receiver_destroy(struct receiver *receiver);
