/* Packets that a path loses to bit errors. */
#pragma once

#include "link/path.h"

/* Cuts `segment` to what shares one fate, and returns whether that is lost. */
bool loss_takes_segment(const struct path *path, struct segment *segment);
/* The same for a frame on one cable. */
bool loss_takes_frame(const struct path *cable, uint32_t bytes);
