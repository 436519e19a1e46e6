/* Requests to the daemon, and messages on the sockets that they bring. */
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/shared_memory.h"
#include "daemon/default_fabric.h"
#include "fabric/mad_channel.h"
#include "fabric/port.h"
#include "local_daemon.h"
#include "mgmt/cm/protocol.h"

#define CLIENTS 2
#define MOST_SOCKETS 8

enum descriptor {
	NOTHING,
	PROCESS,
	MEMORY,
	EVENTS,
	SOCKET,
	DESCRIPTOR_KINDS,
};

enum step_kind {
	/* The piece is a request, which is filled up with zeros. */
	ASK,
	/* The same, with the id of the last member to join. */
	ASK_ABOUT_MEMBER,
	/*
	 * The piece goes as it is to socket `to`: a client's, or a later one.
	 */
	WRITE,
	HANG_UP,
	WAIT,
	STEP_KINDS,
};

/* A piece follows. */
struct step {
	uint8_t kind;
	uint8_t to;
	uint8_t descriptors[MESSAGE_MAX_FDS];
};

static int memory, events;

static struct session {
	int sockets[MOST_SOCKETS];
	unsigned int socket_count;
	uint32_t member;
} session;

static void start(void)
{
	uint32_t host;

	server.model_fd = default_fabric_create(&server.fabric);
	memory = shared_memory_create("fuzz",
				      capture_lane_offset(CAPTURE_LANES));
	events = eventfd(0, EFD_NONBLOCK);
	require(server.model_fd >= 0 && memory >= 0 && events >= 0);
	require(!default_fabric_plug_in(server.fabric, "b", &host));
	local_start();
}

static int make_descriptor(enum descriptor kind)
{
	int fd = -1;

	if (kind == PROCESS)
		fd = dup(local_pidfd());
	else if (kind == MEMORY)
		fd = dup(memory);
	else if (kind == EVENTS)
		fd = dup(events);
	else if (kind == SOCKET && session.socket_count < MOST_SOCKETS)
		session.sockets[session.socket_count++] =
			local_socket_pair(&fd);
	return fd;
}

static int ask(const struct step *step, struct input *piece,
	       const struct message_fds *fds)
{
	struct request request = take(piece, struct request);
	struct reply reply;

	request.layout += FABRIC_LAYOUT;
	if (step->kind == ASK_ABOUT_MEMBER)
		request.member = session.member;
	reply = local_ask(session.sockets[step->to % CLIENTS], &request,
			  sizeof(request), fds);
	require(reply.status <= 0);
	if (request.type == REQUEST_JOIN)
		session.member = reply.member;
	return reply.status;
}

static int perform(const struct step *step, struct input *piece)
{
	int socket = session.sockets[step->to % session.socket_count];
	struct message_fds fds;
	int err = 0;

	for (int i = 0; i < MESSAGE_MAX_FDS; i++)
		fds.fd[i] = make_descriptor(step->descriptors[i] %
					    DESCRIPTOR_KINDS);
	if (step->kind == WRITE)
		err = message_send(socket, piece->bytes, piece->size, &fds);
	else if (step->kind == HANG_UP)
		shutdown(socket, SHUT_RDWR);
	else if (step->kind == WAIT)
		local_skip_time();
	else
		err = ask(step, piece, &fds);
	message_fds_close(&fds);
	local_serve();
	return err;
}

static bool run(struct input *input)
{
	bool accepted = true;

	session = (struct session){ { local_connect(), local_connect() },
				    CLIENTS };
	for (int steps = 0; input->size && steps < 64; steps++) {
		struct step step = take(input, struct step);
		struct input piece = take_piece(input);

		step.kind %= STEP_KINDS;
		accepted &= !perform(&step, &piece);
	}
	local_reset();
	return accepted;
}

