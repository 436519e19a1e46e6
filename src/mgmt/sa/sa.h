/* The built-in subnet administrator. It runs in the daemon. */
#pragma once

#include "mgmt/agents/attributes.h"
#include "mgmt/agents/sma.h"

/*
 * A hash table of ports by GUID. Each slot is 0, or a port's index plus 1.
 * GUIDs and LIDs change without notice, so a hit is checked, and a miss means a
 * scan.
 */
struct guid_hints {
	uint32_t *slots;
	size_t size;
};

/* Zero it, set the first two, and call sa_start(). */
struct sa {
	struct fabric *fabric;
	struct sma_state *sma;
	/* By LID, from LID_FIRST_MULTICAST. NULL where there is none. */
	struct sa_group *groups[MULTICAST_LIDS];
	struct guid_hints guid_hints;
	/* Set when a multicast table has changed. The caller clears it. */
	bool tables_changed;
};

/* Make the groups that a subnet starts with. Returns 0 or -ENOMEM. */
int sa_start(struct sa *sa);

/*
 * Give the response, for the caller to free, or NULL for lack of memory. A
 * table is marked for RMPP. At least a whole MAD is there, whatever `*length`.
 */
struct umad_sa_packet *
sa_answer(struct sa *sa, const struct umad_sa_packet *request, size_t *length);

/* Rebuild each group's tree over the links that are up now. */
void sa_reroute(struct sa *sa);

/* The built-in SM's SMInfo. It outranks any other SM, and never hands over. */
void sa_sm_info(const struct sa *sa, ib_sm_info_t *info);
