/*
 * MADs for the SMA, the PMA, the SA, the CM and RMPP. One host of a small torus
 * sends them, and another has a process that listens for connections.
 */
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rdma/rdma_user_cm.h>

#include "daemon/topology/assemble.h"
#include "daemon/topology/generate.h"
#include "fabric/mad_channel.h"
#include "fabric/port.h"
#include "local_daemon.h"
#include "mgmt/cm/protocol.h"

#define VENDOR_CLASS UMAD_CLASS_VENDOR_RANGE2_START
#define LISTENING_PORT 7471
#define PASSIVE (CM_FIRST_PASSIVE_HANDLE + 1)

enum {
	SMI,
	GSI,
	WHOLE,
	AGENT_COUNT
};

enum {
	SENDER,
	LISTENER,
};

enum step_kind {
	SEND,
	/* Its data is XORed with that of the last MAD that has come. */
	AMEND,
	/* With that MAD's TID, and its sender's CM id. */
	ANSWER,
	/* The piece is a struct cm_command of the listening process. */
	COMMAND,
	WAIT,
	STEP_KINDS,
};

/* A piece follows, with the MAD. */
struct step {
	uint8_t kind;
	struct ib_user_mad_hdr address;
};

static const struct mad_registration agents[AGENT_COUNT] = {
	[SMI] = { .qpn = MAD_SMI_QPN },
	[GSI] = { { ~0ULL }, 0, MAD_GSI_QPN, UMAD_CLASS_CM, CM_CLASS_VERSION },
	[WHOLE] = { { ~0ULL }, 0, MAD_GSI_QPN, VENDOR_CLASS, 1, true },
};

static struct session {
	int channel;
	int commands;
	int notices;
	uint32_t tid_prefixes[AGENT_COUNT];
	struct umad_packet last;
	/* Whether the last step brought good news, and no bad. */
	bool answered;
} session;

static uint32_t port_of(uint32_t host)
{
	return fabric_node(server.fabric,
			   fabric_host(server.fabric, host)->adapters[0])
		->first_port;
}

static uint16_t lid_of(uint32_t host)
{
	return fabric_port(server.fabric, port_of(host))->lid;
}

static void start(void)
{
	struct topology *topology;

	require(topology_create(&topology) >= 0);
	require(!topology_generate(topology, "torus:2x2x1", 1));
	server.model_fd = topology_assemble(topology, true, &server.fabric);
	require(server.model_fd >= 0);
	local_start();
}

static int open_file(enum mad_file kind, uint32_t host, int arrivals)
{
	struct request request = { FABRIC_LAYOUT, REQUEST_OPEN_MAD,
				   .mad_file = { kind, port_of(host) } };
	struct message_fds fds = { { -1, arrivals, -1 } };
	int fd = local_socket_pair(&fds.fd[FD_CHANNEL]);

	require(!local_ask(local_connect(), &request, sizeof(request), &fds)
			 .status);
	message_fds_close(&fds);
	return fd;
}

static void collect(void)
{
	struct mad_message message;
	struct cm_notice notice;
	struct message_fds fds;
	void *whole;

	local_serve();
	session.answered = false;
	while (!mad_message_receive(session.channel, &message, &whole)) {
		free(whole);
		if (message.type == MAD_VERDICT) {
			session.tid_prefixes[message.sequence] =
				message.tid_prefix;
			continue;
		}
		session.last = message.mad;
		session.answered = !message.address.status &&
				   !(be16toh(message.mad.mad_hdr.status) &
				     ~UMAD_SMP_DIRECTION);
	}
	while (!message_receive(session.notices, &notice, sizeof(notice), &fds))
		session.answered = !notice.status;
}

static void command(struct cm_command command)
{
	command.wants_reply = false;
	message_send(session.commands, &command, sizeof(command), NULL);
}

static void open_session(void)
{
	const struct cm_binding binding = {
		.address.ipv4 = { AF_INET, htobe16(LISTENING_PORT) },
		.port = FABRIC_NONE,
		.space = RDMA_PS_TCP,
	};
	int far;

	session = (struct session){
		.channel = open_file(MAD_FILE_UMAD, SENDER, eventfd(0, 0)),
	};
	session.notices = local_socket_pair(&far);
	session.commands = open_file(MAD_FILE_CM, LISTENER, far);
	for (uint32_t id = 0; id < AGENT_COUNT; id++)
		mad_message_send(
			session.channel,
			&(struct mad_message){ MAD_REGISTER,
					       id,
					       true,
					       { .id = id },
					       .registration = agents[id] },
			NULL);
	command((struct cm_command){ CM_BIND, .binding = binding });
	command((struct cm_command){ CM_LISTEN, .binding = binding });
	collect();
}

