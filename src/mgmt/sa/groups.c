/* MCMemberRecord: joining, leaving and listing (IBA 15.2.5.17). */
#include "mgmt/sa/groups.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>

#include "mgmt/agents/address.h"

#define JOIN_STATE_MASK 0x0f
#define SCOPE_SHIFT 4
#define FULL_MEMBERSHIPS (IB_JOIN_STATE_FULL | IB_JOIN_STATE_SEND_ONLY_FULL)

#define NEEDED_TO_JOIN (IB_MCR_COMPMASK_PORT_GID | IB_MCR_COMPMASK_JOIN_STATE)
#define NEEDED_TO_CREATE                                                       \
	(IB_MCR_COMPMASK_QKEY | IB_MCR_COMPMASK_PKEY | IB_MCR_COMPMASK_SL |    \
	 IB_MCR_COMPMASK_FLOW | IB_MCR_COMPMASK_TCLASS)
/* Plain equality is not how these are compared. */
#define COMPARED_APART                                                         \
	(IB_MCR_COMPMASK_MTU_SEL | IB_MCR_COMPMASK_MTU |                       \
	 IB_MCR_COMPMASK_RATE_SEL | IB_MCR_COMPMASK_RATE |                     \
	 IB_MCR_COMPMASK_LIFE_SEL | IB_MCR_COMPMASK_LIFE |                     \
	 IB_MCR_COMPMASK_PKEY | IB_MCR_COMPMASK_JOIN_STATE |                   \
	 IB_MCR_COMPMASK_PROXY)

/* IPoIB's group for the default partition, with opensm's Q_Key and limits. */
static const ib_member_rec_t broadcast_record = {
	.mgid.raw = { 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [12] = 0xff, 0xff,
		      0xff, 0xff },
	.qkey = CL_HTON32(0x0b1b),
	.pkey = IB_DEFAULT_PKEY,
};

static const struct qualities broadcast_qualities = {
	IBV_MTU_2048,
	IB_PATH_RECORD_RATE_10_GBS,
	SA_PACKET_LIFE,
};

/* IBA's signature for a GID that the SA has chosen. Its LID comes last. */
static const ib_gid_t chosen_gid = { .raw = { 0xff, 0x12, 0xa0, 0x1b, 0xfe,
					      0x80 } };

static const ib_member_rec_t *wanted_of(const struct query *query)
{
	return (const ib_member_rec_t *)query->wanted;
}

static uint8_t wanted_state(const struct query *query)
{
	return wanted_of(query)->scope_state & JOIN_STATE_MASK;
}

static struct qualities qualities_asked(const struct query *query)
{
	const ib_member_rec_t *wanted = wanted_of(query);

	return (struct qualities){
		quality_asked(query, IB_MCR_COMPMASK_MTU_SEL,
			      IB_MCR_COMPMASK_MTU, wanted->mtu),
		quality_asked(query, IB_MCR_COMPMASK_RATE_SEL,
			      IB_MCR_COMPMASK_RATE, wanted->rate),
		quality_asked(query, IB_MCR_COMPMASK_LIFE_SEL,
			      IB_MCR_COMPMASK_LIFE, wanted->pkt_life),
	};
}

struct sa_group *sa_find_group(const struct sa *sa, const ib_gid_t *gid)
{
	for (size_t i = 0; i < MULTICAST_LIDS; i++)
		if (sa->groups[i] &&
		    !memcmp(&sa->groups[i]->record.mgid, gid, sizeof(*gid)))
			return sa->groups[i];
	return NULL;
}

/* NULL when the LIDs or the memory have run out. */
static struct sa_group *add_group(struct sa *sa, const ib_member_rec_t *wanted,
				  struct qualities qualities)
{
	struct sa_group *group;
	ib_member_rec_t *record;
	size_t slot = 0;

