/* Random requests, and the check of every byte that they move. */
#include <string.h>

#include "session.h"

#define INLINE_MAX 64
#define DATAGRAM_MAX 1024
#define RECEIVE (1ULL << 63)

static uint8_t byte_at(uint64_t pattern, uint32_t position)
{
	return random_mix(pattern + position / 8) >> position % 8 * 8;
}

static void fill(uint8_t *bytes, uint32_t length, uint64_t pattern)
{
	uint32_t at = 0;

	for (; at + 8 <= length; at += 8)
		memcpy(bytes + at,
		       &(uint64_t){ htole64(random_mix(pattern + at / 8)) }, 8);
	for (; at < length; at++)
		bytes[at] = byte_at(pattern, at);
}

/* They are the pattern's bytes from `offset`. */
static void verify(const uint8_t *bytes, uint32_t offset, uint32_t length,
		   uint64_t pattern, const char *what)
{
	static uint8_t right[SLOT];
	uint32_t skipped = offset % 8;

	fill(right, skipped + length, pattern + offset / 8);
	require(!memcmp(bytes, right + skipped, length),
		"wrong bytes in %s of %u", what, length);
	desk->bytes += length;
}

static bool is_reliable(const struct session *session)
{
	return session->qp->qp_type == IBV_QPT_RC;
}

/* A message's pattern says which it is. */
static uint64_t pattern_of(const struct session *session, uint32_t number)
{
	return random_mix(session->id << 32 | number);
}

static void post_receive(struct session *session, unsigned int slot)
{
	struct ibv_sge sge = { (uintptr_t)session->memory->receives[slot],
			       GRH + SLOT, session->mr->lkey };
	struct ibv_recv_wr request = { RECEIVE | slot, NULL, &sge, 1 }, *bad;

	must(session->srq ? !ibv_post_srq_recv(session->srq, &request, &bad)
			  : !ibv_post_recv(session->qp, &request, &bad));
}

void traffic_start(struct session *session)
{
	fill(session->memory->constant, SLOT, session->id);
	for (unsigned int slot = 0; slot < DEPTH; slot++)
		post_receive(session, slot);
}

static enum ibv_wr_opcode choose_opcode(const struct session *session)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND_WITH_IMM,
		IBV_WR_SEND,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_READ,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_ATOMIC_CMP_AND_SWP,
	};

	/* Where messages may be lost, only the immediate says which came. */
	return opcodes[is_reliable(session) ? choose(ARRAY_SIZE(opcodes)) : 0];
}

static void aim(const struct session *session, struct ibv_send_wr *request,
		size_t offset)
{
	request->wr.rdma.remote_addr = session->remote.memory + offset;
	request->wr.rdma.rkey = session->remote.rkey;
}

static void prepare_atomic(struct session *session, struct ibv_send_wr *request,
			   struct expectation *expected)
{
	bool adds = request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;

	expected->length = sizeof(uint64_t);
	expected->value = session->increments++;
	request->wr.atomic.remote_addr = session->remote.memory;
	request->wr.atomic.rkey = session->remote.rkey;
	request->wr.atomic.compare_add = adds ? 1 : expected->value;
	request->wr.atomic.swap = expected->value + 1;
}

static void prepare_read(const struct session *session,
			 struct ibv_send_wr *request,
			 struct expectation *expected)
{
	if (session->written.length && choose(2)) {
		expected->length = session->written.length;
		expected->value = session->written.value;
		aim(session, request, offsetof(struct memory, scratch));
		return;
	}
	expected->offset = choose(SLOT - expected->length + 1);
	expected->value = session->id;
	aim(session, request,
	    offsetof(struct memory, constant) + expected->offset);
}

