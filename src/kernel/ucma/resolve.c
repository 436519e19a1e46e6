/* From a destination address to a device, and from there to a path. */
#include <errno.h>

#include "base/log.h"
#include "base/random.h"
#include "kernel/ucma/link.h"

#define ROCE_PACKET_LIFE 18
#define FLOW_LABEL_MASK 0xfffff
#define KNOWN_PATHS 64

/* The SA's answers, good until the fabric changes, as ibacm would keep them. */
static struct known_path {
	uint32_t generation;
	uint8_t type_of_service;
	__be64 service_id;
	struct cm_path path;
} known_paths[KNOWN_PATHS];

static const struct port *port_at(uint32_t index)
{
	return fabric_port(fabric_attachment()->fabric, index);
}

/* A wildcard source becomes `own`. */
static int finish_address(struct id *id, uint32_t port, const struct gid *own,
			  const struct gid *dest_gid, uint8_t mtu)
{
	struct gid source = socket_address_ip(&id->source);

	if (ip_is_wildcard(&source))
		socket_address_set_ip(&id->source, own);
	id_set_device(id, port);
	network_gid(port, dest_gid, &id->path.source_gid);
	id->path.dest_gid = *dest_gid;
	id->path.mtu = mtu;
	id->state = ID_ADDRESS_RESOLVED;
	event_post_status(id, EVENT_ADDR_RESOLVED, 0);
	return 0;
}

static int fail_address(struct id *id, int status, const char *why)
{
	explain("cannot resolve %s from %s: %s",
		socket_address_text(&id->dest).text,
		fabric_attachment()->host->name, why);
	/* Linux finds a missing route in the call, and the rest later. */
	if (status == -ENETUNREACH)
		return status;
	event_post_status(id, EVENT_ADDR_ERROR, status);
	return 0;
}

/* For what any port leads to: the host itself, a group, or a bare GID. */
static int resolve_by_default(struct id *id, const struct gid *ip)
{
	uint32_t port =
		id_has_device(id)
			? id->path.port
			: network_default_port(id->dest.family == AF_IB);
	struct gid own, dest_gid = *ip;

	if (port == FABRIC_NONE)
		return refuse(-ENODEV, "%s has no device for that address",
			      fabric_attachment()->host->name);
	own = network_address(port, ip);
	if (network_is_any(ip)) {
		network_gid(port, ip, &dest_gid);
		own = gid_from_ipv4(INADDR_LOOPBACK);
		if (!gid_is_ipv4(ip))
			memcpy(&own, &in6addr_loopback, sizeof(own));
	}
	return finish_address(id, port, &own, &dest_gid, port_at(port)->mtu);
}

static int resolve_outside(struct id *id, const struct gid *ip)
{
	const struct roce *roce = &fabric_attachment()->fabric->roce;

	if (!network_is_beyond_gateway(ip) && network_covers(ip))
		return fail_address(id, -ETIMEDOUT,
				    "no host has that address (`softhca "
				    "status` lists them)");
	if (!network_is_beyond_gateway(ip))
		return fail_address(
			id, -ENETUNREACH,
			roce_is_on(roce)
				? "--roce does not hear it (see --allow), or "
				  "its port is down"
				: "it is on none of the fabric's networks");
	if (!network_is_own(roce->port) ||
	    (id_has_device(id) && id->path.port != roce->port))
		return fail_address(
			id, -ENETUNREACH,
			"the source is not the port that --roce has attached");
	return finish_address(id, roce->port, &roce->settings.address, ip,
			      port_at(roce->port)->mtu);
}

static int resolve_in_fabric(struct id *id, const struct gid *ip, uint32_t dest)
{
	uint32_t port =
		id_has_device(id) ? id->path.port : network_port_towards(dest);
	struct gid own, dest_gid;

	if (port == FABRIC_NONE ||
	    network_is_ethernet(port) != network_is_ethernet(dest))
		return fail_address(
			id, -ENETUNREACH,
			network_is_ethernet(dest)
				? "it is on Ethernet, and the source is not"
				: "it is on InfiniBand, and the source is not");
	if (!network_reaches(port, dest))
		return fail_address(id, -ETIMEDOUT,
				    port_at(port)->state != PORT_ACTIVE
					    ? "the source's port is not ACTIVE"
				    : port_at(dest)->state != PORT_ACTIVE
					    ? "its port is not ACTIVE"
					    : "no route leads there (`softhca "
					      "route` shows why)");
	own = port == dest ? *ip : network_address(port, ip);
	network_gid(dest, ip, &dest_gid);
	return finish_address(id, port, &own, &dest_gid,
			      MIN(port_at(port)->mtu, port_at(dest)->mtu));
}

static int resolve(struct id *id, const void *source_bytes, size_t source_room,
		   const void *dest_bytes, size_t dest_room)
{
	union socket_address source, dest;
	struct gid ip;
	uint32_t port;
	int err = 0;

	if (!socket_address_read(&dest, dest_bytes, dest_room) ||
	    (!socket_address_read(&source, source_bytes, source_room) &&
	     source.family))
		return -EINVAL;
	if (!source.family) {
		source.family = dest.family;
		if (dest.family == AF_IB)
			source.ib.sib_pkey = dest.ib.sib_pkey;
	}
	if (id->state != ID_BOUND)
		err = id_bind(id, &source, true);
	if (err)
		return err;
	if (id->source.family != dest.family)
		return refuse(-EINVAL, "%s and %s are of different families",
			      socket_address_text(&id->source).text,
			      socket_address_text(&dest).text);
	id->dest = dest;
	ip = socket_address_ip(&dest);
	if (network_is_any(&ip) || gid_is_multicast(&ip))
		return resolve_by_default(id, &ip);
	port = network_find(&ip);
	if (port != FABRIC_NONE)
		return resolve_in_fabric(id, &ip, port);
	return dest.family == AF_IB ? resolve_by_default(id, &ip)
				    : resolve_outside(id, &ip);
}

