/*
 * RC under every packet fault: every byte once and in order.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define WINDOW 32
#define SLOT (40 * KIB)
/*
 * The responder's buffer: WINDOW slots for receives, one that is read, one that
 * all WRITEs overlap in, and one whose first word takes the atomics. The
 * requester uses the first WINDOW slots in turn.
 */
#define READ_AREA (WINDOW * SLOT)
#define WRITE_AREA (READ_AREA + SLOT)
#define ATOMIC_WORD (WRITE_AREA + SLOT)

#define ALL_FAULTS                                                             \
	{                                                                      \
		"drop --probability 0.02", "corrupt --probability 0.02",       \
			"duplicate --probability 0.05",                        \
			"reorder 3 --probability 0.02",                        \
			"delay 300us --probability 0.02", "rate 2gbit"         \
	}
#define ONCE (IB_ONLY | DEFAULT_VARIANT_ONLY)

static const struct run {
	struct row row;
	uint64_t seed;
	int steps;
	const char *faults[6];
} runs[] = {
	{ { "drop", IB_ONLY }, 1, 600, { "drop --probability 0.05" } },
	{ { "corrupt", ONCE }, 2, 600, { "corrupt --probability 0.05" } },
	{ { "duplicate", ONCE }, 3, 600, { "duplicate --probability 0.5" } },
	{ { "reorder", ONCE }, 4, 600, { "reorder 5 --probability 0.05" } },
	/* Longer than the timeout, so that copies meet their originals. */
	{ { "delay", ONCE }, 5, 600, { "delay 5ms --probability 0.01" } },
	{ { "rate", ONCE }, 6, 600, { "rate 200mbit" } },
	{ { "all", IB_ONLY }, 7, 600, ALL_FAULTS },
	/* Each timeout takes half a second here. */
	{ { "all", ROCE_ONLY }, 8, 60, ALL_FAULTS },
};

struct step {
	enum ibv_wr_opcode opcode;
	size_t length, offset;
	/* The atomic word before and after this step. */
	uint64_t before, after;
};

static struct step steps[600];

/* Both processes inherit this. */
static void choose_steps(const struct run *run)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_SEND_WITH_IMM,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_ATOMIC_CMP_AND_SWP,
	};
	uint64_t random = run->seed, word = 0;

	for (int id = 0; id < run->steps; id++) {
		struct step *step = &steps[id];
		size_t limit = id % 16 ? 4 * KIB >> id % 3 * 3 : SLOT - 64;

		step->opcode =
			opcodes[next_random(&random) % ARRAY_SIZE(opcodes)];
		step->length = next_random(&random) % limit;
		step->offset = next_random(&random) % (SLOT - step->length);
		step->before = word;
		if (is_atomic(step->opcode)) {
			step->length = 8;
			word = next_random(&random);
		}
		step->after = word;
	}
}

static size_t slot_of(int id)
{
	return id % WINDOW * SLOT;
}

static void start_step(struct end *end, int id)
{
	const struct step *step = &steps[id];
	size_t target = WRITE_AREA + step->offset;
	struct request request;

	fill(end->bytes + slot_of(id), step->length, id);
	request_init(&request, end, step->opcode, id, slot_of(id),
		     step->length);
	if (step->opcode == IBV_WR_RDMA_READ)
		target = READ_AREA + step->offset;
	if (is_atomic(step->opcode)) {
		target = ATOMIC_WORD;
		request.wr.wr.atomic.swap = step->after;
		request.wr.wr.atomic.compare_add =
			step->opcode == IBV_WR_ATOMIC_CMP_AND_SWP
				? step->before
				: step->after - step->before;
	}
	request_aim(&request, end->remote.memory + target, end->remote.rkey);
	post_request(end, &request);
}

static void finish_step(struct end *end, int id)
{
	const struct step *step = &steps[id];
	const uint8_t *bytes = end->bytes + slot_of(id);

	note("step %d: opcode %d, %zu bytes", id, step->opcode, step->length);
	expect_done(end, id);
	if (step->opcode == IBV_WR_RDMA_READ)
		expect_same(bytes, end->bytes + READ_AREA + step->offset,
			    step->length);
	if (is_atomic(step->opcode))
		expect_same(bytes, (const uint8_t *)&step->before, 8);
}

