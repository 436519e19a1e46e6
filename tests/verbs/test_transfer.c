/*
 * Every operation, transport and API between two hosts, byte for byte.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define BATCH 64
/* Blank bytes between the pieces of a message. Odd, to vary the alignment. */
#define GAP 37
#define INLINE_LIMIT 800

struct operation {
	struct row row;
	enum ibv_wr_opcode opcode;
	enum ibv_wc_opcode completion;
};

static const struct operation operations[] = {
	{ { "send", ANY_TRANSPORT }, IBV_WR_SEND, IBV_WC_SEND },
	{ { "send_imm", ANY_TRANSPORT }, IBV_WR_SEND_WITH_IMM, IBV_WC_SEND },
	{ { "write", RC | UC }, IBV_WR_RDMA_WRITE, IBV_WC_RDMA_WRITE },
	{ { "write_imm", RC | UC },
	  IBV_WR_RDMA_WRITE_WITH_IMM,
	  IBV_WC_RDMA_WRITE },
	{ { "read", RC }, IBV_WR_RDMA_READ, IBV_WC_RDMA_READ },
};

static const struct operation one_of_each[] = {
	{ { "send", 0 }, IBV_WR_SEND, IBV_WC_SEND },
	{ { "write", 0 }, IBV_WR_RDMA_WRITE, IBV_WC_RDMA_WRITE },
	{ { "read", 0 }, IBV_WR_RDMA_READ, IBV_WC_RDMA_READ },
};

struct message {
	size_t length;
	/* How many SGEs the request and the receive have. */
	int request_pieces, receive_pieces;
	bool is_inline;
};

/* Both processes run the same script, each with one of these. */
struct side {
	const struct operation *operation;
	const struct peer *peer;
	struct end *end;
	bool requester;
	/* The id of the batch's first message. It seeds the payloads too. */
	uint64_t id;
	/* Where this side keeps each message of the batch. */
	struct request places[BATCH];
};

static void (*script)(struct side *side);

/* Cut a message into uneven pieces from `offset` on. */
static void lay_out(const struct side *side, struct request *place,
		    size_t offset, size_t length, int pieces)
{
	place->wr.num_sge = pieces = MIN((size_t)pieces, length);
	for (int left = pieces; left; left--) {
		size_t piece = length / left;

		if (left > 1 && left % 3)
			piece = left % 3 == 1 ? 1 : piece / 2 + 1;
		place->sge[pieces - left] =
			sge_in(side->end->buffer, offset, piece);
		offset += piece + GAP;
		length -= piece;
	}
}

/* Fill in `places`, and return how much of the buffer they take. */
static size_t plan(struct side *side, const struct message *messages, int count)
{
	enum ibv_wr_opcode opcode = side->operation->opcode;
	/* Of the responder's memory. The requester's is a little further on. */
	size_t offset = side->id % 61;

	for (int i = 0; i < count; i++) {
		const struct message *message = &messages[i];
		struct request *place = &side->places[i];

		request_init(place, side->end, opcode, side->id + i, offset, 0);
		if (side->requester)
			lay_out(side, place, offset + (side->id + i) % 13,
				message->length, message->request_pieces);
		else
			lay_out(side, place, offset, message->length,
				is_send(opcode) ? message->receive_pieces : 1);
		if (message->is_inline)
			place->wr.send_flags |= IBV_SEND_INLINE;
		offset += message->length + GAP * (MAX_SGE + 1);
	}
	assert_true(offset <= options.size);
	return offset;
}

/* Draw what the buffer looks like when it holds the messages. */
static void draw(const struct side *side, const struct message *messages,
		 int count, uint8_t *image, size_t size)
{
	uint8_t *payload = malloc(size);

	wipe(image, size);
	for (int i = 0; i < count; i++) {
		const struct request *place = &side->places[i];
		const uint8_t *from = payload;

		fill(payload, messages[i].length, side->id + i);
		for (int j = 0; j < place->wr.num_sge; j++) {
			const struct ibv_sge *sge = &place->sge[j];

			memcpy(image + (sge->addr - side->end->local.memory),
			       from, sge->length);
			from += sge->length;
		}
	}
	free(payload);
}

/* A UC WRITE completes before it arrives, so a SEND follows it. */
static bool needs_marker(const struct side *side)
{
	return form.type == IBV_QPT_UC &&
	       !takes_receive(side->operation->opcode);
}