static void prepare_data(struct session *session, struct ibv_send_wr *request,
			 struct expectation *expected, uint8_t *bytes)
{
	if (request->opcode == IBV_WR_RDMA_WRITE) {
		expected->value = random_next(&seed);
		session->written = *expected;
		aim(session, request, offsetof(struct memory, scratch));
		/* Or it could overtake a READ of what it replaces. */
		request->send_flags |= IBV_SEND_FENCE;
	} else {
		uint32_t number = session->messages_sent++;

		expected->value = pattern_of(session, number);
		request->imm_data = number;
		aim(session, request,
		    offsetof(struct memory, announced) +
			    (size_t)(number % (DEPTH + 2)) * SLOT);
	}
	fill(bytes, expected->length, expected->value);
	if (expected->length <= INLINE_MAX && choose(2))
		request->send_flags |= IBV_SEND_INLINE;
	if (session->ah) {
		request->wr.ud.ah = session->ah;
		request->wr.ud.remote_qpn = session->remote.qpn;
		request->wr.ud.remote_qkey = session->remote.psn;
	}
}

void traffic_post(struct session *session)
{
	uint64_t id = session->posted++;
	struct expectation *expected = &session->expected[id % DEPTH];
	uint8_t *bytes = session->memory->sends[id % DEPTH];
	uint32_t most = session->ah ? DATAGRAM_MAX : SLOT >> choose(14), first;
	struct ibv_sge list[2];
	struct ibv_send_wr *bad, request = {
		.wr_id = id,
		.sg_list = list,
		.opcode = choose_opcode(session),
		.send_flags = IBV_SEND_SIGNALED,
	};

	*expected =
		(struct expectation){ request.opcode, 0, 1 + choose(most), 0 };
	if (request.opcode >= IBV_WR_ATOMIC_CMP_AND_SWP)
		prepare_atomic(session, &request, expected);
	else if (request.opcode == IBV_WR_RDMA_READ)
		prepare_read(session, &request, expected);
	else
		prepare_data(session, &request, expected, bytes);
	first = expected->length > 8 && choose(4) == 0
			? 1 + choose(expected->length - 1)
			: expected->length;
	list[0] =
		(struct ibv_sge){ (uintptr_t)bytes, first, session->mr->lkey };
	list[1] =
		(struct ibv_sge){ (uintptr_t)bytes + first,
				  expected->length - first, session->mr->lkey };
	request.num_sge = 1 + (first < expected->length);
	must(!ibv_post_send(session->qp, &request, &bad));
}

static void take_message(struct session *session,
			 const struct ibv_wc *completion)
{
	unsigned int slot = completion->wr_id & ~RECEIVE;
	uint32_t skipped = session->ah ? GRH : 0;
	uint32_t number = completion->wc_flags & IBV_WC_WITH_IMM
				  ? completion->imm_data
				  : session->messages_taken;

	require(is_reliable(session) ? number == session->messages_taken
				     : number >= session->messages_taken,
		"message %u came for %lu", number, session->messages_taken);
	session->messages_taken = number + 1;
	verify(completion->opcode == IBV_WC_RECV
		       ? session->memory->receives[slot] + skipped
		       : session->memory->announced[number % (DEPTH + 2)],
	       0, completion->byte_len - skipped, pattern_of(session, number),
	       "a message");
	post_receive(session, slot);
}

void traffic_take(struct session *session, const struct ibv_wc *completion)
{
	uint64_t id = completion->wr_id, found;
	const struct expectation *expected = &session->expected[id % DEPTH];
	const uint8_t *bytes = session->memory->sends[id % DEPTH];

	if (id & RECEIVE) {
		take_message(session, completion);
		return;
	}
	require(id == session->completed++, "request %lu is out of order", id);
	desk->operations++;
	memcpy(&found, bytes, sizeof(found));
	if (expected->opcode == IBV_WR_RDMA_READ)
		verify(bytes, expected->offset, expected->length,
		       expected->value, "a READ");
	else if (expected->opcode >= IBV_WR_ATOMIC_CMP_AND_SWP)
		require(found == expected->value,
			"an atomic found %lu, not %lu", found, expected->value);
}
