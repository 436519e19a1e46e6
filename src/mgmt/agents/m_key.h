/* The key that an SMP must carry, once an SM has set one (IBA 14.2.4). */
#pragma once

#include "mgmt/agents/agent.h"

/* Whether m_key_check() would have something to write. */
bool m_key_needs_daemon(const struct mad_call *call);

/* False when the SMP must be dropped. Counts the violation, where it may. */
bool m_key_check(const struct mad_call *call);

/* Whether PortInfo must show this SMP's sender a key of 0. */
bool m_key_is_hidden(const struct mad_call *call);
