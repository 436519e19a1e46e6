/* Which MADs a node answers by itself, before any umad client sees them. */
#pragma once

#include "mgmt/agents/agent.h"

bool agents_take(const struct umad_hdr *request);

/* The other two are for requests that agents_take(). */

/* Whether the call changes something, or needs what only the daemon has. */
bool agents_need_daemon(const struct mad_call *call);

/* Turn the request into its response. False when it gets none. */
bool agents_answer(struct mad_call *call);
