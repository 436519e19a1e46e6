/* A capture's records as the packets that a cable would carry. */
#pragma once

#include "cli/capture/pcapng.h"

/* How many packets a record has; 0 if it makes no sense. */
uint32_t record_packets(const struct capture_record *record);
enum medium record_medium(const struct capture_record *record);
/* Build one of them. Ethernet has no FCS. Returns its length. */
uint32_t record_render(const struct capture_record *record,
		       const uint8_t *payload, uint32_t index, uint8_t *packet);
