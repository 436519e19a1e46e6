#include "mgmt/cm/messages.h"

#include "mgmt/sa/selectors.h"

struct field {
	uint16_t member;
	/* In bits, from the start of the MAD's data. 0 wide ends a list. */
	uint16_t start;
	uint16_t width;
	/* Where these bits belong in the member. */
	uint8_t shift;
};

#define MEMBER(name) offsetof(struct cm_message, name)
/* What is wider than 32 bits is copied as it is. */
#define FIELD(name, byte, bit, width)                                          \
	{                                                                      \
		MEMBER(name), (byte)*8 + (bit), width                          \
	}
#define PART(name, byte, width, shift)                                         \
	{                                                                      \
		MEMBER(name), (byte)*8, width, shift                           \
	}
#define BOTH_IDS FIELD(local_id, 0, 0, 32), FIELD(remote_id, 4, 0, 32)

static const struct field req_fields[] = {
	FIELD(local_id, 0, 0, 32),
	FIELD(vendor_id, 5, 0, 24),
	FIELD(service_id, 8, 0, 64),
	FIELD(guid, 16, 0, 64),
	FIELD(qpn, 32, 0, 24),
	FIELD(responder_resources, 35, 0, 8),
	FIELD(initiator_depth, 39, 0, 8),
	FIELD(remote_timeout, 43, 0, 5),
	FIELD(unreliable, 43, 5, 2),
	FIELD(flow_control, 43, 7, 1),
	FIELD(psn, 44, 0, 24),
	FIELD(local_timeout, 47, 0, 5),
	FIELD(retry_count, 47, 5, 3),
	FIELD(path.pkey, 48, 0, 16),
	FIELD(path.mtu, 50, 0, 4),
	FIELD(rnr_retry_count, 50, 5, 3),
	FIELD(cm_retries, 51, 0, 4),
	FIELD(srq, 51, 4, 1),
	FIELD(xrc, 51, 5, 3),
	FIELD(path.source_lid, 52, 0, 16),
	FIELD(path.dest_lid, 54, 0, 16),
	FIELD(path.source_gid, 56, 0, 128),
	FIELD(path.dest_gid, 72, 0, 128),
	FIELD(path.flow_label, 88, 0, 20),
	FIELD(path.rate, 91, 2, 6),
	FIELD(path.traffic_class, 92, 0, 8),
	FIELD(path.hop_limit, 93, 0, 8),
	FIELD(path.service_level, 94, 0, 4),
	FIELD(subnet_local, 94, 4, 1),
	FIELD(ack_timeout, 95, 0, 5),
	{ 0 },
};

static const struct field mra_fields[] = {
	BOTH_IDS,
	FIELD(subject, 8, 0, 2),
	FIELD(local_timeout, 9, 0, 5),
	{ 0 },
};

static const struct field rej_fields[] = {
	BOTH_IDS,
	FIELD(subject, 8, 0, 2),
	FIELD(guid_length, 9, 0, 7),
	FIELD(status, 10, 0, 16),
	FIELD(guid, 12, 0, 64),
	{ 0 },
};

static const struct field rep_fields[] = {
	BOTH_IDS,
	FIELD(qpn, 12, 0, 24),
	PART(vendor_id, 15, 8, 16),
	FIELD(target_qpn, 16, 0, 24),
	PART(vendor_id, 19, 8, 8),
	FIELD(psn, 20, 0, 24),
	PART(vendor_id, 23, 8, 0),
	FIELD(responder_resources, 24, 0, 8),
	FIELD(initiator_depth, 25, 0, 8),
	FIELD(ack_delay, 26, 0, 5),
	FIELD(flow_control, 26, 7, 1),
	FIELD(rnr_retry_count, 27, 0, 3),
	FIELD(srq, 27, 3, 1),
	FIELD(guid, 28, 0, 64),
	{ 0 },
};

static const struct field id_fields[] = { BOTH_IDS, { 0 } };

static const struct field dreq_fields[] = {
	BOTH_IDS,
	FIELD(qpn, 8, 0, 24),
	{ 0 },
};

static const struct field sidr_req_fields[] = {
	FIELD(local_id, 0, 0, 32),
	FIELD(path.pkey, 4, 0, 16),
	FIELD(service_id, 8, 0, 64),
	{ 0 },
};

static const struct field sidr_rep_fields[] = {
	FIELD(remote_id, 0, 0, 32), FIELD(status, 4, 0, 8),
	PART(vendor_id, 6, 16, 8),  FIELD(qpn, 8, 0, 24),
	PART(vendor_id, 11, 8, 0),  FIELD(service_id, 12, 0, 64),
	FIELD(qkey, 20, 0, 32),	    { 0 },
};