int ucma_resolve_ip(struct call *call)
{
	const struct rdma_ucm_resolve_ip *in = call->in;

	return resolve(call->id, &in->src_addr, sizeof(in->src_addr),
		       &in->dst_addr, sizeof(in->dst_addr));
}

int ucma_resolve_addr(struct call *call)
{
	const struct rdma_ucm_resolve_addr *in = call->in;

	if (in->reserved)
		return -EINVAL;
	return resolve(call->id, &in->src_addr, in->src_size, &in->dst_addr,
		       in->dst_size);
}

static int finish_route(struct id *id)
{
	id->has_route = true;
	id->state = ID_ROUTE_RESOLVED;
	event_post_status(id, EVENT_ROUTE_RESOLVED, 0);
	return 0;
}

static int route_on_ethernet(struct id *id)
{
	struct cm_path *path = &id->path;

	path->hop_limit = CM_ROCE_HOP_LIMIT;
	path->traffic_class = id->type_of_service;
	path->packet_life = id->has_ack_timeout && id->ack_timeout
				    ? id->ack_timeout - 1
				    : ROCE_PACKET_LIFE;
	/* Linux's hash, which decides the UDP source port. */
	path->flow_label = (socket_address_number(&id->source) * 31 +
			    socket_address_number(&id->dest)) &
			   FLOW_LABEL_MASK;
	return finish_route(id);
}

static struct known_path *place_for(const struct id *id)
{
	uint64_t guid;

	memcpy(&guid, id->path.dest_gid.raw + sizeof(guid), sizeof(guid));
	return &known_paths[random_mix(guid ^ id_service(id, &id->dest)) %
			    KNOWN_PATHS];
}

static bool suits(const struct known_path *known, const struct id *id)
{
	return known->generation == id->generation && known->path.dest_lid &&
	       known->type_of_service == id->type_of_service &&
	       known->service_id == id_service(id, &id->dest) &&
	       known->path.port == id->path.port &&
	       known->path.pkey == id->path.pkey &&
	       gid_equal(&known->path.dest_gid, &id->path.dest_gid);
}

static int route_on_infiniband(struct id *id, uint32_t timeout_ms)
{
	struct cm_command command = {
		CM_FIND_PATH,
		.qos_class = id->type_of_service,
		.timeout_ms = timeout_ms,
		.message = { .service_id = id_service(id, &id->dest),
			     .path = id->path },
	};
	int err = id_check_manager(id);

	if (err)
		return err;
	id->generation = fabric_generation(fabric_attachment()->fabric);
	if (suits(place_for(id), id)) {
		id->path = place_for(id)->path;
		return finish_route(id);
	}
	err = link_send(id, &command);
	if (!err)
		id->state = ID_ROUTE_ASKED;
	return err;
}

int id_check_manager(const struct id *id)
{
	if (port_at(id->path.port)->sm_lid)
		return 0;
	return refuse(-EAGAIN, "%s has no subnet manager to ask",
		      network_device(id->path.port)->device);
}

const char *sa_failure(const struct cm_notice *notice, const char *refusal)
{
	if (notice->status == -ETIMEDOUT)
		return "did not answer";
	/* That is what a port says for which no program takes SA requests. */
	return notice->message.status == UMAD_STATUS_ATTR_NOT_SUPPORTED
		       ? "is not running"
		       : refusal;
}

void route_take_answer(struct id *id, const struct cm_notice *notice)
{
	if (id->state != ID_ROUTE_ASKED)
		return;
	if (notice->status) {
		explain("no route to %s: the subnet administrator %s",
			socket_address_text(&id->dest).text,
			sa_failure(notice, "knows no path"));
		id->state = ID_ADDRESS_RESOLVED;
		event_post_status(id, EVENT_ROUTE_ERROR, notice->status);
		return;
	}
	id->path = notice->message.path;
	*place_for(id) =
		(struct known_path){ id->generation, id->type_of_service,
				     id_service(id, &id->dest), id->path };
	finish_route(id);
}

static int check_address_resolved(const struct id *id)
{
	if (id->state == ID_ADDRESS_RESOLVED)
		return 0;
	return refuse(
		-EINVAL,
		"a route is resolved once, after RDMA_CM_EVENT_ADDR_RESOLVED");
}

int ucma_resolve_route(struct call *call)
{
	const struct rdma_ucm_resolve_route *in = call->in;
	struct id *id = call->id;

	if (!in->timeout_ms)
		return refuse(-EINVAL,
			      "rdma_resolve_route needs a timeout above 0");
	if (check_address_resolved(id))
		return -EINVAL;
	return network_is_ethernet(id->path.port)
		       ? route_on_ethernet(id)
		       : route_on_infiniband(id, in->timeout_ms);
}

int route_set(struct id *id, const void *paths, size_t size)
{
	struct ib_path_rec_data data;
	ib_path_rec_t record;

	if (size % sizeof(data) || check_address_resolved(id))
		return -EINVAL;
	for (size_t at = 0; at < size; at += sizeof(data)) {
		memcpy(&data, (const char *)paths + at, sizeof(data));
		if (data.flags !=
		    (IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL))
			continue;
		memcpy(&record, data.path_rec, sizeof(record));
		cm_path_from_record(&id->path, &record);
		return finish_route(id);
	}
	return refuse(
		-EINVAL,
		"RDMA_OPTION_IB_PATH has no primary path for both directions");
}
