/* PathRecord: a path exists if a packet would get there and back. */
#include "mgmt/agents/journey.h"
#include "mgmt/sa/groups.h"

#define PATH_REVERSIBLE 0x80
#define PATH_FLOW_LABEL 0x0fffff00
#define PATH_FLOW_LABEL_SHIFT 8
#define PATH_HOP_LIMIT 0xff
/* The paths between more ports than this would not fit in a table. */
#define ALL_PAIRS_MAX_PORTS 1023
/* A request cannot choose these for a path to a group. */
#define FIXED_BY_GROUP                                                         \
	(IB_PR_COMPMASK_DLID | IB_PR_COMPMASK_FLOWLABEL |                      \
	 IB_PR_COMPMASK_HOPLIMIT | IB_PR_COMPMASK_TCLASS | IB_PR_COMPMASK_SL)

/* One end of the paths wanted: a port, or FABRIC_NONE for every port. */
struct end {
	uint32_t port;
	/* 0 for the port's base LID. */
	uint16_t lid;
};

static const ib_path_rec_t *wanted_of(const struct query *query)
{
	return (const ib_path_rec_t *)query->wanted;
}

static struct qualities qualities_asked(const struct query *query)
{
	const ib_path_rec_t *wanted = wanted_of(query);

	return (struct qualities){
		quality_asked(query, IB_PR_COMPMASK_MTUSELEC,
			      IB_PR_COMPMASK_MTU, wanted->mtu),
		quality_asked(query, IB_PR_COMPMASK_RATESELEC,
			      IB_PR_COMPMASK_RATE, wanted->rate),
		quality_asked(query, IB_PR_COMPMASK_PKTLIFETIMESELEC,
			      IB_PR_COMPMASK_PKTLIFETIME, wanted->pkt_life),
	};
}

/* What the fabric does not care about is as the request has it. */
static ib_path_rec_t start_record(const struct query *query, struct end source)
{
	const struct port *port = fabric_port(query->fabric, source.port);
	const ib_path_rec_t *wanted = wanted_of(query);
	ib_path_rec_t record = { .num_path = PATH_REVERSIBLE };

	if (port) {
		record.sgid = sa_gid_of(port);
		record.slid = htobe16(source.lid ? source.lid : port->lid);
	}
	if (query_has(query, IB_PR_COMPMASK_SERVICEID))
		record.service_id = wanted->service_id;
	if (query_has(query, IB_PR_COMPMASK_FLOWLABEL))
		record.hop_flow_raw |=
			wanted->hop_flow_raw & htobe32(PATH_FLOW_LABEL);
	if (query_has(query, IB_PR_COMPMASK_HOPLIMIT))
		record.hop_flow_raw |=
			wanted->hop_flow_raw & htobe32(PATH_HOP_LIMIT);
	if (query_has(query, IB_PR_COMPMASK_TCLASS))
		record.tclass = wanted->tclass;
	if (query_has(query, IB_PR_COMPMASK_SL))
		ib_path_rec_set_sl(&record, ib_path_rec_sl(wanted));
	return record;
}

static void add_record(struct query *query, ib_path_rec_t *record,
		       struct qualities qualities)
{
	record->mtu = quality_exactly(qualities.mtu);
	record->rate = quality_exactly(qualities.rate);
	record->pkt_life = quality_exactly(qualities.life);
	query_add(query, record);
}

static bool allows_pkey(const struct query *query, uint16_t pkey)
{
	return pkey & PKEY_PARTITION &&
	       (!query_has(query, IB_PR_COMPMASK_PKEY) ||
		pkeys_share_partition(be16toh(wanted_of(query)->pkey), pkey));
}

static bool leads_to(const struct fabric *fabric, uint32_t from, uint32_t to,
		     __be16 lid, uint16_t pkey, struct qualities *qualities)
{
	struct mad_packet probe = {
		.dest_lid = be16toh(lid),
		.pkey = pkey,
		.dest_qpn = MAD_GSI_QPN,
		.header = { UMAD_BASE_VERSION, UMAD_CLASS_CM },
	};
	struct journey journey;

	journey_plan(fabric, from, &probe, &journey);
	for (uint32_t i = 0; i < journey.route.cable_count; i++)
		qualities_limit(qualities,
				qualities_of(fabric_port(
					fabric, journey.route.egress[i])));
	return port_with_lid(fabric, journey.arrival) == to;
}

static void offer_path(struct query *query, struct end source, struct end dest)
{
	const struct fabric *fabric = query->fabric;
	const struct port *near = fabric_port(fabric, source.port);
	const struct port *far = fabric_port(fabric, dest.port);
	ib_path_rec_t record = start_record(query, source);

	record.dgid = sa_gid_of(far);
	record.dlid = htobe16(dest.lid ? dest.lid : far->lid);
	for (int i = 0; i < PORT_PKEYS; i++) {
		struct qualities qualities = qualities_of(near);
		uint16_t pkey = near->pkeys[i];

		if (!allows_pkey(query, pkey) ||
		    !leads_to(fabric, source.port, dest.port, record.dlid, pkey,
			      &qualities) ||
		    !leads_to(fabric, dest.port, source.port, record.slid,
			      pkey | PKEY_FULL_MEMBER, &qualities))
			continue;
		record.pkey = query_has(query, IB_PR_COMPMASK_PKEY)
				      ? wanted_of(query)->pkey
				      : htobe16(pkey);
		if (qualities_settle(&qualities, qualities_asked(query)))
			add_record(query, &record, qualities);
		return;
	}
}

