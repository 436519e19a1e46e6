#include "wire/transport.h"

#include <endian.h>
#include <string.h>

#define MTU_MIN 256
#define OPCODE_SERVICE_SHIFT 5
#define OPCODE_KINDS (1 << OPCODE_SERVICE_SHIFT)
/* The BTH's second byte. */
#define BTH_SOLICITED 0x80
#define BTH_MIGRATED 0x40
#define BTH_PAD_SHIFT 4
#define BTH_VERSION_MASK 0x0f
#define BTH_ACK_REQUEST (1U << 31)

/* An opcode's top three bits. */
enum opcode_service {
	OPCODES_RC = 0,
	OPCODES_UC = 1,
	OPCODES_UD = 3,
	OPCODES_XRC = 5,
};

#define IN_RC (1 << OPCODES_RC | 1 << OPCODES_XRC)
#define IN_CONNECTED (IN_RC | 1 << OPCODES_UC)
#define IN_ALL (IN_CONNECTED | 1 << OPCODES_UD)

/* Extension headers, in the order that they have in a packet. */
enum header {
	DETH = 1 << 0,
	XRCETH = 1 << 1,
	RETH = 1 << 2,
	ATOMIC_ETH = 1 << 3,
	AETH = 1 << 4,
	ATOMIC_ACK_ETH = 1 << 5,
	/* Immediate data, or a key to invalidate. */
	IMMEDIATE = 1 << 6,
	NO_DATA = 1 << 7,
};

#define FIRST SEGMENT_FIRST
#define LAST SEGMENT_LAST
#define ONLY (SEGMENT_FIRST | SEGMENT_LAST)
#define KIND_FLAGS (ONLY | SEGMENT_IMMEDIATE | SEGMENT_INVALIDATE)

/* By an opcode's low five bits. */
static const struct kind {
	uint8_t operation;
	uint8_t flags;
	uint8_t headers;
	uint8_t services;
} kinds[OPCODE_KINDS] = {
	[0x00] = { OP_SEND, FIRST, 0, IN_CONNECTED },
	[0x01] = { OP_SEND, 0, 0, IN_CONNECTED },
	[0x02] = { OP_SEND, LAST, 0, IN_CONNECTED },
	[0x03] = { OP_SEND, LAST | SEGMENT_IMMEDIATE, IMMEDIATE, IN_CONNECTED },
	[0x04] = { OP_SEND, ONLY, 0, IN_ALL },
	[0x05] = { OP_SEND, ONLY | SEGMENT_IMMEDIATE, IMMEDIATE, IN_ALL },
	[0x06] = { OP_WRITE, FIRST, RETH, IN_CONNECTED },
	[0x07] = { OP_WRITE, 0, 0, IN_CONNECTED },
	[0x08] = { OP_WRITE, LAST, 0, IN_CONNECTED },
	[0x09] = { OP_WRITE, LAST | SEGMENT_IMMEDIATE, IMMEDIATE,
		   IN_CONNECTED },
	[0x0a] = { OP_WRITE, ONLY, RETH, IN_CONNECTED },
	[0x0b] = { OP_WRITE, ONLY | SEGMENT_IMMEDIATE, RETH | IMMEDIATE,
		   IN_CONNECTED },
	[0x0c] = { OP_READ, ONLY, RETH | NO_DATA, IN_RC },
	[0x0d] = { OP_READ_RESPONSE, FIRST, AETH, IN_RC },
	[0x0e] = { OP_READ_RESPONSE, 0, 0, IN_RC },
	[0x0f] = { OP_READ_RESPONSE, LAST, AETH, IN_RC },
	[0x10] = { OP_READ_RESPONSE, ONLY, AETH, IN_RC },
	[0x11] = { OP_ACKNOWLEDGE, ONLY, AETH | NO_DATA, IN_RC },
	[0x12] = { OP_ATOMIC_RESPONSE, ONLY, AETH | ATOMIC_ACK_ETH | NO_DATA,
		   IN_RC },
	[0x13] = { OP_COMPARE_SWAP, ONLY, ATOMIC_ETH | NO_DATA, IN_RC },
	[0x14] = { OP_FETCH_ADD, ONLY, ATOMIC_ETH | NO_DATA, IN_RC },
	[0x16] = { OP_SEND, LAST | SEGMENT_INVALIDATE, IMMEDIATE, IN_RC },
	[0x17] = { OP_SEND, ONLY | SEGMENT_INVALIDATE, IMMEDIATE, IN_RC },
};

static enum opcode_service service_of(const struct segment *segment)
{
	if (segment->service == SERVICE_RC)
		return segment->flags & SEGMENT_XRC ? OPCODES_XRC : OPCODES_RC;
	return segment->service == SERVICE_UC ? OPCODES_UC : OPCODES_UD;
}

