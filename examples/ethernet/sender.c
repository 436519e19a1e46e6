#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "port.h"

#define MAX_BURSTS_IN_FLIGHT 8

struct sender *sender_create(const struct port *port, uint32_t slot_count)
{
	struct sender *sender = need(calloc(1, sizeof(*sender)), "calloc");
	size_t size = (size_t)slot_count * SLOT_SIZE;

	sender->qp = raw_qp_create(port, MAX_BURSTS_IN_FLIGHT * BURST);
	sender->slots = need(aligned_alloc(SLOT_SIZE, size), "aligned_alloc");
	memset(sender->slots, 0, size);
	sender->mr = need(ibv_reg_mr(port->pd, sender->slots, size, 0),
			  "ibv_reg_mr");
	for (int i = 0; i < BURST; i++) {
		bool last = i == BURST - 1;

		sender->pieces[i].lkey = sender->mr->lkey;
		sender->requests[i] = (struct ibv_send_wr){
			.next = last ? NULL : &sender->requests[i + 1],
			.sg_list = &sender->pieces[i],
			.num_sge = 1,
			.opcode = IBV_WR_SEND,
			.send_flags = last ? IBV_SEND_SIGNALED : 0,
		};
	}
	return sender;
}

static void wait_for_bursts(struct sender *sender, uint32_t left_in_flight)
{
	while (sender->bursts_in_flight > left_in_flight) {
		struct ibv_wc wc;
		int count = ibv_poll_cq(sender->qp->send_cq, 1, &wc);

		check(count < 0 || (count && wc.status) ? EIO : 0, "send");
		sender->bursts_in_flight -= count;
	}
}

void sender_burst(struct sender *sender, uint32_t first_slot, uint32_t length)
{
	struct ibv_send_wr *bad;

	wait_for_bursts(sender, MAX_BURSTS_IN_FLIGHT - 1);
	for (int i = 0; i < BURST; i++) {
		sender->pieces[i].addr =
			(uintptr_t)sender->slots[first_slot + i];
		sender->pieces[i].length = length;
	}
	check(ibv_post_send(sender->qp, sender->requests, &bad),
	      "ibv_post_send");
	sender->bursts_in_flight++;
}

void sender_drain(struct sender *sender)
{
	wait_for_bursts(sender, 0);
}

void sender_destroy(struct sender *sender)
{
	sender_drain(sender);
	raw_qp_destroy(sender->qp);
	check(ibv_dereg_mr(sender->mr), "ibv_dereg_mr");
	free(sender->slots);
	free(sender);
}
