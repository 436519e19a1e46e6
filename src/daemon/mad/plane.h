/*
 * The daemon's side of the management plane: what Linux's MAD layer does on
 * every host, and the wire between them.
 *
 * Sending only queues a packet, so no handler is entered twice. Whoever is
 * called from outside this folder ends with plane_run().
 */
#pragma once

#include "daemon/server.h"
#include "fabric/mad_channel.h"
#include "mgmt/agents/sma.h"
#include "mgmt/cm/manager.h"
#include "mgmt/cm/outside.h"

struct mad_plane {
	struct server *server;
	struct fabric *fabric;
	struct sma_state sma;
	struct cm cm;
	/* NULL for `--sm none`. */
	struct manager *manager;
	/* Set by the gateway to other machines, if there is one. */
	struct outside *outside;

	/* Packets that have been sent, and have not yet arrived. */
	struct list wire;
	bool running;
	uint64_t dice;

	/* A list for each port. */
	struct list *agents;
	uint32_t last_tid_prefix;
	/* What has a deadline. */
	struct list sends;
	struct list receptions;
	struct list traps;
	uint32_t last_trap_tid;

	struct watch timer;
	/* When the timer is due, and when it should be. 0 means never. */
	uint64_t armed_for;
	uint64_t earliest;
};

/* Sets `server->mad`. Returns 0 or -errno. */
int plane_start(struct server *server);

/* Put a copy of `packet` on the wire at `port`. */
void plane_transmit(struct mad_plane *plane, uint32_t port,
		    const struct mad_packet *packet);
/*
 * Take in a MAD that has come to QP1 of `port` from another machine, and run
 * the plane. `packet` has its GIDs, P_Key, hop limit and traffic class.
 */
void plane_take_from_outside(struct mad_plane *plane, uint32_t port,
			     struct mad_packet *packet);
/* The end of a packet's journey. */
void plane_arrive(struct mad_plane *plane, uint32_t arrival,
		  struct mad_packet *packet);
/* Deliver all that is on the wire, and all that this causes. */
void plane_run(struct mad_plane *plane);
/* Do what is due at `now`, and run the plane. */
void plane_expire(struct mad_plane *plane, uint64_t now);

/* Have all that has a deadline looked at, no later than `deadline`. */
static inline void plane_wake_at(struct mad_plane *plane, uint64_t deadline)
{
	if (!plane->earliest || deadline < plane->earliest)
		plane->earliest = deadline;
}
