/*
 * Deciding which lines to leave out of a flood.
 *
 * Lines that differ only in their numbers have one shape. Each shape has an
 * allowance of its own, of which one line can take only a part. So a flood
 * hides neither another complaint, nor the same one about another object.
 */
#pragma once

#include "base/clock.h"
#include "base/util.h"

#define LOG_TEXT_SIZE 1024
#define LOG_WINDOW SECOND
/* In one window: of a shape, and of the very same text. */
#define LOG_SHAPE_LINES 10
#define LOG_SAME_LINES 3
#define LOG_SHAPES 64

struct log_shape {
	uint64_t hash;
	uint64_t since;
	/* Of the texts that were let through. Unused while there is none. */
	uint64_t texts[LOG_SHAPE_LINES];
	unsigned int text_count;
	/* The caller's word for these lines. */
	unsigned int kind;
	uint64_t left_out;
};

/* Zeroed but for `report`, it is empty. The caller serialises all calls. */
struct log_limit {
	/* `count` lines were left out, of which `example` was the first. */
	void (*report)(unsigned int kind, uint64_t count, const char *example);
	struct log_shape shapes[LOG_SHAPES];
	char examples[LOG_SHAPES][LOG_TEXT_SIZE];
};

/* Whether to print `text` at time `now`. Ends the windows that are over. */
bool log_limit_admit(struct log_limit *limit, unsigned int kind,
		     const char *text, uint64_t now);
/* Only end those windows. Returns whether some count is still to report. */
bool log_limit_expire(struct log_limit *limit, uint64_t now);
