/* Asking whichever SA runs the subnet for paths, and to join groups. */
#include <errno.h>

#include "base/clock.h"
#include "mgmt/cm/id.h"

/* Above the prefixes that agents get. The rest of a TID is a local id. */
#define TID_PREFIX 0x1000000ULL
#define JOIN_TIMEOUT (3 * SECOND)

#define PATH_COMPONENTS                                                        \
	(IB_PR_COMPMASK_SERVICEID | IB_PR_COMPMASK_DGID |                      \
	 IB_PR_COMPMASK_SGID | IB_PR_COMPMASK_PKEY | IB_PR_COMPMASK_NUMBPATH | \
	 IB_PR_COMPMASK_REVERSIBLE | IB_PR_COMPMASK_QOS_CLASS)
#define LEAVE_COMPONENTS                                                       \
	(IB_MCR_COMPMASK_MGID | IB_MCR_COMPMASK_PORT_GID |                     \
	 IB_MCR_COMPMASK_JOIN_STATE)
#define JOIN_COMPONENTS                                                        \
	(LEAVE_COMPONENTS | IB_MCR_COMPMASK_PKEY | IB_MCR_COMPMASK_QKEY |      \
	 IB_MCR_COMPMASK_SL | IB_MCR_COMPMASK_FLOW | IB_MCR_COMPMASK_TCLASS)

/* Start the id's packet. The caller adds the record. */
static void prepare(struct cm_id *id, uint8_t method, uint16_t attribute,
		    __be64 components)
{
	const struct port *port = fabric_port(id->client->cm->fabric, id->port);

	id->packet = (struct mad_packet){
		.source_lid = port->lid,
		.dest_lid = port->sm_lid,
		.pkey = port->pkeys[0],
		.service_level = port->sm_sl,
		.dest_qpn = MAD_GSI_QPN,
		.sa.mad_hdr = {
			.base_version = UMAD_BASE_VERSION,
			.mgmt_class = UMAD_CLASS_SUBN_ADM,
			.class_version = UMAD_SA_CLASS_VERSION,
			.method = method,
			.tid = htobe64(TID_PREFIX << 32 | cm_local_id(id)),
			.attr_id = htobe16(attribute),
		},
		.sa.comp_mask = components,
	};
}

static int ask(struct cm_id *id, const void *record, size_t size,
	       uint64_t timeout)
{
	memcpy(id->packet.sa.data, record, size);
	id->state = CM_ASKING_SA;
	id->timeout = timeout;
	id->retries = 0;
	cm_transmit(id, true);
	return 0;
}

int sa_client_find_path(struct cm_id *id, const struct cm_command *command)
{
	const struct cm_message *message = &command->message;
	ib_path_rec_t record =
		cm_path_record(&message->path, message->service_id);

	ib_path_rec_set_qos_class(&record, command->qos_class);
	id->port = message->path.port;
	prepare(id, UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC, PATH_COMPONENTS);
	return ask(id, &record, sizeof(record),
		   command->timeout_ms * MILLISECOND);
}

int sa_client_join(struct cm_id *id, const struct cm_command *command)
{
	const struct cm_path *path = &command->message.path;
	ib_member_rec_t record = {
		.qkey = htobe32(command->message.qkey),
		.pkey = htobe16(path->pkey),
		.scope_state = command->join_state,
	};

	memcpy(&record.mgid, &path->dest_gid, sizeof(record.mgid));
	memcpy(&record.port_gid, &path->source_gid, sizeof(record.port_gid));
	id->port = path->port;
	list_append(&id->client->cm->memberships, &id->membership_node);
	prepare(id, UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC,
		JOIN_COMPONENTS);
	return ask(id, &record, sizeof(record), JOIN_TIMEOUT);
}

static ib_member_rec_t *membership_of(struct cm_id *id)
{
	return (ib_member_rec_t *)id->packet.sa.data;
}

/* To the SA the port is the member, so only its last id leaves. */
void sa_client_leave(struct cm_id *id)
{
	struct list *memberships = &id->client->cm->memberships;
	ib_member_rec_t record = *membership_of(id);

	if (!id->membership_node.link)
		return;
	list_remove(memberships, &id->membership_node);
	list_for_each(struct cm_id, other, memberships, membership_node)
		if (other->port == id->port &&
		    membership_of(other)->scope_state == record.scope_state &&
		    !memcmp(&membership_of(other)->mgid, &record.mgid,
			    sizeof(record.mgid)))
			return;
	prepare(id, UMAD_SA_METHOD_DELETE, UMAD_SA_ATTR_MCMEMBER_REC,
		LEAVE_COMPONENTS);
	*membership_of(id) = record;
	cm_transmit(id, false);
}

static void finish(struct cm_id *id, struct cm_notice *notice)
{
	notice->type = CM_SA_ANSWERED;
	notice->message.path.port = id->port;
	id->state = CM_IDLE;
	cm_timer_stop(id);
	cm_notify(id, notice);
}

void sa_client_time_out(struct cm_id *id)
{
	finish(id, &(struct cm_notice){ .status = -ETIMEDOUT });
}

static void take_membership(struct cm_id *id, const void *data,
			    struct cm_path *path)
{
	ib_member_rec_t record;
	uint8_t level, hop_limit;

	memcpy(&record, data, sizeof(record));
	/* The SA may have chosen it. */
	membership_of(id)->mgid = record.mgid;
	ib_member_get_sl_flow_hop(record.sl_flow_hop, &level, &path->flow_label,
				  &hop_limit);
	memcpy(&path->source_gid, &record.port_gid, sizeof(path->source_gid));
	memcpy(&path->dest_gid, &record.mgid, sizeof(path->dest_gid));
	path->dest_lid = be16toh(record.mlid);
	path->service_level = level;
	path->hop_limit = hop_limit;
	path->traffic_class = record.tclass;
	path->rate = record.rate & IB_PATH_REC_BASE_MASK;
}

bool sa_client_receive(struct cm *cm, uint32_t port,
		       const struct mad_packet *packet)
{
	const struct umad_hdr *header = &packet->header;
	struct cm_notice notice = { 0 };
	ib_path_rec_t record;
	struct cm_id *id;

	if (header->mgmt_class != UMAD_CLASS_SUBN_ADM ||
	    !mad_is_response(header) || mad_tid_prefix(header) != TID_PREFIX)
		return false;
	id = cm_id_find(cm, be64toh(header->tid));
	if (!id || id->state != CM_ASKING_SA || id->port != port)
		return true;
	if (header->status) {
		notice.status = -EINVAL;
		notice.message.status = be16toh(header->status);
	} else if (id->membership_node.link) {
		take_membership(id, packet->sa.data, &notice.message.path);
	} else {
		memcpy(&record, packet->sa.data, sizeof(record));
		cm_path_from_record(&notice.message.path, &record);
	}
	finish(id, &notice);
	return true;
}
