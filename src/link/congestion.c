#include "link/congestion.h"

/* After a loss, the window grows by a packet for this many that arrive. */
#define UNIT 16
#define FIRST_PATIENCE (10 * MILLISECOND)
#define MIN_PATIENCE (100 * MICROSECOND)
#define MAX_PROBES 12

static uint32_t units(const struct congestion *congestion)
{
	return congestion->window ? congestion->window
				  : CONGESTION_FIRST_WINDOW * UNIT;
}

uint32_t congestion_window(const struct congestion *congestion)
{
	return congestion->probes ? 1 : units(congestion) / UNIT;
}

uint64_t congestion_patience(const struct congestion *congestion)
{
	uint64_t first = congestion->round_trip
				 ? 2 * congestion->round_trip + MIN_PATIENCE
				 : FIRST_PATIENCE;

	return MIN(first << congestion->probes, CONGESTION_MAX_PATIENCE);
}

void congestion_note_sent(struct congestion *congestion, uint32_t end)
{
	if (congestion->timed_since)
		return;
	congestion->timed_psn = end;
	congestion->timed_since = clock_now();
}

void congestion_note_progress(struct congestion *congestion, uint32_t settled,
			      uint32_t packets)
{
	uint64_t growth = (uint64_t)packets * (congestion->has_lost ? 1 : UNIT);
	uint64_t *mean = &congestion->round_trip, sample;

	congestion->window = MIN(units(congestion) + growth,
				 (uint64_t)CONGESTION_MAX_WINDOW * UNIT);
	congestion->probes = 0;
	if ((int32_t)(settled - congestion->recovered_at) > 0)
		congestion->recovered_at = settled;
	if (!congestion->timed_since ||
	    (int32_t)(settled - congestion->timed_psn) < 0)
		return;
	sample = clock_now() - congestion->timed_since;
	*mean = *mean ? (7 * *mean + sample) / 8 : sample;
	congestion->timed_since = 0;
}

void congestion_note_loss(struct congestion *congestion, uint32_t psn,
			  uint32_t sent)
{
	/* The answer could be to either sending. */
	congestion->timed_since = 0;
	if (congestion->has_lost &&
	    (int32_t)(psn - congestion->recovered_at) < 0)
		return;
	congestion->has_lost = true;
	congestion->recovered_at = sent;
	congestion->window =
		MAX(units(congestion) * 3 / 4, CONGESTION_MIN_WINDOW * UNIT);
}

/* One silence is most often a peer that was not running: the window stays. */
void congestion_note_probe(struct congestion *congestion, uint32_t psn,
			   uint32_t sent)
{
	if (congestion->probes)
		congestion_note_loss(congestion, psn, sent);
	congestion->probes += congestion->probes < MAX_PROBES;
	/*
	 * Timing this round trip would time the silence. Yet a path that has
	 * become slower must show.
	 */
	if (congestion->round_trip)
		congestion->timed_since = 0;
	congestion->round_trip =
		MIN(congestion->round_trip * 9 / 8, CONGESTION_MAX_PATIENCE);
}
