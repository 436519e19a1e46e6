/*
 * Mellanox's access-register MADs. Each holds an operation TLV and a register
 * TLV, with as much of the register as the sender asks for and the MAD holds.
 */
#include <endian.h>

#include "mgmt/performance/class_port_info.h"
#include "mgmt/performance/performance.h"
#include "mgmt/performance/ppcnt.h"

#define SMP_DATA_OFFSET (64 - sizeof(struct umad_hdr))
#define SMP_DATA_SIZE 64
/* After the vendor key, which is not checked. */
#define VENDOR_DATA_OFFSET 8

#define WORD_SIZE 4
#define OPERATION_TLV_WORDS 4
#define REGISTER_OFFSET ((OPERATION_TLV_WORDS + 1) * WORD_SIZE)

enum {
	TLV_OPERATION = 1,
	TLV_REGISTER = 3,
	CLASS_REGISTER_ACCESS = 1,
	METHOD_QUERY = 1,
	METHOD_WRITE = 2,
};

enum register_status {
	REGISTER_OK,
	REGISTER_UNKNOWN_TLV = 3,
	REGISTER_UNKNOWN,
	REGISTER_BAD_CLASS,
	REGISTER_BAD_METHOD,
	REGISTER_BAD_PARAMETER,
};

static const struct bit_range operation_type = { 0, 5 };
static const struct bit_range operation_words = { 5, 11 };
static const struct bit_range operation_status = { 17, 7 };
static const struct bit_range operation_register = { 32, 16 };
static const struct bit_range operation_is_response = { 48, 1 };
static const struct bit_range operation_method = { 49, 7 };
static const struct bit_range operation_class = { 56, 8 };
static const struct bit_range register_type = { 128, 5 };
/* It counts the TLV's own first word. */
static const struct bit_range register_words = { 133, 11 };

static enum register_status perform(const struct mad_call *call, uint8_t *tlvs,
				    size_t size)
{
	uint64_t method = bit_range_get(tlvs, operation_method);
	size_t length = bit_range_get(tlvs, register_words) * WORD_SIZE;
	uint8_t reg[PPCNT_SIZE] = { 0 };

	if (bit_range_get(tlvs, operation_type) != TLV_OPERATION ||
	    bit_range_get(tlvs, operation_words) != OPERATION_TLV_WORDS ||
	    bit_range_get(tlvs, register_type) != TLV_REGISTER)
		return REGISTER_UNKNOWN_TLV;
	if (bit_range_get(tlvs, operation_class) != CLASS_REGISTER_ACCESS)
		return REGISTER_BAD_CLASS;
	if (method != METHOD_QUERY && method != METHOD_WRITE)
		return REGISTER_BAD_METHOD;
	if (bit_range_get(tlvs, operation_register) != PPCNT_ID)
		return REGISTER_UNKNOWN;
	if (length < WORD_SIZE + PPCNT_HEADER_SIZE)
		return REGISTER_BAD_PARAMETER;

	memcpy(reg, tlvs + REGISTER_OFFSET, PPCNT_HEADER_SIZE);
	if (!ppcnt_access(call->fabric, call->port, method == METHOD_WRITE,
			  reg))
		return REGISTER_BAD_PARAMETER;
	memcpy(tlvs + REGISTER_OFFSET, reg,
	       MIN(length - WORD_SIZE, size - REGISTER_OFFSET));
	return REGISTER_OK;
}

/* The MAD itself succeeds: a refusal is in the operation TLV. */
static uint16_t answer_tlvs(const struct mad_call *call, size_t offset,
			    size_t size)
{
	uint8_t *tlvs = call->mad->data + offset;

	bit_range_put(tlvs, operation_status, perform(call, tlvs, size));
	bit_range_put(tlvs, operation_is_response, true);
	return UMAD_STATUS_SUCCESS;
}

uint16_t register_smp_answer(struct mad_call *call)
{
	return answer_tlvs(call, SMP_DATA_OFFSET, SMP_DATA_SIZE);
}

uint16_t vendor_answer(struct mad_call *call)
{
	switch (be16toh(call->mad->mad_hdr.attr_id)) {
	case UMAD_ATTR_CLASS_PORT_INFO:
		return class_port_info_answer(call->mad, VENDOR_DATA_OFFSET, 0,
					      0);
	case ATTRIBUTE_ACCESS_REGISTER:
		return answer_tlvs(call, VENDOR_DATA_OFFSET,
				   sizeof(call->mad->data) -
					   VENDOR_DATA_OFFSET);
	default:
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	}
}
