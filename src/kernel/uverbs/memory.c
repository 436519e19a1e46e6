/* Protection domains and memory regions. */
#include <inttypes.h>

#include "kernel/uverbs/handlers.h"

#define ACCESS_KNOWN                                                           \
	(((IBV_ACCESS_HUGETLB << 1) - 1) | IB_UVERBS_ACCESS_OPTIONAL_RANGE)
#define ACCESS_NEEDS_LOCAL_WRITE                                               \
	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
/* A window could make the region writable later. */
#define ACCESS_WRITES (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)

struct user_mr {
	struct object object;
	struct memory_key region;
};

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

/* Drops the engine's lock for a while, so look objects up afterwards. */
static int check_region(const struct memory_key *region)
{
	bool writable = region->access & ACCESS_WRITES;
	int err;

	if ((region->address ^ region->iova) % getpagesize())
		return refuse(-EINVAL, "a region's address and iova must have "
				       "the same offset in a page");
	if (region->access & ~ACCESS_KNOWN)
		return refuse(-EINVAL, "access flags %#x are unknown",
			      region->access & ~ACCESS_KNOWN);
	if ((region->access & ACCESS_NEEDS_LOCAL_WRITE) &&
	    !(region->access & IBV_ACCESS_LOCAL_WRITE))
		return refuse(-EINVAL, "remote write and atomic access need "
				       "IBV_ACCESS_LOCAL_WRITE too");
	/* Programs probe for on-demand paging, so this one is silent. */
	if (region->access & IBV_ACCESS_ON_DEMAND)
		return -EINVAL;
	if (!region->length)
		return refuse(-EINVAL, "a region cannot be empty");
	engine_unlock();
	err = user_memory_check(region->address, region->length, writable);
	engine_lock();
	if (err)
		explain("%" PRIu64 " bytes at %#" PRIx64 " are not all %s",
			region->length, region->address,
			writable ? "writable" : "readable");
	return err;
}

static void destroy_mr(struct object *object, uint32_t *events_read)
{
	key_destroy(&container_of(object, struct user_mr, object)->region);
}

int command_reg_mr(struct call *call)
{
	const struct ib_uverbs_reg_mr *request = call->request;
	struct ib_uverbs_reg_mr_resp *response = call->response;
	struct memory_key region = {
		.pd = request->pd_handle,
		.access = request->access_flags,
		.iova = request->hca_va,
		.length = request->length,
		.address = request->start,
	};
	int err = check_region(&region);
	struct user_mr *mr;
	struct object *pd;

	if (err)
		return err;
	pd = object_find(call->context, OBJECT_PD, request->pd_handle);
	if (!pd)
		return -EINVAL;
	mr = object_create(call->context, OBJECT_MR, sizeof(*mr));
	if (!mr)
		return -ENOMEM;
	mr->region = region;
	err = key_create(&mr->region);
	if (err) {
		object_destroy(&mr->object, NULL);
		return err;
	}
	mr->object.destroy = destroy_mr;
	object_use(&mr->object, 0, pd);
	census_list_mr(&mr->object, &mr->region);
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
		return -EINVAL;
	if (request->flags & ~IBV_REREG_MR_FLAGS_SUPPORTED)
		return -EOPNOTSUPP;
	mr = object_find(call->context, OBJECT_MR, request->mr_handle);
	if (!mr)
		return -ENOENT;
	region = mr->region;
	if (request->flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		region.address = request->start;
		region.length = request->length;
		region.iova = request->hca_va;
	}
	if (request->flags & IBV_REREG_MR_CHANGE_PD)
		region.pd = request->pd_handle;
	if (request->flags & IBV_REREG_MR_CHANGE_ACCESS)
		region.access = request->access_flags;
	err = check_region(&region);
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
