/*
 * What `run --check` finds in commands: see adapter/check/check.h. Call these
 * only while `checking`, and with the engine's lock.
 */
#pragma once

#include "adapter/check/check.h"
#include "kernel/uverbs/objects.h"

/* After `request` has succeeded. */
void check_qp_modified(struct user_qp *user,
		       const struct ib_uverbs_modify_qp *request);
/* Before the context's objects are destroyed with it. */
void check_context_closing(const struct context *context);
