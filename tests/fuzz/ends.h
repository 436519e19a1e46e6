/* Two QPs of a kind, made through libibverbs, and their memory. */
#pragma once

#include <infiniband/verbs.h>

#include "fabric/roce.h"
#include "fuzz.h"

#define REGION_SIZE (64 * KIB)
#define REGION_IOVA 0x100000
#define ENDS_QKEY 0x11
/* On Ethernet, a UD responder is in this group. */
#define ENDS_GROUP                                                             \
	((union ibv_gid){ .raw = { [10] = 0xff, 0xff, 224, 0, 0, 9 } })

enum ends_kind {
	ENDS_RC,
	ENDS_RC_SRQ,
	ENDS_XRC,
	ENDS_UC,
	ENDS_UD,
	/* Only on Ethernet. */
	ENDS_RAW,
	ENDS_KINDS,
};

enum {
	REQUESTER,
	RESPONDER,
};

/* What names stand for: see NAME(). */
enum {
	NAME_REQUESTER = REQUESTER,
	NAME_RESPONDER = RESPONDER,
	NAME_SRQ,
	NAME_WRITABLE,
	NAME_READ_ONLY,
	NAME_WINDOW,
	/* The window's key with tag 1. */
	NAME_BOUND,
};

/* An input starts with this. */
struct ends_choice {
	uint8_t kind;
	uint8_t ethernet;
	uint8_t mtu;
	/* The responder stays in INIT, so that requests wait for answers. */
	uint8_t deaf;
	/* For a seed: how many requests and receives must succeed. */
	uint8_t successes;
};

struct ends {
	struct ends_choice choice;
	struct ibv_qp *qps[2];
	struct ibv_ah_attr path;
};

extern struct ends ends;

/* Connect a pair: to each other, or else both to `outside`. */
void ends_connect(struct input *input, const struct gid *outside);
/* Take the scatter entries of a receive from `piece`. */
void ends_post_receive(struct input *piece);
/* Let the adapter do what it can. */
void ends_settle(void);
/* Check the memory, and reset. Returns whether `successes` have come. */
bool ends_finish(void);

/* The piece of ends_post_receive(), for most of the writable region. */
void seed_add_receive(void);
