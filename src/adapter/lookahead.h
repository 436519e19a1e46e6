/*
 * A system call and a hand-shake for each loan would be a third of the time of
 * a 64 KiB message. So when several whole messages for one QP wait in a ring,
 * and it is certain that each will be accepted, their bodies are fetched in one
 * go. They are then taken one by one as usual, which writes their last bytes.
 */
#pragma once

#include "adapter/qp.h"

/* `first` is a loan, and about to be taken by `qp`. */
void lookahead_fetch(struct qp *qp, const struct arrival *first);
