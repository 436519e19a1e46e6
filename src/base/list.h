/*
 * An intrusive list. A zeroed list is empty and a zeroed node is in no list,
 * and adding or removing twice is harmless, so a node doubles as a flag.
 */
#pragma once

#include "base/util.h"

struct list_node {
	struct list_node *next;
	/* The pointer that leads here, or NULL when in no list. */
	struct list_node **link;
};

struct list {
	struct list_node *first;
	struct list_node **end;
};

static inline bool list_is_empty(const struct list *list)
{
	return !list->first;
}

static inline void list_append(struct list *list, struct list_node *node)
{
	if (node->link)
		return;
	node->next = NULL;
	node->link = list->first ? list->end : &list->first;
	*node->link = node;
	list->end = &node->next;
}

static inline void list_remove(struct list *list, struct list_node *node)
{
	if (!node->link)
		return;
	*node->link = node->next;
	if (node->next)
		node->next->link = node->link;
	else
		list->end = node->link;
	node->link = NULL;
}

static inline void *list_owner(struct list_node *node, size_t offset)
{
	return node ? (char *)node - offset : NULL;
}

#define list_first(list, type, member)                                         \
	((type *)list_owner((list)->first, offsetof(type, member)))

/* The body may remove `item`, but no other entry. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define list_for_each(type, item, list, member)                                \
	for (type *item = list_first(list, type, member), *item##_next;        \
	     item && (item##_next = list_owner(item->member.next,              \
					       offsetof(type, member)),        \
		     true);                                                    \
	     item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */
