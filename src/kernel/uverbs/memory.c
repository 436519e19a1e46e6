/* Protection domains, memory regions and memory windows. */
#include <inttypes.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "kernel/uverbs/handlers.h"

#define ACCESS_KNOWN                                                           \
	(((IBV_ACCESS_HUGETLB << 1) - 1) | IB_UVERBS_ACCESS_OPTIONAL_RANGE)
/* A window could make the region writable later. */
#define ACCESS_WRITES (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)

int command_alloc_pd(struct call *call)
{
	struct ib_uverbs_alloc_pd_resp *response = call->response;
	struct mlx5_ib_alloc_pd_resp *driver = call->driver_response;
	struct object *pd =
		object_create(call->context, OBJECT_PD, sizeof(*pd));

	if (!pd)
		return -ENOMEM;
	census_list_pd(pd);
	response->pd_handle = driver->pdn = pd->handle;
	return 0;
}

int command_dealloc_pd(struct call *call)
{
	const struct ib_uverbs_dealloc_pd *request = call->request;

	return object_destroy_handle(call->context, OBJECT_PD,
				     request->pd_handle, NULL);
}

int method_query_pd(struct call *call)
{
	const struct object *pd =
		call_object(call, MLX5_IB_ATTR_QUERY_PD_HANDLE, OBJECT_PD);

	return pd ? call_write_value(call, MLX5_IB_ATTR_QUERY_PD_RESP_PDN,
				     uint32_t, pd->handle)
		  : -ENOENT;
}

int region_set_access(struct memory_key *region, uint32_t flags)
{
	if (flags & ~ACCESS_KNOWN)
		return refuse(-EINVAL, "access flags %#x are unknown",
			      flags & ~ACCESS_KNOWN);
	if ((flags & ACCESS_NEEDS_LOCAL_WRITE) &&
	    !(flags & IBV_ACCESS_LOCAL_WRITE))
		return refuse(-EINVAL, "remote write and atomic access need "
				       "IBV_ACCESS_LOCAL_WRITE too");
	region->access = flags & ~IB_UVERBS_ACCESS_OPTIONAL_RANGE;
	return 0;
}

/*
 * These two drop the engine's lock for a while, so look objects up afterwards.
 */
static int fault_in(uint64_t address, uint64_t length, bool writable)
{
	int err;

	engine_unlock();
	err = user_memory_check(address, length, writable);
	engine_lock();
	if (err)
		explain("%" PRIu64 " bytes at %#" PRIx64 " are not all %s",
			length, address, writable ? "writable" : "readable");
	return err;
}

static int check_range(const struct memory_key *region)
{
	bool implicit = !region->address && region->length == UINT64_MAX;

	if ((region->address ^ region->iova) % getpagesize())
		return refuse(-EINVAL, "a region's address and iova must have "
				       "the same offset in a page");
	if (!region->length)
		return refuse(-EINVAL, "a region cannot be empty");
	if (!(region->access & IBV_ACCESS_ON_DEMAND))
		return fault_in(region->address, region->length,
				region->access & ACCESS_WRITES);
	if (implicit && region->iova)
		return refuse(-EINVAL, "an implicit region needs an iova of 0");
	if (region->address + region->length < region->address)
		return refuse(-EOVERFLOW,
			      "a region runs past the last address");
	return 0;
}

static void destroy_region(struct object *object, uint32_t *events_read)
{
	struct user_mr *mr = container_of(object, struct user_mr, object);

	key_destroy(&mr->region);
	if (mr->memory_users)
		add_relaxed(mr->memory_users, -1);
}

int region_create(struct call *call, const struct memory_key *region,
		  struct user_mr **out)
{
	struct object *pd = object_find(call->context, OBJECT_PD, region->pd);
	bool is_window = region->kind != KEY_REGION;
	struct user_mr *mr;
	int err;

