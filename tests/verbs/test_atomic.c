/*
 * Compare-and-swap and fetch-and-add.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#define ADDERS 4
#define ADDS 2000
#define DEPTH 40

static uint64_t *word(const struct end *end, size_t index)
{
	return (uint64_t *)end->bytes + index;
}

static void values(void)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		uint64_t before, compare_add, swap, after;
	} rows[] = {
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, 0xff, 1, 0, 0x100 },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, 5, 0, 0, 5 },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, 5, -7ULL, 0, -2ULL },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, UINT64_MAX, 2, 0, 1 },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, 0x0102030405060708,
		  0x0102030405060708, 0x1112131415161718, 0x1112131415161718 },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, 1, 1 | 1ULL << 63, 9, 1 },
	};
	struct request request;
	struct end *a, *b;
	struct ibv_wc wc;

	create_pair(&a, &b);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		note("row %zu", i);
		*word(b, 1) = rows[i].before;
		request_init(&request, a, rows[i].opcode, i, 8, 8);
		request.wr.wr.atomic.compare_add = rows[i].compare_add;
		request.wr.wr.atomic.swap = rows[i].swap;
		post_request(a, &request);
		wc = expect_done(a, i);
		assert_int_equal(wc.opcode,
				 rows[i].opcode == IBV_WR_ATOMIC_CMP_AND_SWP
					 ? IBV_WC_COMP_SWAP
					 : IBV_WC_FETCH_ADD);
		assert_int_equal(wc.byte_len, 8);
		assert_int_equal(*word(a, 1), rows[i].before);
		assert_int_equal(*word(b, 1), rows[i].after);
	}
	for (struct end *end = a; end; end = end == a ? b : NULL) {
		expect_blank(end->bytes, 8);
		expect_blank(end->bytes + 16, KIB);
	}
}

/* Add 1 to the peer's first word ADDS times. Word N gets the Nth old value. */
static void add_all(struct end *end)
{
	struct request request;

	for (int i = 0; i < ADDS + DEPTH; i++) {
		if (i >= DEPTH)
			expect_done(end, i - DEPTH);
		if (i >= ADDS)
			continue;
		request_init(&request, end, IBV_WR_ATOMIC_FETCH_AND_ADD, i,
			     8 * i, 8);
		request_aim(&request, end->remote.memory, end->remote.rkey);
		post_request(end, &request);
	}
}

static void beyond_the_read_depth(void)
{
	struct end *a, *b;

	options.read_depth = 2;
	create_pair(&a, &b);
	*word(b, 0) = 0;
	add_all(a);
	for (int i = 0; i < ADDS; i++)
		assert_int_equal(*word(a, i), i);
}

static void adder(struct peer *parent)
{
	struct end *end = connect_to(parent);

	hear(parent, &end->remote, sizeof(end->remote));
	add_all(end);
	tell(parent, end->bytes, 8 * ADDS);
}

static void from_many_processes(void)
{
	static bool seen[ADDERS * ADDS];
	struct peer peers[ADDERS];
	uint64_t old_values[ADDS];
	struct end *end;

	for (int i = 0; i < ADDERS; i++)
		peers[i] = peer_start(i % 2 ? OTHER_HOST : SAME_HOST, adder);
	for (int i = 0; i < ADDERS; i++)
		end = connect_to(&peers[i]);
	*word(end, 0) = 0;
	for (int i = 0; i < ADDERS; i++)
		tell(&peers[i], &end->local, sizeof(end->local));
	for (int i = 0; i < ADDERS; i++) {
		hear(&peers[i], old_values, sizeof(old_values));
		for (int j = 0; j < ADDS; j++) {
			assert_in_range(old_values[j], 0, ARRAY_SIZE(seen) - 1);
			assert_false(seen[old_values[j]]);
			seen[old_values[j]] = true;
		}
		peer_finish(&peers[i]);
	}
	assert_int_equal(*word(end, 0), ARRAY_SIZE(seen));
}

const struct test_case cases[] = {
	CASE(values, BOTH_APIS),
	CASE(beyond_the_read_depth, BOTH_APIS),
	CASE(from_many_processes, 0),
	END_OF_CASES,
};
