#include "kernel/netlink/replies.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static bool make_room(struct replies *replies, size_t size)
{
	if (!bytes_reserve(&replies->bytes, &replies->room,
			   MAX(replies->length + size, REPLY_MAX), SIZE_MAX))
		replies->failed = true;
	return !replies->failed;
}

void reply_append(struct replies *replies, const void *data, size_t size)
{
	size_t padded = NLMSG_ALIGN(size);
	struct nlmsghdr *header;

	if (!size || !make_room(replies, padded))
		return;
	memset(mempcpy(replies->bytes + replies->length, data, size), 0,
	       padded - size);
	replies->length += padded;
	header = (struct nlmsghdr *)(replies->bytes + replies->message);
	header->nlmsg_len = replies->length - replies->message;
}

void reply_begin(struct replies *replies, struct nlmsghdr header)
{
	replies->message = replies->length;
	reply_append(replies, &header, sizeof(header));
}

void reply_put(struct replies *replies, uint16_t type, const void *data,
	       size_t size)
{
	const struct nlattr attribute = { NLA_HDRLEN + size, type };

	reply_append(replies, &attribute, sizeof(attribute));
	reply_append(replies, data, size);
}

void reply_put_text(struct replies *replies, uint16_t type, const char *text)
{
	reply_put(replies, type, text, strlen(text) + 1);
}

size_t reply_nest(struct replies *replies, uint16_t type)
{
	size_t nest = replies->length;

	reply_put(replies, type, NULL, 0);
	return nest;
}

void reply_unnest(struct replies *replies, size_t nest)
{
	if (!replies->failed)
		((struct nlattr *)(replies->bytes + nest))->nla_len =
			replies->length - nest;
}
