/*
 * Walking the default fabric's cables and tables.
 *
 * variants: default sanitize
 */
#include "daemon/default_fabric.h"
#include "fabric/route.h"
#include "unit.h"

static struct fabric *fabric;

static uint32_t port_of(uint32_t host, uint32_t adapter)
{
	return node_port(
		fabric_node(fabric,
			    fabric_host(fabric, host)->adapters[adapter]),
		1);
}

static struct route walk(uint32_t adapter, uint32_t from, uint32_t to)
{
	struct address address = route_address_of(
		fabric, fabric_port(fabric, port_of(to, adapter)));
	struct route route;

	route_walk(fabric, port_of(from, adapter), &address, &route);
	return route;
}

static int plug_in_a_second_host(void **state)
{
	uint32_t index;

	return default_fabric_create(&fabric) < 0 ||
	       default_fabric_plug_in(fabric, "second", &index);
}

static void two_cables_join_hosts_and_none_a_port_to_itself(void **state)
{
	for (uint32_t adapter = 0; adapter < 2; adapter++) {
		struct route route = walk(adapter, 0, 1);

		assert_int_equal(route.dest, port_of(1, adapter));
		assert_int_equal(route.cable_count, 2);
		assert_int_equal(route.egress[0], port_of(0, adapter));
		assert_int_equal(route.egress[1],
				 fabric_port(fabric, route.dest)->peer);
		route = walk(adapter, 1, 1);
		assert_int_equal(route.dest, port_of(1, adapter));
		assert_int_equal(route.cable_count, 0);
	}
}

static void the_forwarding_table_decides(void **state)
{
	const struct port *dest = fabric_port(fabric, port_of(1, 0));
	const struct port *uplink = fabric_port(fabric, dest->peer);
	uint8_t *entry = fabric_forwarding_entry(
		fabric, fabric_node(fabric, uplink->node), dest->lid);

	*entry = FORWARD_NOWHERE;
	assert_int_equal(walk(0, 0, 1).dest, FABRIC_NONE);
	/* Back to the sender, whose port has another LID. */
	*entry = fabric_port(fabric, fabric_port(fabric, port_of(0, 0))->peer)
			 ->number;
	assert_int_equal(walk(0, 0, 1).dest, FABRIC_NONE);
	*entry = uplink->number;
	assert_int_equal(walk(0, 0, 1).dest, port_of(1, 0));
}

static void a_port_that_is_down_carries_nothing(void **state)
{
	struct port *dest = fabric_port(fabric, port_of(1, 1));

	dest->state = PORT_DOWN;
	assert_int_equal(walk(1, 0, 1).dest, FABRIC_NONE);
	assert_int_equal(walk(1, 1, 0).cable_count, 0);
	dest->state = PORT_ACTIVE;
}

/* Where a packet with `pkey` to host 1 is dropped, and what that counts. */
static struct route_drop drop_of(uint16_t pkey, uint16_t lid)
{
	const struct port *dest = fabric_port(fabric, port_of(1, 0));
	struct address address = { .lid = lid, .pkey = pkey };
	struct route route = { .drop.port = FABRIC_NONE };

	if (lid >= LID_FIRST_MULTICAST)
		assert_int_equal(
			route_cross(fabric, dest->peer, &address, &route),
			FABRIC_NONE);
	else
		route_walk(fabric, port_of(0, 0), &address, &route);
	return route.drop;
}

static void switches_enforce_partitions(void **state)
{
	uint32_t in = fabric_port(fabric, port_of(0, 0))->peer;
	uint32_t out = fabric_port(fabric, port_of(1, 0))->peer;
	uint16_t lid = fabric_port(fabric, port_of(1, 0))->lid;

	fabric_port(fabric, in)->enforces_inbound = true;
	fabric_port(fabric, out)->enforces_outbound = true;
	assert_int_equal(drop_of(0x8011, lid).port, in);
	assert_int_equal(drop_of(0x8011, lid).counter,
			 COUNTER_RCV_CONSTRAINT_ERRORS);
	fabric_port(fabric, in)->pkeys[1] = 0x8011;
	assert_int_equal(drop_of(0x8011, lid).port, out);
	assert_int_equal(drop_of(0x8011, lid).counter,
			 COUNTER_XMIT_CONSTRAINT_ERRORS);
	fabric_port(fabric, out)->pkeys[1] = 0x0011;
	assert_int_equal(drop_of(0x8011, lid).port, FABRIC_NONE);
	assert_int_equal(drop_of(0x0011, lid).port, out);

	/*
	 * Bit 13 of the PMA's capabilities: only a stranger's multicast counts.
	 */
	assert_int_equal(drop_of(0x0011, LID_FIRST_MULTICAST).port,
			 FABRIC_NONE);
	assert_int_equal(drop_of(0x0022, LID_FIRST_MULTICAST).port, out);
}

static void a_lid_with_no_route_is_a_relay_error(void **state)
{
	struct route_drop drop = drop_of(0xffff, 999);

	assert_int_equal(drop.port, fabric_port(fabric, port_of(0, 0))->peer);
	assert_int_equal(drop.counter, COUNTER_RCV_SWITCH_RELAY_ERRORS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			two_cables_join_hosts_and_none_a_port_to_itself),
		cmocka_unit_test(the_forwarding_table_decides),
		cmocka_unit_test(a_port_that_is_down_carries_nothing),
		cmocka_unit_test(switches_enforce_partitions),
		cmocka_unit_test(a_lid_with_no_route_is_a_relay_error),
	};

	return cmocka_run_group_tests(tests, plug_in_a_second_host, NULL);
}
