/*
 * Frames from a process on one host to a process on another, through a counted
 * rule and inner RSS over four queues. Run it under softhca.
 *
 * usage: steered SENDER_CPU RECEIVER_CPU LENGTH CONVERSATIONS RULES
 * MILLISECONDS
 *
 * One rule takes all conversations. Of several, each takes one, and they have
 * eight masks among them. It prints millions of frames received a second, then
 * the microseconds that one more rule takes to insert.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../processes.h"
#include "base/random.h"
#include "stream.h"

#define DEVICE "mlx5_1"
#define MASKS 8
#define INSERTIONS 2000
#define HASHED                                                                 \
	(IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4 |                         \
	 IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP |                 \
	 IBV_RX_HASH_INNER)

static const char *sender_cpu;
static uint32_t length, conversations;
/* In memory that the sender shares. */
static uint8_t *receiver_mac;
static struct receiver *receiver;

static void send_for_ever(void)
{
	uint32_t slots = (conversations + BURST - 1) / BURST * BURST;
	uint32_t *order = need(calloc(slots, sizeof(*order)), "calloc");
	struct sender *sender;
	uint64_t random = 1;
	struct port port;

	stream_pin(sender_cpu);
	setenv("SOFTHCA_HOST", "sender", 1);
	port = port_open(DEVICE);
	sender = sender_create(&port, slots);
	/* Shuffled, so that rules are not met in the order of their memory. */
	for (uint32_t i = 0; i < slots; i++) {
		uint32_t other = random_next(&random) % (i + 1);

		order[i] = order[other];
		order[other] = i % conversations;
	}
	for (uint32_t i = 0; i < slots; i++)
		stream_frame(sender->slots[i], length, receiver_mac, order[i]);
	free(order);
	for (uint32_t first = 0;; first = (first + BURST) % slots)
		sender_burst(sender, first, length);
}

static struct ibv_flow *add_rule(struct ibv_qp *qp,
				 struct ibv_counters *counters, uint32_t number,
				 uint32_t source_mask)
{
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_ipv4 ip;
		struct ibv_flow_spec_counter_action count;
	} __attribute__((packed, aligned(8))) flow = {
		.attr = { .size = sizeof(flow), .num_of_specs = 2, .port = 1 },
		.ip = { IBV_FLOW_SPEC_IPV4 | IBV_FLOW_SPEC_INNER,
			sizeof(flow.ip),
			{ htonl(FIRST_SOURCE + number), htonl(INNER_DEST) },
			{ htonl(source_mask),
			  htonl(UINT32_MAX << number % MASKS) } },
		.count = { IBV_FLOW_SPEC_ACTION_COUNT, sizeof(flow.count),
			   counters },
	};

	return need(ibv_create_flow(qp, &flow.attr), "ibv_create_flow");
}

static double time_insertion(struct ibv_qp *qp, struct ibv_counters *counters,
			     uint32_t rules)
{
	uint64_t total = 0;

	for (uint32_t i = 0; i < INSERTIONS; i++) {
		uint64_t start = clock_now();
		struct ibv_flow *flow =
			add_rule(qp, counters, rules + i, UINT32_MAX);

		total += clock_now() - start;
		check(ibv_destroy_flow(flow), "ibv_destroy_flow");
	}
	return (double)total / INSERTIONS / MICROSECOND;
}

static int poll_receiver(void)
{
	return receiver_poll(receiver);
}

/* A figure is worth nothing unless the frames were counted and spread. */
static void check_work(struct ibv_counters *counters)
{
	uint64_t counted, received = 0;

	check(ibv_read_counters(counters, &counted, 1, 0), "ibv_read_counters");
	for (int i = 0; i < RECEIVE_QUEUES; i++) {
		check(receiver->frames[i] ? 0 : EPROTO, "a queue had no frame");
		received += receiver->frames[i];
	}
	check(counted < received ? EPROTO : 0, "frames were not counted");
}

static void receive(uint32_t rules, uint64_t duration)
{
	struct ibv_counter_attach_attr point = { IBV_COUNTER_PACKETS };
	struct ibv_counters_init_attr init = { 0 };
	struct port port = port_open(DEVICE);
	struct ibv_counters *counters =
		need(ibv_create_counters(port.context, &init),
		     "ibv_create_counters");
	double insertion, rate;
	struct ibv_qp *qp;

	check(ibv_attach_counters_point_flow(counters, &point, NULL),
	      "ibv_attach_counters_point_flow");
	memcpy(receiver_mac, port.mac, ETH_ALEN);
	receiver = receiver_create(&port);
	qp = receiver_hash_qp(receiver, HASHED);
	for (uint32_t i = 0; i < rules; i++)
		add_rule(qp, counters, i, rules > 1 ? UINT32_MAX : 0xff000000);
	insertion = time_insertion(qp, counters, rules);
	stream_go();
	rate = stream_measure(poll_receiver, duration);
	check_work(counters);
	printf("%f %f\n", rate, insertion);
}

int main(int argc, char **argv)
{
	check(argc == 7 ? 0 : EINVAL, "arguments");
	sender_cpu = argv[1];
	length = strtoul(argv[3], NULL, 10);
	conversations = strtoul(argv[4], NULL, 10);
	check(length < SMALL_FRAME || length > SLOT_SIZE || !conversations
		      ? ERANGE
		      : 0,
	      "arguments");
	receiver_mac = map_board(ETH_ALEN);
	stream_fork(send_for_ever);
	stream_pin(argv[2]);
	receive(strtoul(argv[5], NULL, 10),
		strtoul(argv[6], NULL, 10) * MILLISECOND);
	return 0;
}
