#include "base/intervals.h"

#include "base/random.h"

/* NOLINTBEGIN(misc-no-recursion): a treap's depth is logarithmic. */

static uint64_t priority_of(const struct interval *node)
{
	return random_mix((uintptr_t)node);
}

/* Which child of `parent` leads to `node`. */
static bool side_of(const struct interval *node, const struct interval *parent)
{
	return node->start != parent->start
		       ? node->start > parent->start
		       : (uintptr_t)node > (uintptr_t)parent;
}

static void measure(struct interval *node)
{
	node->reach = node->end;
	for (int side = 0; side < 2; side++)
		if (node->children[side])
			node->reach =
				MAX(node->reach, node->children[side]->reach);
}

/* Put that child in its parent's place. */
static void lift(struct interval **root, bool side)
{
	struct interval *parent = *root, *child = parent->children[side];

	parent->children[side] = child->children[!side];
	child->children[!side] = parent;
	measure(parent);
	*root = child;
}

void intervals_insert(struct interval **root, struct interval *node)
{
	if (!*root) {
		node->children[0] = node->children[1] = NULL;
		*root = node;
	} else {
		bool side = side_of(node, *root);

		intervals_insert(&(*root)->children[side], node);
		if (priority_of((*root)->children[side]) > priority_of(*root))
			lift(root, side);
	}
	measure(*root);
}

void intervals_remove(struct interval **root, struct interval *node)
{
	if (*root == node) {
		struct interval *left = node->children[0];
		struct interval *right = node->children[1];

		if (!left || !right) {
			*root = left ? left : right;
			return;
		}
		lift(root, priority_of(right) > priority_of(left));
	}
	intervals_remove(&(*root)->children[side_of(node, *root)], node);
	measure(*root);
}

void intervals_visit(struct interval *root, uint64_t start, uint64_t end,
		     void (*visit)(struct interval *node, void *data),
		     void *data)
{
	for (; root && root->reach > start; root = root->children[1]) {
		intervals_visit(root->children[0], start, end, visit, data);
		if (root->start >= end)
			return;
		if (root->end > start)
			visit(root, data);
	}
}

/* NOLINTEND(misc-no-recursion) */