static void add_request(struct step step, struct request request)
{
	const uint8_t *bytes = (const uint8_t *)&request;
	size_t size = sizeof(request);

	while (size && !bytes[size - 1])
		size--;
	seed_add(&step, sizeof(step));
	seed_add_piece(bytes, size);
}

#define REQUEST(name, ...)                                                     \
	(struct request)                                                       \
	{                                                                      \
		.type = REQUEST_##name, __VA_ARGS__                            \
	}
#define BRINGING(...)                                                          \
	(struct step)                                                          \
	{                                                                      \
		.descriptors = { __VA_ARGS__ }                                 \
	}
#define PLAIN BRINGING(NOTHING)

#define add_write(socket, type, ...)                                           \
	(seed_put(struct step, WRITE, socket),                                 \
	 seed_add_piece(&(type){ __VA_ARGS__ }, sizeof(type)))

static uint32_t port_of(uint32_t host, uint32_t device)
{
	return fabric_node(server.fabric,
			   fabric_host(server.fabric, host)->adapters[device])
		->first_port;
}

static void seed_members(void)
{
	const struct group_entry group = { { .raw = { 0xff } }, port_of(0, 0) };

	add_request(PLAIN, REQUEST(ATTACH, .host = "c"));
	add_request(BRINGING(PROCESS), REQUEST(HOLD));
	add_request(BRINGING(MEMORY), REQUEST(JOIN));
	add_request((struct step){ ASK, 1, { MEMORY } }, REQUEST(JOIN));
	add_request(
		(struct step){ ASK_ABOUT_MEMBER, 0, { [FD_RING] = MEMORY } },
		REQUEST(CONNECT));
	add_request((struct step){ ASK_ABOUT_MEMBER }, REQUEST(CENSUS));
	add_request((struct step){ ASK, 1 }, REQUEST(ACCEPT));
	add_request(PLAIN, REQUEST(JOIN_GROUP, .group = group));
	add_request(PLAIN, REQUEST(LEAVE_GROUP, .group = group));
	seed_end("members", true);

	add_request(BRINGING(MEMORY), REQUEST(JOIN));
	add_request(PLAIN, REQUEST(STEERING));
	add_request(PLAIN, REQUEST(CLAIM, .resource = { RESOURCE_COUNTER }));
	for (uint32_t i = 1; i <= 3; i++)
		add_request(
			PLAIN,
			REQUEST(ADD_RULE, .rule = { .action.qpn = i,
						    .mask.words = { i / 2 } }));
	add_request(PLAIN, REQUEST(RELEASE, .resource = { RESOURCE_RULE, 1 }));
	seed_end("steering", true);
}

static void add_operation(struct operation_request operation)
{
	add_request(PLAIN, REQUEST(OPERATE, .operation = operation));
}