	while (slot < MULTICAST_LIDS && sa->groups[slot])
		slot++;
	group = slot < MULTICAST_LIDS ? calloc(1, sizeof(*group)) : NULL;
	if (!group)
		return NULL;
	group->qualities = qualities;
	record = &group->record;
	*record = (ib_member_rec_t){
		.mgid = wanted->mgid,
		.qkey = wanted->qkey,
		.mlid = htobe16(LID_FIRST_MULTICAST + slot),
		.mtu = quality_exactly(qualities.mtu),
		.tclass = wanted->tclass,
		.pkey = wanted->pkey | htobe16(PKEY_FULL_MEMBER),
		.rate = quality_exactly(qualities.rate),
		.pkt_life = quality_exactly(qualities.life),
		.sl_flow_hop = wanted->sl_flow_hop,
	};
	if (!ib_gid_is_multicast(&record->mgid)) {
		record->mgid = chosen_gid;
		record->mgid.unicast.interface_id =
			htobe64(LID_FIRST_MULTICAST + slot);
	}
	record->scope_state = ib_mgid_get_scope(&record->mgid) << SCOPE_SHIFT;
	sa->groups[slot] = group;
	return group;
}

int sa_start(struct sa *sa)
{
	struct sa_group *group =
		add_group(sa, &broadcast_record, broadcast_qualities);

	if (!group)
		return -ENOMEM;
	group->permanent = true;
	return 0;
}

void sa_reroute(struct sa *sa)
{
	for (size_t i = 0; i < MULTICAST_LIDS; i++)
		if (sa->groups[i] && !list_is_empty(&sa->groups[i]->members))
			sa_route_group(sa, sa->groups[i]);
}

/* Free the members, branches and group that are no longer needed. */
static void prune_group(struct query *query, struct sa_group *group)
{
	bool lives = group->permanent;

	list_for_each(struct sa_member, member, &group->members, node)
		lives |= !!(member->join_state & FULL_MEMBERSHIPS);
	list_for_each(struct sa_member, member, &group->members, node) {
		if (lives && member->join_state)
			continue;
		list_remove(&group->members, &member->node);
		free(member);
	}
	if (sa_route_group(query->sa, group))
		query->status = SA_STATUS(NO_RESOURCES);
	if (lives)
		return;
	query->sa->groups[be16toh(group->record.mlid) - LID_FIRST_MULTICAST] =
		NULL;
	free(group);
}

struct sa_member *sa_find_member(const struct sa_group *group, uint32_t port)
{
	list_for_each(struct sa_member, member, &group->members, node)
		if (member->port == port)
			return member;
	return NULL;
}

static ib_member_rec_t member_record(const struct query *query,
				     const struct sa_group *group,
				     const struct sa_member *member)
{
	const struct port *port = fabric_port(query->fabric, member->port);
	ib_member_rec_t record = group->record;

	record.port_gid = sa_gid_of(port);
	record.scope_state |= member->join_state;
	return record;
}

static bool group_matches(struct query *query, const struct sa_group *group)
{
	query->mask &= ~(COMPARED_APART | IB_MCR_COMPMASK_PORT_GID);
	if (query_has(query, IB_MCR_COMPMASK_PKEY) &&
	    be16toh(wanted_of(query)->pkey ^ group->record.pkey) &
		    PKEY_PARTITION)
		return false;
	return query_matches(query, &group->record) &&
	       qualities_satisfy(group->qualities, qualities_asked(query));
}

static bool member_matches(const struct query *query,
			   const ib_member_rec_t *record)
{
	if (query_has(query, IB_MCR_COMPMASK_JOIN_STATE) &&
	    wanted_state(query) & ~record->scope_state)
		return false;
	return !query_has(query, IB_MCR_COMPMASK_PORT_GID) ||
	       !memcmp(&record->port_gid, &wanted_of(query)->port_gid,
		       sizeof(record->port_gid));
}

/* Members are listed for a request that has an SM_Key or names a port. */
static void offer_group(struct query *query, const struct sa_group *group)
{
	const ib_sa_mad_t *request = (const ib_sa_mad_t *)query->request;

	if (!query_has(query, IB_MCR_COMPMASK_PORT_GID) &&
	    (!request->sm_key || list_is_empty(&group->members))) {
		query_add(query, &group->record);
		return;
	}
	list_for_each(struct sa_member, member, &group->members, node) {
		ib_member_rec_t record = member_record(query, group, member);

		if (member_matches(query, &record))
			query_add(query, &record);
	}
}

static void offer_groups(struct query *query)
{
	for (size_t i = 0; i < MULTICAST_LIDS; i++)
		if (query->sa->groups[i] &&
		    group_matches(query, query->sa->groups[i]))
			offer_group(query, query->sa->groups[i]);
}

