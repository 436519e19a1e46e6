/* Flow counters. */
#include <stdlib.h>

#include "kernel/uverbs/handlers.h"

#define MAX_POINTS (UINT16_MAX / sizeof(struct mlx5_ib_flow_counters_desc))

struct user_counters {
	struct object object;
	/* In the steering tables, from the first flow on. */
	uint32_t index;
	/* Where each value goes. It holds while any flow uses the object. */
	struct mlx5_ib_flow_counters_desc *points;
	uint32_t point_count;
};

static void destroy_counters(struct object *object, uint32_t *events_read)
{
	struct user_counters *counters =
		container_of(object, struct user_counters, object);

	endpoint_release(RESOURCE_COUNTER, counters->index);
	free(counters->points);
}

int method_create_counters(struct call *call)
{
	struct user_counters *counters;

	counters = object_create(call->context, OBJECT_COUNTERS,
				 sizeof(*counters));
	if (!counters)
		return -ENOMEM;
	counters->object.destroy = destroy_counters;
	return call_write_handle(call, UVERBS_ATTR_CREATE_COUNTERS_HANDLE,
				 &counters->object);
}

int method_destroy_counters(struct call *call)
{
	return call_destroy(call, UVERBS_ATTR_DESTROY_COUNTERS_HANDLE,
			    OBJECT_COUNTERS);
}

static int set_points(struct user_counters *counters,
		      const struct mlx5_ib_flow_counters_data *data)
{
	size_t size = data->ncounters * sizeof(*counters->points);
	struct mlx5_ib_flow_counters_desc *points;

	if (!data->ncounters || data->ncounters > MAX_POINTS)
		return refuse(-EINVAL, "a counters object has 1 to %zu points",
			      MAX_POINTS);
	if (user_memory_check(data->counters_data, size, false))
		return -EFAULT;
	points = realloc(counters->points, size);
	if (!points)
		return -ENOMEM;
	counters->points =
		memcpy(points, to_pointer(data->counters_data), size);
	counters->point_count = data->ncounters;
	for (uint32_t i = 0; i < counters->point_count; i++)
		if (points[i].description > IBV_COUNTER_BYTES)
			return refuse(-EINVAL, "a point counts packets or "
					       "bytes, and nothing else");
	return 0;
}

int counters_bind(const struct call *call, struct object *object,
		  uint32_t *index)
{
	struct user_counters *counters =
		container_of(object, struct user_counters, object);
	const struct mlx5_ib_create_flow *driver = call->driver_request;
	int err = 0;

	/* The first flow brings the points, and no other may. */
	if (driver->ncounters_data != !object->users)
		return refuse(-EINVAL, "counters need a point from "
				       "ibv_attach_counters_point_flow() "
				       "before their first flow");
	if (driver->ncounters_data)
		err = set_points(counters, driver->data);
	if (!err && !counters->index)
		err = endpoint_claim(RESOURCE_COUNTER, &counters->index);
	*index = counters->index;
	return err;
}

static int write_values(struct call *call, const struct user_counters *counters,
			struct ib_uverbs_attr *output)
{
	const struct flow_counter *totals =
		&endpoint.steering->counters[counters->index];
	uint64_t values[] = {
		[IBV_COUNTER_PACKETS] = tally_read(&totals->packets),
		[IBV_COUNTER_BYTES] = tally_read(&totals->bytes),
	};
	uint64_t *slots = to_pointer(output->data);
	size_t count = output->len / sizeof(*slots);

	for (uint32_t i = 0; i < counters->point_count; i++)
		if (counters->points[i].index >= count)
			return refuse(-EINVAL,
				      "the counters have a point at index %u, "
				      "and the read has %zu slots",
				      counters->points[i].index, count);
	if (call_write(call, output->attr_id, "", 0))
		return -EFAULT;
	for (uint32_t i = 0; i < counters->point_count; i++)
		slots[counters->points[i].index] +=
			values[counters->points[i].description];
	return 0;
}

int method_read_counters(struct call *call)
{
	struct ib_uverbs_attr *output =
		call_attribute(call, UVERBS_ATTR_READ_COUNTERS_BUFF);
	const struct user_counters *counters;
	uint64_t handle, flags = 0;

	call_read_number(call, UVERBS_ATTR_READ_COUNTERS_FLAGS, &flags);
	if (!output || (flags & ~IB_UVERBS_READ_COUNTERS_PREFER_CACHED) ||
	    call_read_number(call, UVERBS_ATTR_READ_COUNTERS_HANDLE, &handle))
		return -EINVAL;
	counters = object_find(call->context, OBJECT_COUNTERS, handle);
	if (!counters)
		return -ENOENT;
	if (!counters->object.users)
		return refuse(
			-EINVAL,
			"counters can be read only while a flow uses them");
	return write_values(call, counters, output);
}
