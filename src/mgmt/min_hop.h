/* Routing along shortest paths. */
#pragma once

#include "mgmt/subnet.h"

/*
 * In each switch of `subnet`, set the entry of every LID in the subnet that is
 * near enough for a packet to reach. LIDs take turns among equally short paths.
 * An entry goes straight from its old value to its new one, so traffic may flow
 * meanwhile. No two ports may share a LID, and the tables must cover them all.
 * Returns 0 or -ENOMEM.
 */
int min_hop_route(const struct subnet *subnet);
