#include "mgmt/performance/class_port_info.h"

#include <endian.h>

/* 4.096 us times 2 to this power: about a second. */
#define RESPONSE_TIME 18
#define RESPONSE_TIME_BITS 5

uint16_t class_port_info_answer(struct umad_packet *mad, size_t offset,
				uint16_t capabilities, uint32_t capabilities2)
{
	struct umad_class_port_info info = {
		.base_ver = UMAD_BASE_VERSION,
		.class_ver = mad->mad_hdr.class_version,
		.cap_mask = htobe16(capabilities),
		.cap_mask2_resp_time = htobe32(
			capabilities2 << RESPONSE_TIME_BITS | RESPONSE_TIME),
	};

	if (mad->mad_hdr.method != UMAD_METHOD_GET)
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	memset(mad->data + offset, 0, sizeof(mad->data) - offset);
	memcpy(mad->data + offset, &info, sizeof(info));
	return UMAD_STATUS_SUCCESS;
}
