/* `rdma resource`: the objects of all processes on a device. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "fabric/member.h"
#include "kernel/netlink/nldev.h"
#include "link/census_view.h"
#include "mgmt/cm/listing.h"

/* No entry is longer, but for an SRQ's list of QPs, which is cut to fit. */
#define ENTRY_MAX 512
#define RANGE_MAX 32
/* The daemon keeps rdma_cm ids, so they take the kind that no object has. */
#define CM_ID_KIND CENSUS_FREE

struct resource {
	/* Its number on the device, and what its process adds to a handle. */
	uint32_t id;
	uint32_t first_id;
	int32_t pid;
	struct census_object object;
	struct {
		uint32_t dest_qpn;
		uint32_t send_psn;
		uint32_t receive_psn;
		uint8_t state;
	} qp;
	struct cm_record cm_id;
};

/* What is on one port. */
struct inventory {
	uint32_t port;
	/* Bit n: keep those of enum census_kind n. */
	unsigned int kept;
	uint64_t counts[CENSUS_KIND_COUNT];
	/* By kind; QPs then by their SRQ when SRQs are kept; then by id. */
	struct resource *resources;
	size_t count;
	bool failed;
};

static void describe_qp(const struct census_view *view, struct resource *qp)
{
	struct qp_report report;

	/* A hash QP has no state of its own, and always receives. */
	if (!census_report_qp(view, &qp->object, &report))
		report.record.state = IBV_QPS_RTR;
	qp->id = qp->object.number;
	qp->qp.dest_qpn = report.record.dest_qpn;
	qp->qp.send_psn = report.record.send_psn;
	qp->qp.receive_psn = report.receive_psn;
	qp->qp.state = report.record.state;
}

static struct resource *add_resource(struct inventory *inventory)
{
	struct resource *resources = array_make_room(
		inventory->resources, inventory->count, sizeof(*resources));

	inventory->failed |= !resources;
	if (!resources)
		return NULL;
	inventory->resources = resources;
	return &resources[inventory->count++];
}

static void add_member(const struct census_view *view, void *argument)
{
	uint32_t first_id = member_slot(view->member) * CENSUS_OBJECTS;
	struct inventory *inventory = argument;
	struct census_entry entry;

	for (uint32_t cursor = 0; census_next(view, &cursor, &entry);) {
		unsigned int kind = entry.object.tag.kind;
		struct resource *resource;

		if (entry.object.port != inventory->port)
			continue;
		inventory->counts[kind]++;
		if (!(inventory->kept & 1U << kind))
			continue;
		resource = add_resource(inventory);
		if (!resource)
			return;
		*resource =
			(struct resource){ first_id + entry.handle, first_id,
					   view->pid, entry.object };
		if (kind == CENSUS_QP)
			describe_qp(view, resource);
	}
}

/* A wildcard listener is on every device. */
static int add_cm_ids(int socket, uint32_t host, struct inventory *inventory)
{
	struct cm_record *ids;
	int count = cm_records_read(socket, &ids);

	for (const struct cm_record *id = ids; count > 0 && id < ids + count;
	     id++) {
		bool everywhere = id->own.port == FABRIC_NONE &&
				  id->host == host &&
				  id->state == CM_RECORD_LISTENING;
		struct resource *resource;

		if (id->own.port != inventory->port && !everywhere)
			continue;
		inventory->counts[CM_ID_KIND]++;
		resource = inventory->kept & 1U << CM_ID_KIND
				   ? add_resource(inventory)
				   : NULL;
		if (resource)
			*resource =
				(struct resource){ id->serial, .pid = id->pid,
						   .cm_id = *id };
	}
	free(ids);
	return MIN(count, 0);
}

static uint32_t srq_of(const struct resource *qp)
{
	return qp->object.queue == CENSUS_NONE
		       ? CENSUS_NONE
		       : qp->first_id + qp->object.queue;
}

