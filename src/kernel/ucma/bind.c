/* Giving an id its own address and port number, and listening there. */
#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "kernel/ucma/link.h"

#define MAX_BACKLOG 1024
#define SPACE_MASK (~0xffffULL)

/* Leased source ports that no id has, oldest first. The counters wrap. */
static struct {
	uint16_t numbers[UINT16_MAX + 1];
	uint16_t taken;
	uint16_t added;
} lease;

void lease_return(uint16_t number)
{
	lease.numbers[lease.added++] = number;
}

void lease_forget(void)
{
	lease.taken = lease.added = 0;
}

static int lease_take(void)
{
	if (lease.taken == lease.added) {
		int first = link_lease();

		if (first < 0)
			return first;
		for (int i = 0; i < CM_LEASE_PORTS; i++)
			lease_return(first + i);
	}
	return lease.numbers[lease.taken++];
}

void id_set_device(struct id *id, uint32_t port)
{
	struct gid ip = socket_address_ip(&id->source);

	id->path.port = port;
	id->path.pkey =
		fabric_port(fabric_attachment()->fabric, port)->pkeys[0];
	if (id->source.family == AF_IB && id->source.ib.sib_pkey)
		id->path.pkey = be16toh(id->source.ib.sib_pkey);
	network_gid(port, &ip, &id->path.source_gid);
}

struct cm_binding id_binding(const struct id *id)
{
	return (struct cm_binding){
		.address = id->source,
		.port = id->path.port,
		.space = cm_service_space(id_service(id, &id->source)),
		.reusable = id->reusable,
		.one_family = id->has_one_family ? id->one_family
						 : id->source.family == AF_INET,
	};
}

int id_rebind(struct id *id)
{
	struct cm_command command = { CM_BIND, .binding = id_binding(id) };

	return id->holds_number ? link_command(id, &command, NULL) : 0;
}

/* An AF_IB address may leave its port space open, or name one that suits. */
static int choose_space(struct id *id)
{
	static const uint16_t spaces[] = { RDMA_PS_IB, RDMA_PS_TCP,
					   RDMA_PS_UDP };
	struct sockaddr_ib *ib = &id->source.ib;
	uint16_t number = socket_address_number(&id->source);
	__be64 mask = ib->sib_sid_mask & htobe64(SPACE_MASK);

	for (size_t i = 0; i < ARRAY_SIZE(spaces); i++) {
		__be64 service = cm_service_id(spaces[i], number);

		if ((id->space != RDMA_PS_IB && id->space != spaces[i]) ||
		    (ib->sib_sid ^ service) & mask)
			continue;
		ib->sib_sid = service;
		ib->sib_sid_mask = ~0ULL;
		return 0;
	}
	return refuse(-EPROTONOSUPPORT,
		      "service ID %#llx is not in the id's port space",
		      (unsigned long long)be64toh(ib->sib_sid));
}

/*
 * Linux gives a loopback address no device, and libfabric relies on that when
 * it probes. But here it is the address of the devices' interface, so servers
 * and UD programs that bind to it go on to use the device.
 */
static bool needs_device(const struct id *id)
{
	return id->qp_type == IBV_QPT_UD || socket_address_number(&id->source);
}

static int choose_device(struct id *id)
{
	struct gid ip = socket_address_ip(&id->source);
	uint32_t port;

	if (ip_is_wildcard(&ip) || (network_is_any(&ip) && !needs_device(id)))
		return 0;
	port = network_is_any(&ip)
		       ? network_default_port(id->source.family == AF_IB)
		       : network_find(&ip);
	/* libfabric tries each of the machine's addresses, with port 0. */
	if (port != FABRIC_NONE && !network_is_own(port) &&
	    !socket_address_number(&id->source))
		return -EADDRNOTAVAIL;
	if (port == FABRIC_NONE || !network_is_own(port))
		return refuse(-EADDRNOTAVAIL,
			      "cannot bind to %s: that is no address of %s "
			      "(`softhca status` lists them)",
			      socket_address_text(&id->source).text,
			      fabric_attachment()->host->name);
	id_set_device(id, port);
	return 0;
}

static int refuse_shared(const struct id *id, int err)
{
	if (err != -EADDRINUSE && err != -EADDRNOTAVAIL)
		return err;
	return refuse(err, "cannot have %s on %s: %s",
		      socket_address_text(&id->source).text,
		      fabric_attachment()->host->name,
		      socket_address_number(&id->source)
			      ? "another rdma_cm id is bound to that port"
			      : "all ephemeral ports are in use");
}

static int take_number(struct id *id, bool to_connect)
{
	struct cm_command command = { CM_BIND, .binding = id_binding(id) };
	uint16_t wanted = socket_address_number(&id->source);
	struct cm_reply reply;
	int result;

	if (wanted && wanted < IPPORT_RESERVED && geteuid())
		return refuse(-EACCES, "only root may bind to port %u", wanted);
	if (to_connect && !wanted) {
		result = lease_take();
		id->leases_number = result > 0;
	} else {
		result = link_command(id, &command, &reply);
		id->holds_number = !result;
		result = result ? result : reply.number;
	}
	if (result < 0)
		return refuse_shared(id, result);
	socket_address_set_number(&id->source, result);
	return 0;
}

int id_bind(struct id *id, const union socket_address *address, bool to_connect)
{
	int err;

	if (id->state != ID_IDLE)
		return refuse(-EINVAL,
			      "the rdma_cm id is already in use, at %s",
			      socket_address_text(&id->source).text);
	id->source = *address;
	err = address->family == AF_IB ? choose_space(id) : 0;
	if (!err)
		err = choose_device(id);
	if (!err)
		err = take_number(id, to_connect);
	if (err) {
		id->path.port = FABRIC_NONE;
		return err;
	}
	id->state = ID_BOUND;
	return 0;
}

int ucma_bind_ip(struct call *call)
{
	const struct rdma_ucm_bind_ip *in = call->in;
	union socket_address address;

	if (!socket_address_read(&address, &in->addr, sizeof(in->addr)))
		return -EINVAL;
	return id_bind(call->id, &address, false);
}

int ucma_bind(struct call *call)
{
	const struct rdma_ucm_bind *in = call->in;
	union socket_address address;

	if (in->reserved ||
	    !socket_address_read(&address, &in->addr, in->addr_size))
		return -EINVAL;
	return id_bind(call->id, &address, false);
}

int ucma_listen(struct call *call)
{
	const struct rdma_ucm_listen *in = call->in;
	struct cm_command command = { CM_LISTEN };
	struct id *id = call->id;
	struct cm_reply reply;
	int err = 0;

	if (id->state != ID_BOUND || !id->holds_number)
		err = id_bind(id,
			      &(union socket_address){ .ipv4 = { AF_INET } },
			      false);
	if (err)
		return err;
	command.binding = id_binding(id);
	err = link_command(id, &command, &reply);
	if (err)
		return refuse_shared(id, err);
	id->state = ID_LISTENING;
	id->backlog_room = in->backlog && in->backlog < MAX_BACKLOG
				   ? in->backlog
				   : MAX_BACKLOG;
	return 0;
}
