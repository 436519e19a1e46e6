/* Management datagrams: the packet around one, and what its header implies. */
#pragma once

#include <endian.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sm.h>

/* libibumad and Linux each define this name. Neither's is used here. */
#define ib_user_mad linux_ib_user_mad
#include <rdma/ib_user_mad.h>
#undef ib_user_mad

#include "base/util.h"
#include "wire/gid.h"
#include "wire/segment.h"

#define MAD_SIZE sizeof(struct umad_packet)
#define MAD_SMI_QPN 0
#define MAD_GSI_QPN 1
#define SMP_CLASS_VERSION 1

/* A MAD on its way. Integers outside `mad` are in host order. */
struct mad_packet {
	uint16_t source_lid;
	uint16_t dest_lid;
	uint16_t pkey;
	uint8_t service_level;
	uint32_t dest_qpn;
	/* The rest of the address counts only with a GRH. */
	bool global;
	uint8_t traffic_class;
	uint8_t hop_limit;
	uint32_t flow_label;
	struct gid source_gid;
	struct gid dest_gid;
	union {
		struct umad_packet mad;
		struct umad_hdr header;
		struct umad_smp smp;
		struct umad_vendor_packet vendor;
		struct umad_rmpp_packet rmpp;
		struct umad_sa_packet sa;
	};
};

static inline bool mad_class_is_smp(uint8_t class)
{
	return class == UMAD_CLASS_SUBN_LID_ROUTED ||
	       class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

static inline uint32_t mad_class_qpn(uint8_t class)
{
	return mad_class_is_smp(class) ? MAD_SMI_QPN : MAD_GSI_QPN;
}

static inline bool mad_class_has_oui(uint8_t class)
{
	return class >= UMAD_CLASS_VENDOR_RANGE2_START &&
	       class <= UMAD_CLASS_VENDOR_RANGE2_END;
}

static inline uint32_t mad_oui(const uint8_t oui[3])
{
	return oui[0] << 16 | oui[1] << 8 | oui[2];
}

/* The bytes that each RMPP segment repeats, or 0 for a class without RMPP. */
static inline size_t mad_rmpp_data_offset(uint8_t class)
{
	if (class == UMAD_CLASS_SUBN_ADM)
		return offsetof(struct umad_sa_packet, data);
	if (class == UMAD_CLASS_DEVICE_MGMT || class == UMAD_CLASS_DEVICE_ADM ||
	    class == UMAD_CLASS_BIS)
		return offsetof(struct umad_dm_packet, data);
	return mad_class_has_oui(class)
		       ? offsetof(struct umad_vendor_packet, data)
		       : 0;
}

/* Reads the two headers only, so the MAD may be short. */
static inline bool mad_is_rmpp(const struct umad_rmpp_packet *mad)
{
	return mad_rmpp_data_offset(mad->mad_hdr.mgmt_class) &&
	       mad->rmpp_hdr.rmpp_rtime_flags & UMAD_RMPP_FLAG_ACTIVE;
}

/* The top half of a request's TID says which agent gets the response. */
static inline uint32_t mad_tid_prefix(const struct umad_hdr *header)
{
	return be64toh(header->tid) >> 32;
}

static inline bool mad_is_directed(const struct umad_hdr *header)
{
	return header->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

static inline bool mad_is_returning(const struct umad_hdr *header)
{
	return be16toh(header->status) & UMAD_SMP_DIRECTION;
}

/* Baseboard management marks its responses in the modifier. */
static inline bool mad_is_response(const struct umad_hdr *header)
{
	return header->method & UMAD_METHOD_RESP_MASK ||
	       header->method == UMAD_METHOD_TRAP_REPRESS ||
	       (header->mgmt_class == UMAD_CLASS_BM &&
		be32toh(header->attr_mod) & 1);
}

static inline bool mad_is_get_or_set(const struct umad_hdr *header)
{
	return header->method == UMAD_METHOD_GET ||
	       header->method == UMAD_METHOD_SET;
}

/* Turn a request's header into its response's. */
static inline void mad_set_response(struct umad_hdr *header, uint16_t status)
{
	header->method = header->method == UMAD_METHOD_SET
				 ? UMAD_METHOD_GET_RESP
				 : header->method | UMAD_METHOD_RESP_MASK;
	header->status = htobe16(
		status | (mad_is_directed(header) ? UMAD_SMP_DIRECTION : 0));
}

/* The datagram that carries it, less its ports and payload. */
static inline struct segment mad_segment(const struct mad_packet *packet,
					 uint32_t psn)
{
	bool is_smp = packet->dest_qpn == MAD_SMI_QPN;

	return (struct segment){
		.operation = OP_SEND,
		.service = SERVICE_UD,
		.flags = SEGMENT_FIRST | SEGMENT_LAST,
		.pkey = packet->pkey,
		.psn = psn & PSN_MASK,
		.dest_qpn = packet->dest_qpn,
		.source_qpn = is_smp ? MAD_SMI_QPN : MAD_GSI_QPN,
		.mtu_shift = MTU_MAX_SHIFT,
		.length = MAD_SIZE,
		.datagram.qkey = is_smp ? 0 : UMAD_QKEY,
	};
}
