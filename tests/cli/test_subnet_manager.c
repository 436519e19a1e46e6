/*
 * The built-in subnet manager on a ring of switches, each with two adapters.
 *
 * variants: default sanitize
 */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/random.h"
#include "daemon/build.h"
#include "mgmt/agents/smp.h"
#include "mgmt/sa/groups.h"
#include "mgmt/subnet_manager.h"

#include <cmocka.h>

#define RING 6
#define TABLE_SIZE 64

/* A switch's ports. The switches are nodes 0 to RING - 1. */
enum {
	NEXT = 1,
	PREVIOUS,
	FIRST_ADAPTER,
	LAST_ADAPTER
};

static struct fabric *fabric;

static uint32_t port_index(uint32_t node, uint32_t number)
{
	return node_port(fabric_node(fabric, node), number);
}

static struct port *port_of(uint32_t node, uint32_t number)
{
	return fabric_port(fabric, port_index(node, number));
}

static struct port *adapter(uint32_t node, uint32_t number)
{
	return fabric_port(fabric, port_of(node, number)->peer);
}

static int build_ring(void **state)
{
	struct fabric_capacity capacity = { .nodes = 3 * RING,
					    .switches = RING,
					    .ports = 7 * RING,
					    .forwarding = RING * TABLE_SIZE };
	struct node a_switch = { .type = NODE_SWITCH,
				 .link_layer = LINK_INFINIBAND,
				 .port_count = LAST_ADAPTER,
				 .forwarding_size = TABLE_SIZE };
	struct node an_adapter = { .type = NODE_ADAPTER,
				   .link_layer = LINK_INFINIBAND,
				   .port_count = 1 };

	assert_true(fabric_create(&capacity, &fabric) >= 0);
	for (uint32_t i = 0; i < RING; i++)
		fabric_add_node(fabric, &a_switch);
	for (uint32_t i = 0; i < RING; i++) {
		fabric_add_cable(fabric, port_index(i, NEXT),
				 port_index((i + 1) % RING, PREVIOUS));
		for (uint32_t n = FIRST_ADAPTER; n <= LAST_ADAPTER; n++)
			fabric_add_cable(
				fabric, port_index(i, n),
				port_index(fabric_add_node(fabric, &an_adapter),
					   1));
	}
	assert_int_equal(fabric_add_node(fabric, &an_adapter), FABRIC_NONE);
	return 0;
}

static uint8_t exit_for(uint32_t node, uint32_t lid)
{
	const uint8_t *entry =
		fabric_forwarding_entry(fabric, fabric_node(fabric, node), lid);

	return entry ? *entry : FORWARD_NOWHERE;
}

/* Cables crossed from a switch to `target` by the tables, or -1. */
static int walk(uint32_t node, uint32_t lid, const struct port *target)
{
	for (int cables = 1; cables <= RING; cables++) {
		const struct port *out = port_of(node, exit_for(node, lid));

		if (!out || out->state != PORT_ACTIVE)
			return -1;
		if (fabric_port(fabric, out->peer) == target)
			return cables;
		node = fabric_port(fabric, out->peer)->node;
	}
	return -1;
}

static void set_link(uint32_t node, uint32_t number, uint8_t state,
		     uint8_t physical_state)
{
	struct port *ends[] = { port_of(node, number), adapter(node, number) };

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		ends[i]->state = state;
		ends[i]->physical_state = physical_state;
	}
}

static void cut(uint32_t node, uint32_t number)
{
	set_link(node, number, PORT_DOWN, PORT_POLLING);
}

static void paths_are_shortest_and_spread(void **state)
{
	assert_int_equal(adapter(3, FIRST_ADAPTER)->state, PORT_INIT);
	assert_int_equal(subnet_manager_sweep(fabric, 0), 0);
	for (int to = 0; to < RING; to++) {
		const struct port *target = adapter(to, LAST_ADAPTER);

		assert_int_equal(target->state, PORT_ACTIVE);
		assert_int_equal(target->sm_lid, port_of(0, 0)->lid);
		assert_int_equal(exit_for(to, port_of(to, 0)->lid), 0);
		for (int from = 0; from < RING; from++)
			assert_int_equal(
				walk(from, target->lid, target),
				1 + MIN(abs(to - from), RING - abs(to - from)));
	}
	assert_int_not_equal(exit_for(0, adapter(3, FIRST_ADAPTER)->lid),
			     exit_for(0, adapter(3, LAST_ADAPTER)->lid));
}