	if (!pd)
		return -EINVAL;
	mr = object_create(call->context, is_window ? OBJECT_MW : OBJECT_MR,
			   sizeof(*mr));
	if (!mr)
		return -ENOMEM;
	mr->region = *region;
	err = key_create(&mr->region);
	if (err) {
		object_destroy(&mr->object, NULL);
		return err;
	}
	mr->object.destroy = destroy_region;
	object_use(&mr->object, 0, pd);
	if (!is_window)
		census_list_mr(&mr->object, &mr->region);
	*out = mr;
	return 0;
}

int command_reg_mr(struct call *call)
{
	const struct ib_uverbs_reg_mr *request = call->request;
	struct ib_uverbs_reg_mr_resp *response = call->response;
	struct memory_key region = {
		.pd = request->pd_handle,
		.iova = request->hca_va,
		.length = request->length,
		.address = request->start,
	};
	int err = region_set_access(&region, request->access_flags);
	struct user_mr *mr;

	if (!err)
		err = check_range(&region);
	if (!err)
		err = region_create(call, &region, &mr);
	if (err)
		return err;
	response->mr_handle = mr->object.handle;
	response->lkey = response->rkey = mr->region.key;
	return 0;
}

int command_rereg_mr(struct call *call)
{
	const struct ib_uverbs_rereg_mr *request = call->request;
	struct ib_uverbs_rereg_mr_resp *response = call->response;
	struct memory_key region;
	struct user_mr *mr;
	struct object *pd;
	int err;

	if (!request->flags)
		return refuse(-EINVAL,
			      "ibv_rereg_mr() is given nothing to change");
	if (request->flags & ~IBV_REREG_MR_FLAGS_SUPPORTED)
		return -EOPNOTSUPP;
	mr = object_find(call->context, OBJECT_MR, request->mr_handle);
	if (!mr)
		return -ENOENT;
	if ((mr->region.access & ACCESS_IN_DOUBT) &&
	    !(request->flags & IBV_REREG_MR_CHANGE_TRANSLATION) &&
	    pin_has_hole(&mr->region.pin, mr->region.address,
			 mr->region.length))
		return refuse(-EFAULT,
			      "the region's memory was unmapped or freed");
	if (mr->memory_users)
		return refuse(-EINVAL,
			      "a region of device memory cannot change");
	region = mr->region;
	if (request->flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		region.address = request->start;
		region.length = request->length;
		region.iova = request->hca_va;
	}
	if (request->flags & IBV_REREG_MR_CHANGE_PD)
		region.pd = request->pd_handle;
	err = region_set_access(&region,
				request->flags & IBV_REREG_MR_CHANGE_ACCESS
					? request->access_flags
					: region.access & ~ACCESS_IN_DOUBT);
	if (!err)
		err = check_range(&region);
	if (err)
		return err;
	mr = object_find(call->context, OBJECT_MR, request->mr_handle);
	pd = object_find(call->context, OBJECT_PD, region.pd);
	if (!mr || !pd)
		return -EINVAL;
	key_change(&mr->region, &region);
	object_use(&mr->object, 0, pd);
	census_list_mr(&mr->object, &mr->region);
	response->lkey = response->rkey = mr->region.key;
	return 0;
}

int command_dereg_mr(struct call *call)
{
	const struct ib_uverbs_dereg_mr *request = call->request;

	return object_destroy_handle(call->context, OBJECT_MR,
				     request->mr_handle, NULL);
}

int method_query_mr(struct call *call)
{
	const struct user_mr *mr =
		call_object(call, UVERBS_ATTR_QUERY_MR_HANDLE, OBJECT_MR);

	if (!mr)
		return -ENOENT;
	call_write_value(call, UVERBS_ATTR_QUERY_MR_RESP_IOVA, uint64_t,
			 mr->region.iova);
	if (call_write_value(call, UVERBS_ATTR_QUERY_MR_RESP_LKEY, uint32_t,
			     mr->region.key) ||
	    call_write_value(call, UVERBS_ATTR_QUERY_MR_RESP_RKEY, uint32_t,
			     mr->region.key))
		return -EINVAL;
	return call_write_value(call, UVERBS_ATTR_QUERY_MR_RESP_LENGTH,
				uint64_t, mr->region.length);
}