static unsigned int headers_of(const struct kind *kind,
			       enum opcode_service service)
{
	if (service == OPCODES_XRC && kind->operation < OP_READ_RESPONSE)
		return kind->headers | XRCETH;
	return service == OPCODES_UD ? kind->headers | DETH : kind->headers;
}

/* The flags of one of its packets. */
static unsigned int flags_at(const struct segment *segment, uint32_t index)
{
	unsigned int flags = segment->flags;

	if (index)
		flags &= ~SEGMENT_FIRST;
	return index + 1 < segment_packets(segment) ? flags & ~SEGMENT_ENDING
						    : flags;
}

static const struct kind *find_kind(const struct segment *segment,
				    unsigned int flags)
{
	for (const struct kind *kind = kinds; kind < kinds + OPCODE_KINDS;
	     kind++)
		if (kind->operation == segment->operation &&
		    kind->flags == (flags & KIND_FLAGS) &&
		    (kind->services & 1 << service_of(segment)))
			return kind;
	return NULL;
}

/* How much of a segment's payload goes into these headers. */
static uint32_t operand_size(unsigned int headers)
{
	if (headers & ATOMIC_ETH)
		return sizeof(struct atomic_operands);
	return headers & ATOMIC_ACK_ETH ? ATOMIC_SIZE : 0;
}

static uint32_t data_start(const struct segment *segment)
{
	return segment->flags & SEGMENT_GRH ? GRH_SIZE : 0;
}

bool transport_can_carry(const struct segment *segment)
{
	const struct kind *kind = find_kind(segment, segment->flags);

	if (!kind || segment->service == SERVICE_RAW)
		return false;
	if (segment->service == SERVICE_UD)
		return segment->length - data_start(segment) <=
		       1U << MTU_MAX_SHIFT;
	return !data_start(segment) &&
	       (!(kind->headers & NO_DATA) ||
		segment->length == operand_size(kind->headers));
}

static void put32(uint8_t **at, uint32_t value)
{
	value = htobe32(value);
	*at = mempcpy(*at, &value, sizeof(value));
}

static void put64(uint8_t **at, uint64_t value)
{
	put32(at, value >> 32);
	put32(at, value);
}

static void put_extensions(uint8_t **at, unsigned int headers,
			   const struct segment *segment,
			   const uint8_t *payload, uint32_t msn)
{
	struct atomic_operands operands = { 0 };
	uint8_t syndrome = segment->operation == OP_ACKNOWLEDGE
				   ? segment->syndrome
				   : SYNDROME_ACK;

	if (operand_size(headers))
		memcpy(&operands, payload, operand_size(headers));
	if (headers & DETH) {
		put32(at, segment->datagram.qkey);
		put32(at, segment->source_qpn);
	}
	if (headers & XRCETH)
		put32(at, segment_srq(segment));
	if (headers & (RETH | ATOMIC_ETH)) {
		put64(at, segment->remote.address);
		put32(at, segment->remote.key);
	}
	if (headers & RETH)
		put32(at, segment->remote.length);
	if (headers & AETH)
		put32(at, (uint32_t)syndrome << 24 | (msn & PSN_MASK));
	if (headers & (ATOMIC_ETH | ATOMIC_ACK_ETH))
		put64(at, operands.swap_or_add);
	if (headers & ATOMIC_ETH)
		put64(at, operands.compare);
	if (headers & IMMEDIATE)
		put32(at, be32toh(segment->immediate));
}

struct transport_layout transport_encode(const struct segment *segment,
					 const uint8_t *payload, uint32_t index,
					 struct transport_extras extras,
					 uint8_t headers[TRANSPORT_HEADERS_MAX])
{
	unsigned int flags = flags_at(segment, index);
	const struct kind *kind = find_kind(segment, flags);
	enum opcode_service service = service_of(segment);
	bool asks = segment->service == SERVICE_RC &&
		    segment->operation < OP_READ_RESPONSE &&
		    (extras.asks_for_ack || (flags & SEGMENT_LAST));
	struct transport_layout layout = {
		.offset = data_start(segment) + (index << segment->mtu_shift),
	};
	uint8_t *at = headers;

	if (!(kind->headers & NO_DATA))
		layout.length = index + 1 < segment_packets(segment)
					? 1U << segment->mtu_shift
					: segment->length - layout.offset;
	layout.padding = -layout.length % 4;
	*at++ = service << OPCODE_SERVICE_SHIFT | (kind - kinds);
	*at++ = (flags & SEGMENT_SOLICITED ? BTH_SOLICITED : 0) | BTH_MIGRATED |
		layout.padding << BTH_PAD_SHIFT;
	*at++ = segment->pkey >> 8;
	*at++ = segment->pkey;
	put32(&at, segment->dest_qpn & QPN_MASK);
	put32(&at, (asks ? BTH_ACK_REQUEST : 0) |
			   ((segment->psn + index) & PSN_MASK));
	put_extensions(&at, headers_of(kind, service), segment, payload,
		       extras.msn);
	layout.header_size = at - headers;
	return layout;
}

