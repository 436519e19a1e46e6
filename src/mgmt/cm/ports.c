/* Each host's port numbers: who is bound to them, and who listens. */
#include <errno.h>
#include <stdlib.h>

#include "mgmt/cm/id.h"

/* Linux's default range, cut to whole leases. */
#define FIRST_EPHEMERAL 32768
#define EPHEMERAL_COUNT 28224

/* A lease is a wildcard binding to its first port, in a space of its own. */
static const struct cm_binding lease;

/* A number that is in use on a host, in any space. */
struct cm_port {
	struct index_key key;
	struct list ids;
};

static struct cm_port *find_port(const struct cm *cm, uint32_t host,
				 uint16_t number)
{
	return index_find(&cm->ports, struct cm_port, key, host, number);
}

static int add_binding(struct cm_id *id, const struct cm_binding *binding,
		       uint16_t number)
{
	struct cm_client *client = id->client;
	struct cm_port *port = find_port(client->cm, client->host, number);

	if (!port) {
		port = calloc(1, sizeof(*port));
		if (port)
			port->key =
				(struct index_key){ { client->host, number } };
		if (!port || !index_add(&client->cm->ports, &port->key)) {
			free(port);
			return -ENOMEM;
		}
	}
	id->binding = *binding;
	socket_address_set_number(&id->binding.address, number);
	id->bound_to = port;
	list_append(&port->ids, &id->port_node);
	return number;
}

void cm_unbind(struct cm_id *id)
{
	struct cm_port *port = id->bound_to;

	if (!port)
		return;
	id->bound_to = NULL;
	list_remove(&port->ids, &id->port_node);
	if (!list_is_empty(&port->ids))
		return;
	index_remove(&id->client->cm->ports, &port->key);
	free(port);
}

static bool is_any(const struct cm_binding *binding)
{
	struct gid ip = socket_address_ip(&binding->address);

	return ip_is_any(&ip);
}

static bool have_same_ip(const union socket_address *a,
			 const union socket_address *b)
{
	struct gid ip = socket_address_ip(a), other = socket_address_ip(b);

	return a->family == b->family && gid_equal(&ip, &other);
}

static int check_sharing(const struct cm_port *port, const struct cm_id *id,
			 const struct cm_binding *wanted)
{
	if (!port)
		return 0;
	list_for_each(struct cm_id, other, &port->ids, port_node) {
		const struct cm_binding *held = &other->binding;

		if (other == id || held->space != wanted->space ||
		    (held->reusable && wanted->reusable) ||
		    (held->one_family && wanted->one_family &&
		     held->address.family != wanted->address.family))
			continue;
		if (is_any(held) || is_any(wanted))
			return -EADDRNOTAVAIL;
		if (have_same_ip(&held->address, &wanted->address))
			return -EADDRINUSE;
	}
	return 0;
}

static bool is_leased(const struct cm_client *client, uint16_t number)
{
	return check_sharing(find_port(client->cm, client->host,
				       number - number % CM_LEASE_PORTS),
			     NULL, &lease);
}

static bool are_unused(const struct cm_client *client, uint32_t first,
		       uint32_t count)
{
	for (uint32_t number = first; number < first + count; number++)
		if (find_port(client->cm, client->host, number))
			return false;
	return !is_leased(client, first);
}

static int take_unused(struct cm_id *id, const struct cm_binding *binding,
		       uint32_t count)
{
	uint32_t start = cm_random() % (EPHEMERAL_COUNT / count) * count;

	for (uint32_t i = 0; i < EPHEMERAL_COUNT; i += count) {
		uint32_t first =
			FIRST_EPHEMERAL + (start + i) % EPHEMERAL_COUNT;

		if (are_unused(id->client, first, count))
			return add_binding(id, binding, first);
	}
	return -EADDRNOTAVAIL;
}

int cm_bind(struct cm_id *id, const struct cm_binding *binding)
{
	uint16_t number = socket_address_number(&binding->address);
	struct cm_client *client = id->client;
	int err;

	if (id->bound_to) {
		id->binding = *binding;
		return 0;
	}
	if (!number)
		return take_unused(id, binding, 1);
	err = check_sharing(find_port(client->cm, client->host, number), id,
			    binding);
	return err ? err : add_binding(id, binding, number);
}

int cm_lease(struct cm_id *id)
{
	return id->bound_to ? -EINVAL : take_unused(id, &lease, CM_LEASE_PORTS);
}

int cm_listen(struct cm_id *id, const struct cm_binding *binding)
{
	struct cm_binding exclusive = *binding;
	int err;

	if (!id->bound_to || id->state != CM_IDLE)
		return -EINVAL;
	exclusive.reusable = false;
	err = check_sharing(id->bound_to, id, &exclusive);
	if (err)
		return err;
	id->binding = exclusive;
	id->state = CM_LISTENING;
	early_release(id->client->cm, 0);
	return 0;
}

bool cm_binding_takes(const struct cm_binding *binding,
		      const struct cm_message *request)
{
	union socket_address wanted = cm_request_ends(request, true, false).own;

	if (binding->address.family == AF_IB)
		return true;
	if (wanted.family == AF_IB)
		return false;
	if (is_any(binding))
		return !binding->one_family ||
		       binding->address.family == wanted.family;
	return have_same_ip(&binding->address, &wanted);
}

struct cm_id *cm_find_listener(const struct cm *cm,
			       const struct cm_message *request)
{
	const struct port *arrival =
		fabric_port(cm->fabric, request->path.port);
	uint16_t number = be64toh(request->service_id);
	struct cm_port *port = find_port(
		cm, fabric_node(cm->fabric, arrival->node)->host, number);
	struct cm_id *found = NULL;

	if (!port)
		return NULL;
	list_for_each(struct cm_id, id, &port->ids, port_node) {
		const struct cm_binding *binding = &id->binding;

		if (id->state != CM_LISTENING ||
		    cm_service_id(binding->space, number) !=
			    request->service_id ||
		    (binding->port != FABRIC_NONE &&
		     binding->port != request->path.port))
			continue;
		found = id;
		if (cm_binding_takes(binding, request))
			break;
	}
	return found;
}
