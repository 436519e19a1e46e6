/*
 * Spread the conversations in one VXLAN tunnel over four queues. The outer
 * headers are all alike, so only a hash of the inner ones tells them apart.
 *
 * usage: spread_vxlan [DEVICE]
 */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "port.h"

#define CONVERSATIONS 1024
#define FRAME_LENGTH 128
#define PATIENCE_SECONDS 10
#define ADDRESSES_AND_PORTS                                                    \
	(IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4 |                         \
	 IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)

static struct ibv_flow *steer_vxlan(struct ibv_qp *qp)
{
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_tcp_udp udp;
	} flow = {
		.attr = { .size = sizeof(flow), .num_of_specs = 1, .port = 1 },
		.udp = { .type = IBV_FLOW_SPEC_UDP,
			 .size = sizeof(flow.udp),
			 .val.dst_port = htons(VXLAN_PORT),
			 .mask.dst_port = 0xffff },
	};

	return need(ibv_create_flow(qp, &flow.attr), "ibv_create_flow");
}

static void show_shares(const char *title, uint64_t fields,
			struct sender *sender, struct receiver *receiver)
{
	struct ibv_qp *qp = receiver_hash_qp(receiver, fields);
	struct ibv_flow *flow = steer_vxlan(qp);
	time_t deadline = time(NULL) + PATIENCE_SECONDS;

	memset(receiver->frames, 0, sizeof(receiver->frames));
	for (int first = 0; first < CONVERSATIONS; first += BURST) {
		sender_burst(sender, first, FRAME_LENGTH);
		for (int got = 0; got < BURST; got += receiver_poll(receiver))
			check(time(NULL) > deadline ? ETIMEDOUT : 0, "receive");
	}
	printf("%-12s", title);
	for (int i = 0; i < RECEIVE_QUEUES; i++)
		printf("%8.1f%%",
		       100.0 * (double)receiver->frames[i] / CONVERSATIONS);
	putchar('\n');
	check(ibv_destroy_flow(flow), "ibv_destroy_flow");
	check(ibv_destroy_qp(qp), "ibv_destroy_qp");
}

int main(int argc, char **argv)
{
	const char *device = argc > 1 ? argv[1] : "mlx5_1";
	struct port receiving = port_open(device), sending = port_open(device);
	struct receiver *receiver = receiver_create(&receiving);
	struct sender *sender = sender_create(&sending, CONVERSATIONS);

	for (uint32_t i = 0; i < CONVERSATIONS; i++)
		put_vxlan(sender->slots[i], sender->slots[i] + FRAME_LENGTH,
			  receiving.mac,
			  (struct conversation){ 0x0a000001 + i % 50,
						 0x0a010001, 32768 + 7 * i,
						 443 });
	printf("%-12s", "");
	for (int i = 0; i < RECEIVE_QUEUES; i++)
		printf("  queue %d", i);
	putchar('\n');
	show_shares("outer hash", ADDRESSES_AND_PORTS, sender, receiver);
	show_shares("inner hash", ADDRESSES_AND_PORTS | IBV_RX_HASH_INNER,
		    sender, receiver);

	sender_destroy(sender);
	receiver_destroy(receiver);
	port_close(&sending);
	port_close(&receiving);
	return 0;
}