static void seed_operations(void)
{
	static const uint32_t types[] = { OPERATION_DOWN, OPERATION_UP,
					  OPERATION_RESET, OPERATION_UNPLUG,
					  OPERATION_PLUG };
	struct port_settings settings = {
		.speed = SPEED_FDR,
		.lanes = 1,
		.fec = FEC_AUTOMATIC,
		.lmc = 1,
		.lid = 64,
		.guid = 7,
		.bit_error_rate = 1e-6,
		.mad_loss = 0.5,
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		add_operation((struct operation_request){
			types[i], port_of(1, 0), .peer = FABRIC_NONE });
	seed_end("cable", true);
	for (uint32_t i = 0; i < SETTING_COUNT; i++) {
		settings.given = 1U << i;
		add_operation((struct operation_request){
			OPERATION_SET, port_of(0, 0), .settings = settings });
		seed_end("setting", true);
	}
}

static void add_open(enum mad_file kind, uint32_t port,
		     enum descriptor arrivals)
{
	add_request(BRINGING(SOCKET, arrivals),
		    REQUEST(OPEN_MAD, .mad_file = { kind, port }));
}

static void seed_faults(void)
{
	for (uint32_t kind = 0; kind <= FAULT_RATE; kind++) {
		add_request(BRINGING(PROCESS, MEMORY),
			    REQUEST(START_CAPTURE, .index = FABRIC_NONE));
		add_request(BRINGING(kind % 2 ? PROCESS : NOTHING),
			    REQUEST(ADD_FAULT,
				    .fault = { kind, 1 << ON_MAD, FABRIC_NONE,
					       FAULT_ANY_QP, .value = 8,
					       .count = FAULT_NO_LIMIT,
					       .probability = DROP_CERTAIN }));
		add_open(MAD_FILE_UMAD, port_of(0, 0), EVENTS);
		add_write(CLIENTS, struct mad_message, MAD_REGISTER);
		add_write(CLIENTS, struct mad_message, MAD_SEND, 1, UINT8_MAX,
			  { .timeout_ms = 1000,
			    .length = MAD_SIZE,
			    .lid = htobe16(1) },
			  .mad.mad_hdr = { 1, UMAD_CLASS_SUBN_LID_ROUTED, 1,
					   UMAD_METHOD_GET });
		seed_put(struct step, WAIT);
		seed_add_piece("", 0);
		add_request(PLAIN, REQUEST(CLEAR_FAULTS));
		seed_end("fault", true);
	}
}

static void seed_connection(uint32_t device)
{
	const struct port *port =
		fabric_port(server.fabric, port_of(0, device));
	const struct cm_binding binding = {
		.address.ipv4 = { AF_INET, htobe16(1) },
		.port = FABRIC_NONE,
	};
	struct cm_message message = { UMAD_CM_ATTR_REQ,
				      .service_id = cm_service_id(0, 1) };
	struct gid_entry own;

	require(port_gid(server.fabric, port, 0, &own));
	message.path =
		(struct cm_path){ port_of(0, device), own.gid,	 own.gid,
				  port->lid,	      port->lid, 0xffff };
	add_open(MAD_FILE_CM, port_of(0, 0), SOCKET);
	add_write(CLIENTS, struct cm_command, CM_BIND, .binding = binding);
	add_write(CLIENTS, struct cm_command, CM_LISTEN, .binding = binding);
	/*
	 * Neither this flag nor this factor is one that a process would send.
	 */
	add_write(CLIENTS, struct cm_command, CM_SEND, 1, UINT8_MAX, 1e300,
		  .message = message);
	message.attribute = UMAD_CM_ATTR_REP;
	add_write(CLIENTS, struct cm_command, CM_SEND,
		  CM_FIRST_PASSIVE_HANDLE + 1, true, .message = message);
	message.path.dest_gid = (struct gid){ .raw = { 0xff, 0x12 } };
	add_write(CLIENTS, struct cm_command, CM_JOIN, 2, .join_state = 1,
		  .message = message);
	seed_end("connection", true);
}

static void make_seeds(void)
{
	seed_members();
	seed_operations();
	seed_faults();
	seed_connection(0);
	seed_connection(1);
	add_open(MAD_FILE_DESCRIPTION, port_of(0, 0), NOTHING);
	add_write(CLIENTS, char, 'a');
	add_open(MAD_FILE_ISSM, port_of(1, 0), NOTHING);
	seed_end("port-files", true);

	/* Each of these would keep the daemon busy for ever. */
	add_request(BRINGING(EVENTS),
		    REQUEST(OPEN_MAD, .mad_file = { MAD_FILE_DESCRIPTION }));
	seed_end("channel-is-no-socket", false);
	add_open(MAD_FILE_CM, port_of(0, 0), EVENTS);
	seed_end("notices-are-no-socket", false);
	add_open(MAD_FILE_CM, port_of(0, 0), SOCKET);
	add_write(CLIENTS + 1, char, 'a');
	seed_end("write-to-notices", true);
}

const struct target daemon_target = { "daemon", start, run, make_seeds };