/* Reading past the end gives zeros, and leaves `left` negative. */
struct reader {
	const uint8_t *at;
	ptrdiff_t left;
};

static uint32_t get32(struct reader *reader)
{
	uint32_t value = 0;

	reader->left -= (ptrdiff_t)sizeof(value);
	if (reader->left >= 0) {
		memcpy(&value, reader->at, sizeof(value));
		reader->at += sizeof(value);
	}
	return be32toh(value);
}

static uint64_t get64(struct reader *reader)
{
	uint64_t high = get32(reader);

	return high << 32 | get32(reader);
}

static void get_extensions(struct reader *reader, unsigned int headers,
			   struct transport_packet *packet)
{
	struct segment *segment = &packet->segment;

	if (headers & DETH) {
		segment->datagram.qkey = get32(reader);
		segment->source_qpn = get32(reader) & QPN_MASK;
	}
	if (headers & XRCETH)
		segment_set_srq(segment, get32(reader) & QPN_MASK);
	if (headers & (RETH | ATOMIC_ETH)) {
		segment->remote.address = get64(reader);
		segment->remote.key = get32(reader);
		segment->remote.length =
			headers & RETH ? get32(reader) : ATOMIC_SIZE;
	}
	if (headers & AETH) {
		uint32_t word = get32(reader);

		segment->syndrome = word >> 24;
		packet->extras.msn = word & PSN_MASK;
	}
	if (headers & (ATOMIC_ETH | ATOMIC_ACK_ETH))
		packet->atomic.swap_or_add = get64(reader);
	if (headers & ATOMIC_ETH)
		packet->atomic.compare = get64(reader);
	if (headers & IMMEDIATE)
		segment->immediate = htobe32(get32(reader));
}

/* What is left after the headers. */
static bool get_data(const struct reader *reader, const struct kind *kind,
		     uint32_t padding, struct transport_packet *packet)
{
	struct segment *segment = &packet->segment;
	uint32_t length = reader->left - padding;

	if (reader->left < (ptrdiff_t)padding)
		return false;
	if (kind->headers & NO_DATA) {
		segment->length = operand_size(kind->headers);
		packet->payload = (const uint8_t *)&packet->atomic;
		return !reader->left;
	}
	segment->length = length;
	packet->payload = reader->at;
	if (length > 1U << MTU_MAX_SHIFT)
		return false;
	if (kind->flags & SEGMENT_LAST)
		return length || (kind->flags & SEGMENT_FIRST);
	if (length < MTU_MIN || !is_power_of_two(length))
		return false;
	segment->mtu_shift = __builtin_ctz(length);
	return true;
}

bool transport_decode(const uint8_t *bytes, size_t size,
		      struct transport_packet *packet)
{
	static const uint8_t services[] = { [OPCODES_RC] = SERVICE_RC,
					    [OPCODES_UC] = SERVICE_UC,
					    [OPCODES_UD] = SERVICE_UD,
					    [OPCODES_XRC] = SERVICE_RC };
	struct reader reader = { bytes, (ptrdiff_t)size - ICRC_SIZE };
	uint32_t first = get32(&reader), qpn = get32(&reader),
		 psn = get32(&reader);
	uint8_t opcode = first >> 24, bits = first >> 16;
	enum opcode_service service = opcode >> OPCODE_SERVICE_SHIFT;
	const struct kind *kind = &kinds[opcode % OPCODE_KINDS];

	if (size % 4 || size > TRANSPORT_PACKET_MAX ||
	    (bits & BTH_VERSION_MASK) || !(kind->services & 1 << service))
		return false;
	*packet = (struct transport_packet){
		.segment = { .operation = kind->operation,
			     .service = services[service],
			     .flags = kind->flags,
			     .pkey = first,
			     .psn = psn & PSN_MASK,
			     .dest_qpn = qpn & QPN_MASK,
			     .mtu_shift = MTU_MAX_SHIFT },
		.extras.asks_for_ack = psn & BTH_ACK_REQUEST,
	};
	if (service == OPCODES_XRC)
		packet->segment.flags |= SEGMENT_XRC;
	if ((bits & BTH_SOLICITED) && (kind->flags & SEGMENT_LAST))
		packet->segment.flags |= SEGMENT_SOLICITED;
	get_extensions(&reader, headers_of(kind, service), packet);
	return get_data(&reader, kind, bits >> BTH_PAD_SHIFT & 3, packet);
}
