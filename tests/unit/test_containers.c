/*
 * Lists and slot tables, against plain arrays.
 *
 * variants: default sanitize
 */
#include <errno.h>

#include "base/list.h"
#include "base/random.h"
#include "base/slots.h"
#include "unit.h"

#define ITEMS 2000

struct item {
	struct list_node node;
	/* When it was added, or 0 while it is out. */
	uint32_t added;
	int number;
};

static void a_list_keeps_its_order(void **state)
{
	struct item items[8] = { 0 };
	struct list list = { 0 };
	uint32_t members = 0;
	uint64_t seed = 2;

	for (uint32_t step = 1; step < 10000; step++) {
		struct item *item = &items[random_next(&seed) % 8];
		uint32_t previous = 0, count = 0;

		if (random_next(&seed) % 2) {
			list_append(&list, &item->node);
			members += !item->added;
			item->added = item->added ? item->added : step;
		} else {
			list_remove(&list, &item->node);
			members -= !!item->added;
			item->added = 0;
		}
		list_for_each(struct item, each, &list, node) {
			assert_true(each->added > previous);
			previous = each->added;
			count++;
		}
		assert_int_equal(count, members);
	}
}

static void slots_find_what_is_in_them(void **state)
{
	static struct item items[ITEMS];
	struct slots slots = { 0 };
	uint64_t seed = 3;

	for (int step = 0; step < 100000; step++) {
		struct item *item = &items[random_next(&seed) % ITEMS];

		if (item->added) {
			assert_ptr_equal(slots_get(&slots, item->number), item);
			slots_remove(&slots, item->number);
			assert_null(slots_get(&slots, item->number));
		} else {
			item->number = slots_insert(&slots, item, SLOTS_MAX);
			assert_in_range(item->number, 0, ITEMS + 256);
		}
		item->added = !item->added;
	}
	slots_release(&slots);
}

static void a_freed_number_rests_unless_the_table_is_full(void **state)
{
	struct slots slots = { 0 };
	int object;

	assert_int_equal(slots_insert(&slots, &object, 2), 0);
	slots_remove(&slots, 0);
	assert_int_equal(slots_insert(&slots, &object, 2), 1);
	assert_int_equal(slots_insert(&slots, &object, 2), 0);
	assert_int_equal(slots_reuses(&slots, 0), 1);
	assert_int_equal(slots_insert(&slots, &object, 2), -ENOMEM);
	slots_release(&slots);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_list_keeps_its_order),
		cmocka_unit_test(slots_find_what_is_in_them),
		cmocka_unit_test(a_freed_number_rests_unless_the_table_is_full),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