static void check_arrival(struct end *end, int id, int receive)
{
	const struct step *step = &steps[id];
	struct ibv_wc wc;

	note("step %d: opcode %d, %zu bytes", id, step->opcode, step->length);
	wc = expect_received(end, receive, step->length);
	if (has_immediate(step->opcode))
		assert_int_equal(wc.imm_data, immediate_for(id));
	if (is_send(step->opcode))
		expect_payload(end->bytes + slot_of(receive), step->length, id);
	wipe(end->bytes + slot_of(receive), SLOT);
	post_receive(end, receive + WINDOW, slot_of(receive), SLOT);
}

static void respond(struct peer *parent)
{
	const struct run *run = form.row;
	struct end *end = connect_to(parent);
	static uint8_t written[SLOT];
	int receives = 0;

	wipe(written, SLOT);
	fill(end->bytes + READ_AREA, SLOT, run->seed);
	memset(end->bytes + ATOMIC_WORD, 0, 8);
	for (int i = 0; i < WINDOW; i++)
		post_receive(end, i, slot_of(i), SLOT);
	meet(parent);
	for (int id = 0; id < run->steps; id++) {
		const struct step *step = &steps[id];

		if (takes_receive(step->opcode))
			check_arrival(end, id, receives++);
		if (step->opcode == IBV_WR_RDMA_WRITE ||
		    step->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
			fill(written + step->offset, step->length, id);
	}
	meet(parent);
	expect_no_completion(end->recv_cq);
	expect_same(end->bytes + WRITE_AREA, written, SLOT);
	expect_same(end->bytes + ATOMIC_WORD,
		    (const uint8_t *)&steps[run->steps - 1].after, 8);
}

static void add_fault(const char *fault, uint64_t seed)
{
	char command[128];

	sprintf(command, "softhca fault add %s --seed %d", fault, (int)seed);
	shell(command);
}

static void random_mix(void)
{
	const struct run *run = form.row;
	struct peer peer;
	struct end *end;

	choose_steps(run);
	options.size = ATOMIC_WORD + SLOT;
	options.timeout = 9;
	options.psn = 0xffff80;
	for (size_t i = 0; i < ARRAY_SIZE(run->faults) && run->faults[i]; i++)
		add_fault(run->faults[i], run->seed);
	peer = peer_start(OTHER_HOST, respond);
	end = connect_to(&peer);
	fill(end->bytes + READ_AREA, SLOT, run->seed);
	meet(&peer);
	for (int id = 0; id < run->steps + WINDOW; id++) {
		if (id >= WINDOW)
			finish_step(end, id - WINDOW);
		if (id < run->steps)
			start_step(end, id);
	}
	meet(&peer);
	/* A rule that has hit nothing has shown nothing. */
	assert_null(strstr(shell("softhca fault list"), "hits 0\n"));
	peer_finish(&peer);
}

/* A message that loses a packet vanishes whole, and the next one is intact. */
static void unreliable_messages_are_whole_or_lost(void)
{
	enum {
		COUNT = 300
	};
	size_t length = form.type == IBV_QPT_UD ? 1000 : 3500;
	struct ibv_wc wc;
	struct end *a, *b;
	int arrived = 0, last = -1;

	options.cap.max_recv_wr = COUNT;
	options.size = COUNT * 4 * KIB;
	add_fault("drop --probability 0.05", 1);
	a = end_create();
	b = end_create();
	connect_pair(a, b);
	for (int id = 0; id < COUNT; id++)
		post_receive(b, id, id * 4 * KIB, length);
	for (int id = 0; id < COUNT; id++) {
		fill(a->bytes, length, id);
		post(a, IBV_WR_SEND_WITH_IMM, id, 0, length);
		expect_done(a, id);
	}
	/* One that is sure to arrive marks the end. */
	shell("softhca fault clear");
	post(a, IBV_WR_SEND, COUNT, 0, 0);
	while ((wc = next_completion(b->recv_cq)).wc_flags & IBV_WC_WITH_IMM) {
		int id = be32toh(wc.imm_data) - be32toh(immediate_for(0));

		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_int_equal(wc.wr_id, arrived);
		assert_true(id > last);
		expect_payload(b->bytes + arrived++ * 4 * KIB, length, id);
		last = id;
	}
	assert_in_range(arrived, COUNT / 3, COUNT - 1);
}

const struct test_case cases[] = {
	TABLE(random_mix, 0, runs),
	CASE(unreliable_messages_are_whole_or_lost, UC | UD),
	END_OF_CASES,
};
