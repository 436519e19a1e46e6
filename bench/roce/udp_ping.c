/*
 * A bare, blocking UDP ping-pong of 8 bytes. The client prints the mean
 * microseconds of one way. It takes its arguments as scripts/pair.sh gives
 * them, so the server also listens on TCP, at the number of its UDP port.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

#define WARM_UP 1000
#define STEPS 20000

static void serve(int udp, struct sockaddr_in *address)
{
	int tcp = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr *any = (struct sockaddr *)address;
	socklen_t size = sizeof(*address);
	uint64_t word;

	if (bind(udp, any, size) || getsockname(udp, any, &size) ||
	    bind(tcp, any, size) || listen(tcp, 1))
		err(1, "cannot listen");
	for (int i = 0; i < WARM_UP + STEPS; i++)
		if (recvfrom(udp, &word, sizeof(word), 0, any, &size) < 0 ||
		    sendto(udp, &word, sizeof(word), 0, any, size) < 0)
			err(1, "cannot answer");
}

static void ping(int udp, const struct sockaddr_in *address)
{
	uint64_t start = 0, word = 0;

	if (connect(udp, (const struct sockaddr *)address, sizeof(*address)))
		err(1, "connect");
	for (int i = 0; i < WARM_UP + STEPS; i++) {
		if (i == WARM_UP)
			start = clock_now();
		if (send(udp, &word, sizeof(word), 0) < 0 ||
		    recv(udp, &word, sizeof(word), 0) < 0)
			err(1, "cannot ping");
	}
	printf("%f\n", (double)(clock_now() - start) / MICROSECOND / STEPS / 2);
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int udp = socket(AF_INET, SOCK_DGRAM, 0);

	if (argc != 3 &&
	    (argc != 4 || inet_pton(AF_INET, argv[3], &address.sin_addr) != 1))
		errx(2, "usage: udp_ping -p PORT [SERVER]");
	address.sin_port = htons(strtoul(argv[2], NULL, 10));
	if (argc == 3)
		serve(udp, &address);
	else
		ping(udp, &address);
	return 0;
}
