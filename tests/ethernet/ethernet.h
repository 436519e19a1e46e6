/*
 * What the Ethernet tests add to the verbs harness. A case ends with finish(),
 * which fails if any queue holds a frame that the case did not expect.
 */
#pragma once

#include <infiniband/mlx5dv.h>

#include "../verbs/harness.h"
#include "packet.h"

#define HASH_IPV4 (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define HASH_IPV6 (IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6)
#define HASH_TCP (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP)
#define HASH_UDP (IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)
#define HASH_INNER (1ULL << 31)

/* objects.c: what finish() destroys, the newest first. */

enum object_kind {
	OBJECT_CONTEXT,
	OBJECT_PD,
	OBJECT_MEMORY,
	OBJECT_MR,
	OBJECT_CQ,
	OBJECT_QP,
	OBJECT_WQ,
	OBJECT_TABLE,
	OBJECT_COUNTERS,
	OBJECT_FLOW,
	OBJECT_QUEUE,
	OBJECT_WIRE,
};

/* Fails on NULL. Returns `object`. */
void *keep(enum object_kind kind, void *object);
/* Destroy it now. */
void discard(void *object);
void finish(void);
/* A PD of a new context, whose frames are not the usual context's own. */
struct ibv_pd *another_pd(void);

/* queue.c: raw QPs, WQs and hash QPs. */

#define QUEUE_DEPTH 128

struct queue_options {
	/* NULL is the usual one. */
	struct ibv_pd *pd;
	/* A WQ, and not a QP. */
	bool work_queue;
	bool strips_vlan;
	/* With no receives posted. */
	bool empty;
	/* MLX5DV_QP_CREATE_*. */
	uint32_t driver_flags;
};

/* A raw QP in RTS, or a WQ in RDY, with QUEUE_DEPTH receives. */
struct queue {
	struct ibv_qp *qp;
	struct ibv_wq *wq;
	uint32_t number;
	struct ibv_cq *send_cq;
	struct ibv_cq_ex *cq;
	struct mlx5dv_cq ring;
	struct ibv_mr *mr;
	/* Room to send from. */
	uint8_t *bytes;
	uint32_t posted, polled;
};

struct received {
	enum ibv_wc_status status;
	uint32_t length, tag, hash, flags;
	uint16_t vlan;
	uint64_t timestamp;
	struct mlx5_cqe64 entry;
	/* Valid until QUEUE_DEPTH - 1 more frames have come. */
	const uint8_t *bytes;
};

struct queue *queue_create(const struct queue_options *how);
#define QUEUE(...) queue_create(&(struct queue_options){ __VA_ARGS__ })
int try_wq_state(struct ibv_wq *wq, enum ibv_wq_state state);
void post_slot(struct queue *queue, uint32_t size);
/* Wait for the next completion, and after a frame post another receive. */
struct received receive(struct queue *queue);
struct received expect_frame(struct queue *queue,
			     const struct test_frame *frame);
/* Post it with the form's API, signalled, and return how it ended. */
enum ibv_wc_status try_send(struct queue *queue, struct ibv_send_wr *request);
void send_frame(struct queue *queue, const struct test_frame *frame,
		unsigned int flags);
/* `count` copies, with many under way at once. */
void send_stream(struct queue *queue, const struct test_frame *frame,
		 uint32_t count);
void port_mac(uint8_t mac[ETH_ALEN]);

#define RSS_QUEUES 4

struct spread {
	struct queue *queues[RSS_QUEUES];
	struct ibv_rwq_ind_table *table;
};

struct spread spread_create(void);
struct ibv_qp_init_attr_ex hash_attributes(struct ibv_rwq_ind_table *table,
					   uint64_t fields);
/* With the tunnel flag, as hardware wants. */
struct ibv_qp *hash_qp(struct ibv_rwq_ind_table *table, uint64_t fields);

/* rule.c: flows and counters. */

struct rule {
	enum ibv_flow_attr_type type;
	uint32_t flags;
	uint16_t priority;
	/* Up to the first that has no type. Their sizes need not be set. */
	struct ibv_flow_spec specs[11];
};

/* clang-format off */
#define RULE(...) (&(struct rule){ __VA_ARGS__ })
#define SPEC(member, kind, ...) { .member = { .type = (kind), __VA_ARGS__ } }
#define ETH(...) SPEC(eth, IBV_FLOW_SPEC_ETH, __VA_ARGS__)
#define IPV4(...) SPEC(ipv4, IBV_FLOW_SPEC_IPV4, __VA_ARGS__)
#define IPV4_EXT(...) SPEC(ipv4_ext, IBV_FLOW_SPEC_IPV4_EXT, __VA_ARGS__)
#define IPV6(...) SPEC(ipv6, IBV_FLOW_SPEC_IPV6, __VA_ARGS__)
#define TCP(...) SPEC(tcp_udp, IBV_FLOW_SPEC_TCP, __VA_ARGS__)
#define UDP(...) SPEC(tcp_udp, IBV_FLOW_SPEC_UDP, __VA_ARGS__)
#define VNI(id) SPEC(tunnel, IBV_FLOW_SPEC_VXLAN_TUNNEL, MASKED(tunnel_id, BE32(id), BE32(0xffffff)))
#define GRE_SPEC(...) SPEC(gre, IBV_FLOW_SPEC_GRE, __VA_ARGS__)
#define MPLS(...) SPEC(mpls, IBV_FLOW_SPEC_MPLS, __VA_ARGS__)
#define INSIDE(member, kind, ...) SPEC(member, IBV_FLOW_SPEC_##kind | IBV_FLOW_SPEC_INNER, __VA_ARGS__)
#define TAG(id) SPEC(flow_tag, IBV_FLOW_SPEC_ACTION_TAG, .tag_id = (id))
#define DROP SPEC(drop, IBV_FLOW_SPEC_ACTION_DROP)
#define COUNT(object) SPEC(flow_count, IBV_FLOW_SPEC_ACTION_COUNT, .counters = (object))
#define MASKED(field, value, bits) .val.field = (value), .mask.field = (bits)
#define EXACT16(field, value) MASKED(field, BE16(value), UINT16_MAX)
#define EXACT32(field, value) MASKED(field, value, UINT32_MAX)
#define TO_PORT(port) UDP(EXACT16(dst_port, port))
/* clang-format on */

struct ibv_flow *try_flow(struct ibv_qp *qp, const struct rule *rule);
struct ibv_flow *add_flow(struct ibv_qp *qp, const struct rule *rule);
/* A new raw QP with this one flow. */
struct queue *queue_for(const struct rule *rule);

int try_point(struct ibv_counters *counters,
	      enum ibv_counter_description description, uint32_t index);
struct ibv_counters *counters_without_points(void);
/* With packets at index 0 and bytes at 1. */
struct ibv_counters *counters_create(void);
void expect_counts(struct ibv_counters *counters, uint64_t packets,
		   uint64_t bytes);
/* What `softhca flows --json | jq -cj FILTER` prints. */
const char *flows(const char *filter);
/* Frames dropped for this reason, on all ports. */
uint64_t drops(const char *reason);

/* wire.c: a sender on another host. */

/* Call it before touching the device. */
void wire_start(void);
/* Returns once the send has completed. */
void wire_send(const struct test_frame *frame);
/* Send it, and return the frame as the switch pads it. */
struct test_frame wire_packet(const struct packet *packet);
#define WIRE(...) wire_packet(&(struct packet){ __VA_ARGS__ })
void wire_stop(struct peer *peer);
