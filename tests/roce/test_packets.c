/*
 * Transport packets and their ICRC.
 *
 * variants: default sanitize
 */
#include <stdlib.h>

#include "base/random.h"
#include "unit.h"
#include "wire/grh.h"
#include "wire/icrc.h"

#define ROUNDS 20000

/* What Linux Soft-RoCE sends, from the IP header on. */
static const char rxe_ack[] =
	"456a00303c5f4000401179f0c0000202c0000201c15612b7001c0000"
	"1100ffff00000013000000011f0000027d1a1168";
static const char rxe_atomic_ack[] =
	"456a00383c654000401179e2c0000202c0000201c15612b700240000"
	"1200ffff00000013000000091f00000600000000000001002693b57b";
static const char rxe_compare_swap[] =
	"456a0048bddc40004011f85ac0000201c0000202c15612b700340000"
	"1300ffff000000128000000a000056525654c0000000053e"
	"00000000000002000000000000000105cdcdf472";
static const char rxe_ipv6_send[] =
	"600000000028114020010db8000000000000000000000001"
	"20010db8000000000000000000000002d38c12b700280000"
	"0400ffff00000016801c7c9900005569e3dd76c0000011b60000004010d5ab45";

struct sample {
	uint8_t bytes[128];
	size_t network_size;
	uint8_t *packet;
	size_t size;
};

