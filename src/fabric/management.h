/* What only management packets read and write. The data path never does. */
#pragma once

#include "base/util.h"

/* Zeroed, each of these two is as after a reset. */
struct node_management {
	bool port_state_changed;
};

struct port_management {
	uint64_t m_key;
};