static void existing_lids_are_kept(void **state)
{
	struct port *kept = adapter(2, FIRST_ADAPTER);

	kept->lid = 4;
	kept->lmc = 2;
	adapter(4, FIRST_ADAPTER)->lid = 40;
	assert_int_equal(subnet_manager_sweep(fabric, 0), 0);
	for (uint32_t lid = 4; lid < 8; lid++)
		assert_int_equal(walk(0, lid, kept), 3);
	assert_int_equal(exit_for(4, 40), FIRST_ADAPTER);
	assert_int_equal(exit_for(0, 39), FORWARD_NOWHERE);
	assert_int_equal(exit_for(0, 0), FORWARD_NOWHERE);

	kept->lid = TABLE_SIZE;
	assert_int_equal(subnet_manager_sweep(fabric, 0), -ENOSPC);
}

static void cut_cables_are_avoided(void **state)
{
	const struct port *far = adapter(1, FIRST_ADAPTER);
	const struct port *lost = adapter(1, LAST_ADAPTER);

	assert_int_equal(subnet_manager_sweep(fabric, 0), 0);
	cut(0, NEXT);
	cut(1, LAST_ADAPTER);
	assert_int_equal(subnet_manager_sweep(fabric, 0), 0);
	assert_int_equal(walk(0, far->lid, far), RING);
	assert_int_equal(exit_for(0, lost->lid), FORWARD_NOWHERE);
	assert_int_equal(lost->state, PORT_DOWN);
}

static void copy_tables(uint8_t tables[RING][TABLE_SIZE])
{
	for (uint32_t node = 0; node < RING; node++)
		for (uint32_t lid = 0; lid < TABLE_SIZE; lid++)
			tables[node][lid] = exit_for(node, lid);
}

static void routing_changes_equals_routing_all(void **state)
{
	uint8_t partly[RING][TABLE_SIZE], wholly[RING][TABLE_SIZE];
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		uint32_t node = random_next(&seed) % RING;
		uint32_t number = NEXT + random_next(&seed) % LAST_ADAPTER;
		uint32_t change = random_next(&seed) % 4;

		if (change == 0)
			cut(node, number);
		else if (change == 1 && number >= FIRST_ADAPTER)
			adapter(node, number)->lid =
				random_next(&seed) % TABLE_SIZE;
		else
			set_link(node, number, PORT_INIT, PORT_LINK_UP);
		assert_int_equal(subnet_manager_sweep(fabric, 0), 0);
		if (round % 5)
			continue;
		copy_tables(partly);
		fabric_node(fabric, 0)->routed_links = 0;
		assert_int_equal(subnet_manager_sweep(fabric, 0), 0);
		copy_tables(wholly);
		assert_memory_equal(partly, wholly, sizeof(wholly));
	}
}

static void a_sweep_mends_what_smps_wrote(void **state)
{
	const struct port *target = adapter(3, FIRST_ADAPTER);
	struct smp_call call = { .fabric = fabric,
				 .node = fabric_node(fabric, 1),
				 .port = port_of(1, 0) };
	const uint8_t zeroes[TABLE_SIZE] = { 0 };
	smp_setter *const setters[] = { linear_table_set, switch_info_set };

	assert_int_equal(subnet_manager_sweep(fabric, 0), 0);
	for (size_t i = 0; i < ARRAY_SIZE(setters); i++) {
		assert_int_equal(setters[i](&call, zeroes), 0);
		assert_int_not_equal(exit_for(1, target->lid), NEXT);
		assert_int_equal(subnet_manager_sweep(fabric, 0), 0);
		assert_int_equal(walk(1, target->lid, target), 3);
	}
}

/* Count at each adapter's port the copies of a packet that arrives at `in`. */
static void flood(const struct port *in, int copies[7 * RING], int cables)
{
	const struct node *node = fabric_node(fabric, in->node);

	assert_true(cables <= RING + 1);
	if (node->type != NODE_SWITCH) {
		copies[node->first_port]++;
		return;
	}
	for (uint32_t n = NEXT; n <= LAST_ADAPTER; n++)
		if (n != in->number &&
		    *fabric_multicast_entry(fabric, node, LID_FIRST_MULTICAST) &
			    1U << n)
			flood(fabric_port(fabric, port_of(in->node, n)->peer),
			      copies, cables + 1);
}