static void request_all(struct side *side, const struct message *messages,
			int count)
{
	meet(side->peer);
	/* In chains of five. */
	for (int i = 0; i < count; i++) {
		if (i % 5 < 4 && i + 1 < count)
			side->places[i].wr.next = &side->places[i + 1].wr;
		else
			post_request(side->end, &side->places[i - i % 5]);
	}
	for (int i = 0; i < count; i++) {
		struct ibv_wc wc = expect_done(side->end, side->id + i);

		assert_int_equal(wc.opcode, side->operation->completion);
		if (wc.opcode == IBV_WC_RDMA_READ)
			assert_int_equal(wc.byte_len, messages[i].length);
	}
	if (needs_marker(side)) {
		post(side->end, IBV_WR_SEND, 0, 0, 0);
		expect_done(side->end, 0);
	}
}

static void post_place(const struct side *side, const struct request *place)
{
	struct ibv_sge sge[MAX_SGE + 1];
	int count = 0;

	if (side->end->grh)
		sge[count++] = sge_in(side->end->grh, 0, GRH_SIZE);
	if (is_send(side->operation->opcode))
		for (int i = 0; i < place->wr.num_sge; i++)
			sge[count++] = place->sge[i];
	post_scatter(side->end, place->wr.wr_id, sge, count);
}

static void respond_to_all(const struct side *side,
			   const struct message *messages, int count)
{
	enum ibv_wr_opcode opcode = side->operation->opcode;
	int receives = takes_receive(opcode) ? count : 0;

	for (int i = 0; i < receives; i++)
		post_place(side, &side->places[i]);
	if (needs_marker(side))
		post_receive(side->end, 0, 0, 0);
	meet(side->peer);
	for (int i = 0; i < receives; i++) {
		struct ibv_wc wc = expect_received(side->end, side->id + i,
						   messages[i].length);

		assert_int_equal(wc.opcode,
				 is_send(opcode) ? IBV_WC_RECV
						 : IBV_WC_RECV_RDMA_WITH_IMM);
		assert_int_equal(!!(wc.wc_flags & IBV_WC_WITH_IMM),
				 has_immediate(opcode));
		if (has_immediate(opcode))
			assert_int_equal(wc.imm_data,
					 immediate_for(side->id + i));
	}
	if (needs_marker(side))
		expect_received(side->end, 0, 0);
}

static void transfer(struct side *side, const struct message *messages,
		     int count)
{
	bool reading = side->operation->opcode == IBV_WR_RDMA_READ;
	size_t size = plan(side, messages, count);
	uint8_t *image = malloc(size);

	note("%s: %d messages, the first of %zu bytes in %d and %d pieces",
	     side->requester ? "requester" : "responder", count,
	     messages->length, messages->request_pieces,
	     messages->receive_pieces);
	draw(side, messages, count, image, size);
	if (side->requester != reading)
		memcpy(side->end->bytes, image, size);
	else
		wipe(side->end->bytes, size);
	if (side->requester)
		request_all(side, messages, count);
	else
		respond_to_all(side, messages, count);
	/* Only the requester knows when a plain WRITE is done. */
	if (!side->requester && !takes_receive(side->operation->opcode))
		meet(side->peer);
	expect_same(side->end->bytes, image, size);
	if (side->requester && !takes_receive(side->operation->opcode))
		meet(side->peer);
	free(image);
	side->id += count;
}

static void play(const struct peer *peer, bool requester)
{
	static struct side side;

	side = (struct side){ .operation = form.row,
			      .peer = peer,
			      .end = connect_to(peer),
			      .requester = requester,
			      .id = 1 };
	script(&side);
	meet(peer);
}

static void respond(struct peer *parent)
{
	play(parent, false);
}

static void run_script(const char *host, void (*function)(struct side *),
		       size_t size)
{
	struct peer peer;

	script = function;
	options.size = size;
	watch_stderr();
	peer = peer_start(host, respond);
	play(&peer, true);
	peer_finish(&peer);
	close_everything();
	assert_false(softhca_spoke());
}

static size_t fit(size_t length)
{
	return form.type == IBV_QPT_UD ? length % (port_mtu() + 1) : length;
}

static void lone_script(struct side *side)
{
	static const size_t edges[] = { 1,	  8,	    32,	       64,
					256,	  KIB,	    2 * KIB,   4 * KIB,
					32 * KIB, 64 * KIB, 512 * KIB, MIB };

	for (size_t i = 0; i < 3 * ARRAY_SIZE(edges); i++) {
		struct message message = { edges[i / 3] + i % 3 - 1, 1, 1,
					   false };

		if (fit(message.length) == message.length)
			transfer(side, &message, 1);
	}
}

