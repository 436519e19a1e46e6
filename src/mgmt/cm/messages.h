/* The connection manager's messages (IBA 12.6 and 12.11), and their paths. */
#pragma once

#include <infiniband/umad_cm.h>

#include "mgmt/agents/attributes.h"

#define CM_CLASS_VERSION 2
#define CM_MAX_PRIVATE_DATA 224

/* The numbers that programs see as the status of an event. */
enum cm_reject_reason {
	CM_REJECT_TIMEOUT = 4,
	CM_REJECT_NO_SERVICE = 8,
	CM_REJECT_STALE = 10,
	CM_REJECT_CONSUMER = 28,
	CM_REJECT_VENDOR_OPTION = 35,
};

enum cm_sidr_status {
	CM_SIDR_SUCCESS,
	CM_SIDR_NO_SERVICE,
	CM_SIDR_REJECTED,
};

/* Which message a REJ or an MRA answers. */
enum cm_subject {
	CM_ABOUT_REQ,
	CM_ABOUT_REP,
	CM_ABOUT_OTHER,
};

struct cm_path {
	/* Where it starts. Unlike the rest, this is in no message. */
	uint32_t port;
	struct gid source_gid;
	struct gid dest_gid;
	/* Zero on Ethernet. */
	uint32_t source_lid;
	uint32_t dest_lid;
	uint32_t pkey;
	uint32_t flow_label;
	uint32_t traffic_class;
	uint32_t hop_limit;
	uint32_t service_level;
	/* These three are coded as in a PathRecord. */
	uint32_t mtu;
	uint32_t rate;
	uint32_t packet_life;
};

/*
 * The fields of all messages, of which each has some. "Local" is the sender.
 * Times are exponents: 4.096 us times 2 to that power.
 */
struct cm_message {
	/* UMAD_CM_ATTR_. */
	uint32_t attribute;
	uint32_t local_id;
	uint32_t remote_id;
	__be64 tid;
	__be64 service_id;
	/* The sender's adapter. A REJ has it only for CM_REJECT_TIMEOUT. */
	__be64 guid;
	uint32_t guid_length;
	/* The sender's, but in a DREQ the receiver's. */
	uint32_t qpn;
	/* In place of `qpn`, in the REP of an XRC target. */
	uint32_t target_qpn;
	uint32_t qkey;
	/* The first that the sender expects. */
	uint32_t psn;
	uint32_t responder_resources;
	uint32_t initiator_depth;
	uint32_t unreliable;
	uint32_t xrc;
	uint32_t srq;
	uint32_t flow_control;
	uint32_t retry_count;
	uint32_t rnr_retry_count;
	uint32_t ack_timeout;
	uint32_t ack_delay;
	uint32_t local_timeout;
	uint32_t remote_timeout;
	uint32_t cm_retries;
	uint32_t subnet_local;
	uint32_t subject;
	/* enum cm_reject_reason, or enum cm_sidr_status. */
	uint32_t status;
	/* Enhanced connection establishment. */
	uint32_t vendor_id;
	uint32_t vendor_options;
	struct cm_path path;
	uint8_t private_data[CM_MAX_PRIVATE_DATA];
};

/* NULL for an attribute that is not built, such as LAP. */
const char *cm_message_name(uint32_t attribute);
size_t cm_private_data_size(uint32_t attribute);

/* The attribute must have a name. */
void cm_message_encode(const struct cm_message *message,
		       struct umad_packet *mad);
/* False for any other MAD than those. */
bool cm_message_decode(const struct umad_packet *mad,
		       struct cm_message *message);

/* All of `path` but its port. */
void cm_path_from_record(struct cm_path *path, const ib_path_rec_t *record);
ib_path_rec_t cm_path_record(const struct cm_path *path, __be64 service_id);
