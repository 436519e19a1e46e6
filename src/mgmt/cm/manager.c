/* Ids, their timers, and the commands of clients. */
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/clock.h"
#include "mgmt/cm/id.h"

/* Each expiry looks at all timers, so those that are close share one. */
#define TIMER_GRAIN (16 * MILLISECOND)

uint32_t cm_random(void)
{
	uint32_t value = 0;

	while (getrandom(&value, sizeof(value), 0) < 0 && errno == EINTR)
		;
	return value;
}

static struct cm_id *find_handle(const struct cm_client *client,
				 uint32_t handle)
{
	return index_find(&client->by_handle, struct cm_id, handle, handle);
}

struct cm_id *cm_id_find(const struct cm *cm, uint32_t local_id)
{
	return index_find(&cm->by_local_id, struct cm_id, local_id, local_id);
}

static struct cm_id *create_id(struct cm_client *client, uint32_t handle)
{
	struct cm_id *id = calloc(1, sizeof(*id));
	uint32_t local_id = cm_random();

	if (!id)
		return NULL;
	while (!local_id || cm_id_find(client->cm, local_id))
		local_id++;
	id->client = client;
	id->time_scale = 1;
	id->handle.words[0] = handle;
	id->local_id.words[0] = local_id;
	id->serial = ++client->cm->last_serial;
	list_append(&client->cm->ids, &id->node);
	list_append(&client->ids, &id->client_node);
	if (index_add(&client->by_handle, &id->handle) &&
	    index_add(&client->cm->by_local_id, &id->local_id))
		return id;
	cm_id_free(id);
	return NULL;
}

struct cm_id *cm_id_create_passive(struct cm_client *client)
{
	do
		client->last_handle =
			CM_FIRST_PASSIVE_HANDLE +
			(client->last_handle + 1) % CM_FIRST_PASSIVE_HANDLE;
	while (find_handle(client, client->last_handle));
	return create_id(client, client->last_handle);
}

void cm_id_free(struct cm_id *id)
{
	struct cm_client *client = id->client;

	cm_timer_stop(id);
	cm_unbind(id);
	connection_forget_peer(id);
	index_remove(&client->cm->by_local_id, &id->local_id);
	index_remove(&client->by_handle, &id->handle);
	list_remove(&client->cm->ids, &id->node);
	list_remove(&client->ids, &id->client_node);
	free(id);
}

void cm_timer_start(struct cm_id *id, uint64_t wait)
{
	struct cm *cm = id->client->cm;

	id->deadline = ALIGN_UP(clock_now() + wait, TIMER_GRAIN);
	list_append(&cm->timers, &id->timer_node);
	cm->ops->wake_at(cm, id->deadline);
}

void cm_timer_stop(struct cm_id *id)
{
	list_remove(&id->client->cm->timers, &id->timer_node);
	id->retries_left = 0;
}

void cm_transmit(struct cm_id *id, bool repeat)
{
	struct cm *cm = id->client->cm;

	cm->ops->transmit(cm, id->port, &id->packet);
	if (repeat) {
		id->retries_left = id->retries;
		cm_timer_start(id, cm_scaled(id, id->timeout));
	}
}

void cm_notify(struct cm_id *id, struct cm_notice *notice)
{
	notice->handle = id->handle.words[0];
	id->client->cm->ops->notify(id->client, notice);
}

void cm_expire(struct cm *cm, uint64_t now)
{
	early_release(cm, now);
	list_for_each(struct cm_id, id, &cm->timers, timer_node) {
		if (id->deadline > now) {
			cm->ops->wake_at(cm, id->deadline);
		} else if (id->retries_left) {
			id->retries_left--;
			cm_transmit(id, false);
			cm_timer_start(id, cm_scaled(id, id->timeout));
		} else if (id->state == CM_ASKING_SA) {
			sa_client_time_out(id);
		} else {
			connection_time_out(id);
		}
	}
}

bool cm_receive(struct cm *cm, uint32_t port, const struct mad_packet *packet)
{
	struct cm_message message;

	if (!cm_message_decode(&packet->mad, &message))
		return sa_client_receive(cm, port, packet);
	connection_receive(cm, port, packet, &message,
			   !early_forget(cm, packet));
	return true;
}

static void destroy_id(struct cm_id *id)
{
	connection_abort(id);
	sa_client_leave(id);
	cm_id_free(id);
}

void cm_client_close(struct cm_client *client)
{
	list_for_each(struct cm_id, id, &client->ids, client_node)
		destroy_id(id);
}

static bool starts_at_host(const struct cm_client *client,
			   const struct cm_path *path)
{
	const struct fabric *fabric = client->cm->fabric;
	const struct port *port = fabric_port(fabric, path->port);
	const struct node *node = port ? fabric_node(fabric, port->node) : NULL;

	return node && node->host == client->host;
}

static int perform(struct cm_id *id, const struct cm_command *command)
{
	switch (command->type) {
	case CM_BIND:
		return cm_bind(id, &command->binding);
	case CM_LEASE:
		return cm_lease(id);
	case CM_LISTEN:
		return cm_listen(id, &command->binding);
	case CM_ESTABLISH:
		connection_establish(id);
		return 0;
	case CM_DESTROY:
		destroy_id(id);
		return 0;
	case CM_IGNORE:
		sa_client_leave(id);
		cm_id_free(id);
		return 0;
	default:
		break;
	}
	if (!starts_at_host(id->client, &command->message.path))
		return -EINVAL;
	if (command->time_scale > 0)
		id->time_scale = command->time_scale;
	if (command->type == CM_SEND)
		return connection_send(id, command->message);
	if (id->state != CM_IDLE)
		return -EINVAL;
	if (command->type == CM_FIND_PATH)
		return sa_client_find_path(id, command);
	return command->type == CM_JOIN ? sa_client_join(id, command) : -EINVAL;
}

/* The first command that names an id makes it. */
void cm_perform(struct cm_client *client, const struct cm_command *command,
		struct cm_reply *reply)
{
	struct cm_id *id = find_handle(client, command->handle);
	int result;

	if (!id)
		id = create_id(client, command->handle);
	result = id ? perform(id, command) : -ENOMEM;
	reply->status = MIN(result, 0);
	reply->number = MAX(result, 0);
}
