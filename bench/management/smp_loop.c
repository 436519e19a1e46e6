/*
 * smp_loop COUNT: print how many SMP round trips one client makes in a second.
 * Each asks the neighbouring switch for NodeInfo, by directed route.
 */
#include <endian.h>
#include <err.h>
#include <infiniband/umad_sm.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

#define PERMISSIVE_LID 0xffff
#define TIMEOUT_MS 1000
#define NODE_TYPE_BYTE 2
#define NODE_TYPE_SWITCH 2

static void round_trip(int device, int agent, void *buffer, uint32_t tid)
{
	struct umad_smp *smp = umad_get_mad(buffer);
	int length = sizeof(*smp);

	*smp = (struct umad_smp){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
		.class_version = 1,
		.method = UMAD_METHOD_GET,
		.hop_cnt = 1,
		.tid = htobe64(tid),
		.attr_id = htobe16(UMAD_SM_ATTR_NODE_INFO),
		.dr_slid = PERMISSIVE_LID,
		.dr_dlid = PERMISSIVE_LID,
		.initial_path = { 0, 1 },
	};
	umad_set_addr(buffer, PERMISSIVE_LID, 0, 0, 0);
	if (umad_send(device, agent, buffer, length, TIMEOUT_MS, 0) ||
	    umad_recv(device, buffer, &length, TIMEOUT_MS) != agent ||
	    umad_status(buffer) || (uint32_t)be64toh(smp->tid) != tid ||
	    smp->data[NODE_TYPE_BYTE] != NODE_TYPE_SWITCH)
		errx(1, "round trip %u failed", tid);
}

int main(int argc, char **argv)
{
	uint32_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	int device = umad_open_port(NULL, 0);
	int agent = umad_register(device, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0,
				  NULL);
	uint64_t buffer[64] = { 0 };
	uint64_t start = clock_now();

	if (!count)
		errx(2, "usage: smp_loop COUNT");
	if (agent < 0)
		errx(1, "there is no InfiniBand port");
	for (uint32_t tid = 1; tid <= count; tid++)
		round_trip(device, agent, buffer, tid);
	printf("%.0f\n",
	       (double)count * SECOND / (double)(clock_now() - start));
	return umad_close_port(device);
}