/* A source need not be named, but one that is must be a member. */
static void offer_path_to_group(struct query *query, struct end source)
{
	const struct sa_group *group =
		sa_find_group(query->sa, &wanted_of(query)->dgid);
	ib_path_rec_t record = start_record(query, source);
	uint8_t level, hop_limit;
	uint32_t flow_label;

	if (!group ||
	    (source.port != FABRIC_NONE && !sa_find_member(group, source.port)))
		return;
	ib_member_get_sl_flow_hop(group->record.sl_flow_hop, &level,
				  &flow_label, &hop_limit);
	ib_path_rec_set_sl(&record, level);
	record.hop_flow_raw =
		htobe32(flow_label << PATH_FLOW_LABEL_SHIFT | hop_limit);
	record.dgid = group->record.mgid;
	record.dlid = group->record.mlid;
	record.pkey = group->record.pkey;
	record.tclass = group->record.tclass;
	query->mask &= FIXED_BY_GROUP;
	if (query_matches(query, &record) &&
	    allows_pkey(query, be16toh(record.pkey)) &&
	    qualities_satisfy(group->qualities, qualities_asked(query)))
		add_record(query, &record, group->qualities);
}

/* False when the request names a port that is not there, or two ports. */
static bool find_end(struct query *query, const ib_gid_t *gid,
		     const __be16 *lid, struct end *end)
{
	*end = (struct end){ FABRIC_NONE, lid ? be16toh(*lid) : 0 };
	if (lid) {
		end->port = sa_port_by_lid(query->fabric, end->lid);
		if (end->port == FABRIC_NONE)
			return false;
	}
	if (gid) {
		uint32_t port = sa_port_by_gid(query->sa, gid);

		if (port == FABRIC_NONE)
			return false;
		if (lid && port != end->port)
			query->status = SA_STATUS(REQ_INVALID);
		end->port = port;
	}
	return !query->status;
}

#define COMPONENT(name, field)                                                 \
	(query_has(query, IB_PR_COMPMASK_##name) ? &wanted_of(query)->field    \
						 : NULL)

/* A Get is for one path, whatever NumbPath says. */
static bool wants_more(const struct query *query)
{
	if (query->status)
		return false;
	if (query_is_get(query))
		return !query->count;
	return !query_has(query, IB_PR_COMPMASK_NUMBPATH) ||
	       ib_path_rec_num_path(wanted_of(query));
}

static void offer_paths_from(struct query *query, struct end source,
			     struct end dest)
{
	if (dest.port != FABRIC_NONE) {
		offer_path(query, source, dest);
		return;
	}
	for (dest.port = sa_next_port(query->fabric, 0);
	     dest.port != FABRIC_NONE && wants_more(query);
	     dest.port = sa_next_port(query->fabric, dest.port + 1))
		offer_path(query, source, dest);
}

/* Trying each pair takes the daemon's time, even if few of them match. */
static bool has_too_many_pairs(const struct fabric *fabric)
{
	uint32_t count = 0;

	for (uint32_t port = sa_next_port(fabric, 0); port != FABRIC_NONE;
	     port = sa_next_port(fabric, port + 1))
		if (++count > ALL_PAIRS_MAX_PORTS)
			return true;
	return false;
}

static void offer_paths(struct query *query)
{
	const ib_gid_t *dest_gid = COMPONENT(DGID, dgid);
	struct end source, dest;

	if (!wants_more(query) || !find_end(query, COMPONENT(SGID, sgid),
					    COMPONENT(SLID, slid), &source))
		return;
	if (dest_gid && ib_gid_is_multicast(dest_gid)) {
		offer_path_to_group(query, source);
		return;
	}
	if (!find_end(query, dest_gid, COMPONENT(DLID, dlid), &dest))
		return;
	if (source.port != FABRIC_NONE) {
		offer_paths_from(query, source, dest);
		return;
	}
	if (dest.port == FABRIC_NONE && has_too_many_pairs(query->fabric))
		query->status = SA_STATUS(NO_RESOURCES);
	for (source.port = sa_next_port(query->fabric, 0);
	     source.port != FABRIC_NONE && wants_more(query);
	     source.port = sa_next_port(query->fabric, source.port + 1))
		offer_paths_from(query, source, dest);
}

const struct record_type sa_path_record_type = {
	UMAD_SA_ATTR_PATH_REC,
	sizeof(ib_path_rec_t),
	COMPONENTS(32, 32, 128, 128, 16, 16, 1, 3, 20, 8, 8, 1, 7, 16, 12, 4),
	.offer = offer_paths,
};
