/* Memory windows: binding and invalidating, which work requests do. */
#pragma once

#include "adapter/qp.h"

/* Carry out `wqe`, a UMR request. Returns false after saying why it cannot. */
bool window_execute(const struct qp *qp, const struct wqe *wqe);

/* Why `qp` may not invalidate `key`, to follow the key in a line; or NULL. */
const char *window_invalidation_fault(const struct qp *qp, uint32_t key);
/* Does nothing unless `key` is a bound window's. */
void window_invalidate(uint32_t key);