static void send_mad(const struct step *step, struct input *piece)
{
	struct mad_message message = { MAD_SEND, .address = step->address };
	size_t length = MAX(piece->size, MAD_SIZE);
	struct umad_packet *mad = malloc(length);
	struct umad_hdr *header = &mad->mad_hdr;

	take_bytes(piece, mad, length);
	message.address.id %= AGENT_COUNT;
	message.address.length = length;
	header->tid = htobe64((uint64_t)session.tid_prefixes[message.address.id]
				      << 32 |
			      (uint32_t)be64toh(header->tid));
	if (step->kind == AMEND)
		for (size_t i = offsetof(struct umad_sa_packet, data);
		     i < offsetof(struct umad_smp, initial_path); i++)
			((uint8_t *)mad)[i] ^= ((uint8_t *)&session.last)[i];
	if (step->kind == ANSWER)
		header->tid = session.last.mad_hdr.tid;
	if (step->kind == ANSWER && header->mgmt_class == UMAD_CLASS_CM)
		memcpy((__be32 *)mad->data + (be16toh(header->attr_id) !=
					      UMAD_CM_ATTR_SIDR_REP),
		       session.last.data, sizeof(__be32));
	mad_message_send(session.channel, &message, mad);
	free(mad);
}

static bool run(struct input *input)
{
	open_session();
	while (input->size) {
		struct step step = take(input, struct step);
		struct input piece = take_piece(input);

		step.kind %= STEP_KINDS;
		if (step.kind == WAIT)
			local_skip_time();
		else if (step.kind == COMMAND)
			command(take(&piece, struct cm_command));
		else
			send_mad(&step, &piece);
		collect();
	}
	local_reset();
	return session.answered;
}

static void add_step(enum step_kind kind, uint32_t agent, uint16_t lid,
		     const void *piece, size_t size)
{
	seed_put(struct step, kind,
		 { .id = agent,
		   .timeout_ms = 60000,
		   .retries = 1,
		   .qpn = htobe32(agent != SMI),
		   .lid = htobe16(lid) });
	seed_add_piece(piece, size);
}

static struct umad_hdr header_of(uint8_t class, uint8_t method,
				 uint16_t attribute)
{
	bool is_second = class == UMAD_CLASS_SUBN_ADM || class == UMAD_CLASS_CM;

	return (struct umad_hdr){ UMAD_BASE_VERSION, class, 1 + is_second,
				  method, .attr_id = htobe16(attribute) };
}

static uint16_t sm_lid(void)
{
	return fabric_port(server.fabric, port_of(SENDER))->sm_lid;
}

/* Read it from the first switch, and write it back. */
static void seed_attribute(uint8_t class, uint16_t attribute, uint32_t modifier,
			   bool settable)
{
	struct umad_smp smp = { 0 };
	struct umad_hdr header = header_of(class, UMAD_METHOD_GET, attribute);
	bool directed = mad_is_directed(&header);

	header.attr_mod = htobe32(modifier);
	memcpy(&smp, &header, sizeof(header));
	if (directed) {
		smp.hop_cnt = smp.initial_path[1] = 1;
		smp.dr_slid = smp.dr_dlid = LID_PERMISSIVE;
	}
	for (int kind = SEND; kind <= (settable ? AMEND : SEND); kind++) {
		add_step(kind, mad_class_is_smp(class) ? SMI : GSI,
			 directed ? LID_PERMISSIVE : sm_lid(), &smp, MAD_SIZE);
		smp.method = UMAD_METHOD_SET;
		/* PortState: no change. */
		if (attribute == UMAD_SM_ATTR_PORT_INFO) {
			smp.data[32] = PORT_ACTIVE;
			smp.data[33] = PORT_LINK_UP << 4;
		}
	}
	seed_end("attribute", true);
}

