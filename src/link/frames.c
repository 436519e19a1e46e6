#include "link/frames.h"

#include <stdlib.h>

#include "link/frame_faults.h"
#include "link/switch.h"
#include "steering/steer.h"
#include "wire/offload.h"

struct waiting_copy {
	struct list_node node;
	uint32_t member;
	struct segment segment;
	uint8_t bytes[];
};

void frames_count_drop(uint32_t port, enum drop_reason reason)
{
	if (port < STEERING_PORTS)
		add_relaxed(&endpoint.steering->ports[port].drops[reason], 1);
}

static bool try_send(struct peer *peer, struct segment *segment,
		     const uint8_t *bytes)
{
	struct buffer buffer;

	if (unlikely(!peer))
		frames_count_drop(segment->dest_port, DROP_QUEUE_NOT_READY);
	buffer_set(&buffer, (uint8_t *)bytes, segment->length, 0);
	return outbound_send(peer, segment, &buffer, 0, 0);
}

static APART void keep(struct frame_source *source, uint32_t member,
		       const struct segment *segment, const uint8_t *bytes)
{
	struct waiting_copy *copy = malloc(sizeof(*copy) + segment->length);

	if (!copy) {
		frames_count_drop(segment->dest_port, DROP_RECEIVER_STALLED);
		return;
	}
	*copy = (struct waiting_copy){ .member = member, .segment = *segment };
	memcpy(copy->bytes, bytes, segment->length);
	list_append(&source->backlog, &copy->node);
}

static void send_copy(struct frame_source *source, uint32_t member,
		      struct segment *segment, const uint8_t *bytes)
{
	if (unlikely(!list_is_empty(&source->backlog) ||
		     !try_send(peer_connect(member), segment, bytes)))
		keep(source, member, segment, bytes);
}

APART struct peer *frames_flush(struct frame_source *source, bool may_drop)
{
	list_for_each(struct waiting_copy, copy, &source->backlog, node) {
		struct peer *peer = peer_connect(copy->member);

		if (!try_send(peer, &copy->segment, copy->bytes)) {
			if (!may_drop || !outbound_has_stalled(peer))
				return peer;
			frames_count_drop(copy->segment.dest_port,
					  DROP_RECEIVER_STALLED);
		}
		list_remove(&source->backlog, &copy->node);
		free(copy);
	}
	return NULL;
}

void frames_discard(struct frame_source *source)
{
	list_for_each(struct waiting_copy, copy, &source->backlog, node) {
		list_remove(&source->backlog, &copy->node);
		free(copy);
	}
}

static struct segment segment_of(const struct frame *frame, uint32_t port)
{
	return (struct segment){
		.operation = OP_SEND,
		.service = SERVICE_RAW,
		.flags = SEGMENT_FIRST | SEGMENT_LAST,
		.pkey = PKEY_DEFAULT,
		.mtu_shift = MTU_MAX_SHIFT,
		.length = frame->length,
		.dest_port = port,
	};
}

/* What the chip's parser would tell the receiver. */
static void describe(const struct frame *frame, bool sees_inner,
		     struct segment *segment)
{
	const struct layer_fields *layers = frame->fields.key.layers;
	unsigned int layer = LAYER_OUTER, right = CHECKSUM_ALL;

	/* In a tunnel, both IP headers must be right. */
	if (sees_inner && layers[LAYER_INNER].has) {
		right = CHECKSUM_TRANSPORT |
			offload_verify(frame->bytes, frame->length,
				       &frame->fields, layer, CHECKSUM_IP);
		layer = LAYER_INNER;
	}
	right = offload_verify(frame->bytes, frame->length, &frame->fields,
			       layer, right);
	segment->frame.checksums = right;
	segment->frame.tunnelled = layer == LAYER_INNER;
	segment->frame.has = (layers[layer].has & ~HAS_VLAN) |
			     (layers[LAYER_OUTER].has & HAS_VLAN);
	segment->frame.protocol = layers[layer].protocol;
}

static bool hold(uint32_t *holder)
{
	return tally_hold(holder, endpoint.fabric, endpoint.id);
}

static void count_match(const struct match *match, uint32_t length)
{
	struct steering *steering = endpoint.steering;
	const struct rule_action *action = &match->action;
	struct rule_hits *hits = &steering->rule_hits[match->rule];

	tally_add(&hits->frames, hold(&hits->holder), 1);
	if (action->counter) {
		struct flow_counter *counter =
			&steering->counters[action->counter];
		bool held = hold(&counter->holder);

		tally_add(&counter->packets, held, 1);
		tally_add(&counter->bytes, held, length);
	}
	if (action->hash) {
		struct rss_hash *hash = &steering->hashes[action->hash];

		tally_add(&hash->hits[match->rss.entry], hold(&hash->holder),
			  1);
	}
}

/* mlx5 keeps a context's own frames from it, unless its QP asked for them. */
static bool is_own_frame(const struct frame_source *source,
			 const struct rule_action *action,
			 const struct frame *frame)
{
	return action->domain == source->domain &&
	       !(action->flags &
		 (mac_is_multicast(frame->bytes) ? RULE_LOOPS_MULTICAST
						 : RULE_LOOPS_UNICAST));
}

