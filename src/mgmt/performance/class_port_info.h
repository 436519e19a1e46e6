/* ClassPortInfo, for an agent that neither redirects nor sends traps. */
#pragma once

#include "mgmt/agents/agent.h"

/* `offset` is where the class has its attribute in the MAD's `data`. */
uint16_t class_port_info_answer(struct umad_packet *mad, size_t offset,
				uint16_t capabilities, uint32_t capabilities2);
