/*
 * The choice between loans and the pool, on a simulated clock.
 *
 * variants: default sanitize
 */
#include "link/bulk.h"
#include "unit.h"

#define MESSAGE (64 * KIB)
#define GIB_OF_MESSAGES 16384

struct stream {
	struct bulk_choice choice;
	uint64_t now;
};

/* Send 1 GiB. Returns the percentage that went through the pool. */
static unsigned int pooled_share(struct stream *stream, uint64_t loan_time,
				 uint64_t pool_time)
{
	unsigned int pooled = 0;

	for (int i = 0; i < GIB_OF_MESSAGES; i++) {
		bool pool = bulk_uses_pool(&stream->choice);

		bulk_note_sent(&stream->choice, MESSAGE);
		stream->now += pool ? pool_time : loan_time;
		bulk_note_reaped(&stream->choice, pool, MESSAGE, stream->now);
		pooled += pool;
	}
	return 100 * pooled / GIB_OF_MESSAGES;
}

static void the_faster_way_wins_and_can_lose_again(void **state)
{
	struct stream stream = { .now = 1 };

	assert_in_range(pooled_share(&stream, 2000, 3000), 1, 4);
	assert_in_range(pooled_share(&stream, 3000, 2000), 90, 99);
	/* A change in the way not in use is found by the next trial. */
	pooled_share(&stream, 1000, 2000);
	assert_in_range(pooled_share(&stream, 1000, 2000), 0, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_faster_way_wins_and_can_lose_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
