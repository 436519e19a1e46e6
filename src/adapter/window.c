#include "adapter/window.h"

#include <inttypes.h>

#include "adapter/explain.h"

#define KEY_TAG 0xffU
#define WINDOW_WRITES (IBV_ACCESS_LOCAL_WRITE | ACCESS_NEEDS_LOCAL_WRITE)

/* What follows the control segment. An invalidation has no `range`. */
struct umr {
	struct mlx5_wqe_umr_ctrl_seg control;
	struct mlx5_wqe_mkey_context_seg context;
	struct mlx5_wqe_umr_klm_seg range;
};

static uint32_t access_of(uint8_t flags)
{
	static const uint8_t rights[][2] = {
		{ MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_LOCAL_WRITE,
		  IBV_ACCESS_LOCAL_WRITE },
		{ MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_READ,
		  IBV_ACCESS_REMOTE_READ },
		{ MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_REMOTE_WRITE,
		  IBV_ACCESS_REMOTE_WRITE },
		{ MLX5_WQE_MKEY_CONTEXT_ACCESS_FLAGS_ATOMIC,
		  IBV_ACCESS_REMOTE_ATOMIC },
	};
	uint32_t access = 0;

	for (size_t i = 0; i < ARRAY_SIZE(rights); i++)
		if (flags & rights[i][0])
			access |= rights[i][1];
	return access;
}

const char *window_invalidation_fault(const struct qp *qp, uint32_t key)
{
	const struct memory_key *window = key_find(key);

	if (!window || window->key != key)
		return "is not registered";
	if (window->kind != KEY_WINDOW_2)
		return "is not a type 2 window's";
	if (!window->bound_to)
		return "is not bound";
	return window->qpn == qp->number ? NULL : "is bound to another QP";
}

void window_invalidate(uint32_t key)
{
	struct memory_key *window = key_find(key);

	if (window && window->key == key && window->bound_to)
		key_unbind(window);
}

static bool invalidate(const struct qp *qp, uint32_t key)
{
	const char *fault = window_invalidation_fault(qp, key);

	if (fault)
		return qp_refuse(false, qp,
				 "cannot invalidate rkey %#x, which %s", key,
				 fault);
	window_invalidate(key);
	return true;
}

static bool bind_range(const struct qp *qp, struct memory_key *window,
		       const struct umr *umr, uint32_t key)
{
	uint32_t access = access_of(umr->context.access_flags);
	struct key_use use = {
		.key = be32toh(umr->range.mkey),
		.pd = qp->pd,
		.access = IBV_ACCESS_MW_BIND |
			  (access & WINDOW_WRITES ? IBV_ACCESS_LOCAL_WRITE : 0),
		.length = be32toh(umr->range.byte_count),
		.iova = be64toh(umr->range.address),
	};
	struct memory_key *region = key_find(use.key);
	struct piece piece;

	if (key_check(region, &use, &piece)) {
		explain_key(qp, "a window's bind", &use);
		return false;
	}
	key_bind(window, region,
		 &(struct memory_key){
			 .key = key,
			 .access = access,
			 .qpn = window->kind == KEY_WINDOW_2 ? qp->number : 0,
			 .iova = be64toh(umr->context.start_addr),
			 .length = MIN(be64toh(umr->context.len), use.length),
			 .address = (uintptr_t)piece.start,
		 });
	return true;
}

APART bool window_execute(const struct qp *qp, const struct wqe *wqe)
{
	const struct umr *umr = (const struct umr *)wqe->data;
	size_t size = wqe->end - wqe->data;
	uint32_t key = be32toh(wqe->immediate);
	struct memory_key *window = key_find(key);
	bool frees = size >= offsetof(struct umr, range) &&
		     (umr->context.free & MLX5_WQE_MKEY_CONTEXT_FREE);

	if (!frees && size < sizeof(*umr))
		return qp_refuse(false, qp, "a UMR request is cut short");
	if (frees && (umr->control.flags & MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN))
		return invalidate(qp, key);
	if (!window || window->kind == KEY_REGION)
		return qp_refuse(false, qp,
				 "cannot bind rkey %#x, which is no window's",
				 key);
	if (window->pd != qp->pd)
		return qp_refuse(false, qp,
				 "cannot bind rkey %#x: the window belongs to "
				 "PD %u, and the QP to PD %u",
				 key, window->pd, qp->pd);
	if (window->kind == KEY_WINDOW_2 && window->bound_to)
		return qp_refuse(false, qp,
				 "cannot bind rkey %#x: a type 2 window has to "
				 "be invalidated first",
				 window->key);
	key = (key & ~KEY_TAG) | (be32toh(umr->context.qpn_mkey) & KEY_TAG);
	if (!frees)
		return bind_range(qp, window, umr, key);
	key_unbind(window);
	window->key = key;
	return true;
}