static void seed_agents(void)
{
	static const struct {
		uint16_t id;
		uint32_t modifier;
		bool settable;
	} smps[] = {
		{ UMAD_SM_ATTR_NODE_INFO },
		{ UMAD_SM_ATTR_GUID_INFO },
		{ UMAD_SM_ATTR_SM_INFO },
		{ UMAD_SM_ATTR_NODE_DESC, 0, true },
		{ UMAD_SM_ATTR_PORT_INFO, 0, true },
		{ UMAD_SM_ATTR_PORT_INFO, 2, true },
		{ UMAD_SM_ATTR_PORT_INFO_EXT, 2, true },
		{ UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, 2, true },
		{ UMAD_SM_ATTR_PKEY_TABLE, 0, true },
		{ UMAD_SM_ATTR_SWITCH_INFO, 0, true },
		{ UMAD_SM_ATTR_LINEAR_FT, 0, true },
		{ UMAD_SM_ATTR_MCAST_FT, 0, true },
		{ UMAD_SM_ATTR_SLVL_TABLE, 1, true },
		{ UMAD_SM_ATTR_VL_ARB_TABLE, 0x10001, true },
	};
	/* PortCounters, its details of errors and discards, and extended. */
	static const uint16_t counters[] = { 0x12, 0x15, 0x16, 0x1d };
	/* An operation TLV that queries PPCNT, and the register for port 1. */
	static const uint8_t tlvs[] = {
		0x08, 0x04, 0, 0, 0x50, 0x08, 1, 1, [16] = 0x18, 0x0b, [21] = 1
	};
	struct umad_packet vendor = { header_of(0x0a, UMAD_METHOD_GET,
						0xff52) };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(smps); i++)
		seed_attribute(i % 2 ? UMAD_CLASS_SUBN_LID_ROUTED
				     : UMAD_CLASS_SUBN_DIRECTED_ROUTE,
			       smps[i / 2].id, smps[i / 2].modifier,
			       smps[i / 2].settable);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		seed_attribute(UMAD_CLASS_PERF_MGMT, counters[i], 0, true);
	memcpy(vendor.data + sizeof(uint64_t), tlvs, sizeof(tlvs));
	add_step(SEND, GSI, lid_of(LISTENER), &vendor, MAD_SIZE);
	seed_end("register", true);
	vendor.mad_hdr.mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED;
	memcpy(((struct umad_smp *)&vendor)->data, tlvs, sizeof(tlvs));
	add_step(SEND, SMI, lid_of(LISTENER), &vendor, MAD_SIZE);
	seed_end("register-smp", true);
}

static void add_query(enum step_kind kind, uint32_t agent, uint8_t method,
		      uint16_t attribute, __be64 mask, const void *record,
		      size_t size)
{
	struct umad_sa_packet query = {
		header_of(UMAD_CLASS_SUBN_ADM, method, attribute),
		.comp_mask = mask,
	};

	memcpy(query.data, record, size);
	add_step(kind, agent, sm_lid(), &query, MAD_SIZE);
}

static struct gid gid_of(uint32_t host)
{
	struct gid_entry entry;

	require(port_gid(server.fabric,
			 fabric_port(server.fabric, port_of(host)), 0, &entry));
	return entry.gid;
}

static void seed_administrator(void)
{
	static const uint16_t tables[] = {
		UMAD_SA_ATTR_NODE_REC,	     UMAD_SA_ATTR_PORT_INFO_REC,
		UMAD_SA_ATTR_LINK_REC,	     UMAD_SA_ATTR_SWITCH_INFO_REC,
		UMAD_SA_ATTR_LINEAR_FT_REC,  UMAD_SA_ATTR_MCAST_FT_REC,
		UMAD_SA_ATTR_PKEY_TABLE_REC, UMAD_SA_ATTR_GUID_INFO_REC,
		UMAD_SA_ATTR_MCMEMBER_REC,   UMAD_SA_ATTR_PORT_INFO_EXT_REC,
	};
	ib_path_rec_t path = { .slid = htobe16(lid_of(SENDER)) };
	ib_member_rec_t member = { .mgid.raw = { 0xff, 0x12, [15] = 7 },
				   .pkey = 0xffff,
				   .scope_state = IB_JOIN_STATE_FULL };
	const struct gid own = gid_of(SENDER);

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		add_query(SEND, WHOLE, UMAD_SA_METHOD_GET_TABLE, tables[i], 0,
			  "", 0);
		seed_end("table", true);
	}
	add_query(SEND, WHOLE, UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_PATH_REC,
		  IB_PR_COMPMASK_SLID, &path, sizeof(path));
	add_query(AMEND, WHOLE, UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC,
		  htobe64(0x7fffff), "", 0);
	seed_end("paths", true);
	memcpy(&member.port_gid, &own, sizeof(own));
	for (int i = 0; i < 2; i++)
		add_query(SEND, WHOLE,
			  i ? UMAD_SA_METHOD_DELETE : UMAD_METHOD_SET,
			  UMAD_SA_ATTR_MCMEMBER_REC, htobe64(0x130c7), &member,
			  sizeof(member));
	seed_end("group", true);
}

