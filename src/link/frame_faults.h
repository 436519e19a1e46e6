/* Frames, while the fabric has a packet fault or a capture. */
#pragma once

#include "link/frames.h"

/*
 * Show a frame that is about to be copied, or that stays in its adapter, to the
 * captures that see its source. Returns those, so that they skip the copies.
 */
uint32_t frame_show_at_source(const struct frame_source *source,
			      const struct frame *frame);

/* The frame has crossed the cable to `port`: apply the rules, and steer it. */
void frame_intercept(struct frame_source *source, uint32_t port,
		     const struct frame *frame);
