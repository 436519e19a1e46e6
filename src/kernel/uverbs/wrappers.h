/*
 * Wrapping the provider's data-path calls, so that they drive the adapter.
 *
 * A creation command's `user_handle` is the program's ibv_cq or ibv_qp, with
 * its operation pointers already filled in. The ABI does not promise that, so
 * what does not look right is left to the background thread.
 */
#pragma once

#include "kernel/uverbs/objects.h"

void wrap_cq(struct user_cq *user);
void wrap_qp(struct user_qp *user);