static void deliver(struct frame_source *source, uint32_t port, bool receiving,
		    const struct match *match, const struct frame *frame)
{
	const struct rule_action *action = &match->action;
	struct segment segment = segment_of(frame, port);

	if (!action->qpn)
		return;
	if (unlikely(receiving && is_own_frame(source, action, frame))) {
		frames_count_drop(port, DROP_OWN_FRAME);
		return;
	}
	segment.dest_qpn = action->qpn;
	segment.frame.tag = action->tag;
	segment.frame.hash = match->rss.hash;
	segment.frame.hashed_fields = match->rss.fields;
	describe(frame, action->flags & RULE_SEES_INNER, &segment);
	send_copy(source, qpn_owner(action->qpn).member, &segment,
		  frame->bytes);
}

/* All counts come first, so that no receiver finds one of them behind. */
static APART void act(struct frame_source *source, uint32_t port,
		      bool receiving, const struct verdict *verdict,
		      const struct frame *frame)
{
	for (uint32_t i = 0; i < verdict->count; i++)
		count_match(&verdict->matches[i], frame->length);
	for (uint32_t i = 0; i < verdict->count; i++)
		deliver(source, port, receiving, &verdict->matches[i], frame);
	if (verdict->dropped)
		frames_count_drop(port, receiving ? DROP_BY_RULE
						  : DROP_BY_EGRESS_RULE);
	else if (receiving && !verdict->count)
		frames_count_drop(port, DROP_NO_RULE);
}

HOT void frames_steer(struct frame_source *source, uint32_t port,
		      const struct frame *frame)
{
	struct verdict verdict;

	steer(endpoint.steering, port, DIRECTION_RECEIVE, &frame->fields.key,
	      &verdict);
	if (unlikely(verdict.count != 1 || verdict.dropped)) {
		act(source, port, true, &verdict, frame);
		return;
	}
	count_match(verdict.matches, frame->length);
	deliver(source, port, true, verdict.matches, frame);
}

/* Returns false if a rule dropped the frame. */
static APART bool apply_send_rules(struct frame_source *source,
				   const struct frame *frame)
{
	struct verdict verdict;

	steer(endpoint.steering, source->port, DIRECTION_SEND,
	      &frame->fields.key, &verdict);
	act(source, source->port, false, &verdict, frame);
	return !verdict.dropped;
}

static bool has_length(const struct frame *frame, uint32_t port)
{
	if (likely(frame_length_is_valid(frame->length)))
		return true;
	frames_count_drop(port, DROP_BAD_LENGTH);
	return false;
}

static void arrive(struct frame_source *source, struct station *station,
		   const struct frame *frame)
{
	if (!station->has_link ||
	    !switch_carry(station, true, frame->bytes, frame->length))
		return;
	if (unlikely(endpoint.intercepts))
		frame_intercept(source, station->port, frame);
	else
		frames_steer(source, station->port, frame);
}

void frames_arrive(struct frame_source *source, uint32_t port,
		   const struct frame *frame)
{
	struct station *station = switch_find_port(port);

	if (station && has_length(frame, port))
		arrive(source, station, frame);
}

static APART void flood(struct frame_source *source, const struct frame *frame)
{
	const struct stations *stations = switch_stations();
	struct segment segment = segment_of(frame, FABRIC_NONE);

	if (unlikely(endpoint.intercepts))
		source->shown = frame_show_at_source(source, frame);
	for (uint32_t i = 0; i < stations->count; i++)
		if (stations->list[i].port != source->port)
			arrive(source, &stations->list[i], frame);
	source->shown = 0;
	for (unsigned int i = 0; i < STEERING_TAPS; i++) {
		uint32_t tap = load_relaxed(&endpoint.steering->taps[i]);

		if (tap != MEMBER_NONE && tap != endpoint.id)
			send_copy(source, tap, &segment, frame->bytes);
	}
}

/* The switch knows the adapters' own addresses, and floods all others. */
static void forward(struct frame_source *source, const struct frame *frame)
{
	struct station *station = switch_find_mac(frame->bytes);

	if (station)
		arrive(source, station, frame);
	else
		flood(source, frame);
}

static APART void forward_padded(struct frame_source *source,
				 const struct frame *frame)
{
	uint8_t bytes[FRAME_PADDED] = { 0 };
	struct frame padded;

	memcpy(bytes, frame->bytes, frame->length);
	frame_set(&padded, bytes, sizeof(bytes));
	forward(source, &padded);
}

void frames_switch(struct frame_source *source, const struct frame *frame)
{
	if (!has_length(frame, source->port))
		return;
	if (frame->length < FRAME_PADDED)
		forward_padded(source, frame);
	else
		forward(source, frame);
}

void frames_transmit(struct frame_source *source, const struct frame *frame)
{
	struct station *self = switch_find_port(source->port);
	bool multicast;

	if (!self || !has_length(frame, source->port))
		return;
	if (steering_has_rules(endpoint.steering, self->port, DIRECTION_SEND) &&
	    !apply_send_rules(source, frame))
		return;
	multicast = mac_is_multicast(frame->bytes);
	if (multicast || !memcmp(frame->bytes, self->mac, MAC_SIZE)) {
		if (unlikely(endpoint.intercepts) && !multicast)
			frame_show_at_source(source, frame);
		if (!multicast ||
		    steering_has_rules(endpoint.steering, self->port,
				       DIRECTION_RECEIVE))
			frames_steer(source, self->port, frame);
		if (!multicast)
			return;
	}
	if (self->has_link && switch_carry(self, false, frame->bytes,
					   MAX(frame->length, FRAME_PADDED)))
		frames_switch(source, frame);
}
