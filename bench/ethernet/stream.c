#include "stream.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../cpu.h"
#include "../processes.h"

#define PROTOCOL_EXPERIMENT 253
#define WARM_UP (100 * MILLISECOND)
#define PATIENCE (20 * SECOND)
#define POLLS_PER_LOOK 64

static int go[2];

void stream_frame(uint8_t *frame, uint32_t length, const uint8_t *mac,
		  uint32_t number)
{
	const struct conversation tunnel = { 0xc0000201, 0xc0000202 };
	const struct conversation inner = { FIRST_SOURCE + number, INNER_DEST,
					    number * 40503, 443 };
	const uint8_t gre[] = { 0, 0, ETH_P_IP >> 8, 0 }, *end = frame + length;

	if (length >= VXLAN_FRAME) {
		put_vxlan(frame, end, mac, inner);
		return;
	}
	frame = put_ipv4(put_ethernet(frame, mac), end, IPPROTO_GRE, tunnel);
	put_ipv4(mempcpy(frame, gre, sizeof(gre)), end, PROTOCOL_EXPERIMENT,
		 inner);
}

void stream_pin(const char *cpu)
{
	pin_to_cpu(strtoul(cpu, NULL, 10));
}

void stream_fork(void (*send)(void))
{
	char byte;

	check(pipe(go) ? errno : 0, "pipe");
	if (fork_child())
		return;
	close(go[1]);
	if (read(go[0], &byte, 1) == 1)
		send();
	_exit(EXIT_FAILURE);
}

void stream_go(void)
{
	check(write(go[1], "", 1) < 0 ? errno : 0, "write");
}

static double rate_over(int (*poll)(void), uint64_t duration)
{
	uint64_t start = clock_now(), elapsed, frames = 0;

	do {
		for (int i = 0; i < POLLS_PER_LOOK; i++)
			frames += poll();
		elapsed = clock_now() - start;
	} while (elapsed < duration);
	return (double)frames * MICROSECOND / (double)elapsed;
}

double stream_measure(int (*poll)(void), uint64_t duration)
{
	uint64_t deadline = clock_now() + PATIENCE;

	while (!poll())
		check(clock_now() > deadline ? ETIMEDOUT : 0, "first frame");
	rate_over(poll, WARM_UP);
	return rate_over(poll, duration);
}
