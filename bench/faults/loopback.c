/*
 * loopback COUNT: send that many datagrams of 4 KiB to itself, as fast as it
 * can, for tcpdump to capture. Prints the seconds that it took.
 */
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

#define BATCH 32

int main(int argc, char **argv)
{
	static char payload[4096];
	struct sockaddr_in self = { .sin_family = AF_INET,
				    .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct iovec bytes = { payload, sizeof(payload) };
	struct sockaddr *address = (struct sockaddr *)&self;
	socklen_t size = sizeof(self);
	struct mmsghdr messages[BATCH];
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	uint64_t start;

	if (argc != 2)
		errx(2, "usage: loopback COUNT");
	if (fd < 0 || bind(fd, address, size) ||
	    getsockname(fd, address, &size) || connect(fd, address, size))
		err(1, "cannot open a socket");
	for (int i = 0; i < BATCH; i++)
		messages[i].msg_hdr =
			(struct msghdr){ .msg_iov = &bytes, .msg_iovlen = 1 };
	start = clock_now();
	for (long left = strtol(argv[1], NULL, 10); left > 0; left -= BATCH)
		if (sendmmsg(fd, messages, BATCH, 0) != BATCH)
			err(1, "cannot send");
	printf("%f\n", (double)(clock_now() - start) / SECOND);
	return 0;
}
