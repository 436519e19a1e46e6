/*
 * How many packets an RC QP keeps on a real network, and when it stops waiting
 * for their acknowledgement. PSNs have 32 bits.
 */
#pragma once

#include "base/clock.h"
#include "base/util.h"

#define CONGESTION_MIN_WINDOW 4
#define CONGESTION_FIRST_WINDOW 16
#define CONGESTION_MAX_WINDOW 256
#define CONGESTION_MAX_PATIENCE (250 * MILLISECOND)

/* Zeroed at first. */
struct congestion {
	/* In sixteenths of a packet. */
	uint32_t window;
	bool has_lost;
	/* Since the last progress. */
	uint8_t probes;
	/* A loss before this PSN has already shrunk the window. */
	uint32_t recovered_at;
	/* The round trip that is being timed, unless `timed_since` is 0. */
	uint32_t timed_psn;
	uint64_t timed_since;
	uint64_t round_trip;
};

uint32_t congestion_window(const struct congestion *congestion);
/* How long to wait, without progress, before the next probe. */
uint64_t congestion_patience(const struct congestion *congestion);

/* Packets before `end` have gone for the first time, and ask for an answer. */
void congestion_note_sent(struct congestion *congestion, uint32_t end);
/* The peer has `packets` more, and so all before `settled`. */
void congestion_note_progress(struct congestion *congestion, uint32_t settled,
			      uint32_t packets);
/* All from `psn` up to `sent` is to go again. */
void congestion_note_loss(struct congestion *congestion, uint32_t psn,
			  uint32_t sent);
/* Patience has run out. The window is one packet until there is progress. */
void congestion_note_probe(struct congestion *congestion, uint32_t psn,
			   uint32_t sent);
