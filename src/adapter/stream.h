/* Whether a WRITE or READ that could be placed directly had better not be. */
#pragma once

#include "adapter/wqe.h"
#include "link/peer.h"

/* Call it once for each such request, whichever way that goes. */
void stream_note_request(struct peer *peer, uint32_t length);
/* A direct copy has ended. Its time is no gap in the stream. */
void stream_note_copied(const struct peer *peer);
bool stream_prefers_ring(struct peer *peer, const struct wqe *wqe);
