#include "adapter/stream.h"

#include "link/direct.h"
#include "link/outbound.h"

/* A lone request this long is still done before a thread would have woken. */
#define LONE_MAX (64 * KIB)
#define LONE_WRITE_MAX (8 * MIB)
#define BURST_MIN 8
/* Two long requests between polls make a burst; one and a short one do not. */
#define LONG_WEIGHT 3
/* What a stream leaves between requests at most, besides the copying. */
#define DIALOGUE_GAP 300
#define WRITE_GAP MICROSECOND
#define READ_GAP (4 * MICROSECOND)
#define STREAM_BYTES_PER_NANOSECOND 8
/* Looking whether the peer still takes its turns costs it a cache miss. */
#define DIALOGUE_TURNS 64
/* The stream's other QPs follow a choice of the ring for this long. */
#define STREAM_HOLD (16 * MICROSECOND)
/* How long to watch for a target's polling, and before asking if it stopped. */
#define GLANCE (MICROSECOND / 2)
#define LONG_GLANCE (2 * MICROSECOND)

/* Requests to all peers, so that one's copies do not slow another's stream. */
static struct {
	uint32_t requests;
	uint64_t since;
} pace;

/* `burst` counts requests, and halves each time that the program polls. */
void stream_note_request(struct peer *peer, uint32_t length)
{
	struct stream *stream = &peer->stream;
	uint32_t polls = load_relaxed(&engine.polls);

	if (stream->polls_seen != polls)
		stream->burst /= 2;
	stream->polls_seen = polls;
	if (stream->burst < UINT16_MAX)
		stream->burst += length > LONE_MAX ? LONG_WEIGHT : 1;
	pace.requests++;
}

void stream_note_copied(const struct peer *peer)
{
	if (peer->stream.burst >= BURST_MIN)
		pace.since = clock_now();
}

/*
 * Programs that take turns spin on their memory, and must not pass for a
 * stream. Their gap is one WRITE by the peer, or two by others. Nobody awaits a
 * READ.
 */
static uint64_t longest_gap(struct peer *peer, const struct wqe *wqe)
{
	struct stream *stream = &peer->stream;
	uint32_t before = stream->heard;

	if (wqe->operation == OP_READ)
		return READ_GAP;
	if (!stream->turns_left) {
		stream->heard = direct_visit_ticket(peer) + peer->in.tail;
		if (stream->heard == before)
			return WRITE_GAP;
		stream->turns_left = DIALOGUE_TURNS;
	}
	stream->turns_left--;
	return DIALOGUE_GAP;
}

/*
 * A stream is faster by ring, if the target is there to serve it. A program
 * that waits on its memory never polls, so a burst must also be quick.
 */
bool stream_prefers_ring(struct peer *peer, const struct wqe *wqe)
{
	struct stream *stream = &peer->stream;
	bool lone = stream->burst < BURST_MIN;
	uint64_t now, gap;

	if (lone && wqe->length <= LONE_MAX)
		return false;
	/*
	 * Its target may spin on the memory, where a thread would displace it.
	 */
	if (wqe->operation == OP_WRITE && wqe->length <= LONE_WRITE_MAX && lone)
		return peer_is_polling(peer, GLANCE);
	now = clock_now();
	if (!lone && now < stream->holds_until &&
	    peer->out.reaped != peer->out.head)
		return true;
	gap = (now - pace.since) / MAX(pace.requests, 1U);
	pace.since = now;
	pace.requests = 0;
	if (wqe->length <= LONE_MAX &&
	    gap > longest_gap(peer, wqe) +
			    wqe->length / STREAM_BYTES_PER_NANOSECOND)
		return false;
	if (!peer_is_serving(peer, now))
		return false;
	/* What is posted after the target has stopped must not wait for it. */
	if (outbound_has_passed(peer, peer->out.head) &&
	    !peer_is_polling(peer, LONG_GLANCE) && direct_is_stopped(peer))
		return false;
	stream->holds_until = now + STREAM_HOLD;
	return true;
}
