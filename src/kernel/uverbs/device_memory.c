/*
 * Device memory: pages of the device's own file, which the provider maps.
 *
 * The record of what is taken is in that file too, and changes by atomic
 * operations, so that a forked child can allocate as it can in Linux.
 */
#include <inttypes.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "kernel/uverbs/handlers.h"

#define BLOCK_SIZE 64
#define MAX_LOG_ALIGNMENT 12
/* An allocation's handle is this plus its first page. */
#define FIRST_HANDLE SLOTS_MAX

/* Each allocation starts a page, as in Linux. */
struct page {
	uint32_t taken;
	/* Of the allocation that starts here, or 0; and its regions. */
	uint32_t length;
	uint32_t users;
};

/* It follows the pages. */
struct ledger {
	uint32_t bytes_taken;
	struct page pages[DEVICE_MEMORY_PAGES];
};

_Static_assert(sizeof(struct ledger) <= 4 * KIB, "it has one page");

static struct ledger *ledger_of(const struct context *context)
{
	return (struct ledger *)(device_memory_of(context) +
				 (size_t)DEVICE_MEMORY_PAGES * getpagesize());
}

static uint16_t number_of(const struct context *context,
			  const struct page *page)
{
	return page - ledger_of(context)->pages;
}

static uint8_t *start_of(const struct context *context, const struct page *page)
{
	return device_memory_of(context) +
	       (size_t)number_of(context, page) * getpagesize();
}

static struct page *find(const struct call *call, uint16_t id)
{
	struct page *pages = ledger_of(call->context)->pages;
	uint64_t handle = 0;

	call_read_number(call, id, &handle);
	if (handle - FIRST_HANDLE < DEVICE_MEMORY_PAGES &&
	    pages[handle - FIRST_HANDLE].length)
		return &pages[handle - FIRST_HANDLE];
	return refuse(NULL, "there is no device memory with handle %" PRIu64,
		      handle);
}

static void release_pages(struct page *first, uint32_t count)
{
	while (count--)
		store_release(&first[count].taken, false);
}

static struct page *claim_pages(struct ledger *ledger, uint32_t count)
{
	uint32_t run = 0;

	for (struct page *page = ledger->pages;
	     page < ledger->pages + DEVICE_MEMORY_PAGES; page++) {
		if (!compare_and_swap(&page->taken, false, true)) {
			release_pages(page - run, run);
			run = 0;
		} else if (++run == count) {
			return page + 1 - count;
		}
	}
	release_pages(ledger->pages + DEVICE_MEMORY_PAGES - run, run);
	return NULL;
}

static struct page *allocate(struct ledger *ledger, uint32_t length)
{
	uint32_t size = ALIGN_UP(length, BLOCK_SIZE), others;
	struct page *first = NULL;

	if (add_relaxed(&ledger->bytes_taken, size) <= MAX_DEVICE_MEMORY)
		first = claim_pages(ledger, howmany(length, getpagesize()));
	if (first) {
		first->length = length;
		return first;
	}
	others = add_relaxed(&ledger->bytes_taken, -size);
	return refuse(NULL,
		      "no room for %u bytes of device memory: %u of %u are "
		      "taken, and it has %u pieces at the most",
		      length, others, MAX_DEVICE_MEMORY, DEVICE_MEMORY_PAGES);
}

int method_alloc_dm(struct call *call)
{
	struct ib_uverbs_attr *handle =
		call_attribute(call, UVERBS_ATTR_ALLOC_DM_HANDLE);
	uint64_t length, alignment, type = MLX5_IB_UAPI_DM_TYPE_MEMIC;
	const struct context *context = call->context;
	struct page *dm;

	call_read_number(call, MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE, &type);
	if (type != MLX5_IB_UAPI_DM_TYPE_MEMIC)
		return -EOPNOTSUPP;
	if (!handle ||
	    call_read_number(call, UVERBS_ATTR_ALLOC_DM_LENGTH, &length) ||
	    call_read_number(call, UVERBS_ATTR_ALLOC_DM_ALIGNMENT, &alignment))
		return -EINVAL;
	if (!length || length > MAX_DEVICE_MEMORY ||
	    alignment > MAX_LOG_ALIGNMENT)
		return refuse(-EINVAL,
			      "device memory needs a length in 1..%u, and a "
			      "log_align_req of %u at the most",
			      MAX_DEVICE_MEMORY, MAX_LOG_ALIGNMENT);
	dm = allocate(ledger_of(context), length);
	if (!dm)
		return -ENOMEM;
	memset(start_of(context, dm), 0, length);
	call_write(call, MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, "", 0);
	call_write_value(call, MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX, uint16_t,
			 number_of(context, dm));
	handle->data = FIRST_HANDLE + number_of(context, dm);
	return 0;
}

int method_free_dm(struct call *call)
{
	struct page *dm = find(call, UVERBS_ATTR_FREE_DM_HANDLE);
	uint32_t length;

	if (!dm)
		return -ENOENT;
	if (load_relaxed(&dm->users))
		return refuse(-EBUSY, "the device memory is still in use: "
				      "deregister its MRs first");
	length = exchange(&dm->length, 0);
	release_pages(dm, howmany(length, getpagesize()));
	add_relaxed(&ledger_of(call->context)->bytes_taken,
		    -ALIGN_UP(length, BLOCK_SIZE));
	return 0;
}

int method_query_dm(struct call *call)
{
	const struct page *dm = find(call, MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE);

	if (!dm)
		return -ENOENT;
	if (call_write(call, MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET, "", 0) ||
	    call_write_value(call, MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX,
			     uint16_t, number_of(call->context, dm)))
		return -EINVAL;
	return call_write_value(call, MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH,
				uint64_t, dm->length);
}

int method_reg_dm_mr(struct call *call)
{
	struct page *dm = find(call, UVERBS_ATTR_REG_DM_MR_DM_HANDLE);
	const struct object *pd =
		call_object(call, UVERBS_ATTR_REG_DM_MR_PD_HANDLE, OBJECT_PD);
	struct memory_key region = { 0 };
	uint64_t offset, access;
	struct user_mr *mr;
	int err;

	if (!dm || !pd)
		return -ENOENT;
	if (call_read_number(call, UVERBS_ATTR_REG_DM_MR_OFFSET, &offset) ||
	    call_read_number(call, UVERBS_ATTR_REG_DM_MR_LENGTH,
			     &region.length) ||
	    call_read_number(call, UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS,
			     &access) ||
	    !(access & IBV_ACCESS_ZERO_BASED) ||
	    region_set_access(&region, access))
		return -EINVAL;
	if (offset > dm->length || region.length > dm->length - offset)
		return refuse(-EINVAL,
			      "%" PRIu64 " bytes at %" PRIu64
			      " reach past %u bytes of device memory",
			      region.length, offset, dm->length);
	region.pd = pd->handle;
	region.address = (uintptr_t)start_of(call->context, dm) + offset;
	err = region_create(call, &region, &mr);
	if (err)
		return err;
	mr->memory_users = &dm->users;
	add_relaxed(&dm->users, 1);
	call_write_value(call, UVERBS_ATTR_REG_DM_MR_RESP_LKEY, uint32_t,
			 mr->region.key);
	call_write_value(call, UVERBS_ATTR_REG_DM_MR_RESP_RKEY, uint32_t,
			 mr->region.key);
	return call_write_handle(call, UVERBS_ATTR_REG_DM_MR_HANDLE,
				 &mr->object);
}
