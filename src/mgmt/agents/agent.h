/*
 * The agents that every node has, and how they are called.
 *
 * A Get is answered by whoever sends it, in any process and on any thread, so
 * it must not write the model. Every other method runs in the daemon.
 */
#pragma once

#include <infiniband/umad_types.h>

#include "fabric/model.h"

struct sma_state;

struct mad_call {
	struct fabric *fabric;
	/*
	 * Where the MAD arrived: a valid index. On a switch this is the port
	 * with the cable, not port 0.
	 */
	uint32_t port;
	/* The request, whose data the agent replaces with the response's. */
	struct umad_packet *mad;
	/* True in the daemon, and so for every Set. */
	bool may_write;
	/* Set when `may_write` is. Only the SMA uses it. */
	struct sma_state *sma;
};

/*
 * An agent is `uint16_t answer(struct mad_call *call)`. It gets only Gets and
 * Sets of its class version, and returns a UMAD_STATUS_ in host order. The
 * caller writes the response's method and status, and sends it back.
 *
 * mgmt/performance/ has the agents of classes 0x04 and 0x0A, and the one for
 * the SMP attribute 0xFF52, which is called once the M_Key has been checked.
 */
