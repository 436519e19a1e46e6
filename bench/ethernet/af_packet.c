/*
 * The kernel's way to move raw frames between processes: AF_PACKET, with
 * batched sends that bypass the qdisc, and a mapped receive ring.
 *
 * usage: af_packet SENDER_CPU RECEIVER_CPU FROM_DEVICE TO_DEVICE MILLISECONDS
 *
 * It prints millions of 64-byte frames received a second.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/util.h"
#include "stream.h"

#define RING_FRAMES 4096
#define RING_FRAME_SIZE 256
#define RING_SIZE (RING_FRAMES * RING_FRAME_SIZE)

static const char *sender_cpu, *from_device;
static uint8_t *ring;

static int open_socket(const char *device, uint16_t protocol)
{
	struct sockaddr_ll address = { .sll_family = AF_PACKET,
				       .sll_protocol = htons(protocol),
				       .sll_ifindex = if_nametoindex(device) };
	int fd = socket(AF_PACKET, SOCK_RAW, 0);

	if (fd < 0 || !address.sll_ifindex ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)))
		check(errno, device);
	return fd;
}

static void set_option(int fd, int option, const void *value, size_t size)
{
	check(setsockopt(fd, SOL_PACKET, option, value, size) ? errno : 0,
	      "setsockopt");
}

static void send_for_ever(void)
{
	/* It is not the device's, so IP drops the frame at its first look. */
	static const uint8_t mac[ETH_ALEN] = { 2, 0, 0, 0, 0, 2 };
	static uint8_t frames[BURST][SMALL_FRAME];
	struct mmsghdr messages[BURST];
	struct iovec pieces[BURST];
	int fd = open_socket(from_device, 0);

	stream_pin(sender_cpu);
	set_option(fd, PACKET_QDISC_BYPASS, &(int){ 1 }, sizeof(int));
	for (int i = 0; i < BURST; i++) {
		stream_frame(frames[i], SMALL_FRAME, mac, i);
		pieces[i] = (struct iovec){ frames[i], SMALL_FRAME };
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = &pieces[i],
						       .msg_iovlen = 1 };
	}
	while (sendmmsg(fd, messages, BURST, 0) >= 0 || errno == ENOBUFS)
		;
	check(errno, "sendmmsg");
}

static int poll_ring(void)
{
	static uint32_t next;
	struct tpacket2_hdr *header =
		(void *)(ring + next % RING_FRAMES * RING_FRAME_SIZE);

	if (!(load_acquire(&header->tp_status) & TP_STATUS_USER)) {
		cpu_relax();
		return 0;
	}
	store_release(&header->tp_status, TP_STATUS_KERNEL);
	next++;
	return 1;
}

int main(int argc, char **argv)
{
	const struct tpacket_req layout = { RING_SIZE, 1, RING_FRAME_SIZE,
					    RING_FRAMES };
	int fd;

	check(argc == 6 ? 0 : EINVAL, "arguments");
	sender_cpu = argv[1];
	from_device = argv[3];
	stream_fork(send_for_ever);
	stream_pin(argv[2]);
	fd = open_socket(argv[4], ETH_P_ALL);
	set_option(fd, PACKET_VERSION, &(int){ TPACKET_V2 }, sizeof(int));
	set_option(fd, PACKET_RX_RING, &layout, sizeof(layout));
	ring = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	check(ring == MAP_FAILED ? errno : 0, "mmap");
	stream_go();
	printf("%f\n", stream_measure(poll_ring, strtoul(argv[5], NULL, 10) *
							 MILLISECOND));
	return 0;
}
