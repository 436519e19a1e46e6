/* Netlink messages, written one behind the other. Zeroed means empty. */
#pragma once

#include <linux/netlink.h>

#include "base/util.h"

/* The most that Linux puts in a datagram, so what readers have room for. */
#define REPLY_MAX 3776

struct replies {
	uint8_t *bytes;
	size_t length;
	size_t room;
	/* Where the last message starts. */
	size_t message;
	/* Memory ran out, so nothing has been added since. */
	bool failed;
};

/* Start a message, which all that follows goes into. Its length is ignored. */
void reply_begin(struct replies *replies, struct nlmsghdr header);
void reply_append(struct replies *replies, const void *data, size_t size);

void reply_put(struct replies *replies, uint16_t type, const void *data,
	       size_t size);
void reply_put_text(struct replies *replies, uint16_t type, const char *text);

#define reply_put_as(integer, replies, type, value)                            \
	reply_put(replies, type, &(integer){ value }, sizeof(integer))
#define reply_put_u8(...) reply_put_as(uint8_t, __VA_ARGS__)
#define reply_put_u32(...) reply_put_as(uint32_t, __VA_ARGS__)
#define reply_put_u64(...) reply_put_as(uint64_t, __VA_ARGS__)

/* The attributes between these two are inside one of `type`. */
size_t reply_nest(struct replies *replies, uint16_t type);
void reply_unnest(struct replies *replies, size_t nest);

/* How many more bytes the last message may take. */
static inline size_t reply_room(const struct replies *replies)
{
	return REPLY_MAX - MIN(replies->length - replies->message, REPLY_MAX);
}
