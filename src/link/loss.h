/* Packets that a path loses: to the drop fault, and to bit errors. */
#pragma once

#include "link/path.h"

/*
 * For a path that is `lossy`. Cuts `segment` to what shares one fate, and
 * returns whether that is lost.
 */
bool loss_takes_segment(const struct path *path, struct segment *segment);
/* The same for one packet with this many bytes besides its headers. */
bool loss_takes_packet(const struct path *path, uint32_t bytes);
/* The same for a frame on one cable. The drop fault has its turn at the last.
 */
bool loss_takes_frame(const struct path *cable, uint32_t bytes, bool last);
