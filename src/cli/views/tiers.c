/* Telling leaves from spines by their cables, whatever they are called. */
#include "cli/views/picture.h"

/* A spine may have a few adapters too, such as the subnet manager's. */
#define LEAF_RATIO 4
/* A tree with more leaves is folded about its top tier, to halve its width. */
#define FEW_LEAVES 12

static struct place *place_at(const struct picture *picture, uint32_t port)
{
	return &picture->places[picture_node_at(picture, port)];
}

static const struct node *node_of(const struct picture *picture,
				  const struct place *place)
{
	return fabric_node(picture->fabric, place - picture->places);
}

static bool is_switch(const struct picture *picture, const struct place *place)
{
	return node_of(picture, place)->type == NODE_SWITCH;
}

/* The next switch that `place` is cabled to, or NULL. `number` starts at 0. */
static struct place *next_neighbour(const struct picture *picture,
				    const struct place *place, uint32_t *number)
{
	const struct node *node = node_of(picture, place);

	while (++*number <= node->port_count) {
		uint32_t port = node_port(node, *number);
		const struct cable *cable = picture_cable_at(picture, port);
		struct place *other;

		if (!cable)
			continue;
		other = place_at(picture,
				 cable->ports[cable->ports[0] == port]);
		if (is_switch(picture, other))
			return other;
	}
	return NULL;
}

static void count_adapters(struct picture *picture)
{
	for (uint32_t i = 0; i < picture->cable_count; i++) {
		struct place *a =
			place_at(picture, picture->cables[i].ports[0]);
		struct place *b =
			place_at(picture, picture->cables[i].ports[1]);

		if (is_switch(picture, a) != is_switch(picture, b))
			(is_switch(picture, a) ? a : b)->adapters++;
	}
}

static bool is_leaf(const struct picture *picture, const struct place *place)
{
	const struct place *other;

	if (!place->adapters)
		return false;
	for (uint32_t n = 0; (other = next_neighbour(picture, place, &n));)
		if (other->adapters >= LEAF_RATIO * place->adapters)
			return false;
	return true;
}

/* Outwards from the leaves. Returns the top tier. */
static uint32_t find_tiers(struct picture *picture, uint32_t *leaves)
{
	struct place *end = picture->places + picture->node_count;
	struct place start = { .tier = 1 }, *last = &start, *place, *other;

	for (place = picture->places; place < end; place++)
		if (is_switch(picture, place) && is_leaf(picture, place)) {
			place->tier = 1;
			last = last->next = place;
			++*leaves;
		}
	for (place = start.next; place; place = place->next)
		for (uint32_t n = 0;
		     (other = next_neighbour(picture, place, &n));)
			if (!other->tier) {
				other->tier = place->tier + 1;
				last = last->next = other;
			}
	for (place = picture->places; place < end; place++)
		if (is_switch(picture, place)) {
			place->tier = place->tier ?: 1;
			picture->switch_count++;
		}
	return last->tier;
}

/* Lift all that hangs together with `leaf` below `top`. Returns its leaves. */
static uint32_t lift_pod(const struct picture *picture, struct place *leaf,
			 uint32_t top)
{
	struct place *last = leaf, *other;
	uint32_t leaves = 0;

	leaf->is_above = true;
	for (struct place *place = leaf;; place = place->next) {
		leaves += place->tier == 1;
		for (uint32_t n = 0;
		     (other = next_neighbour(picture, place, &n));)
			if (other->tier < top && !other->is_above) {
				other->is_above = true;
				last = last->next = other;
			}
		if (place == last)
			return leaves;
	}
}

static void fold(struct picture *picture, uint32_t leaves, uint32_t top)
{
	uint32_t lifted = 0;

	for (uint32_t i = 0; i < picture->node_count && lifted < leaves / 2;
	     i++)
		if (picture->places[i].tier == 1 &&
		    !picture->places[i].is_above)
			lifted += lift_pod(picture, &picture->places[i], top);
}

static void turn_cables(struct picture *picture)
{
	uint32_t trunks = 0, level = 0;

	for (uint32_t i = 0; i < picture->cable_count; i++) {
		uint32_t *ports = picture->cables[i].ports, first = ports[0];
		uint32_t near = place_at(picture, ports[0])->tier;
		uint32_t far = place_at(picture, ports[1])->tier;

		trunks += near && far;
		level += near && near == far;
		if (far > near) {
			ports[0] = ports[1];
			ports[1] = first;
		}
	}
	picture->is_mesh = 2 * level > trunks;
}

void picture_arrange(struct picture *picture)
{
	uint32_t leaves = 0, top;

	count_adapters(picture);
	top = find_tiers(picture, &leaves);
	turn_cables(picture);
	if (top > 1 && leaves > FEW_LEAVES)
		fold(picture, leaves, top);
}