static int compare_resources(const void *first, const void *second, void *kept)
{
	const struct resource *a = first, *b = second;
	int order = COMPARE(a->object.tag.kind, b->object.tag.kind);

	if (!order && a->object.tag.kind == CENSUS_QP &&
	    (*(unsigned int *)kept & 1U << CENSUS_SRQ))
		order = COMPARE(srq_of(a), srq_of(b));
	return order ? order : COMPARE(a->id, b->id);
}

/* The caller frees `resources`, whatever the result. */
static int take_inventory(const struct nldev_call *call, unsigned int kept,
			  struct inventory *inventory)
{
	const struct attachment *attachment = call->attachment;
	int socket = daemon_connect(attachment->directory);
	int err;

	*inventory = (struct inventory){ .port = call->port, .kept = kept };
	if (socket < 0)
		return -EIO;
	err = census_survey(socket, attachment->fabric, attachment->host_index,
			    add_member, inventory);
	if (!err)
		err = add_cm_ids(socket, attachment->host_index, inventory);
	syscall(SYS_close, socket);
	if (inventory->count)
		qsort_r(inventory->resources, inventory->count,
			sizeof(struct resource), compare_resources, &kept);
	if (err)
		return -EIO;
	return inventory->failed ? -ENOMEM : 0;
}

/* One resource on its way into a reply. */
struct listing {
	struct replies *replies;
	const struct resource *resource;
	/* The QPs that no SRQ before this one has. */
	const struct resource *next_qp;
	const struct resource *end;
};

static void put_parent(const struct listing *listing, uint16_t type,
		       uint32_t handle)
{
	reply_put_u32(listing->replies, type,
		      listing->resource->first_id + handle);
}

static void put_pd(struct listing *listing)
{
	const struct census_object *pd = &listing->resource->object;

	reply_put_u64(listing->replies, NLDEV(RES_USECNT), pd->users);
	put_parent(listing, NLDEV(RES_CTXN), pd->context);
}

static void put_cq(struct listing *listing)
{
	reply_put_u32(listing->replies, NLDEV(RES_CQE),
		      listing->resource->object.number);
	reply_put_u8(listing->replies, NLDEV(DEV_DIM), false);
	put_pd(listing);
}

/* Linux shows keys to an administrator. Here all members trust one another. */
static void put_mr(struct listing *listing)
{
	const struct census_object *mr = &listing->resource->object;

	reply_put_u32(listing->replies, NLDEV(RES_RKEY), mr->number);
	reply_put_u32(listing->replies, NLDEV(RES_LKEY), mr->number);
	reply_put_u64(listing->replies, NLDEV(RES_MRLEN), mr->length);
	put_parent(listing, NLDEV(RES_PDN), mr->pd);
}

/* A QP gets its port on the way to INIT. */
static bool lacks_port(const struct resource *resource)
{
	return resource->object.tag.kind == CENSUS_QP &&
	       resource->qp.state == IBV_QPS_RESET;
}

static void put_qp(struct listing *listing)
{
	const struct resource *qp = listing->resource;
	struct replies *replies = listing->replies;
	uint8_t type = qp->object.tag.type;
	bool plainly_connected = type == IBV_QPT_RC || type == IBV_QPT_UC;

	if (!lacks_port(qp))
		reply_put_u32(replies, NLDEV(PORT_INDEX), NLDEV_PORT);
	if (type != IBV_QPT_XRC_RECV)
		put_parent(listing, NLDEV(RES_PDN), qp->object.pd);
	if (plainly_connected) {
		reply_put_u32(replies, NLDEV(RES_RQPN), qp->qp.dest_qpn);
		reply_put_u32(replies, NLDEV(RES_RQ_PSN), qp->qp.receive_psn);
	}
	reply_put_u32(replies, NLDEV(RES_SQ_PSN), qp->qp.send_psn);
	if (plainly_connected || type == IBV_QPT_XRC_SEND ||
	    type == IBV_QPT_XRC_RECV)
		reply_put_u8(replies, NLDEV(RES_PATH_MIG_STATE),
			     IBV_MIG_MIGRATED);
	reply_put_u8(replies, NLDEV(RES_TYPE), type);
	reply_put_u8(replies, NLDEV(RES_STATE), qp->qp.state);
}