static const struct layout {
	const char *name;
	const struct field *fields;
	/* Private data fills the MAD from here. */
	uint8_t private_start;
} layouts[] = {
	[UMAD_CM_ATTR_REQ] = { "REQ", req_fields, 140 },
	[UMAD_CM_ATTR_MRA] = { "MRA", mra_fields, 10 },
	[UMAD_CM_ATTR_REJ] = { "REJ", rej_fields, 84 },
	[UMAD_CM_ATTR_REP] = { "REP", rep_fields, 36 },
	[UMAD_CM_ATTR_RTU] = { "RTU", id_fields, 8 },
	[UMAD_CM_ATTR_DREQ] = { "DREQ", dreq_fields, 12 },
	[UMAD_CM_ATTR_DREP] = { "DREP", id_fields, 8 },
	[UMAD_CM_ATTR_SIDR_REQ] = { "SIDR_REQ", sidr_req_fields, 16 },
	[UMAD_CM_ATTR_SIDR_REP] = { "SIDR_REP", sidr_rep_fields, 96 },
};

const char *cm_message_name(uint32_t attribute)
{
	return attribute < ARRAY_SIZE(layouts) ? layouts[attribute].name : NULL;
}

size_t cm_private_data_size(uint32_t attribute)
{
	return UMAD_LEN_DATA - layouts[attribute].private_start;
}

/* A number lies within the 64 bits that start with its first byte. */
static unsigned int bits_after(const struct field *field)
{
	return 64 - field->start % 8 - field->width;
}

static uint64_t mask_of(const struct field *field)
{
	return (1ULL << field->width) - 1;
}

static void put_field(const struct field *field, const void *member,
		      uint8_t *place)
{
	uint64_t window, value = *(const uint32_t *)member >> field->shift;

	if (field->width > 32) {
		memcpy(place, member, field->width / 8);
		return;
	}
	memcpy(&window, place, sizeof(window));
	window |= htobe64((value & mask_of(field)) << bits_after(field));
	memcpy(place, &window, sizeof(window));
}

static void get_field(const struct field *field, void *member,
		      const uint8_t *place)
{
	uint64_t window;

	if (field->width > 32) {
		memcpy(member, place, field->width / 8);
		return;
	}
	memcpy(&window, place, sizeof(window));
	*(uint32_t *)member |=
		(be64toh(window) >> bits_after(field) & mask_of(field))
		<< field->shift;
}

void cm_message_encode(const struct cm_message *message,
		       struct umad_packet *mad)
{
	const struct layout *layout = &layouts[message->attribute];

	*mad = (struct umad_packet){ {
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_CM,
		.class_version = CM_CLASS_VERSION,
		.method = UMAD_METHOD_SEND,
		.tid = message->tid,
		.attr_id = htobe16(message->attribute),
		.attr_mod = htobe32(message->vendor_options),
	} };
	for (const struct field *field = layout->fields; field->width; field++)
		put_field(field, (const char *)message + field->member,
			  mad->data + field->start / 8);
	memcpy(mad->data + layout->private_start, message->private_data,
	       cm_private_data_size(message->attribute));
}

bool cm_message_decode(const struct umad_packet *mad,
		       struct cm_message *message)
{
	const struct umad_hdr *header = &mad->mad_hdr;
	const struct layout *layout;

	*message = (struct cm_message){
		.attribute = be16toh(header->attr_id),
		.tid = header->tid,
		.vendor_options = be32toh(header->attr_mod),
	};
	if (header->mgmt_class != UMAD_CLASS_CM ||
	    header->class_version != CM_CLASS_VERSION ||
	    header->method != UMAD_METHOD_SEND ||
	    !cm_message_name(message->attribute))
		return false;
	layout = &layouts[message->attribute];
	for (const struct field *field = layout->fields; field->width; field++)
		get_field(field, (char *)message + field->member,
			  mad->data + field->start / 8);
	memcpy(message->private_data, mad->data + layout->private_start,
	       cm_private_data_size(message->attribute));
	return true;
}

void cm_path_from_record(struct cm_path *path, const ib_path_rec_t *record)
{
	*path = (struct cm_path){
		.port = path->port,
		.source_lid = be16toh(record->slid),
		.dest_lid = be16toh(record->dlid),
		.pkey = be16toh(record->pkey),
		.flow_label = ib_path_rec_flow_lbl(record),
		.traffic_class = record->tclass,
		.hop_limit = ib_path_rec_hop_limit(record),
		.service_level = ib_path_rec_sl(record),
		.mtu = ib_path_rec_mtu(record),
		.rate = ib_path_rec_rate(record),
		.packet_life = ib_path_rec_pkt_life(record),
	};
	memcpy(&path->source_gid, &record->sgid, sizeof(path->source_gid));
	memcpy(&path->dest_gid, &record->dgid, sizeof(path->dest_gid));
}

ib_path_rec_t cm_path_record(const struct cm_path *path, __be64 service_id)
{
	ib_path_rec_t record = {
		.service_id = service_id,
		.slid = htobe16(path->source_lid),
		.dlid = htobe16(path->dest_lid),
		.pkey = htobe16(path->pkey),
		.hop_flow_raw =
			htobe32(path->flow_label << 8 | path->hop_limit),
		.tclass = path->traffic_class,
		/* One, and reversible. */
		.num_path = 0x81,
		.mtu = quality_exactly(path->mtu),
		.rate = quality_exactly(path->rate),
		.pkt_life = quality_exactly(path->packet_life),
	};

	ib_path_rec_set_sl(&record, path->service_level);
	memcpy(&record.sgid, &path->source_gid, sizeof(record.sgid));
	memcpy(&record.dgid, &path->dest_gid, sizeof(record.dgid));
	return record;
}
