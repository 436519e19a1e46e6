/* The agents that serve counters. mgmt/agents/agent.h says how to call them. */
#pragma once

#include "mgmt/agents/agent.h"

#define ATTRIBUTE_ACCESS_REGISTER 0xff52

/* Class 0x04. */
uint16_t performance_answer(struct mad_call *call);
/* Class 0x0A, Mellanox's own: ClassPortInfo and register access. */
uint16_t vendor_answer(struct mad_call *call);
/* Register access in an SMP. */
uint16_t register_smp_answer(struct mad_call *call);