static void put_address(struct replies *replies, uint16_t type,
			const union socket_address *address)
{
	struct sockaddr_storage storage = { 0 };

	memcpy(&storage, address, sizeof(*address));
	if (address->family)
		reply_put(replies, type, &storage, sizeof(storage));
}

static void put_cm_id(struct listing *listing)
{
	const struct cm_record *id = &listing->resource->cm_id;
	struct replies *replies = listing->replies;

	if (id->own.port != FABRIC_NONE)
		reply_put_u32(replies, NLDEV(PORT_INDEX), NLDEV_PORT);
	if (id->qpn) {
		reply_put_u32(replies, NLDEV(RES_LQPN), id->qpn);
		reply_put_u8(replies, NLDEV(RES_TYPE), id->qp_type);
	}
	reply_put_u32(replies, NLDEV(RES_PS), id->own.space);
	reply_put_u8(replies, NLDEV(RES_STATE), id->state);
	put_address(replies, NLDEV(RES_SRC_ADDR), &id->own.address);
	put_address(replies, NLDEV(RES_DST_ADDR), &id->peer);
}

static void put_range(struct replies *replies, uint32_t first, uint32_t last)
{
	size_t entry;

	if (reply_room(replies) < RANGE_MAX)
		return;
	entry = reply_nest(replies, NLDEV(RES_QP_ENTRY) | NLA_F_NESTED);
	if (first == last) {
		reply_put_u32(replies, NLDEV(RES_LQPN), first);
	} else {
		reply_put_u32(replies, NLDEV(MIN_RANGE), first);
		reply_put_u32(replies, NLDEV(MAX_RANGE), last);
	}
	reply_unnest(replies, entry);
}

static void put_srq(struct listing *listing)
{
	const struct resource *srq = listing->resource;
	const struct resource *qp = listing->next_qp, *end = listing->end;
	struct replies *replies = listing->replies;
	size_t table;

	reply_put_u8(replies, NLDEV(RES_TYPE), srq->object.tag.type);
	put_parent(listing, NLDEV(RES_PDN), srq->object.pd);
	if (srq->object.queue != CENSUS_NONE)
		put_parent(listing, NLDEV(RES_CQN), srq->object.queue);
	table = reply_nest(replies, NLDEV(RES_QP) | NLA_F_NESTED);
	while (qp < end && srq_of(qp) < srq->id)
		qp++;
	for (; qp < end && srq_of(qp) == srq->id; qp++) {
		uint32_t first = qp->id;

		while (qp + 1 < end && srq_of(qp + 1) == srq->id &&
		       qp[1].id == qp->id + 1)
			qp++;
		put_range(replies, first, qp->id);
	}
	listing->next_qp = qp;
	reply_unnest(replies, table);
}

#define ATTRIBUTES(name, id)                                                   \
	RDMA_NLDEV_CMD_RES_##name##_GET, NLDEV(RES_##name),                    \
		NLDEV(RES_##name##_ENTRY), NLDEV(RES_##id)

/* In the order of Linux's summary. */
static const struct resource_kind {
	const char *name;
	enum census_kind kind;
	uint16_t command;
	uint16_t table;
	uint16_t entry;
	uint16_t id;
	/* What follows the id and the pid. */
	void (*put)(struct listing *listing);
	bool of_port;
} kinds[] = {
	{ "pd", CENSUS_PD, ATTRIBUTES(PD, PDN), put_pd },
	{ "cq", CENSUS_CQ, ATTRIBUTES(CQ, CQN), put_cq },
	{ "qp", CENSUS_QP, ATTRIBUTES(QP, LQPN), put_qp, true },
	{ "cm_id", CM_ID_KIND, ATTRIBUTES(CM_ID, CM_IDN), put_cm_id, true },
	{ "mr", CENSUS_MR, ATTRIBUTES(MR, MRN), put_mr },
	{ "ctx", CENSUS_CONTEXT, ATTRIBUTES(CTX, CTXN) },
	{ "srq", CENSUS_SRQ, ATTRIBUTES(SRQ, SRQN), put_srq },
};

int nldev_count_resources(struct nldev_call *call)
{
	struct replies *replies = call->replies;
	struct inventory inventory;
	int err = take_inventory(call, 0, &inventory);
	size_t table;

	free(inventory.resources);
	if (err)
		return err;
	nldev_begin(call);
	table = reply_nest(replies, NLDEV(RES_SUMMARY));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		size_t entry = reply_nest(replies, NLDEV(RES_SUMMARY_ENTRY));

		reply_put_text(replies, NLDEV(RES_SUMMARY_ENTRY_NAME),
			       kinds[i].name);
		reply_put_u64(replies, NLDEV(RES_SUMMARY_ENTRY_CURR),
			      inventory.counts[kinds[i].kind]);
		reply_unnest(replies, entry);
	}
	reply_unnest(replies, table);
	return 0;
}