static bool is_in_partition(const struct port *port, __be16 pkey)
{
	return mad_pkey_index(port, be16toh(pkey) | PKEY_FULL_MEMBER) >= 0;
}

static uint16_t create_group(struct query *query, const struct port *port,
			     struct sa_group **group)
{
	const ib_member_rec_t *wanted = wanted_of(query);
	struct qualities qualities = qualities_of(port);
	const ib_gid_t unset = { 0 };

	if (!(wanted_state(query) & FULL_MEMBERSHIPS))
		return SA_STATUS(REQ_INVALID);
	if (!query_has(query, NEEDED_TO_CREATE))
		return SA_STATUS(INSUF_COMPS);
	if ((!ib_gid_is_multicast(&wanted->mgid) &&
	     memcmp(&wanted->mgid, &unset, sizeof(unset))) ||
	    !is_in_partition(port, wanted->pkey) ||
	    !qualities_settle(&qualities, qualities_asked(query)))
		return SA_STATUS(REQ_INVALID);
	*group = add_group(query->sa, wanted, qualities);
	return *group ? 0 : SA_STATUS(NO_RESOURCES);
}

static bool may_join(struct query *query, const struct sa_group *group,
		     const struct port *port)
{
	struct qualities usable = group->qualities;

	qualities_limit(&usable, qualities_of(port));
	return !memcmp(&usable, &group->qualities, sizeof(usable)) &&
	       group_matches(query, group) &&
	       is_in_partition(port, group->record.pkey);
}

/* The port that joins or leaves, or FABRIC_NONE with the status set. */
static uint32_t find_port(struct query *query)
{
	uint32_t port;

	if (!query_has(query, NEEDED_TO_JOIN)) {
		query->status = SA_STATUS(INSUF_COMPS);
		return FABRIC_NONE;
	}
	if (!query_has(query, IB_MCR_COMPMASK_MGID))
		memset(query->wanted, 0, sizeof(ib_gid_t));
	port = sa_port_by_gid(query->sa, &wanted_of(query)->port_gid);
	if (port != FABRIC_NONE && wanted_state(query))
		return port;
	query->status = SA_STATUS(REQ_INVALID);
	return FABRIC_NONE;
}

static void add_member(struct query *query, struct sa_group *group,
		       uint32_t port)
{
	struct sa_member *member = sa_find_member(group, port);
	ib_member_rec_t record;

	if (!member)
		member = calloc(1, sizeof(*member));
	if (!member) {
		query->status = SA_STATUS(NO_RESOURCES);
		prune_group(query, group);
		return;
	}
	member->port = port;
	member->join_state |= wanted_state(query);
	list_append(&group->members, &member->node);
	sa_route_member(query->sa, group, member);
	record = member_record(query, group, member);
	query_add(query, &record);
}

static void join(struct query *query)
{
	uint32_t index = find_port(query);
	const struct port *port = fabric_port(query->fabric, index);
	struct sa_group *group;

	if (!port)
		return;
	group = sa_find_group(query->sa, &wanted_of(query)->mgid);
	if (!group)
		query->status = create_group(query, port, &group);
	else if (!may_join(query, group, port))
		query->status = SA_STATUS(REQ_INVALID);
	if (!query->status)
		add_member(query, group, index);
}

static void leave(struct query *query)
{
	uint32_t port = find_port(query);
	struct sa_group *group =
		sa_find_group(query->sa, &wanted_of(query)->mgid);
	struct sa_member *member = group ? sa_find_member(group, port) : NULL;
	ib_member_rec_t record;

	if (query->status)
		return;
	if (!member || !(member->join_state & wanted_state(query))) {
		query->status = SA_STATUS(REQ_INVALID);
		return;
	}
	record = member_record(query, group, member);
	record.scope_state &= ~JOIN_STATE_MASK | wanted_state(query);
	query_add(query, &record);
	member->join_state &= ~wanted_state(query);
	prune_group(query, group);
}

const struct record_type sa_member_record_type = {
	UMAD_SA_ATTR_MCMEMBER_REC,
	sizeof(ib_member_rec_t),
	COMPONENTS(128, 128, 32, 16, 2, 6, 8, 16, 2, 6, 2, 6, 4, 20, 8, 4, 4,
		   1),
	.offer = offer_groups,
	.set = join,
	.remove = leave,
};