/* One request at a time, on each side of every size where a path changes. */
static void lone(void)
{
	run_script(OTHER_HOST, lone_script, 2 * MIB);
}

static void stream_script(struct side *side)
{
	struct message messages[BATCH];
	uint64_t random = 1;

	/* Batches of ever larger messages, with small ones among them. */
	for (int bits = 3; bits <= 18; bits += 3) {
		for (int i = 0; i < BATCH; i++) {
			size_t limit = (size_t)1 << (i % 4 ? bits : 6);

			messages[i] = (struct message){
				fit(next_random(&random) % limit), 1 + i % 2, 1,
				false
			};
		}
		transfer(side, messages, BATCH);
	}
}

static void stream(void)
{
	run_script(OTHER_HOST, stream_script, 10 * MIB);
}

static void stream_on_one_host(void)
{
	run_script(SAME_HOST, stream_script, 10 * MIB);
}

static void smallest_mtu(void)
{
	options.mtu = IBV_MTU_256;
	lone();
}

static void largest_mtu(void)
{
	options.mtu = IBV_MTU_4096;
	stream();
}

static void scatter_script(struct side *side)
{
	static const size_t lengths[] = { 30, 1000, 5000, 70001 };
	/* A datagram's GRH takes one of the receive's SGEs. */
	const int most = MAX_SGE - (form.type == IBV_QPT_UD);
	const int pieces[][2] = {
		{ MAX_SGE, 1 }, { 1, most }, { 3, 7 }, { MAX_SGE, most }
	};
	struct message messages[ARRAY_SIZE(lengths) * ARRAY_SIZE(pieces)];
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(pieces); j++) {
			messages[count] =
				(struct message){ fit(lengths[i]), pieces[j][0],
						  pieces[j][1], false };
			transfer(side, &messages[count++], 1);
		}
	}
	transfer(side, messages, count);
}

static void scatter_gather(void)
{
	options.cap.max_send_sge = options.cap.max_recv_sge = MAX_SGE;
	run_script(OTHER_HOST, scatter_script, MIB);
}

/* WQEs of all sizes, so that some wrap around the ring in mid-payload. */
static void inline_script(struct side *side)
{
	struct message messages[BATCH];

	for (int round = 0; round < 13; round++) {
		for (int i = 0; i < BATCH; i++)
			messages[i] =
				(struct message){ (round * BATCH + i) * 7 %
							  (INLINE_LIMIT + 1),
						  1 + i % 2, 1, true };
		transfer(side, messages, BATCH);
		transfer(side, &messages[round], 1);
	}
}

static void inline_data(void)
{
	options.cap.max_inline_data = INLINE_LIMIT;
	run_script(OTHER_HOST, inline_script, MIB);
}

/* Checked in place: transfer() would need 3 GiB a side. */
static void largest_script(struct side *side)
{
	enum ibv_wr_opcode opcode = side->operation->opcode;
	bool source = side->requester != (opcode == IBV_WR_RDMA_READ);

	if (source)
		fill(side->end->bytes + 1, GIB, 1);
	if (!side->requester && is_send(opcode))
		post_receive(side->end, 1, 1, GIB);
	meet(side->peer);
	if (side->requester) {
		post(side->end, opcode, 1, 1, GIB);
		expect_done(side->end, 1);
	} else if (is_send(opcode)) {
		expect_received(side->end, 1, GIB);
	}
	meet(side->peer);
	if (!source)
		expect_payload(side->end->bytes + 1, GIB, 1);
}

static void one_gibibyte(void)
{
	run_script(OTHER_HOST, largest_script, GIB + 1);
}

/* The first `count` rows of a table. */
#define SOME(function, flags, rows, count)                                     \
	{                                                                      \
#function, function, flags, rows, sizeof((rows)[0]), count     \
	}

const struct test_case cases[] = {
	TABLE(lone, BOTH_APIS, operations),
	TABLE(stream, BOTH_APIS, operations),
	TABLE(scatter_gather, BOTH_APIS, operations),
	/* A READ cannot be inline. */
	SOME(inline_data, BOTH_APIS, operations, ARRAY_SIZE(operations) - 1),
	TABLE(stream_on_one_host, 0, one_of_each),
	TABLE(smallest_mtu, 0, one_of_each),
	TABLE(largest_mtu, IB_ONLY, one_of_each),
	SOME(one_gibibyte, IB_ONLY | DEFAULT_VARIANT_ONLY, one_of_each, 1),
	END_OF_CASES,
};
