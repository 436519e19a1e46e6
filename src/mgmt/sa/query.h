/* One request to the SA, and the records that it has gathered. */
#pragma once

#include "mgmt/sa/sa.h"

#define SA_STATUS(name) (UMAD_SA_STATUS_##name << 8)
/* 4.096 us << 18 is about a second; opensm's default. */
#define SA_PACKET_LIFE 18

struct query;

#define COMPONENTS(...) ((const uint16_t[]){ __VA_ARGS__, 0 })

struct record_type {
	uint16_t attribute;
	/* In a table, so a multiple of 8. */
	uint16_t size;
	/* The width in bits of each component, in order, and then a 0. */
	const uint16_t *components;
	/*
	 * One of these two offers the records. The first is for those that
	 * start with a LID, and is called with each port that has one.
	 */
	void (*offer_for)(struct query *query, uint32_t port);
	void (*offer)(struct query *query);
	/*
	 * Set and Delete, if it has them. They offer the record to send back.
	 */
	void (*set)(struct query *query);
	void (*remove)(struct query *query);
};

struct query {
	struct sa *sa;
	struct fabric *fabric;
	const struct record_type *type;
	const struct umad_sa_packet *request;
	/* The components that query_offer() compares, and their values. */
	__be64 mask;
	_Alignas(uint64_t) uint8_t wanted[UMAD_LEN_SA_DATA];
	/* A MAD status. Once it is set, nothing more is gathered. */
	uint16_t status;
	/* The response's headers, and then the records. */
	uint8_t *response;
	size_t capacity;
	size_t count;
};

/* `component` is an IB_*_COMPMASK_, or several. */
static inline bool query_has(const struct query *query, __be64 component)
{
	return (query->request->comp_mask & component) == component;
}

static inline bool query_is_get(const struct query *query)
{
	return query->request->mad_hdr.method == UMAD_METHOD_GET;
}

bool query_matches(const struct query *query, const void *record);
void query_add(struct query *query, const void *record);
/* Add the record if it matches. */
void query_offer(struct query *query, const void *record);

/* Whether the valid port `index` has a LID, and the SM can reach it. */
bool sa_knows_port(const struct fabric *fabric, uint32_t index);
/* These give such a port, or FABRIC_NONE. The last, the first from `from`. */
uint32_t sa_port_by_lid(const struct fabric *fabric, uint16_t lid);
uint32_t sa_port_by_gid(struct sa *sa, const void *gid);
uint32_t sa_next_port(const struct fabric *fabric, uint32_t from);

static inline ib_gid_t sa_gid_of(const struct port *port)
{
	return (ib_gid_t){ .unicast = { htobe64(port->gid_prefix),
					htobe64(port->guid) } };
}

/* The first is a table that ends with a zeroed row. */
extern const struct record_type sa_port_record_types[];
extern const struct record_type sa_path_record_type;
extern const struct record_type sa_member_record_type;
