#include "adapter/pins.h"

#include "adapter/key.h"

uint64_t pins_made;

/* Sorting waits for the first unmapping, so that registering stays cheap. */
static struct pins {
	struct lock lock;
	struct list unsorted;
	struct interval *sorted;
	struct list changed;
} pins;

struct change {
	struct hole range;
	uint64_t made;
	bool unmaps;
};

void pin_add(struct pin *pin, uint64_t start, uint64_t length)
{
	lock_take(&pins.lock);
	pin->range = (struct interval){ start, start + length };
	pin->serial = pins_made + 1;
	pin->unsorted_node = pin->changed_node = (struct list_node){ 0 };
	pin->hole_count = 0;
	list_append(&pins.unsorted, &pin->unsorted_node);
	store_relaxed(&pins_made, pin->serial);
	lock_release(&pins.lock);
}

void pin_remove(struct pin *pin)
{
	lock_take(&pins.lock);
	if (!pin->unsorted_node.link)
		intervals_remove(&pins.sorted, &pin->range);
	list_remove(&pins.unsorted, &pin->unsorted_node);
	list_remove(&pins.changed, &pin->changed_node);
	pin->serial = 0;
	lock_release(&pins.lock);
}

bool pin_has_hole(const struct pin *pin, uint64_t start, uint64_t length)
{
	bool found = false;

	lock_take(&pins.lock);
	for (uint32_t i = 0; i < pin->hole_count; i++)
		found |= start < pin->holes[i].end &&
			 pin->holes[i].start < start + length;
	lock_release(&pins.lock);
	return found;
}

static void add_hole(struct pin *pin, struct hole hole)
{
	struct hole *old = pin->holes;

	while (old < pin->holes + MIN(pin->hole_count, PIN_HOLES - 1) &&
	       (hole.start > old->end || hole.end < old->start))
		old++;
	if (old == pin->holes + pin->hole_count)
		pin->holes[pin->hole_count++] = hole;
	old->start = MIN(old->start, hole.start);
	old->end = MAX(old->end, hole.end);
}

static void apply(struct interval *node, void *data)
{
	struct pin *pin = container_of(node, struct pin, range);
	const struct change *change = data;

	if (pin->serial > change->made)
		return;
	if (change->unmaps)
		add_hole(pin, change->range);
	list_append(&pins.changed, &pin->changed_node);
}

static struct pin *take_changed(void)
{
	struct pin *pin;

	lock_take(&pins.lock);
	pin = list_first(&pins.changed, struct pin, changed_node);
	if (pin)
		list_remove(&pins.changed, &pin->changed_node);
	lock_release(&pins.lock);
	return pin;
}

void pins_settle(void)
{
	for (struct pin *pin; (pin = take_changed());)
		key_doubt(container_of(pin, struct memory_key, pin));
}

/*
 * This thread may hold either lock: it is in a signal handler, or in softhca.
 */
static void note(struct change change)
{
	bool changed;

	if (!lock_take_unless_stuck(&pins.lock))
		return;
	list_for_each(struct pin, pin, &pins.unsorted, unsorted_node) {
		list_remove(&pins.unsorted, &pin->unsorted_node);
		intervals_insert(&pins.sorted, &pin->range);
	}
	intervals_visit(pins.sorted, change.range.start, change.range.end,
			apply, &change);
	changed = !list_is_empty(&pins.changed);
	lock_release(&pins.lock);
	/* Taking it also waits for a copy that is under way. */
	if (changed && lock_take_unless_stuck(&engine.lock)) {
		pins_settle();
		engine_unlock();
	}
}

static struct hole pages_of(uint64_t start, uint64_t length)
{
	return (struct hole){ start, ALIGN_UP(start + length, getpagesize()) };
}

void pins_note_unmap(uint64_t start, uint64_t length, uint64_t made)
{
	note((struct change){ pages_of(start, length), made, true });
}

void pins_note_protect(uint64_t start, uint64_t length)
{
	note((struct change){ pages_of(start, length), UINT64_MAX, false });
}

void pins_forget(void)
{
	pins = (struct pins){ 0 };
	pins_made = 0;
}
