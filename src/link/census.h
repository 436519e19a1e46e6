/*
 * What a member shows of its objects, so that another process can list them
 * even while the member is stopped. It follows the home in the same file, and
 * peers do not map it. The member is the only writer.
 */
#pragma once

#include "fabric/route.h"
#include "link/census_trouble.h"
#include "link/home.h"

/* Objects with a higher handle, and contexts beyond these, are not listed. */
#define CENSUS_OBJECTS (1U << 20)
#define CENSUS_QPS (1U << 19)
#define CENSUS_CONTEXTS 4096
#define CENSUS_COMMAND_SIZE 32
#define CENSUS_NONE UINT32_MAX

enum census_kind {
	CENSUS_FREE,
	CENSUS_CONTEXT,
	CENSUS_PD,
	CENSUS_MR,
	CENSUS_CQ,
	CENSUS_SRQ,
	CENSUS_QP,
	CENSUS_WQ,
	CENSUS_KIND_COUNT,
};

/* Written last, and read before and after the rest. */
union census_tag {
	struct {
		uint8_t kind;
		/* A QP's enum ibv_qp_type, or an SRQ's enum ibv_srq_type. */
		uint8_t type;
		/* Raised each time that the record is written. */
		uint16_t version;
	};
	uint32_t word;
};

/* Objects name one another by handle. */
struct census_object {
	union census_tag tag;
	uint32_t port;
	/* The index in `contexts`. */
	uint32_t context;
	uint32_t pd;
	uint32_t users;
	/* An MR's key, a CQ's size, or a QP's or WQ's number. */
	uint32_t number;
	union {
		/* Of an MR. */
		uint64_t length;
		struct {
			/* The index in `qps`; CENSUS_NONE for a hash QP. */
			uint32_t slot;
			/* A QP's SRQ, or an XRC SRQ's CQ; or CENSUS_NONE. */
			uint32_t queue;
		};
	};
};

/* The data path writes the first line only. */
struct census_qp {
	_Alignas(CACHE_LINE) struct traffic traffic[WAY_COUNT];
	/* The PSN after the last request that completed. */
	uint32_t send_psn;
	uint32_t troubles[TROUBLE_KIND_COUNT];
	/* The enum counter that last named a cause, or 0. */
	uint8_t last_trouble;
	/* enum ibv_qp_state. */
	uint8_t state;

	_Alignas(CACHE_LINE) uint32_t number;
	uint32_t dest_qpn;
	struct address address;
	/* Where in the home the expected PSN is. Peers move it too. */
	uint32_t receive_psn_offset;
};

struct census {
	char command[CENSUS_COMMAND_SIZE];
	/* No record this high has been used. */
	uint32_t context_end;
	uint32_t object_end;
	struct census_object contexts[CENSUS_CONTEXTS];
	_Alignas(CACHE_LINE) struct census_object objects[CENSUS_OBJECTS];
	/* By slot, as in the home. Later QPs share the last, unread. */
	struct census_qp qps[CENSUS_QPS + 1];
};

struct home_file {
	struct home home;
	struct census census;
};

/* `home` is the start of a whole file, as a member's own is. */
static inline struct census *census_of(struct home *home)
{
	return &container_of(home, struct home_file, home)->census;
}