static void put_resource(const struct resource_kind *kind,
			 struct listing *listing)
{
	const struct resource *resource = listing->resource;

	reply_put_u32(listing->replies, kind->id, resource->id);
	if (resource->pid)
		reply_put_u32(listing->replies, NLDEV(RES_PID), resource->pid);
	if (kind->put)
		kind->put(listing);
}

/* Each message of a dump has a table of as many entries as fit. */
static void dump(const struct nldev_call *call,
		 const struct resource_kind *kind, struct listing *listing)
{
	const struct resource *end = listing->next_qp;
	struct replies *replies = call->replies;
	size_t table = 0;

	for (; listing->resource < end; listing->resource++) {
		size_t entry;

		if (call->names_port && lacks_port(listing->resource))
			continue;
		if (!table || reply_room(replies) < ENTRY_MAX) {
			nldev_begin(call);
			table = reply_nest(replies, kind->table);
		}
		entry = reply_nest(replies, kind->entry);
		put_resource(kind, listing);
		reply_unnest(replies, entry);
		reply_unnest(replies, table);
	}
}

static int find(const struct nldev_call *call, const struct resource_kind *kind,
		struct listing *listing)
{
	uint32_t id;

	if (!nldev_get_u32(call, kind->id, &id) ||
	    call->names_port != kind->of_port)
		return -EINVAL;
	while (listing->resource < listing->next_qp &&
	       listing->resource->id != id)
		listing->resource++;
	if (listing->resource == listing->next_qp)
		return -ENOENT;
	nldev_begin(call);
	put_resource(kind, listing);
	return 0;
}

static int list(const struct nldev_call *call, const struct resource_kind *kind)
{
	unsigned int kept = 1U << kind->kind;
	struct inventory inventory;
	struct listing listing;
	int err;

	_Static_assert(CENSUS_SRQ < CENSUS_QP, "an SRQ's QPs come behind it");
	if (kind->kind == CENSUS_SRQ)
		kept |= 1U << CENSUS_QP;
	err = take_inventory(call, kept, &inventory);
	if (!err && inventory.count) {
		listing = (struct listing){
			call->replies,
			inventory.resources,
			inventory.resources + inventory.counts[kind->kind],
			inventory.resources + inventory.count,
		};
	} else {
		listing = (struct listing){ call->replies };
	}
	if (!err && call->dump)
		dump(call, kind, &listing);
	else if (!err)
		err = find(call, kind, &listing);
	free(inventory.resources);
	return err;
}

int nldev_get_resources(struct nldev_call *call)
{
	unsigned int command = RDMA_NL_GET_OP(call->request->nlmsg_type);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].command == command)
			return list(call, &kinds[i]);
	return -EINVAL;
}

/* No region counts page faults, so each has only its number. */
int nldev_get_region_statistics(struct nldev_call *call)
{
	static const struct resource_kind regions = { "mr", CENSUS_MR,
						      ATTRIBUTES(MR, MRN) };

	return list(call, &regions);
}
