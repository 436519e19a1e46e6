/*
 * Many threads, and many processes.
 *
 * cases: listed
 * fabric: private
 */
#include "harness.h"

#include <pthread.h>

#define THREADS 6
#define PROCESSES 8
#define MESSAGES 500

static struct end *shared_a, *shared_b;

/* Each thread gets a pointer to its number. */
static void run_threads(void *(*function)(void *), void (*meanwhile)(void))
{
	pthread_t threads[THREADS];
	int numbers[THREADS];

	device();
	for (int i = 0; i < THREADS; i++) {
		numbers[i] = i;
		assert_ok(pthread_create(&threads[i], NULL, function,
					 &numbers[i]));
	}
	if (meanwhile)
		meanwhile();
	for (int i = 0; i < THREADS; i++)
		assert_ok(pthread_join(threads[i], NULL));
}

static void *create_use_destroy(void *number)
{
	uint64_t random = *(int *)number;

	for (int round = 0; round < 15; round++) {
		struct end *a, *b;

		create_pair(&a, &b);
		for (int i = 0; i < 10; i++)
			exchange(a, b,
				 next_random(&random) %
					 (a->grh ? KIB : options.size));
		end_destroy(a);
		end_destroy(b);
		buffer_deregister(a->buffer);
	}
	return NULL;
}

static void threads_with_their_own_qps(void)
{
	run_threads(create_use_destroy, NULL);
}

static void *post_to_shared_qp(void *number)
{
	for (int i = 0; i < MESSAGES; i++) {
		int id = *(int *)number * MESSAGES + i;

		post(shared_a, IBV_WR_RDMA_WRITE_WITH_IMM, id, 16 * id, 16);
	}
	return NULL;
}

/* Both ends see one order, which keeps each thread's own. */
static void poll_shared_qp(void)
{
	int next[THREADS] = { 0 };

	for (int i = 0; i < THREADS * MESSAGES; i++) {
		struct ibv_wc wc = expect_received(shared_b, i, 16);
		uint32_t id = be32toh(wc.imm_data) - be32toh(immediate_for(0));

		assert_in_range(id, 0, THREADS * MESSAGES - 1);
		assert_int_equal(id % MESSAGES, next[id / MESSAGES]++);
		expect_done(shared_a, id);
	}
}

static void threads_share_a_qp(void)
{
	options.cap.max_send_wr = options.cap.max_recv_wr = THREADS * MESSAGES;
	create_pair(&shared_a, &shared_b);
	fill(shared_a->bytes, 16 * THREADS * MESSAGES, 1);
	for (int i = 0; i < THREADS * MESSAGES; i++)
		post_receive(shared_b, i, 0, 0);
	run_threads(post_to_shared_qp, poll_shared_qp);
	expect_payload(shared_b->bytes, 16 * THREADS * MESSAGES, 1);
}

static void *post_and_take_any(void *number)
{
	static bool seen[THREADS * MESSAGES];
	struct end *a, *b;

	create_pair(&a, &b);
	for (int i = 0; i < MESSAGES; i++)
		post(a, IBV_WR_RDMA_READ, *(int *)number * MESSAGES + i, 0, 64);
	for (int i = 0; i < MESSAGES; i++) {
		struct ibv_wc wc = next_completion(options.send_cq);

		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_false(__atomic_exchange_n(&seen[wc.wr_id], true,
						 __ATOMIC_RELAXED));
	}
	return NULL;
}

static void threads_share_a_cq(void)
{
	options.cap.max_send_wr = MESSAGES;
	options.send_cq = ibv_create_cq(device()->context, THREADS * MESSAGES,
					NULL, NULL, 0);
	run_threads(post_and_take_any, NULL);
	expect_no_completion(options.send_cq);
}

/* Send to every other process, and receive from each, all at once. */
static void mesh_member(struct peer *parent)
{
	const size_t half = options.size / 2, length = half - 100;
	struct address addresses[PROCESSES];
	struct end *ends[PROCESSES];

	for (int i = 0; i < PROCESSES; i++) {
		ends[i] = end_create();
		addresses[i] = ends[i]->local;
	}
	tell(parent, addresses, sizeof(addresses));
	hear(parent, addresses, sizeof(addresses));
	for (int i = 0; i < PROCESSES; i++)
		end_connect(ends[i], &addresses[i]);
	meet(parent);
	for (int round = 0; round < 10; round++) {
		size_t size = length >> (9 - round);

		for (int i = 0; i < PROCESSES; i++) {
			fill(ends[i]->bytes, size, ends[i]->local.qpn + round);
			post_receive(ends[i], round, half, length);
			post(ends[i], IBV_WR_SEND, round, 0, size);
		}
		for (int i = 0; i < PROCESSES; i++) {
			expect_done(ends[i], round);
			expect_received(ends[i], round, size);
			expect_payload(ends[i]->bytes + half, size,
				       addresses[i].qpn + round);
		}
	}
}

static void full_mesh_of_processes(void)
{
	static const char *const hosts[] = { SAME_HOST, OTHER_HOST, "third" };
	struct address all[PROCESSES][PROCESSES], column[PROCESSES];
	struct peer peers[PROCESSES];

	options.size = 512 * KIB;
	for (int i = 0; i < PROCESSES; i++)
		peers[i] = peer_start(hosts[i % 3], mesh_member);
	for (int i = 0; i < PROCESSES; i++)
		hear(&peers[i], all[i], sizeof(all[i]));
	for (int i = 0; i < PROCESSES; i++) {
		for (int j = 0; j < PROCESSES; j++)
			column[j] = all[j][i];
		tell(&peers[i], column, sizeof(column));
	}
	for (int i = 0; i < PROCESSES; i++)
		hear(&peers[i], column, 1);
	for (int i = 0; i < PROCESSES; i++)
		tell(&peers[i], column, 1);
	for (int i = 0; i < PROCESSES; i++)
		peer_finish(&peers[i]);
}

const struct test_case cases[] = {
	CASE(threads_with_their_own_qps, ANY_TRANSPORT),
	CASE(threads_share_a_qp, BOTH_APIS),
	CASE(threads_share_a_cq, 0),
	CASE(full_mesh_of_processes, 0),
	END_OF_CASES,
};
