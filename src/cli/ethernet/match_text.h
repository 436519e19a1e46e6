/* A rule's match and a frame's fields, in words. */
#pragma once

#include <jansson.h>

#include "wire/frame.h"

/* A string such as "ipv4 dst_ip 10.0.0.0/8 udp dst_port 53", or "any". */
json_t *match_text(const union flow_key *value, const union flow_key *mask);

/* The names of `enum ibv_rx_hash_fields`, as an array. */
json_t *hash_field_names(uint32_t fields);
/* Those fields of a frame, as match_text() gives them, or "nothing". */
json_t *hashed_text(const union flow_key *key, uint32_t fields);
