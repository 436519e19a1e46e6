#include "mgmt/sa/sa.h"

#include <stdlib.h>

#include "base/clock.h"
#include "mgmt/sa/query.h"

/* opensm ignores an SM whose key is not its own, and this is its default. */
#define SM_KEY 1
#define SM_PRIORITY 15
#define SM_PRIORITY_SHIFT 4
/* The first component of a record that belongs to a port. */
#define COMPONENT_LID CL_HTON64(1)

void sa_sm_info(const struct sa *sa, ib_sm_info_t *info)
{
	const struct port *port =
		fabric_port(sa->fabric, fabric_sm_port(sa->fabric));

	*info = (ib_sm_info_t){
		.guid = htobe64(port ? port->guid : 0),
		.sm_key = htobe64(SM_KEY),
		/* A standby SM takes a count that stands still for a death. */
		.act_count = htobe32(clock_now() / MILLISECOND),
		.pri_state = SM_PRIORITY << SM_PRIORITY_SHIFT |
			     IB_SMINFO_STATE_MASTER,
	};
}

static void offer_class_port_info(struct query *query)
{
	struct umad_class_port_info info = {
		.base_ver = UMAD_BASE_VERSION,
		.class_ver = UMAD_SA_CLASS_VERSION,
		.cap_mask = htobe16(
			UMAD_SA_CAP_MASK_IS_UD_MCAST_SUP |
			UMAD_SA_CAP_MASK_IS_PORTINFO_CAP_MASK_MATCH_SUP),
	};

	info.cap_mask2_resp_time =
		htobe32((UMAD_SA_CAP_MASK2_IS_EXT_SPEEDS_SUP |
			 UMAD_SA_CAP_MASK2_IS_PORT_INFO_CAPMASK2_MATCH_SUP |
			 UMAD_SA_CAP_MASK2_IS_PORT_INFO_EXT_REC_SUP) *
				(UMAD_CLASS_RESP_TIME_MASK + 1) |
			SA_PACKET_LIFE);
	query_add(query, &info);
}

static const struct record_type class_port_info_type = {
	UMAD_ATTR_CLASS_PORT_INFO,
	sizeof(struct umad_class_port_info),
	.offer = offer_class_port_info,
};

static const struct record_type *find_type(uint16_t attribute)
{
	const struct record_type *const others[] = {
		&sa_path_record_type,
		&sa_member_record_type,
		&class_port_info_type,
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (others[i]->attribute == attribute)
			return others[i];
	for (const struct record_type *type = sa_port_record_types; type->size;
	     type++)
		if (type->attribute == attribute)
			return type;
	return NULL;
}

/* Any of a port's LIDs finds its records, which hold the base one. */
static void gather_for_ports(struct query *query)
{
	const struct fabric *fabric = query->fabric;
	uint32_t port;

	if (query_has(query, COMPONENT_LID)) {
		query->mask &= ~COMPONENT_LID;
		port = sa_port_by_lid(fabric,
				      be16toh(*(__be16 *)query->wanted));
		if (port != FABRIC_NONE)
			query->type->offer_for(query, port);
		return;
	}
	for (port = sa_next_port(fabric, 0);
	     port != FABRIC_NONE && !query->status;
	     port = sa_next_port(fabric, port + 1))
		query->type->offer_for(query, port);
}

static void gather(struct query *query)
{
	if (query->type->offer_for)
		gather_for_ports(query);
	else
		query->type->offer(query);
}

static uint16_t perform(struct query *query)
{
	const struct umad_hdr *header = &query->request->mad_hdr;
	const struct record_type *type = query->type;
	uint8_t method = header->method;

	if (!type)
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	if (method == UMAD_METHOD_GET || method == UMAD_SA_METHOD_GET_TABLE)
		gather(query);
	else if (method == UMAD_METHOD_SET && type->set)
		type->set(query);
	else if (method == UMAD_SA_METHOD_DELETE && type->remove)
		type->remove(query);
	else
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	if (query->status || query->count || method == UMAD_SA_METHOD_GET_TABLE)
		return query->status;
	return SA_STATUS(NO_RECORDS);
}

struct umad_sa_packet *
sa_answer(struct sa *sa, const struct umad_sa_packet *request, size_t *length)
{
	struct umad_sa_packet *response = calloc(1, sizeof(*response));
	struct query query = {
		.sa = sa,
		.fabric = sa->fabric,
		.type = find_type(be16toh(request->mad_hdr.attr_id)),
		.request = request,
		.mask = request->comp_mask,
		.response = (uint8_t *)response,
		.capacity = MAD_SIZE,
	};
	uint16_t status, size;

	if (!query.response)
		return NULL;
	memcpy(query.wanted, request->data, sizeof(query.wanted));
	status = perform(&query);
	size = status ? 0 : query.type->size;
	response = (struct umad_sa_packet *)query.response;
	if (status)
		memset(response->data, 0, sizeof(response->data));
	response->mad_hdr = request->mad_hdr;
	mad_set_response(&response->mad_hdr, status);
	response->comp_mask = request->comp_mask;
	response->attr_offset = htobe16(size / sizeof(uint64_t));
	*length = MAD_SIZE;
	if (request->mad_hdr.method == UMAD_SA_METHOD_GET_TABLE) {
		response->rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
		*length = offsetof(struct umad_sa_packet, data) +
			  query.count * size;
	}
	return response;
}
