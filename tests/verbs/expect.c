/* Checks on completions, events and memory. */
#include "harness.h"

#include <inttypes.h>

#define GUARD_SIZE 32

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	WAIT_UNTIL((count = ibv_poll_cq(cq, 1, &wc)));
	assert_int_equal(count, 1);
	return wc;
}

struct ibv_wc expect_completion(struct ibv_cq *cq, uint64_t id,
				enum ibv_wc_status status)
{
	struct ibv_wc wc = next_completion(cq);

	if (wc.wr_id != id || wc.status != status)
		fail_msg("request %" PRIu64 " ended in \"%s\" (vendor %#x); "
			 "expected request %" PRIu64 " and \"%s\"",
			 wc.wr_id, ibv_wc_status_str(wc.status), wc.vendor_err,
			 id, ibv_wc_status_str(status));
	return wc;
}

void expect_failure(struct ibv_cq *cq, uint64_t id, enum ibv_wc_status status,
		    uint32_t vendor_error)
{
	struct ibv_wc wc = expect_completion(cq, id, status);

	if (vendor_error != ANY_VENDOR_ERROR)
		assert_int_equal(wc.vendor_err, vendor_error);
}

struct ibv_wc expect_done(const struct end *end, uint64_t id)
{
	struct ibv_wc wc = expect_completion(end->send_cq, id, IBV_WC_SUCCESS);

	assert_int_equal(wc.qp_num, end->qp->qp_num);
	assert_false(wc.opcode & IBV_WC_RECV);
	return wc;
}

struct ibv_wc expect_received(const struct end *end, uint64_t id, size_t length)
{
	struct ibv_wc wc = expect_completion(end->recv_cq, id, IBV_WC_SUCCESS);

	assert_int_equal(wc.qp_num, end->qp->qp_num);
	assert_true(wc.opcode & IBV_WC_RECV);
	assert_int_equal(wc.byte_len, length + (end->grh ? GRH_SIZE : 0));
	return wc;
}

void expect_no_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	for (int i = 0; i < QUIET_MS; i++) {
		sleep_ms(1);
		if (ibv_poll_cq(cq, 1, &wc))
			fail_msg("request %" PRIu64 " ended, in \"%s\"",
				 wc.wr_id, ibv_wc_status_str(wc.status));
	}
}

static struct ibv_async_event take_event(void)
{
	struct ibv_async_event event;

	assert_ok(ibv_get_async_event(device()->context, &event));
	ibv_ack_async_event(&event);
	return event;
}

void expect_event(enum ibv_event_type type, const void *object)
{
	struct ibv_async_event event;

	if (!readable_within(device()->context->async_fd, PATIENCE_MS))
		fail_msg("no \"%s\" event", ibv_event_type_str(type));
	event = take_event();
	assert_string_equal(ibv_event_type_str(event.event_type),
			    ibv_event_type_str(type));
	if (object)
		assert_ptr_equal(event.element.qp, object);
}

void expect_no_event(void)
{
	if (readable_within(device()->context->async_fd, QUIET_MS))
		fail_msg("a \"%s\" event",
			 ibv_event_type_str(take_event().event_type));
}

/* SplitMix64. */
uint64_t next_random(uint64_t *state)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static void fill_on(uint8_t *bytes, size_t length, uint64_t *state)
{
	uint64_t word;

	for (; length >= sizeof(word); length -= sizeof(word)) {
		word = next_random(state);
		bytes = mempcpy(bytes, &word, sizeof(word));
	}
	if (length) {
		word = next_random(state);
		memcpy(bytes, &word, length);
	}
}

void fill(uint8_t *bytes, size_t length, uint64_t seed)
{
	fill_on(bytes, length, &seed);
}

void wipe(uint8_t *bytes, size_t length)
{
	memset(bytes, BLANK, length);
}

static void compare(const uint8_t *bytes, const uint8_t *expected,
		    size_t length, size_t position)
{
	if (!memcmp(bytes, expected, length))
		return;
	for (size_t i = 0; i < length; i++)
		if (bytes[i] != expected[i])
			fail_msg("byte %zu is %#x, not %#x (blank is %#x)",
				 position + i, bytes[i], expected[i], BLANK);
	fail_msg("bytes after %zu changed while they were compared", position);
}

void expect_same(const uint8_t *bytes, const uint8_t *expected, size_t length)
{
	compare(bytes, expected, length, 0);
}

void expect_filled(const uint8_t *bytes, size_t length, uint64_t seed)
{
	uint8_t expected[4 * KIB];

	for (size_t done = 0, step; done < length; done += step) {
		step = MIN(length - done, sizeof(expected));
		fill_on(expected, step, &seed);
		compare(bytes + done, expected, step, done);
	}
}

void expect_blank(const uint8_t *bytes, size_t length)
{
	uint8_t blank[4 * KIB];

	wipe(blank, MIN(length, sizeof(blank)));
	for (size_t done = 0; done < length; done += sizeof(blank))
		compare(bytes + done, blank, MIN(length - done, sizeof(blank)),
			done);
}

void expect_payload(const uint8_t *bytes, size_t length, uint64_t seed)
{
	expect_filled(bytes, length, seed);
	expect_blank(bytes - GUARD_SIZE, GUARD_SIZE);
	expect_blank(bytes + length, GUARD_SIZE);
}