static void read_sample(const char *hex, struct sample *sample)
{
	size_t total = strlen(hex) / 2;

	for (size_t i = 0; i < total; i++)
		sample->bytes[i] = strtoul(
			(char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	sample->network_size = hex[0] == '4' ? 28 : 48;
	sample->packet = sample->bytes + sample->network_size;
	sample->size = total - sample->network_size;
}

static uint32_t icrc_error(const struct sample *sample)
{
	return icrc_of(GID_TYPE_ROCE_V2, sample->bytes, sample->network_size,
		       sample->packet, sample->size) ^
	       icrc_load(sample->packet + sample->size - ICRC_SIZE);
}

static void icrcs_are_those_of_rxe(void **state)
{
	const char *const all[] = { rxe_ack, rxe_atomic_ack, rxe_compare_swap,
				    rxe_ipv6_send };
	struct sample sample;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		read_sample(all[i], &sample);
		assert_int_equal(icrc_error(&sample), 0);
		sample.packet[BTH_SIZE] ^= 1;
		assert_int_not_equal(icrc_error(&sample), 0);
	}
}

static void the_ip_id_is_found_from_the_icrc(void **state)
{
	struct grh_fields fields = { gid_from_ipv4(0xc0000202),
				     gid_from_ipv4(0xc0000201),
				     GID_TYPE_ROCE_V2 };
	struct sample sample;

	read_sample(rxe_ack, &sample);
	roce_headers_build(&fields, 0xc156, 7, sample.size, sample.bytes);
	assert_int_equal(icrc_find_id(icrc_error(&sample), sample.size),
			 0x3c5f ^ 7);
	for (size_t bit = 8UL * BTH_SIZE; bit < 8 * sample.size; bit++) {
		sample.packet[bit / 8] ^= 1 << bit % 8;
		assert_int_equal(icrc_find_id(icrc_error(&sample), sample.size),
				 -1);
		sample.packet[bit / 8] ^= 1 << bit % 8;
	}
}

static void infiniband_leaves_out_what_changes_on_the_way(void **state)
{
	uint8_t network[LRH_SIZE + GRH_SIZE] = { 0 }, bth[BTH_SIZE] = { 0 };
	uint32_t local = icrc_start(GID_TYPE_IB, network, LRH_SIZE, bth);
	uint32_t global =
		icrc_start(GID_TYPE_IB, network, sizeof(network), bth);

	network[0] = 0x30;
	bth[4] = 0x80;
	assert_int_equal(icrc_start(GID_TYPE_IB, network, LRH_SIZE, bth),
			 local);
	network[3] = 5;
	network[LRH_SIZE + 7] = 63;
	assert_int_not_equal(icrc_start(GID_TYPE_IB, network, LRH_SIZE, bth),
			     local);
	assert_int_equal(icrc_start(GID_TYPE_IB, network, sizeof(network), bth),
			 global);
	assert_int_equal(
		icrc_start(GID_TYPE_ROCE_V1, network + LRH_SIZE, GRH_SIZE, bth),
		global);
}

static void atomics_are_big_endian_on_the_wire(void **state)
{
	struct transport_packet packet;
	struct sample sample;

	read_sample(rxe_compare_swap, &sample);
	assert_true(transport_decode(sample.packet, sample.size, &packet));
	assert_int_equal(packet.segment.operation, OP_COMPARE_SWAP);
	assert_int_equal(packet.segment.dest_qpn, 0x12);
	assert_int_equal(packet.segment.psn, 10);
	assert_int_equal(packet.segment.remote.address, 0x56525654c000);
	assert_int_equal(packet.segment.remote.key, 0x53e);
	assert_int_equal(packet.atomic.swap_or_add, 0x200);
	assert_int_equal(packet.atomic.compare, 0x105);
	assert_true(packet.extras.asks_for_ack);

	read_sample(rxe_atomic_ack, &sample);
	assert_true(transport_decode(sample.packet, sample.size, &packet));
	assert_int_equal(packet.extras.msn, 6);
	assert_int_equal(packet.segment.length, ATOMIC_SIZE);
	assert_memory_equal(packet.payload, &(uint64_t){ 0x100 }, ATOMIC_SIZE);
}

static struct segment any_segment(uint64_t *seed)
{
	static const uint32_t lengths[] = { 0, 8, 16, 256, 4096, 12288 };
	struct segment segment;

	do {
		for (size_t i = 0; i < sizeof(segment); i++)
			((uint8_t *)&segment)[i] = random_next(seed);
		segment.service %= SERVICE_COUNT;
		segment.operation %= OP_COUNT;
		segment.flags &= ~SEGMENT_GRH;
		if (segment.service != SERVICE_RC)
			segment.flags &= ~SEGMENT_XRC;
		segment.mtu_shift = 8 + segment.mtu_shift % 5;
		segment.length = segment.length % 2
					 ? segment.length / 2 % 10000
					 : lengths[segment.length / 2 %
						   ARRAY_SIZE(lengths)];
		if (!(segment.flags & SEGMENT_LAST))
			segment.length = ALIGN_UP(segment.length + 1,
						  1U << segment.mtu_shift);
	} while (!transport_can_carry(&segment) ||
		 (!segment.length && !(segment.flags & SEGMENT_FIRST)));
	return segment;
}

static void check_fields(const struct segment *whole,
			 const struct segment *part, uint32_t index)
{
	bool request = whole->operation < OP_READ_RESPONSE;

	assert_int_equal(part->operation, whole->operation);
	assert_int_equal(part->service, whole->service);
	assert_int_equal(part->pkey, whole->pkey);
	assert_int_equal(part->dest_qpn, whole->dest_qpn);
	assert_int_equal(part->psn, (whole->psn + index) & PSN_MASK);
	assert_int_equal(part->flags & SEGMENT_XRC, whole->flags & SEGMENT_XRC);
	if (request && (part->flags & SEGMENT_XRC))
		assert_int_equal(segment_srq(part), segment_srq(whole));
	if (part->flags & (SEGMENT_IMMEDIATE | SEGMENT_INVALIDATE))
		assert_int_equal(part->immediate, whole->immediate);
	if (whole->service == SERVICE_UD) {
		assert_int_equal(part->datagram.qkey, whole->datagram.qkey);
		assert_int_equal(part->source_qpn, whole->source_qpn);
	} else if (whole->operation == OP_ACKNOWLEDGE) {
		assert_int_equal(part->syndrome, whole->syndrome);
	} else if (request && whole->operation != OP_SEND &&
		   (part->flags & SEGMENT_FIRST)) {
		assert_int_equal(part->remote.address, whole->remote.address);
		assert_int_equal(part->remote.key, whole->remote.key);
	}
}

static void a_segment_survives_being_packets(void **state)
{
	static uint8_t payload[16384], bytes[TRANSPORT_PACKET_MAX];
	uint64_t seed = 1;

	for (size_t i = 0; i < sizeof(payload); i++)
		payload[i] = random_next(&seed);
	for (int round = 0; round < ROUNDS; round++) {
		struct segment segment = any_segment(&seed);
		uint32_t length = 0, wire_bytes = 0;

		for (uint32_t i = 0; i < segment_packets(&segment); i++) {
			struct transport_layout layout = transport_encode(
				&segment, payload, i,
				(struct transport_extras){ 0 }, bytes);
			uint32_t size = transport_size(&layout);
			struct transport_packet packet;

			memcpy(bytes + layout.header_size,
			       payload + layout.offset, layout.length);
			assert_true(transport_decode(bytes, size, &packet));
			check_fields(&segment, &packet.segment, i);
			assert_memory_equal(packet.payload, payload + length,
					    packet.segment.length);
			length += packet.segment.length;
			wire_bytes += size - BTH_SIZE - ICRC_SIZE;
		}
		assert_int_equal(length, segment.length);
		assert_int_equal(wire_bytes, segment_wire_bytes(&segment));
	}
}

static void noise_is_refused_or_stays_in_bounds(void **state)
{
	unsigned int taken = 0;
	uint64_t seed = 2;

	for (int round = 0; round < 10 * ROUNDS; round++) {
		size_t size = random_next(&seed) % 64;
		uint8_t *bytes = malloc(size + !size);
		struct transport_packet packet;

		for (size_t i = 0; i < size; i++)
			bytes[i] = random_next(&seed) & (i == 1 ? 0xf0 : 0xff);
		if (transport_decode(bytes, size, &packet)) {
			taken++;
			assert_true(segment_is_valid(&packet.segment));
			assert_true(transport_can_carry(&packet.segment));
			assert_true(packet.segment.length + BTH_SIZE +
					    ICRC_SIZE <=
				    size);
		}
		free(bytes);
	}
	assert_true(taken > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(icrcs_are_those_of_rxe),
		cmocka_unit_test(the_ip_id_is_found_from_the_icrc),
		cmocka_unit_test(infiniband_leaves_out_what_changes_on_the_way),
		cmocka_unit_test(atomics_are_big_endian_on_the_wire),
		cmocka_unit_test(a_segment_survives_being_packets),
		cmocka_unit_test(noise_is_refused_or_stays_in_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
