#include "link/frame_faults.h"

#include <linux/if_ether.h>
#include <stdlib.h>

#include "link/intercept.h"
#include "link/transit.h"

struct frame_parcel {
	struct parcel parcel;
	/* With a backlog of its own, because the sender may be gone. */
	struct frame_source source;
	uint32_t port;
	uint32_t captures;
	uint32_t length;
	bool steered;
	uint8_t bytes[];
};

static void show(uint32_t captures, const struct frame *frame, bool corrupted)
{
	struct buffer bytes;

	if (!captures)
		return;
	buffer_set(&bytes, (uint8_t *)frame->bytes, frame->length, 0);
	capture_show_frame(&endpoint.capture, captures, &bytes, corrupted);
}

APART uint32_t frame_show_at_source(const struct frame_source *source,
				    const struct frame *frame)
{
	struct passage passage = { source->port, FABRIC_NONE, &source->port,
				   1 };
	uint32_t captures = captures_along(endpoint.fabric, &passage);

	show(captures, frame, false);
	return captures;
}

static bool deliver(struct parcel *parcel)
{
	struct frame_parcel *held = (struct frame_parcel *)parcel;
	struct frame frame;

	if (!held->steered) {
		frame_set(&frame, held->bytes, held->length);
		show(held->captures, &frame, false);
		frames_steer(&held->source, held->port, &frame);
		held->steered = true;
	}
	return !frames_flush(&held->source, true);
}

static void release(struct parcel *parcel)
{
	frames_discard(&((struct frame_parcel *)parcel)->source);
}

static void send_copy(const struct frame_source *source, uint32_t port,
		      const struct frame *frame, uint32_t captures,
		      const struct fate *fate)
{
	size_t size = sizeof(struct frame_parcel) + frame->length;
	struct frame_parcel *held = malloc(size);

	if (!held)
		return;
	*held = (struct frame_parcel){
		.parcel = { .deliver = deliver,
			    .release = release,
			    .size = size },
		.source = { .port = source->port, .domain = source->domain },
		.port = port,
		.captures = captures,
		.length = frame->length,
	};
	memcpy(held->bytes, frame->bytes, frame->length);
	transit_send(source->qpn, &held->parcel, fate);
}

APART void frame_intercept(struct frame_source *source, uint32_t port,
			   const struct frame *frame)
{
	const struct fabric *fabric = endpoint.fabric;
	uint32_t cables[2];
	struct passage passage =
		passage_between(fabric, source->port, port, cables);
	uint32_t captures = captures_along(fabric, &passage) & ~source->shown;
	struct fault_trial trial = intercept_trial(
		faults_along(fabric, KINDS_FOR_PACKETS, &passage), ON_FRAME,
		source->qpn, FAULT_ANY_QP);
	struct fate fate;

	intercept_spare_overtakers(&trial, source->qpn);
	fate = faults_decide(&trial, frame->length + ETH_FCS_LEN);
	if (fate.dropped) {
		show(captures_at_sender(fabric, captures, source->port, port),
		     frame, false);
	} else if (fate.corrupted) {
		show(captures, frame, true);
		counter_add(fabric, port, COUNTER_RCV_ERRORS, 1);
	} else if (fate.duplicated || fate.overtakers || fate.arrives ||
		   transit_is_busy(source->qpn)) {
		send_copy(source, port, frame, captures, &fate);
		if (fate.duplicated)
			send_copy(source, port, frame, captures,
				  &(struct fate){ .arrives = fate.arrives });
	} else {
		show(captures, frame, false);
		frames_steer(source, port, frame);
	}
}
