/* Making, moving and destroying ids, and their options. */
#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "kernel/ucma/link.h"

static struct index ids;

struct id *id_find(uint32_t handle)
{
	return index_find(&ids, struct id, handle, handle);
}

struct id *id_create(struct channel *channel, uint32_t handle)
{
	struct id *id = calloc(1, sizeof(*id));

	if (!id)
		return NULL;
	id->handle.words[0] = handle ? handle : link_new_handle();
	if (!index_add(&ids, &id->handle)) {
		free(id);
		return NULL;
	}
	id->known_to_daemon = handle;
	id->channel = channel;
	id->path.port = FABRIC_NONE;
	list_append(&channel->ids, &id->channel_node);
	return id;
}

void id_destroy(struct id *id)
{
	struct cm_reply reply;

	events_discard(id);
	list_for_each(struct id, membership, &id->memberships, member_node)
		id_destroy(membership);
	/* Once this returns, any process can have the port number. */
	if (id->known_to_daemon)
		link_command(id, &(struct cm_command){ CM_DESTROY },
			     id->holds_number ? &reply : NULL);
	if (id->leases_number)
		lease_return(socket_address_number(&id->source));
	if (id->member)
		list_remove(&id->member->memberships, &id->member_node);
	list_remove(&id->channel->ids, &id->channel_node);
	index_remove(&ids, &id->handle);
	free(id);
}

static void lose_device(const void *node, VISIT visit, int depth)
{
	struct id *id =
		container_of(*(struct index_key **)node, struct id, handle);

	if ((visit == postorder || visit == leaf) && !id->member &&
	    (id_has_device(id) || id->state == ID_LISTENING)) {
		id->state = ID_ENDED;
		event_post_status(id, EVENT_DEVICE_REMOVAL, 0);
	}
}

void ids_lose_devices(void)
{
	twalk(ids.root, lose_device);
}

void ids_forget_in_child(void)
{
	ids = (struct index){ 0 };
}

int ucma_create_id(struct call *call)
{
	const struct rdma_ucm_create_id *in = call->in;
	uint8_t qp_type = in->qp_type;
	uint32_t handle;
	struct id *id;

	if (in->ps == RDMA_PS_TCP)
		qp_type = IBV_QPT_RC;
	else if (in->ps == RDMA_PS_UDP || in->ps == RDMA_PS_IPOIB)
		qp_type = IBV_QPT_UD;
	else if (in->ps != RDMA_PS_IB)
		return refuse(-EINVAL, "rdma_create_id: %#x is no port space",
			      in->ps);
	id = id_create(call->channel, 0);
	if (!id)
		return -ENOMEM;
	id->uid = in->uid;
	id->space = in->ps;
	id->qp_type = qp_type;
	handle = id_handle(id);
	return call_answer(call, &handle, sizeof(handle));
}

int ucma_destroy_id(struct call *call)
{
	call_answer(call, &call->id->events_reported, sizeof(uint32_t));
	id_destroy(call->id);
	return 0;
}

int ucma_migrate_id(struct call *call)
{
	const struct rdma_ucm_migrate_id *in = call->in;
	struct id *id = id_find(in->id);

	if (!id || id->member)
		return -ENOENT;
	list_for_each(struct id, membership, &id->memberships, member_node)
		events_move(membership, call->channel);
	events_move(id, call->channel);
	return call_answer(call, &id->events_reported, sizeof(uint32_t));
}

static int set_type_of_service(struct id *id, int value)
{
	id->type_of_service = value;
	return 0;
}

static int set_reusable(struct id *id, int value)
{
	if (value ? id->state == ID_LISTENING : id->state != ID_IDLE)
		return refuse(
			-EINVAL,
			"it is too late to change RDMA_OPTION_ID_REUSEADDR");
	id->reusable = value;
	return id_rebind(id);
}

static int set_one_family(struct id *id, int value)
{
	if (id->state > ID_BOUND)
		return refuse(-EINVAL,
			      "it is too late to change RDMA_OPTION_ID_AFONLY");
	id->has_one_family = true;
	id->one_family = value;
	return id_rebind(id);
}

static int set_ack_timeout(struct id *id, int value)
{
	if (id->qp_type != IBV_QPT_RC && id->qp_type != IBV_QPT_XRC_SEND)
		return refuse(
			-EINVAL,
			"RDMA_OPTION_ID_ACK_TIMEOUT needs an RC or XRC id");
	id->has_ack_timeout = true;
	id->ack_timeout = value;
	return 0;
}

static const struct option {
	const char *name;
	size_t size;
	int (*set)(struct id *id, int value);
} options[] = {
	[RDMA_OPTION_ID_TOS] = { "TOS", 1, set_type_of_service },
	[RDMA_OPTION_ID_REUSEADDR] = { "REUSEADDR", sizeof(int), set_reusable },
	[RDMA_OPTION_ID_AFONLY] = { "AFONLY", sizeof(int), set_one_family },
	[RDMA_OPTION_ID_ACK_TIMEOUT] = { "ACK_TIMEOUT", 1, set_ack_timeout },
};

int ucma_set_option(struct call *call)
{
	const struct rdma_ucm_set_option *in = call->in;
	const void *bytes = to_pointer(in->optval);
	const struct option *option;
	int value;

	if (!bytes && in->optlen)
		return -EFAULT;
	if (in->level == RDMA_OPTION_IB && in->optname == RDMA_OPTION_IB_PATH)
		return route_set(call->id, bytes, in->optlen);
	if (in->level != RDMA_OPTION_ID || in->optname >= ARRAY_SIZE(options))
		return -ENOSYS;
	option = &options[in->optname];
	if (!bytes || in->optlen != option->size)
		return refuse(-EINVAL,
			      "RDMA_OPTION_ID_%s takes a size of %zu, not %u",
			      option->name, option->size, in->optlen);
	if (option->size == 1)
		value = *(const uint8_t *)bytes;
	else
		memcpy(&value, bytes, sizeof(value));
	return option->set(call->id, value);
}