static void seed_rmpp(void)
{
	struct umad_rmpp_packet segments[4] = { {
		header_of(VENDOR_CLASS, UMAD_METHOD_SEND, 1),
		{ UMAD_RMPP_VERSION, IB_RMPP_TYPE_DATA, UMAD_RMPP_FLAG_ACTIVE },
	} };
	struct umad_rmpp_packet *one = segments;

	add_step(SEND, WHOLE, lid_of(SENDER), segments, sizeof(segments));
	seed_end("rmpp-whole", true);
	for (uint32_t i = 1; i <= 2; i++) {
		one->rmpp_hdr.seg_num = htobe32(i);
		one->rmpp_hdr.paylen_newwin = htobe32(i == 1 ? 320 : 100);
		one->rmpp_hdr.rmpp_rtime_flags =
			UMAD_RMPP_FLAG_ACTIVE |
			(i == 1 ? IB_RMPP_FLAG_FIRST : IB_RMPP_FLAG_LAST);
		add_step(SEND, GSI, lid_of(SENDER), one, MAD_SIZE);
	}
	seed_end("rmpp-segments", true);
	add_query(SEND, GSI, UMAD_SA_METHOD_GET_TABLE,
		  UMAD_SA_ATTR_PORT_INFO_REC, 0, "", 0);
	one->mad_hdr = header_of(UMAD_CLASS_SUBN_ADM, UMAD_SA_METHOD_GET_TABLE,
				 UMAD_SA_ATTR_PORT_INFO_REC);
	one->rmpp_hdr =
		(struct umad_rmpp_hdr){ UMAD_RMPP_VERSION, IB_RMPP_TYPE_ACK,
					UMAD_RMPP_FLAG_ACTIVE,
					.seg_num = htobe32(1), htobe32(4) };
	add_step(ANSWER, GSI, sm_lid(), one, MAD_SIZE);
	add_step(WAIT, 0, 0, "", 0);
	seed_end("rmpp-window", true);
}

static struct cm_message cm_message_of(uint32_t attribute, uint32_t from)
{
	struct cm_message message = {
		.attribute = attribute,
		.local_id = 1,
		.service_id = cm_service_id(RDMA_PS_TCP, LISTENING_PORT),
		.qpn = 0x100,
		.path = { port_of(from), gid_of(from), gid_of(!from),
			  lid_of(from), lid_of(!from), 0xffff },
	};

	/* The IP header's version: IBA A11.4. */
	message.private_data[1] = 4 << 4;
	return message;
}

static void add_cm_mad(enum step_kind kind, uint32_t attribute)
{
	struct cm_message message = cm_message_of(attribute, SENDER);
	struct umad_packet mad;

	cm_message_encode(&message, &mad);
	add_step(kind, GSI, lid_of(LISTENER), &mad, MAD_SIZE);
}

static void add_command(uint32_t type, uint32_t handle, uint32_t attribute)
{
	struct cm_command command = { type, handle, .timeout_ms = 60000,
				      .message = cm_message_of(attribute,
							       LISTENER) };

	if (type == CM_JOIN) {
		command.join_state = IB_JOIN_STATE_FULL;
		command.message.path.dest_gid =
			(struct gid){ .raw = { 0xff, 0x12, [15] = 8 } };
	}
	add_step(COMMAND, 0, 0, &command, sizeof(command));
}

static void seed_connections(void)
{
	static const uint32_t endings[] = { UMAD_CM_ATTR_DREQ,
					    UMAD_CM_ATTR_REJ };

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		add_cm_mad(SEND, UMAD_CM_ATTR_REQ);
		add_command(CM_SEND, PASSIVE, UMAD_CM_ATTR_REP);
		add_cm_mad(ANSWER, UMAD_CM_ATTR_RTU);
		add_cm_mad(ANSWER, endings[i]);
		seed_end("passive", true);
	}
	add_command(CM_FIND_PATH, 1, 0);
	add_command(CM_SEND, 1, UMAD_CM_ATTR_REQ);
	add_cm_mad(ANSWER, UMAD_CM_ATTR_MRA);
	add_cm_mad(ANSWER, UMAD_CM_ATTR_REP);
	add_command(CM_SEND, 1, UMAD_CM_ATTR_RTU);
	add_command(CM_SEND, 1, UMAD_CM_ATTR_DREQ);
	add_cm_mad(ANSWER, UMAD_CM_ATTR_DREP);
	add_step(WAIT, 0, 0, "", 0);
	seed_end("active", true);
	add_cm_mad(SEND, UMAD_CM_ATTR_SIDR_REQ);
	add_command(CM_SEND, PASSIVE, UMAD_CM_ATTR_SIDR_REP);
	add_command(CM_SEND, 1, UMAD_CM_ATTR_SIDR_REQ);
	add_cm_mad(ANSWER, UMAD_CM_ATTR_SIDR_REP);
	seed_end("sidr", true);
	add_command(CM_JOIN, 1, 0);
	seed_end("join", true);
}

static void make_seeds(void)
{
	seed_agents();
	seed_administrator();
	seed_rmpp();
	seed_connections();
}

const struct target mad_target = { "mad", start, run, make_seeds };
