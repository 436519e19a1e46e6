/* Completion channels and completion queues. */
#include <stdlib.h>

#include "kernel/uverbs/handlers.h"
#include "kernel/uverbs/wrappers.h"

#define CQ_FLAGS                                                               \
	(IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION |                             \
	 IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN)

struct channel {
	struct file file;
	struct event_queue queue;
	/* Its file and its CQs, counted under the engine's lock. */
	uint32_t users;
	uint32_t fork_count;
	/* That of the opening that made it, which it may outlive. */
	uint64_t domain;
};

static void channel_put(struct channel *channel)
{
	if (!channel || --channel->users)
		return;
	event_queue_close(&channel->queue);
	free(channel);
}

static void channel_release(struct file *file)
{
	struct channel *channel = container_of(file, struct channel, file);

	if (channel->fork_count != engine_fork_count)
		return;
	engine_lock();
	channel_put(channel);
	engine_unlock();
}

static const struct file_ops channel_ops = { .release = channel_release };

int command_create_comp_channel(struct call *call)
{
	struct ib_uverbs_create_comp_channel_resp *response = call->response;
	struct channel *channel = calloc(1, sizeof(*channel));
	int fd;

	if (!channel)
		return -ENOMEM;
	channel->file = (struct file){ .ops = &channel_ops, .references = 1 };
	channel->users = 1;
	channel->fork_count = engine_fork_count;
	channel->domain = call->context->hca.domain;
	fd = call_install(call, &channel->file, &channel->queue,
			  sizeof(struct ib_uverbs_comp_event_desc));
	response->fd = fd;
	return MIN(fd, 0);
}

static struct channel *channel_get(const struct call *call, int fd)
{
	struct channel *channel = NULL;
	struct file *file;

	engine_unlock();
	file = call->files->get(fd);
	if (file && file->ops == &channel_ops)
		channel = container_of(file, struct channel, file);
	if (channel && channel->domain != call->context->hca.domain)
		channel = NULL;
	if (channel) {
		engine_lock();
		channel->users++;
		engine_unlock();
	}
	if (file)
		file_put(file);
	engine_lock();
	return channel;
}

static int describe_ring(uint32_t usable, uint64_t address, uint32_t entry_size,
			 struct cq_ring *ring)
{
	*ring = (struct cq_ring){ to_pointer(address), usable + 1, entry_size };
	if (usable >= MAX_CQ_ENTRIES)
		return refuse(-EINVAL, "a CQ holds %u entries at the most",
			      MAX_CQ_ENTRIES - 1);
	if (!usable || !is_power_of_two(ring->count) ||
	    (entry_size != 64 && entry_size != 128))
		return -EINVAL;
	return 0;
}

static size_t ring_size(const struct cq_ring *ring)
{
	return (size_t)ring->count * ring->entry_size;
}

static void destroy_cq(struct object *object, uint32_t *events_read)
{
	struct user_cq *user = container_of(object, struct user_cq, object);

	cq_destroy(&user->cq);
	events_read[0] = event_source_close(&user->cq.completion_events);
	events_read[1] = event_source_close(&user->cq.async_events);
	channel_put(user->channel);
}

static int create_cq(struct call *call, const struct cq_ring *ring,
		     struct channel *channel)
{
	const struct ib_uverbs_ex_create_cq *request = call->request;
	const struct mlx5_ib_create_cq *driver = call->driver_request;
	struct ib_uverbs_ex_create_cq_resp *response = call->response;
	struct mlx5_ib_create_cq_resp *driver_response = call->driver_response;
	struct user_cq *user =
		object_create(call->context, OBJECT_CQ, sizeof(*user));

	if (!user)
		return -ENOMEM;
	user->cq = (struct cq){
		.ring = *ring,
		.doorbell = to_pointer(driver->db_addr),
		.timestamps = true,
		.ignores_overrun =
			request->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN,
		.completion_events = { channel ? &channel->queue : NULL,
				       request->user_handle },
		.async_events = { call->async_events, request->user_handle },
	};
	if (cq_create(&user->cq)) {
		object_destroy(&user->object, NULL);
		return -ENOMEM;
	}
	user->channel = channel;
	user->object.destroy = destroy_cq;
	wrap_cq(user);
	census_list_cq(&user->object, &user->cq);
	response->base.cq_handle = user->object.handle;
	response->base.cqe = request->cqe;
	response->response_length = sizeof(*response);
	driver_response->cqn = user->cq.number;
	return 0;
}

int command_create_cq(struct call *call)
{
	const struct ib_uverbs_ex_create_cq *request = call->request;
	const struct mlx5_ib_create_cq *driver = call->driver_request;
	struct channel *channel = NULL;
	struct cq_ring ring;
	int err;

	if (request->comp_mask || request->reserved)
		return -EINVAL;
	if (request->comp_vector >= COMPLETION_VECTORS)
		return refuse(-EINVAL, "completion vector %u is outside 0..%u",
			      request->comp_vector, COMPLETION_VECTORS - 1);
	if ((request->flags & ~CQ_FLAGS) || driver->cqe_comp_en ||
	    (driver->flags & ~MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX))
		return -EOPNOTSUPP;
	err = describe_ring(request->cqe, driver->buf_addr, driver->cqe_size,
			    &ring);
	if (!err)
		err = user_queue_check(driver->buf_addr, ring_size(&ring),
				       driver->db_addr);
	if (err)
		return err;
	if (request->comp_channel >= 0) {
		channel = channel_get(call, request->comp_channel);
		if (!channel)
			return refuse(-EBADF,
				      "descriptor %d is no completion channel "
				      "of this opening of %s",
				      request->comp_channel,
				      call->context->node->device);
	}
	err = create_cq(call, &ring, channel);
	if (err)
		channel_put(channel);
	return err;
}

int command_modify_cq(struct call *call)
{
	const struct ib_uverbs_ex_modify_cq *request = call->request;
	struct user_cq *user =
		object_find(call->context, OBJECT_CQ, request->cq_handle);

	if (!user || !request->attr_mask || request->reserved)
		return -EINVAL;
	if (request->attr_mask != IBV_CQ_ATTR_MODERATE)
		return -EOPNOTSUPP;
	if (request->attr.cq_period > MAX_MODERATION_PERIOD)
		return refuse(-EINVAL, "a CQ's period is %u us at the most",
			      MAX_MODERATION_PERIOD);
	user->cq.moderation_count = request->attr.cq_count;
	user->cq.moderation_period = request->attr.cq_period;
	return 0;
}

int command_resize_cq(struct call *call)
{
	const struct ib_uverbs_resize_cq *request = call->request;
	const struct mlx5_ib_resize_cq *driver = call->driver_request;
	struct ib_uverbs_resize_cq_resp *response = call->response;
	struct user_cq *user =
		object_find(call->context, OBJECT_CQ, request->cq_handle);
	struct cq_ring ring;
	int err;

	if (!user)
		return -EINVAL;
	err = describe_ring(request->cqe, driver->buf_addr, driver->cqe_size,
			    &ring);
	if (!err)
		err = user_queue_check(driver->buf_addr, ring_size(&ring),
				       (uintptr_t)user->cq.doorbell);
	response->cqe = request->cqe;
	if (!err)
		err = cq_resize(&user->cq, &ring);
	census_list_cq(&user->object, &user->cq);
	return err;
}

int command_destroy_cq(struct call *call)
{
	const struct ib_uverbs_destroy_cq *request = call->request;

	return object_destroy_handle(call->context, OBJECT_CQ,
				     request->cq_handle, call->response);
}
