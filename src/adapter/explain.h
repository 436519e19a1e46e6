/* Saying why a request failed or was dropped, with both ends named. */
#pragma once

#include "adapter/qp.h"

#define PLACE_SIZE 128

/* "pid 412 on node2", for a member that may have died. */
const char *explain_member(uint32_t id, char text[PLACE_SIZE]);
/* "node2/mlx5_0", or "another machine". */
const char *explain_port(uint32_t port, char text[PLACE_SIZE]);
/* The name of one of the access flags in `missing`. */
const char *explain_right(uint32_t missing);

/*
 * Print a line about `qp`. It is also left where the QP's peer can read it,
 * for the requester that gets only a NAK.
 */
__attribute__((format(printf, 2, 3), cold, noinline)) void
explain_qp(const struct qp *qp, const char *format, ...);

#define qp_refuse(result, ...) (explain_qp(__VA_ARGS__), (result))

/* `use` has failed its check. `what` names the operation. */
void explain_key(const struct qp *qp, const char *what,
		 const struct key_use *use);
/* The peer has refused the oldest request with a NAK. */
void explain_refusal(struct qp *qp, const char *error);
