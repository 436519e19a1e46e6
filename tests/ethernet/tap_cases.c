/* A raw QP answers the kernel. tap.sh runs these in a network namespace. */
#include <net/if_arp.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>

#include "ethernet.h"

#define PINGS 3
#define VXLAN_HEADERS 50
#define UDP_CHECKSUM_OFFSET 40

static struct queue *arp_queue;

static void join_tap(void)
{
	arp_queue = queue_for(
		RULE(.specs = { ETH(EXACT16(ether_type, ETH_P_ARP)) }));
	shell("ip tuntap add tap0 mode tap && "
	      "ip address add 192.0.2.1/24 dev tap0 && "
	      "ip link set tap0 mtu 9000 up && softhca tap tap0");
}

static struct test_frame copy_of(struct received got)
{
	struct test_frame frame = { .length = got.length };

	memcpy(frame.bytes, got.bytes, got.length);
	return frame;
}

static void swap(uint8_t *pair, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		uint8_t first = pair[i];

		pair[i] = pair[size + i];
		pair[size + i] = first;
	}
}

static void answer_arp(void)
{
	struct test_frame frame = copy_of(receive(arp_queue));
	struct ether_arp *arp = (void *)(frame.bytes + ETH_HLEN);

	assert_int_equal(ntohs(arp->arp_op), ARPOP_REQUEST);
	assert_memory_equal(arp->arp_tpa, ((uint8_t[]){ 192, 0, 2, 2 }), 4);
	arp->arp_op = htons(ARPOP_REPLY);
	port_mac(arp->arp_tha);
	port_mac(frame.bytes);
	swap((uint8_t *)arp + offsetof(struct ether_arp, arp_sha),
	     ETH_ALEN + sizeof(arp->arp_spa));
	swap(frame.bytes, ETH_ALEN);
	send_frame(arp_queue, &frame, 0);
	/* The kernel may ask again. */
	discard(arp_queue);
}

static void swap_addresses(uint8_t *ethernet)
{
	swap(ethernet, ETH_ALEN);
	swap(ethernet + ETH_HLEN + offsetof(struct iphdr, saddr),
	     sizeof(in_addr_t));
}

static void make_echo_reply(uint8_t *ethernet, size_t length)
{
	uint8_t *icmp = ethernet + ETH_HLEN + sizeof(struct iphdr);

	swap_addresses(ethernet);
	assert_int_equal(icmp[0], ICMP_ECHO);
	icmp[0] = ICMP_ECHOREPLY;
	store_checksum(icmp + offsetof(struct icmphdr, checksum), icmp,
		       ethernet + length - icmp, 0);
}

/* One at a time: after a first reply, ping waits only two round trips. */
static FILE *start_pings(const char *arguments)
{
	char command[256];

	snprintf(command, sizeof(command),
		 "for i in $(seq %d); do "
		 "ping -c 1 -W 20 %s >/dev/null || exit 1; done",
		 PINGS, arguments);
	return popen(command, "r");
}

static void ping(void)
{
	struct queue *queue = queue_for(
		RULE(.specs = { IPV4_EXT(MASKED(proto, IPPROTO_ICMP, 0xff)) }));
	FILE *pinger;

	join_tap();
	pinger = start_pings("-s 8000 192.0.2.2");
	answer_arp();
	for (int i = 0; i < PINGS; i++) {
		struct test_frame frame = copy_of(receive(queue));

		assert_int_equal(frame.length, 8042);
		make_echo_reply(frame.bytes, frame.length);
		send_frame(queue, &frame, 0);
	}
	assert_ok(pclose(pinger));
	finish();
}

static void vxlan(void)
{
	const uint64_t fields = HASH_IPV4 | HASH_INNER;
	struct packet packet =
		packet_complete(&(struct packet){ .tunnel = VXLAN });
	uint32_t hash = expected_hash(&packet, fields, rss_key);
	struct spread spread = spread_create();
	struct queue *sender = QUEUE();
	FILE *pinger;

	add_flow(hash_qp(spread.table, fields),
		 RULE(.specs = { TO_PORT(4789), VNI(42),
				 INSIDE(ipv4_ext, IPV4_EXT,
					MASKED(proto, IPPROTO_ICMP, 0xff)) }));
	join_tap();
	shell("ip link add vx0 type vxlan id 42 remote 192.0.2.2 dstport 4789 "
	      "&& "
	      "ip address add 10.0.0.1/24 dev vx0 && ip link set vx0 up && "
	      "ip neighbour add 10.0.0.2 lladdr 2:0:0:0:0:9 dev vx0");
	pinger = start_pings("10.0.0.2");
	answer_arp();
	for (int i = 0; i < PINGS; i++) {
		struct received got = receive(spread.queues[hash % RSS_QUEUES]);
		struct test_frame frame = copy_of(got);

		assert_int_equal(got.hash, hash);
		swap_addresses(frame.bytes);
		make_echo_reply(frame.bytes + VXLAN_HEADERS,
				frame.length - VXLAN_HEADERS);
		/* The kernel drops it unless the offload mends this. */
		frame.bytes[UDP_CHECKSUM_OFFSET] ^= 0x55;
		send_frame(sender, &frame, IBV_SEND_IP_CSUM);
	}
	assert_ok(pclose(pinger));
	finish();
}

const struct test_case cases[] = {
	CASE(ping, ROCE_ONLY),
	CASE(vxlan, ROCE_ONLY),
	END_OF_CASES,
};
