/* What an operator asks the daemon to do to the fabric. */
#pragma once

#include "base/util.h"

struct operation_request {
	uint32_t type;
	uint32_t port;
};
