/*
 * Count the packets and bytes of one flow, DNS, in a mix of traffic.
 *
 * usage: count_flow [DEVICE]
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "port.h"

#define DNS_PORT 53
#define OTHER_PORT 443
#define BURSTS 10
#define FRAME_LENGTH 100

enum {
	PACKETS,
	BYTES,
	POINTS
};

static struct ibv_flow *count_dns(struct ibv_qp *qp,
				  struct ibv_counters *counters)
{
	struct ibv_counter_attach_attr points[POINTS] = {
		{ .counter_desc = IBV_COUNTER_PACKETS, .index = PACKETS },
		{ .counter_desc = IBV_COUNTER_BYTES, .index = BYTES },
	};
	/* Specs follow one another with no padding. */
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_tcp_udp udp;
		struct ibv_flow_spec_counter_action count;
	} __attribute__((packed, aligned(8))) flow = {
		.attr = { .size = sizeof(flow), .num_of_specs = 2, .port = 1 },
		.udp = { .type = IBV_FLOW_SPEC_UDP,
			 .size = sizeof(flow.udp),
			 .val.dst_port = htons(DNS_PORT),
			 .mask.dst_port = 0xffff },
		.count = { .type = IBV_FLOW_SPEC_ACTION_COUNT,
			   .size = sizeof(flow.count),
			   .counters = counters },
	};

	/* The points come before the first flow that uses the counters. */
	for (int i = 0; i < POINTS; i++)
		check(ibv_attach_counters_point_flow(counters, &points[i],
						     NULL),
		      "ibv_attach_counters_point_flow");
	/* A frame counts even though this QP has no buffer for it. */
	return need(ibv_create_flow(qp, &flow.attr), "ibv_create_flow");
}

static void send_mix(const struct port *port)
{
	struct sender *sender = sender_create(port, BURST);

	for (int i = 0; i < BURST; i++) {
		struct conversation conversation = { 0x0a000001, 0x0a000002,
						     40000 + i,
						     i % 4 ? OTHER_PORT
							   : DNS_PORT };
		uint8_t *frame = sender->slots[i];

		put_udp(put_ethernet(frame, port->mac), frame + FRAME_LENGTH,
			conversation);
	}
	for (int i = 0; i < BURSTS; i++)
		sender_burst(sender, 0, FRAME_LENGTH);
	sender_destroy(sender);
	printf("sent %d frames of %d bytes, a quarter of them to UDP port %d\n",
	       BURSTS * BURST, FRAME_LENGTH, DNS_PORT);
}

int main(int argc, char **argv)
{
	const char *device = argc > 1 ? argv[1] : "mlx5_1";
	struct port receiving = port_open(device), sending = port_open(device);
	struct ibv_counters_init_attr init = { 0 };
	struct ibv_counters *counters =
		need(ibv_create_counters(receiving.context, &init),
		     "ibv_create_counters");
	struct ibv_qp *qp = raw_qp_create(&receiving, 1);
	struct ibv_flow *flow = count_dns(qp, counters);
	uint64_t values[POINTS];

	send_mix(&sending);
	/* On hardware, the last frame may still be on its way back in. */
	usleep(1000);
	check(ibv_read_counters(counters, values, POINTS, 0),
	      "ibv_read_counters");
	printf("counted %" PRIu64 " packets, %" PRIu64 " bytes\n",
	       values[PACKETS], values[BYTES]);

	check(ibv_destroy_flow(flow), "ibv_destroy_flow");
	check(ibv_destroy_counters(counters), "ibv_destroy_counters");
	raw_qp_destroy(qp);
	port_close(&sending);
	port_close(&receiving);
	return 0;
}
