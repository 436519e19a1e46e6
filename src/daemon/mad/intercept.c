#include "daemon/mad/intercept.h"

#include <stdlib.h>

#include "base/clock.h"
#include "daemon/captures.h"
#include "fabric/counters.h"
#include "link/envelope.h"

/* More are lost. */
#define HELD_MAX 16384
/* MADs are too far apart to count those that overtake one. */
#define REORDER_DELAY (2 * MILLISECOND)

struct held_mad {
	struct list_node node;
	uint64_t due;
	uint32_t source;
	uint32_t dest;
	uint32_t captures;
	struct mad_packet packet;
};

static struct list held;
static uint32_t held_count;
static struct fault_dice dice;

static struct envelope envelope_of(const struct fabric *fabric, uint32_t source,
				   uint32_t dest,
				   const struct mad_packet *packet)
{
	bool ethernet = packet->global && !packet->source_lid;
	struct envelope envelope = {
		.network = { packet->source_gid, packet->dest_gid,
			     ethernet ? GID_TYPE_ROCE_V2 : GID_TYPE_IB,
			     packet->flow_label, packet->traffic_class,
			     packet->hop_limit },
		.global = packet->global,
		.udp_port = dest == FABRIC_NONE ? ROCE_UDP_PORT : 0,
		.service_level = packet->service_level,
		.source_lid = packet->source_lid,
		.dest_lid = packet->dest_lid,
	};

	if (ethernet)
		envelope_find_macs(&envelope, fabric_port(fabric, source),
				   fabric_port(fabric, dest));
	return envelope;
}

static void show(const struct fabric *fabric, const struct held_mad *mad,
		 uint32_t captures, bool corrupted)
{
	static uint32_t psn;
	const struct mad_packet *packet = &mad->packet;
	struct capture_record record = {
		.kind = CAPTURED_SEGMENT,
		.corrupted = corrupted,
		.envelope = envelope_of(fabric, mad->source, mad->dest, packet),
		.segment = mad_segment(packet, psn++),
	};
	struct buffer payload;

	buffer_set(&payload, (void *)&packet->mad, MAD_SIZE, 0);
	capture_show(captures_writer(), captures, &record, &payload, 0);
}

static void hold(struct mad_plane *plane, const struct held_mad *mad,
		 uint64_t due)
{
	struct held_mad *copy =
		held_count < HELD_MAX ? malloc(sizeof(*copy)) : NULL;

	if (!copy)
		return;
	*copy = *mad;
	copy->node.link = NULL;
	copy->due = due;
	list_append(&held, &copy->node);
	held_count++;
	plane_wake_at(plane, due);
}

static struct fate decide(struct fabric *fabric, const struct passage *passage,
			  const struct mad_packet *packet)
{
	struct fault_trial trial = {
		&fabric->faults, &dice,
		faults_along(fabric, KINDS_FOR_PACKETS, passage), ON_MAD
	};
	struct fate fate;

	faults_narrow(&trial, packet->dest_qpn, packet->dest_qpn);
	fate = faults_decide(&trial, packet_overhead(GID_TYPE_IB, NULL) +
					     DETH_SIZE + MAD_SIZE);
	if (fate.overtakers)
		fate.arrives = (fate.arrives ?: clock_now()) + REORDER_DELAY;
	return fate;
}

bool mads_intercept(struct mad_plane *plane, const struct passage *passage,
		    const struct mad_packet *packet)
{
	struct fabric *fabric = plane->fabric;
	bool arrives = passage->dest != FABRIC_NONE;
	struct fate fate = { 0 };
	struct held_mad mad;

	if (likely(!fabric_intercepts(fabric)))
		return arrives;
	mad = (struct held_mad){ .source = passage->source,
				 .dest = passage->dest,
				 .captures = captures_along(fabric, passage),
				 .packet = *packet };
	/* The gateway has shown it, as it really was. */
	if (passage->source == FABRIC_NONE)
		mad.captures = 0;
	if (arrives)
		fate = decide(fabric, passage, packet);
	if (fate.dropped) {
		show(fabric, &mad,
		     captures_at_sender(fabric, mad.captures, mad.source,
					mad.dest),
		     false);
		return false;
	}
	if (fate.corrupted) {
		show(fabric, &mad, mad.captures, true);
		count_bad_icrc(fabric, mad.dest);
		return false;
	}
	if (fate.arrives)
		hold(plane, &mad, fate.arrives);
	else
		show(fabric, &mad, mad.captures, false);
	if (fate.duplicated)
		hold(plane, &mad, fate.arrives ?: clock_now());
	return arrives && !fate.arrives;
}

void mads_release(struct mad_plane *plane, uint64_t now)
{
	list_for_each(struct held_mad, mad, &held, node) {
		if (mad->due > now) {
			plane_wake_at(plane, mad->due);
			continue;
		}
		list_remove(&held, &mad->node);
		held_count--;
		show(plane->fabric, mad,
		     mad->captures & plane->fabric->captures.used, false);
		plane_arrive(plane, mad->dest, &mad->packet);
		free(mad);
	}
}