/* Without `waits`, Linux prefetches later, and only a bad key is an error. */
static int prefetch(const struct ibv_sge *entry, uint32_t pd, uint64_t advice,
		    bool waits)
{
	bool writes = advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	struct key_use use = { entry->lkey, pd,
			       writes ? IBV_ACCESS_LOCAL_WRITE : 0,
			       entry->length, entry->addr };
	struct piece piece;
	const struct memory_key *region = key_find(use.key);
	enum key_fault fault = key_check(region, &use, &piece);

	if (fault == KEY_UNKNOWN ||
	    !(region && (region->access & IBV_ACCESS_ON_DEMAND)))
		return refuse(-ENOENT, "lkey %#x is no on-demand region's",
			      use.key);
	if (fault && fault != KEY_OUT_OF_RANGE)
		return refuse(-EPERM,
			      "lkey %#x belongs to another PD, or lacks the "
			      "IBV_ACCESS_LOCAL_WRITE that the advice needs",
			      use.key);
	if (fault && waits)
		return refuse(-EFAULT, "a prefetch reaches outside lkey %#x",
			      use.key);
	if (advice == IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return 0;
	if (waits)
		return fault_in((uintptr_t)piece.start, piece.length, writes);
	user_memory_check((uintptr_t)piece.start, piece.length, writes);
	return 0;
}

int method_advise_mr(struct call *call)
{
	const struct object *pd =
		call_object(call, UVERBS_ATTR_ADVISE_MR_PD_HANDLE, OBJECT_PD);
	uint32_t pd_number = pd ? pd->handle : 0;
	const struct ibv_sge *entries;
	struct call_buffer list;
	uint64_t advice, flags;
	int err = 0;

	if (!pd)
		return -ENOENT;
	if (call_read_number(call, UVERBS_ATTR_ADVISE_MR_ADVICE, &advice) ||
	    call_read_number(call, UVERBS_ATTR_ADVISE_MR_FLAGS, &flags) ||
	    call_read(call, UVERBS_ATTR_ADVISE_MR_SGE_LIST, &list) ||
	    !list.size || list.size % sizeof(*entries) ||
	    (flags & ~IBV_ADVISE_MR_FLAG_FLUSH))
		return refuse(-EINVAL, "ibv_advise_mr() needs at least one "
				       "entry, and takes only the FLUSH flag");
	if (advice > IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return -EOPNOTSUPP;
	entries = (const struct ibv_sge *)list.original;
	for (size_t i = 0; !err && i < list.size / sizeof(*entries); i++)
		err = prefetch(&entries[i], pd_number, advice, flags);
	return err;
}

int command_alloc_mw(struct call *call)
{
	const struct ib_uverbs_alloc_mw *request = call->request;
	struct ib_uverbs_alloc_mw_resp *response = call->response;
	struct memory_key window = { .pd = request->pd_handle,
				     .kind = request->mw_type };
	struct user_mr *mw;
	int err;

	if (window.kind != KEY_WINDOW_1 && window.kind != KEY_WINDOW_2)
		return refuse(-EINVAL, "a window has type 1 or 2, not %u",
			      request->mw_type);
	err = region_create(call, &window, &mw);
	if (err)
		return err;
	response->mw_handle = mw->object.handle;
	response->rkey = mw->region.key;
	return 0;
}

int command_dealloc_mw(struct call *call)
{
	const struct ib_uverbs_dealloc_mw *request = call->request;

	return object_destroy_handle(call->context, OBJECT_MW,
				     request->mw_handle, NULL);
}
