/*
 * Ranges that may overlap, found by what they touch. It is a treap whose nodes
 * the caller owns, so it allocates nothing. An empty tree is a NULL root.
 */
#pragma once

#include "base/util.h"

struct interval {
	/* From `start` up to `end`. They must not change while in a tree. */
	uint64_t start;
	uint64_t end;
	/* The highest `end` here and below. */
	uint64_t reach;
	struct interval *children[2];
};

void intervals_insert(struct interval **root, struct interval *node);
/* `node` must be in the tree. */
void intervals_remove(struct interval **root, struct interval *node);
/*
 * Call `visit` for each that overlaps the range. It must not change the tree.
 */
void intervals_visit(struct interval *root, uint64_t start, uint64_t end,
		     void (*visit)(struct interval *node, void *data),
		     void *data);
