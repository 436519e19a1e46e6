/*
 * RoCE v2 packets, through a gateway in this process to connected QPs. It needs
 * a network namespace of its own, and a fabric with --roce on loopback.
 */
#include <infiniband/umad_types.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#include "daemon/roce/gateway.h"
#include "daemon/roce/socket.h"
#include "ends.h"
#include "fabric/client.h"
#include "wire/icrc.h"
#include "wire/mad.h"

#define MOST_PACKETS 16

enum step_kind {
	/* The piece is packets of `size` bytes, or one if that is 0. */
	SEND,
	/* The same, with their ICRCs as they are. */
	SEND_UNSEALED,
	RECEIVE,
	/* The piece is a struct posting. */
	POST,
	STEP_KINDS,
};

/* A piece follows. */
struct step {
	uint8_t kind;
	uint16_t size;
};

struct posting {
	uint16_t opcode;
	uint16_t length;
};

/* The other machine, as the fabric's QPs and the gateway see it. */
static struct grh_fields fields = { .type = GID_TYPE_ROCE_V2 };
static int own_socket, mad_socket;

static int open_socket(const struct gid *address)
{
	int fd = roce_socket_open(&(struct roce_settings){ *address });

	require(fd >= 0);
	return fd;
}

static void start(void)
{
	const struct roce *roce = &fabric_attachment()->fabric->roce;
	struct gid gateway = gid_from_ipv4(INADDR_LOOPBACK + 2);
	union ip_address address;
	socklen_t size;
	int mads[2];

	require(roce_is_on(roce) && !strcmp(roce->settings.interface, "lo"));
	fields.source = gid_from_ipv4(INADDR_LOOPBACK + 1);
	fields.dest = roce->settings.address;
	own_socket = open_socket(&fields.source);
	require(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, mads));
	mad_socket = mads[0];
	require(!gateway_start(open_socket(&gateway), mads[1],
			       strdupa(getenv(ENV_FABRIC_DIRECTORY))));
	size = ip_address_from_gid(&gateway, ROCE_UDP_PORT, 0, &address);
	require(!connect(own_socket, &address.any, size));
}

static void seal(uint8_t *packet, size_t size, uint16_t id)
{
	if (size >= BTH_SIZE + ICRC_SIZE)
		icrc_store(udp_icrc(&fields, ROCE_UDP_PORT, id, packet, size),
			   packet + size - ICRC_SIZE);
}

static void transmit(const uint8_t *bytes, size_t size, int packet_size)
{
	require(!setsockopt(own_socket, SOL_UDP, UDP_SEGMENT, &packet_size,
			    sizeof(packet_size)));
	require(send(own_socket, bytes, size, 0) == (ssize_t)size);
}

static size_t encode(const struct segment *segment, uint32_t index,
		     uint8_t *packet)
{
	static const uint8_t zeros[sizeof(struct atomic_operands)];
	struct transport_layout layout = transport_encode(
		segment, zeros, index, (struct transport_extras){ 0 }, packet);

	return transport_size(&layout);
}

/* The gateway takes packets in order, and hands each MAD straight back. */
static void wait_for_gateway(void)
{
	static const struct segment segment = {
		OP_SEND,
		SERVICE_UD,
		SEGMENT_FIRST | SEGMENT_LAST,
		.dest_qpn = MAD_GSI_QPN,
		.mtu_shift = MTU_MAX_SHIFT,
		.length = MAD_SIZE,
		.datagram.qkey = UMAD_QKEY,
	};
	static uint64_t marks;
	uint8_t packet[TRANSPORT_PACKET_MAX] = { 0 };
	size_t size = encode(&segment, 0, packet);
	struct mad_packet mad;

	marks += 0x9e3779b97f4a7c15;
	memcpy(packet + size - ICRC_SIZE - MAD_SIZE, &marks, sizeof(marks));
	seal(packet, size, 0);
	transmit(packet, size, 0);
	do
		require(recv(mad_socket, &mad, sizeof(mad), 0) == sizeof(mad));
	while (memcmp(&mad.mad, &marks, sizeof(marks)) != 0);
}

static void send_packets(const struct step *step, const struct input *piece)
{
	size_t total = MIN(piece->size, UDP_RUN_BYTES);
	bool cut = step->size >= howmany(total, MOST_PACKETS) &&
		   step->size < total;
	size_t size = cut ? step->size : total;
	uint8_t *bytes = input_copy(piece);
	struct transport_packet decoded;

	/* The gateway's buffer has slack, which would hide an overrun. */
	if (transport_decode(bytes, piece->size, &decoded))
		require(segment_is_valid(&decoded.segment));
	names_fill_in(bytes, total);
	for (size_t at = 0; step->kind == SEND && at < total; at += size)
		seal(bytes + at, MIN(size, total - at), at / size);
	transmit(bytes, total, cut ? (int)size : 0);
	free(bytes);
	wait_for_gateway();
}

