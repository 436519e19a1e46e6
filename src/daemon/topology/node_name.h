/* How users name a node of any type. */
#pragma once

#include "fabric/model.h"

/*
 * Whether `name` is the node's description, or its GUID as "0x2c9..." or as in
 * a topology file's "S-0002c9...".
 */
bool node_goes_by(const struct node *node, const char *name);
