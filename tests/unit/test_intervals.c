/* The interval tree, against a search of every range. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/intervals.h"
#include "base/random.h"

#define COUNT 200

static struct interval nodes[COUNT];

static void count_visit(struct interval *node, void *visits)
{
	((int *)visits)[node - nodes]++;
}

static void finds_each_overlap_once(void **state)
{
	struct interval *root = NULL;
	bool present[COUNT] = { 0 };
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		size_t chosen = random_next(&seed) % COUNT;
		uint64_t start = random_next(&seed) % 500;
		uint64_t end =
			start + 1 + random_next(&seed) % (round % 8 ? 10 : 300);
		int visits[COUNT] = { 0 };

		intervals_visit(root, start, end, count_visit, visits);
		for (size_t i = 0; i < COUNT; i++)
			assert_int_equal(visits[i],
					 present[i] && nodes[i].start < end &&
						 start < nodes[i].end);
		if (present[chosen]) {
			intervals_remove(&root, &nodes[chosen]);
		} else {
			nodes[chosen] =
				(struct interval){ .start = start, .end = end };
			intervals_insert(&root, &nodes[chosen]);
		}
		present[chosen] = !present[chosen];
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		finds_each_overlap_once) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
