#include "link/loss.h"

#include "base/random.h"
#include "fabric/bit_errors.h"

/* A segment is cut short enough that two errors in it are rare. */
#define ERRORS_PER_SEGMENT 0.02

/* Evenly spread over [0, 1). */
static double draw(void)
{
	return (double)(random_next(&endpoint.loss_state) >> 11) * 0x1p-53;
}

static bool meets_bit_errors(const struct path *path, uint64_t bytes)
{
	for (uint32_t i = 0; path->loss_per_byte > 0 && i < path->egress_count;
	     i++) {
		const struct port *near =
			fabric_port(endpoint.fabric, path->egress[i]);
		const struct port *far =
			fabric_port(endpoint.fabric, near->peer);

		if (far &&
		    draw() < chance_of_any(far->link.loss_per_byte, bytes)) {
			counter_add(endpoint.fabric, near->peer,
				    COUNTER_RCV_ERRORS, 1);
			return true;
		}
	}
	return false;
}

APART bool loss_takes_frame(const struct path *cable, uint32_t bytes)
{
	return meets_bit_errors(cable, bytes);
}

APART bool loss_takes_segment(const struct path *path, struct segment *segment)
{
	double limit;

	if (path->loss_per_byte <= 0)
		return false;
	/*
	 * No more than a ring takes at once, so that each byte is tried once.
	 */
	limit = MIN(ERRORS_PER_SEGMENT / path->loss_per_byte, CHUNK_SIZE);
	segment_cut(segment, MAX((uint32_t)limit, 1U << segment->mtu_shift));
	return meets_bit_errors(path,
				segment_wire_bytes(segment) +
					(uint64_t)segment_packets(segment) *
						path->packet_overhead);
}
