/*
 * Packets that a fault keeps on their way. Each sending QP has a queue of them,
 * so that what it sends later stays behind unless a fault says otherwise.
 */
#pragma once

#include "link/endpoint.h"

/* The start of a block from malloc(), which is freed once it has arrived. */
struct parcel {
	struct list_node node;
	/* Returns false to be called again later. */
	bool (*deliver)(struct parcel *parcel);
	/* Frees what it points to. May be NULL. */
	void (*release)(struct parcel *parcel);
	uint64_t due;
	uint32_t size;
	/* An RC request, which nobody misses once its QP has stopped. */
	bool recallable;
};

/* Whether packets of this QP are on their way. */
bool transit_is_busy(uint32_t qpn);
/* Whether one of them waits to be overtaken. */
bool transit_is_reordering(uint32_t qpn);
/* Whether some wait for a rate or for room in a ring, and so have not left. */
bool transit_has_waiting(uint32_t qpn);
/* Whether it may send. If not, transit_run() says when to try again. */
bool transit_admits(uint32_t qpn);

/* Takes `parcel`, and delivers it at once if `fate` and the queue allow. */
void transit_send(uint32_t qpn, struct parcel *parcel, const struct fate *fate);

/*
 * Call it by `endpoint.next_arrival`. `moved` may be NULL. It is called for
 * each QP whose queue has become shorter, and may send.
 */
void transit_run(uint64_t now, void (*moved)(uint32_t qpn));
/* `duration`, or less if transit_run() has work before then. */
uint64_t transit_limit_sleep(uint64_t duration);
/* Make everything due now. */
void transit_expedite(void);
/* The QP has stopped. */
void transit_recall(uint32_t qpn);
void transit_destroy(void);
