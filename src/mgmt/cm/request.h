/* The IP addresses in a REQ or SIDR_REQ: IBA annex A11. */
#pragma once

#include "mgmt/cm/messages.h"
#include "mgmt/cm/socket_address.h"

/* They start its private data, unless its sender uses AF_IB. */
#define CM_IP_HEADER_SIZE 36

struct cm_ends {
	union socket_address own;
	union socket_address peer;
};

/* A port number in the space RDMA_PS_. */
static inline __be64 cm_service_id(uint16_t space, uint16_t number)
{
	return htobe64((uint64_t)space << 16 | number);
}

static inline uint16_t cm_service_space(__be64 service_id)
{
	return be64toh(service_id) >> 16;
}

void cm_request_put_header(struct cm_message *request,
			   const struct cm_ends *ends);

/* The enum ibv_qp_type of its sender or its receiver. */
uint8_t cm_request_qp_type(const struct cm_message *request, bool received);

/*
 * The ends as the sender or the receiver sees them, whose path the request
 * has. They are AF_IB when `by_gid`, or when there is no header.
 */
struct cm_ends cm_request_ends(const struct cm_message *request, bool received,
			       bool by_gid);
