/*
 * `run --check`: finding the bugs that hardware hides. These are its hooks in
 * the adapter. Call them only while `checking`, and with the engine's lock.
 */
#pragma once

#include "adapter/paging.h"
#include "adapter/wqe.h"
#include "base/findings.h"

extern bool checking;

/* Read the environment, each time that the process joins its fabric. */
void check_start(void);
/* Report a bug and count it for the exit status, unless its kind is ignored. */
__attribute__((format(printf, 2, 3), cold)) void
check_report(enum finding_kind kind, const char *format, ...);
bool check_has_capability(int capability);

/* The program has posted through libibverbs. */
void check_posted_send(struct qp *qp);
void check_posted_receive(struct qp *qp);
/* A request is over. True means that its completion is written later. */
bool check_holds_completion(struct qp *qp, const struct wqe *wqe,
			    enum work_error error);
/* The program polls `cq`, or has armed it. */
void check_poll(struct cq *cq);
void check_arm(const struct cq *cq);
/* `cq` is about to raise a completion event. */
void check_event(const struct cq *cq);
/* The thread's turn. Returns whether it should soon have another. */
bool check_tick(uint64_t now);

/* Before the QP stops working, and before its queues are emptied. */
void check_halt(struct qp *qp);
void check_reset(struct qp *qp);

/* After a key is given its memory, and before it loses it. */
void check_key_added(const struct memory_key *region);
void check_key_release(const struct memory_key *region);
