#include "mgmt/cm/request.h"

#include <infiniband/verbs.h>

struct ip_header {
	uint8_t version;
	/* In the top four bits. */
	uint8_t ip_version;
	__be16 source_number;
	/* IPv4 is in the last four bytes, after zeros. */
	struct gid source;
	struct gid dest;
};

_Static_assert(sizeof(struct ip_header) == CM_IP_HEADER_SIZE, "no padding");

void cm_request_put_header(struct cm_message *request,
			   const struct cm_ends *ends)
{
	bool is_ipv4 = ends->own.family == AF_INET;
	size_t unused = is_ipv4 ? sizeof(struct gid) - sizeof(in_addr_t) : 0;
	struct ip_header header = {
		.ip_version = (is_ipv4 ? 4 : 6) << 4,
		.source_number = htobe16(socket_address_number(&ends->own)),
		.source = socket_address_ip(&ends->own),
		.dest = socket_address_ip(&ends->peer),
	};

	memset(&header.source, 0, unused);
	memset(&header.dest, 0, unused);
	memcpy(request->private_data, &header, sizeof(header));
}

uint8_t cm_request_qp_type(const struct cm_message *request, bool received)
{
	if (request->attribute == UMAD_CM_ATTR_SIDR_REQ)
		return IBV_QPT_UD;
	if (request->xrc)
		return received ? IBV_QPT_XRC_RECV : IBV_QPT_XRC_SEND;
	return request->unreliable ? IBV_QPT_UC : IBV_QPT_RC;
}

static struct cm_ends ends_by_gid(const struct cm_message *request,
				  bool received)
{
	struct sockaddr_ib blank = { AF_IB, htobe16(request->path.pkey) };
	struct cm_ends ends = { { .ib = blank }, { .ib = blank } };
	struct sockaddr_ib *service = received ? &ends.own.ib : &ends.peer.ib;

	service->sib_sid = request->service_id;
	service->sib_sid_mask = ~0ULL;
	socket_address_set_ip(&ends.own, &request->path.source_gid);
	socket_address_set_ip(&ends.peer, &request->path.dest_gid);
	return ends;
}

struct cm_ends cm_request_ends(const struct cm_message *request, bool received,
			       bool by_gid)
{
	struct cm_ends ends = { { .ib = { 0 } }, { .ib = { 0 } } };
	union socket_address *source = received ? &ends.peer : &ends.own;
	union socket_address *dest = received ? &ends.own : &ends.peer;
	struct ip_header header;
	int version;

	memcpy(&header, request->private_data, sizeof(header));
	version = header.ip_version >> 4;
	if (by_gid || header.version || (version != 4 && version != 6))
		return ends_by_gid(request, received);
	source->family = dest->family = version == 4 ? AF_INET : AF_INET6;
	socket_address_set_ip(source, &header.source);
	socket_address_set_number(source, be16toh(header.source_number));
	socket_address_set_ip(dest, &header.dest);
	socket_address_set_number(dest, be64toh(request->service_id));
	return ends;
}