static void post(struct posting posting)
{
	struct ibv_sge entry = { REGION_IOVA, posting.length,
				 names[NAME_WRITABLE] };
	struct ibv_send_wr *bad, request = {
		.sg_list = &entry,
		.num_sge = 1,
		.opcode = posting.opcode % (IBV_WR_ATOMIC_FETCH_AND_ADD + 1),
		.send_flags = IBV_SEND_SIGNALED,
	};

	if (ends.choice.kind != ENDS_UD)
		ibv_post_send(ends.qps[REQUESTER], &request, &bad);
}

static bool run(struct input *input)
{
	ends_connect(input, &fields.source);
	for (int i = 0; input->size && i < 32; i++) {
		struct step step = take(input, struct step);
		struct input piece = take_piece(input);

		step.kind %= STEP_KINDS;
		if (step.kind == RECEIVE)
			ends_post_receive(&piece);
		else if (step.kind == POST)
			post(take(&piece, struct posting));
		else
			send_packets(&step, &piece);
		ends_settle();
	}
	return ends_finish();
}

/* Packets of equal size go in one datagram. */
static void add_segment(uint32_t to, struct segment segment)
{
	uint32_t packets = segment_packets(&segment);
	uint8_t bytes[4 * KIB] = { 0 };
	size_t size = 0, each = 0;

	for (uint32_t i = 0; i < packets; i++) {
		__be32 *words = (__be32 *)(bytes + size);
		size_t added = encode(&segment, i, bytes + size);

		words[1] = htobe32(NAME(to));
		if (segment.flags & SEGMENT_XRC)
			words[BTH_SIZE / sizeof(*words)] =
				htobe32(NAME(NAME_SRQ));
		each = size ? each : added;
		size += added;
	}
	seed_put(struct step, SEND, each);
	seed_add_piece(bytes, size);
}

#define SEGMENT(name, ...)                                                     \
	(struct segment)                                                       \
	{                                                                      \
		.operation = OP_##name, .service = service, .pkey = 0xffff,    \
		.mtu_shift = 8, __VA_ARGS__                                    \
	}
#define WHOLE (SEGMENT_FIRST | SEGMENT_LAST)
#define REMOTE(length) .remote = { REGION_IOVA, NAME(NAME_WRITABLE), length }

static void add_receive(void)
{
	seed_put(struct step, RECEIVE);
	seed_add_receive();
}

static void seed_requests(enum ends_kind kind)
{
	uint8_t service = kind == ENDS_UC ? SERVICE_UC : SERVICE_RC;
	uint8_t flags = WHOLE | (kind == ENDS_XRC ? SEGMENT_XRC : 0);
	uint32_t psn = 0;

	seed_put(struct ends_choice, kind, .successes = 2);
	add_receive();
	add_receive();
	if (service == SERVICE_RC) {
		add_segment(RESPONDER,
			    SEGMENT(READ, .flags = flags, REMOTE(300)));
		add_segment(RESPONDER,
			    SEGMENT(COMPARE_SWAP, .flags = flags, .psn = 2,
				    .length = 16, REMOTE(8)));
		psn = 3;
	}
	add_segment(RESPONDER,
		    SEGMENT(SEND, .flags = flags, .psn = psn, .length = 600));
	add_segment(RESPONDER,
		    SEGMENT(WRITE, .flags = flags | SEGMENT_IMMEDIATE,
			    .psn = psn + 3, .length = 300, REMOTE(300)));
	seed_end("requests", true);
}

static void add_posting(uint16_t opcode, uint16_t length)
{
	seed_put(struct step, POST);
	seed_add_piece(&(struct posting){ opcode, length },
		       sizeof(struct posting));
}

static void make_seeds(void)
{
	static const uint8_t syndromes[] = { SYNDROME_ACK, SYNDROME_RNR | 1,
					     SYNDROME_SEQUENCE,
					     SYNDROME_REMOTE_ACCESS };
	uint8_t service = SERVICE_UD;

	for (int kind = ENDS_RC; kind <= ENDS_UC; kind++)
		seed_requests(kind);
	seed_put(struct ends_choice, ENDS_UD, .successes = 1);
	add_receive();
	add_segment(RESPONDER, SEGMENT(SEND, .flags = WHOLE, .length = 30,
				       .datagram.qkey = ENDS_QKEY));
	seed_end("datagram", true);
	service = SERVICE_RC;
	for (size_t i = 0; i < ARRAY_SIZE(syndromes); i++) {
		seed_put(struct ends_choice, ENDS_RC, .successes = 2 + !i);
		add_posting(IBV_WR_RDMA_READ, 300);
		add_posting(IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
		add_posting(IBV_WR_SEND, 8);
		add_segment(REQUESTER, SEGMENT(READ_RESPONSE, .flags = WHOLE,
					       .length = 300));
		add_segment(REQUESTER, SEGMENT(ATOMIC_RESPONSE, .flags = WHOLE,
					       .psn = 2, .length = 8));
		add_segment(REQUESTER,
			    SEGMENT(ACKNOWLEDGE, .flags = WHOLE, .psn = 3,
				    .syndrome = syndromes[i]));
		seed_end("responses", true);
	}
}

const struct target roce_target = { "roce", start, run, make_seeds };
