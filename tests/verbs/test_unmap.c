/*
 * Regions whose memory the program gives up while they are registered.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#include <malloc.h>

#define SIZE (256 * KIB)
#define LENGTH (8 * KIB)
/* What is used of the region: its end, which every way of losing it takes. */
#define OFFSET (SIZE - LENGTH)

static uint8_t *map_at(void *address, size_t size, int flags)
{
	uint8_t *bytes = mmap(address, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	assert_ptr_not_equal(bytes, MAP_FAILED);
	wipe(bytes, size);
	return bytes;
}

static uint8_t *by_mmap(void)
{
	return map_at(NULL, SIZE, 0);
}

static void need_glibc_malloc(int threshold)
{
	if (!mallopt(M_MMAP_THRESHOLD, threshold) ||
	    getenv("SOFTHCA_TEST_SANITIZER"))
		_exit(77);
}

static uint8_t *by_malloc(void)
{
	need_glibc_malloc(SIZE / 2);
	return malloc(SIZE);
}

/* Far above what else is on the heap, so that trimming takes all of it. */
static uint8_t *heap_block;

static uint8_t *on_the_heap(void)
{
	/* Volatile, or the compiler drops it. What is allocated next goes
	 * there. */
	void *volatile room;

	need_glibc_malloc(64 * SIZE);
	mallopt(M_TRIM_THRESHOLD, SIZE);
	room = malloc(4 * SIZE);
	heap_block = malloc(16 * SIZE);
	free(room);
	return heap_block + 15 * SIZE;
}

static void unmap(uint8_t *bytes)
{
	assert_ok(munmap(bytes, SIZE));
}

static void unmap_and_reuse(uint8_t *bytes)
{
	unmap(bytes);
	map_at(bytes, SIZE, MAP_FIXED_NOREPLACE);
}

static void map_over(uint8_t *bytes)
{
	map_at(bytes, SIZE, MAP_FIXED);
}

static void move(uint8_t *bytes)
{
	assert_ptr_not_equal(mremap(bytes, SIZE, SIZE,
				    MREMAP_MAYMOVE | MREMAP_FIXED, by_mmap()),
			     MAP_FAILED);
}

static void shrink(uint8_t *bytes)
{
	assert_ptr_equal(mremap(bytes, SIZE, PAGE, 0), bytes);
}

static void protect(uint8_t *bytes)
{
	assert_ok(mprotect(bytes, SIZE, PROT_NONE));
}

static void release(uint8_t *bytes)
{
	free(bytes);
}

static void shrink_block(uint8_t *bytes)
{
	heap_block = realloc(bytes, SIZE / 2 + PAGE);
}

static void trim(uint8_t *bytes)
{
	free(heap_block);
	assert_true((uint8_t *)sbrk(0) <= bytes + OFFSET);
}

static const struct way {
	struct row row;
	uint8_t *(*get)(void);
	void (*lose)(uint8_t *bytes);
	bool reused;
} ways[] = {
	{ { "munmap", 0 }, by_mmap, unmap, false },
	{ { "reuse", 0 }, by_mmap, unmap_and_reuse, true },
	{ { "map_fixed", 0 }, by_mmap, map_over, true },
	{ { "mremap", 0 }, by_mmap, move, false },
	{ { "shrink", 0 }, by_mmap, shrink, false },
	{ { "mprotect", 0 }, by_mmap, protect, false },
	{ { "free", 0 }, by_malloc, release, false },
	{ { "realloc", 0 }, by_malloc, shrink_block, false },
	{ { "trim", 0 }, on_the_heap, trim, false },
};

static struct ibv_mr *register_all(uint8_t *bytes)
{
	struct ibv_mr *mr = ibv_reg_mr(device()->pd, bytes, SIZE, FULL_ACCESS);

	assert_non_null(mr);
	return mr;
}

static void expect_the_cause(const struct way *way)
{
	expect_line(way->lose == protect
			    ? "are not all mapped and"
			    : "were unmapped or freed while registered");
}

static void as_a_source(void)
{
	const struct way *way = form.row;
	struct request request;
	struct end *a, *b;
	struct ibv_mr *mr;

	create_pair(&a, &b);
	exchange(a, b, 8);
	mr = register_all(way->get());
	way->lose(mr->addr);
	watch_stderr();
	post_receive(b, 1, 0, LENGTH);
	request_init(&request, a, IBV_WR_SEND, 1, 0, LENGTH);
	request.sge[0] = (struct ibv_sge){ (uintptr_t)mr->addr + OFFSET, LENGTH,
					   mr->lkey };
	post_request(a, &request);
	expect_completion(a->send_cq, 1, IBV_WC_LOC_PROT_ERR);
	expect_the_cause(way);
	assert_ok(ibv_dereg_mr(mr));
}

static void wait_for_the_end(struct peer *parent)
{
	struct end *end = connect_to(parent);

	fill(end->bytes, LENGTH, 1);
	meet(parent);
	meet(parent);
}

/* The requester would fetch this READ by itself. */
static void as_a_sink(void)
{
	struct peer peer = peer_start(OTHER_HOST, wait_for_the_end);
	struct end *end = connect_to(&peer);
	uint8_t *bytes = by_mmap();
	struct ibv_mr *mr = register_all(bytes);
	struct request request;

	map_over(bytes);
	meet(&peer);
	request_init(&request, end, IBV_WR_RDMA_READ, 1, 0, LENGTH);
	request.sge[0] = (struct ibv_sge){ (uintptr_t)bytes, LENGTH, mr->lkey };
	post_request(end, &request);
	expect_completion(end->send_cq, 1, IBV_WC_LOC_PROT_ERR);
	expect_blank(bytes, SIZE);
	assert_ok(ibv_dereg_mr(mr));
	meet(&peer);
	peer_finish(&peer);
}

static void lose_the_target(struct peer *parent)
{
	const struct way *way = form.row;
	struct end *end = connect_to(parent);
	struct ibv_mr *mr;

	/* What the first contact allocates must not lie above the block. */
	meet(parent);
	mr = register_all(way->get());
	way->lose(mr->addr);
	end->local.memory = (uintptr_t)mr->addr;
	end->local.rkey = mr->rkey;
	tell(parent, &end->local, sizeof(end->local));
	expect_event(IBV_EVENT_QP_ACCESS_ERR, end->qp);
	if (way->reused)
		expect_blank(mr->addr, SIZE);
	assert_ok(ibv_dereg_mr(mr));
}

/* The requester would place this WRITE by itself. */
static void as_a_target(void)
{
	const struct way *way = form.row;
	struct peer peer;
	struct end *end;

	if (way->get != by_mmap)
		need_glibc_malloc(SIZE / 2);
	peer = peer_start(OTHER_HOST, lose_the_target);
	end = connect_to(&peer);
	post(end, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
	expect_done(end, 1);
	meet(&peer);
	hear(&peer, &end->remote, sizeof(end->remote));
	watch_stderr();
	fill(end->bytes, LENGTH, 1);
	end->remote.memory += OFFSET;
	post(end, IBV_WR_RDMA_WRITE, 2, 0, LENGTH);
	expect_completion(end->send_cq, 2, IBV_WC_REM_ACCESS_ERR);
	expect_the_cause(way);
	peer_finish(&peer);
}

/* Registration caches rely on this. */
static void the_rest_still_works(void)
{
	uint8_t *bytes = by_mmap();
	struct ibv_mr *old = register_all(bytes), *fresh;
	struct end *a, *b;

	create_pair(&a, &b);
	for (size_t page = 0; page < 12; page += 2)
		map_at(bytes + page * 4 * KIB / PAGE * PAGE, PAGE, MAP_FIXED);
	assert_ok(mprotect(bytes, SIZE, PROT_READ));
	assert_ok(mprotect(bytes, SIZE, PROT_READ | PROT_WRITE));
	fresh = register_all(bytes);
	fill(a->bytes, LENGTH, 1);
	a->remote.rkey = old->rkey;
	a->remote.memory = (uintptr_t)bytes + OFFSET;
	post(a, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
	expect_done(a, 1);
	expect_filled(bytes + OFFSET, LENGTH, 1);
	a->remote.rkey = fresh->rkey;
	a->remote.memory = (uintptr_t)bytes;
	post(a, IBV_WR_RDMA_WRITE, 2, 0, LENGTH);
	expect_done(a, 2);
	expect_filled(bytes, LENGTH, 1);
	assert_ok(ibv_dereg_mr(fresh));
	assert_ok(ibv_dereg_mr(old));
}

static void unmap_under_fire(struct peer *parent)
{
	struct end *end = connect_to(parent);
	uint8_t *bytes = by_mmap();
	struct ibv_mr *mr = register_all(bytes);

	end->local.memory = (uintptr_t)bytes;
	end->local.rkey = mr->rkey;
	tell(parent, &end->local, sizeof(end->local));
	meet(parent);
	map_over(bytes);
	expect_event(IBV_EVENT_QP_ACCESS_ERR, end->qp);
	expect_blank(bytes, SIZE);
	assert_ok(ibv_dereg_mr(mr));
}

static void during_a_stream(void)
{
	struct peer peer;
	struct end *end;

	options.size = SIZE;
	peer = peer_start(OTHER_HOST, unmap_under_fire);
	end = connect_to(&peer);
	hear(&peer, &end->remote, sizeof(end->remote));
	fill(end->bytes, SIZE, 1);
	for (int id = 0; id < 32; id++)
		post(end, IBV_WR_RDMA_WRITE, id, 0, SIZE);
	meet(&peer);
	for (double start = now_ms(); !next_completion(end->send_cq).status;) {
		post(end, IBV_WR_RDMA_WRITE, 0, 0, SIZE);
		keep_waiting(start, "an error");
	}
	peer_finish(&peer);
}

const struct test_case cases[] = {
	TABLE(as_a_source, RC | IB_ONLY, ways),
	TABLE(as_a_target, RC | IB_ONLY, ways),
	CASE(as_a_sink, RC | IB_ONLY),
	CASE(the_rest_still_works, RC | IB_ONLY),
	CASE(during_a_stream, RC),
	END_OF_CASES,
};
