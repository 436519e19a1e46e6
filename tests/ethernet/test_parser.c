/*
 * Truncated and damaged frames. Each ends at a page that cannot be read, so a
 * read or a write past its end is a crash, with or without a sanitizer.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../unit/unit.h"
#include "base/random.h"
#include "packet.h"
#include "wire/offload.h"

#define PAGE ((size_t)getpagesize())
#define DAMAGED_COPIES 3000

static uint8_t *guard;

static int map_guard(void **state)
{
	uint8_t *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(pages, MAP_FAILED);
	guard = pages + PAGE;
	return mprotect(guard, PAGE, PROT_NONE);
}

/* Run all that reads or changes a frame. Returns its fields. */
static union flow_key digest(const uint8_t *source, uint32_t length)
{
	uint8_t *bytes = memcpy(guard - length, source, length);
	struct frame_fields fields;

	memset(&fields, 0xa5, sizeof(fields));
	frame_parse(bytes, length, &fields);
	for (unsigned int layer = 0; layer < LAYER_COUNT; layer++) {
		offload_verify(bytes, length, &fields, layer, CHECKSUM_ALL);
		offload_fill(bytes, length, &fields, layer, CHECKSUM_ALL);
	}
	offload_cut_tcp(bytes, length, &fields, &(struct tcp_piece){ 1, 2 });
	return fields.key;
}

#define SHAPES (TUNNEL_COUNT << 6)

static struct packet shape(unsigned int number)
{
	return (struct packet){
		.tunnel = number >> 6,
		.tunnel_id = number & 1 ? 0x5000 : 0,
		.outer = { .ipv6 = number & 2,
			   .options = number & 4,
			   .service_vlan = number & 4,
			   .vlan = number & 1,
			   .mpls = number & 8 ? 0x1000 : 0,
			   .protocol = number & 16 ? IPPROTO_TCP : 0 },
		.inner = { .ipv6 = number & 32,
			   .options = number & 1,
			   .vlan = number & 8,
			   .protocol = number & 16 ? IPPROTO_TCP : 0 },
		.payload_size = 3,
	};
}

static void cut_headers_count_as_absent(void **state)
{
	for (unsigned int number = 0; number < SHAPES; number++) {
		struct packet packet = shape(number);
		struct test_frame frame = frame_of(&packet);
		int last = packet.tunnel ? INNER : OUTER;

		for (uint32_t length = 0; length <= frame.length; length++) {
			union flow_key key = digest(frame.bytes, length);

			assert_int_equal(!!key.layers[OUTER].has,
					 length >= ETH_HLEN);
			assert_int_equal(!!(key.layers[last].has & HAS_PORTS),
					 length >= frame.payload);
			if (length < frame.ip[last] + 20)
				assert_false(key.layers[last].has &
					     (HAS_IPV4 | HAS_IPV6));
		}
	}
}

static void garbage_stays_inside_the_frame(void **state)
{
	uint64_t random = 1;

	for (unsigned int number = 0; number < SHAPES; number++) {
		struct packet packet = shape(number);
		struct test_frame frame = frame_of(&packet);
		uint8_t bytes[512];

		for (int copy = 0; copy < DAMAGED_COPIES; copy++) {
			uint32_t cut = random_next(&random) % frame.length;

			memcpy(bytes, frame.bytes, frame.length);
			for (int hits = 0; hits <= copy % 8; hits++) {
				uint64_t damage = random_next(&random);

				bytes[damage % frame.length] = damage >> 56;
			}
			digest(bytes, frame.length - (copy & 8 ? cut : 0));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cut_headers_count_as_absent),
		cmocka_unit_test(garbage_stays_inside_the_frame),
	};

	return cmocka_run_group_tests(tests, map_guard, NULL);
}
