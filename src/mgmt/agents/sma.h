/* The subnet management agent. Its Sets write the shared model. */
#pragma once

#include "mgmt/agents/agent.h"

/* What one SMP has left for the daemon to do. */
struct sma_effects {
	/* Readers of the model must look again. */
	bool model_changed;
	/* A LID or LMC has changed, which the built-in SM wants to know. */
	bool addresses_changed;
	bool description_changed;
	bool bad_m_key;
	/* The link of `link_port` went down or came up. */
	bool link_changed;
	uint32_t link_port;
};

/* The daemon's own part of the agents. Zeroed is as after a reset. */
struct sma_state {
	/* The daemon zeroes these before each call. */
	struct sma_effects effects;
	/* For each port: NULL until its SL or VL tables are first set. */
	struct qos_tables **qos;
};

uint16_t sma_answer(struct mad_call *call);
bool sma_needs_daemon(const struct mad_call *call);

/*
 * Read an attribute as a Get arriving at `port` would, but with no M_Key in it.
 * `state` may be NULL but for the SL and VL tables. Returns a MAD status.
 */
uint16_t sma_read(struct fabric *fabric, struct sma_state *state, uint32_t port,
		  uint16_t attribute, uint32_t modifier, void *data);