static void assert_each_receiver_gets_one_copy(const struct sa_group *group)
{
	list_for_each(struct sa_member, sender, &group->members, node) {
		int copies[7 * RING] = { 0 }, wanted[7 * RING] = { 0 };

		list_for_each(struct sa_member, other, &group->members, node)
			wanted[other->port] =
				other != sender &&
				other->join_state & IB_JOIN_STATE_FULL;
		flood(fabric_port(fabric,
				  fabric_port(fabric, sender->port)->peer),
		      copies, 1);
		assert_memory_equal(copies, wanted, sizeof(wanted));
	}
}

static void join_or_leave(struct sa *sa, const struct port *port,
			  uint8_t join_state, bool joins)
{
	ib_member_rec_t record = { sa->groups[0]->record.mgid, sa_gid_of(port),
				   .scope_state = join_state };
	struct umad_sa_packet request = {
		.mad_hdr = { .method = joins ? UMAD_METHOD_SET
					     : UMAD_SA_METHOD_DELETE,
			     .attr_id = htobe16(UMAD_SA_ATTR_MCMEMBER_REC) },
		.comp_mask = IB_MCR_COMPMASK_MGID | IB_MCR_COMPMASK_PORT_GID |
			     IB_MCR_COMPMASK_JOIN_STATE,
	};
	struct umad_sa_packet *response;
	size_t length;

	memcpy(request.data, &record, sizeof(record));
	response = sa_answer(sa, &request, &length);
	assert_false(joins && response->mad_hdr.status);
	free(response);
}

static void multicast_trees_follow_their_members(void **state)
{
	static struct sa sa;
	uint64_t seed = 1;

	sa.fabric = fabric;
	fabric->sm_node = 0;
	assert_int_equal(subnet_manager_sweep(fabric, 0), 0);
	assert_int_equal(sa_start(&sa), 0);
	for (int round = 0; round < 2000; round++) {
		uint32_t node = random_next(&seed) % RING;
		struct port *port =
			adapter(node, FIRST_ADAPTER + random_next(&seed) % 2);
		uint8_t join_state = random_next(&seed) % 2
					     ? IB_JOIN_STATE_FULL
					     : IB_JOIN_STATE_SEND_ONLY;

		port->guid = port->node;
		join_or_leave(&sa, port, join_state,
			      random_next(&seed) % 3 == 0);
		if (round == 1000) {
			cut(2, NEXT);
			assert_int_equal(subnet_manager_sweep(fabric, 0), 0);
			sa_reroute(&sa);
		}
		assert_each_receiver_gets_one_copy(sa.groups[0]);
	}
}

static void a_gid_is_found_wherever_it_moves(void **state)
{
	static struct sa sa;
	uint64_t seed = 1;

	sa.fabric = fabric;
	fabric->sm_node = 0;
	assert_int_equal(subnet_manager_sweep(fabric, 0), 0);
	for (uint32_t node = 0; node < RING; node++)
		adapter(node, FIRST_ADAPTER)->guid = random_next(&seed);
	for (int round = 0; round < 200; round++) {
		struct port *giver =
			adapter(random_next(&seed) % RING, FIRST_ADAPTER);
		struct port *taker =
			adapter(random_next(&seed) % RING, FIRST_ADAPTER);
		ib_gid_t moved = sa_gid_of(giver), gone = sa_gid_of(taker);

		assert_ptr_equal(
			fabric_port(fabric, sa_port_by_gid(&sa, &moved)),
			giver);
		if (giver == taker)
			continue;
		taker->guid = giver->guid;
		giver->guid = random_next(&seed);
		assert_int_equal(sa_port_by_gid(&sa, &gone), FABRIC_NONE);
		assert_ptr_equal(
			fabric_port(fabric, sa_port_by_gid(&sa, &moved)),
			taker);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(paths_are_shortest_and_spread,
				       build_ring),
		cmocka_unit_test_setup(existing_lids_are_kept, build_ring),
		cmocka_unit_test_setup(cut_cables_are_avoided, build_ring),
		cmocka_unit_test_setup(a_sweep_mends_what_smps_wrote,
				       build_ring),
		cmocka_unit_test_setup(multicast_trees_follow_their_members,
				       build_ring),
		cmocka_unit_test_setup(a_gid_is_found_wherever_it_moves,
				       build_ring),
		cmocka_unit_test_setup(routing_changes_equals_routing_all,
				       build_ring),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
