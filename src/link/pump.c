#include "link/pump.h"

#include "base/log.h"
#include "link/inbound.h"
#include "link/path.h"
#include "link/transit.h"

#define CHORES_PERIOD (10 * MILLISECOND)
/* One ring's share of a pass. */
#define PASS_FRAMES 256

bool pump_start(struct pump *pump)
{
	int err;

	pump->source.port = FABRIC_NONE;
	if (endpoint_join())
		return false;
	err = endpoint_map_steering();
	return !err || refuse(false, "cannot map the steering tables: %s",
			      strerror(-err));
}

static bool take_arrivals(const struct pump *pump, struct peer *peer)
{
	struct arrival arrival;
	uint32_t count = 0;

	for (; count < PASS_FRAMES && inbound_peek(peer, &arrival); count++) {
		if (pump->take && arrival.segment.service == SERVICE_RAW)
			pump->take(arrival.payload, arrival.segment.length);
		inbound_answer(&arrival, RECEIPT_SILENT);
	}
	return count;
}

static bool reap(struct peer *peer, uint64_t limit)
{
	bool moved = limit > peer->out.reaped;
	uint32_t ignored;

	while (outbound_reap(peer, limit, &ignored))
		;
	return moved;
}

static void retire_dead_peers(const struct pump *pump)
{
	list_for_each(struct peer, peer, &endpoint.peers, node) {
		if (peer_is_alive(peer))
			continue;
		/* What it sent before it died still counts. */
		peer_notice_arrivals();
		while (peer->in.ring && take_arrivals(pump, peer))
			;
		reap(peer, peer->out.head);
		peer_destroy(peer);
		endpoint.epoch++;
	}
}

bool pump_pass(struct pump *pump)
{
	bool worked = endpoint_is_stale();
	uint64_t now = clock_now();

	if (worked) {
		endpoint_refresh();
		retire_dead_peers(pump);
	}
	if (peer_has_arrivals())
		peer_notice_arrivals();
	list_for_each(struct peer, peer, &endpoint.watched, watched_node)
		worked |= take_arrivals(pump, peer);
	list_for_each(struct peer, peer, &endpoint.owing, owing_node)
		worked |= reap(peer, outbound_consumed(peer));
	transit_run(now, NULL);
	outbound_nudge_stalled(now);
	if (now >= pump->next_chores) {
		pump->next_chores = now + CHORES_PERIOD;
		path_publish_counters();
		endpoint_check_daemon();
	}
	return worked;
}

void pump_announce_sleep(void)
{
	exchange(&endpoint.member->sleep, MEMBER_ASLEEP);
}

void pump_sleep(uint64_t duration)
{
	duration = transit_limit_sleep(duration);
	if (duration)
		futex_wait(&endpoint.member->sleep, MEMBER_ASLEEP, duration);
	store_relaxed(&endpoint.member->sleep, MEMBER_AWAKE);
}

bool pump_wait(struct pump *pump, uint64_t duration)
{
	pump_announce_sleep();
	pump_sleep(pump_pass(pump) ? 0 : duration);
	return !endpoint.daemon_lost;
}

bool pump_is_drained(const struct pump *pump)
{
	return list_is_empty(&pump->source.backlog) &&
	       !endpoint.bytes_in_transit && list_is_empty(&endpoint.owing);
}
