/*
 * mirror ADDRESS PERCENT COMMAND...
 *
 * Sends each RoCE packet that comes to ADDRESS back, for as long as COMMAND
 * runs. Two QPs of one fabric that are both connected to it therefore talk
 * through the socket and the gateway. It loses PERCENT of the packets, and
 * duplicates and delays as many. Unless that is 0, its buffer is shallow too.
 * It fails if no packet comes.
 */
#include <err.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "link/udp.h"
#include "wire/icrc.h"
#include "wire/ip_address.h"

struct packet {
	union ip_address sender;
	ssize_t size;
	uint8_t bytes[TRANSPORT_PACKET_MAX];
};

static struct gid own;
static int udp;
static uint64_t dice;
static unsigned long percent;

static bool happens(void)
{
	return random_next(&dice) % 100 < percent;
}

static void reflect(struct packet *packet)
{
	const struct grh_fields fields = { own,
					   ip_address_gid(&packet->sender.any),
					   GID_TYPE_ROCE_V2 };

	/* An adapter's IP IDs vary too, and a socket cannot see them. */
	icrc_store(udp_icrc(&fields, ROCE_UDP_PORT, random_next(&dice),
			    packet->bytes, packet->size),
		   packet->bytes + packet->size - ICRC_SIZE);
	sendto(udp, packet->bytes, packet->size, 0, &packet->sender.any,
	       sizeof(packet->sender.v4));
}

static void take_packet(void)
{
	static struct packet packet, late;
	socklen_t size = sizeof(packet.sender);

	packet.size = recvfrom(udp, packet.bytes, sizeof(packet.bytes), 0,
			       &packet.sender.any, &size);
	if (packet.size < BTH_SIZE + ICRC_SIZE)
		errx(1, "a packet of %zd bytes", packet.size);
	if (happens())
		return;
	if (!late.size && happens()) {
		late = packet;
		return;
	}
	reflect(&packet);
	if (happens())
		reflect(&packet);
	if (late.size)
		reflect(&late);
	late.size = 0;
}

int main(int argc, char **argv)
{
	struct pollfd waits[2] = { { .events = POLLIN }, { .events = POLLIN } };
	int room, status;
	union ip_address address;
	bool heard = false;
	pid_t child;

	if (argc < 4 || !ip_address_parse(argv[1], &own))
		errx(2, "usage: mirror ADDRESS PERCENT COMMAND...");
	percent = strtoul(argv[2], NULL, 10);
	room = percent ? 64 * KIB : 4 * MIB;
	udp = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (setsockopt(udp, SOL_SOCKET, SO_RCVBUF, &room, sizeof(room)) ||
	    bind(udp, &address.any,
		 ip_address_from_gid(&own, ROCE_UDP_PORT, 0, &address)))
		err(1, "%s", argv[1]);
	child = fork();
	if (!child) {
		execvp(argv[3], argv + 3);
		err(1, "%s", argv[3]);
	}
	waits[0].fd = udp;
	waits[1].fd = (int)syscall(SYS_pidfd_open, child, 0);
	if (waits[1].fd < 0)
		err(1, "cannot start %s", argv[3]);
	for (; poll(waits, 2, -1) > 0 && waits[0].revents; heard = true)
		take_packet();
	if (waitpid(child, &status, 0) < 0 || status)
		return 1;
	if (!heard)
		errx(1, "no packet came");
	return 0;
}
