/* What an operator asks the daemon to do to the fabric. */
#pragma once

#include "base/util.h"

enum operation_type {
	/* Enable both ends. */
	OPERATION_UP,
	OPERATION_DOWN,
	/* Train again. */
	OPERATION_RESET,
	OPERATION_PLUG,
	OPERATION_UNPLUG,
	OPERATION_SET,
	/*
	 * End a fabric that nobody uses and that only lingers, to make way for
	 * another. -EBUSY otherwise. It takes no port.
	 */
	OPERATION_RETIRE,
	OPERATION_COUNT,
};

enum port_setting {
	SETTING_SPEED,
	SETTING_WIDTH,
	SETTING_FEC,
	SETTING_BIT_ERROR_RATE,
	SETTING_MAD_LOSS,
	SETTING_MAD_ATTRIBUTE,
	SETTING_LID,
	SETTING_LMC,
	SETTING_GUID,
	SETTING_COUNT,
};

#define GIVEN(name) (1U << SETTING_##name)
/* For `fec`: enable every mode. */
#define FEC_AUTOMATIC UINT8_MAX

struct port_settings {
	/* Which of the others count: GIVEN() bits. */
	uint32_t given;
	uint8_t speed;
	uint8_t lanes;
	uint8_t fec;
	uint8_t lmc;
	uint16_t lid;
	uint16_t mad_attribute;
	uint64_t guid;
	double bit_error_rate;
	/* From 0 to 1. */
	double mad_loss;
};

struct operation_request {
	uint32_t type;
	uint32_t port;
	/* Unless 0, all ports of that port's node are meant. */
	uint32_t whole_node;
	/* For OPERATION_PLUG. FABRIC_NONE is where the cable led before. */
	uint32_t peer;
	struct port_settings settings;
};
