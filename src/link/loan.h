/*
 * Large payloads cross in one copy, made by both ends at once: the consumer
 * reads the first half from the producer's memory, and offers the producer
 * the writing of the second.
 */
#pragma once

#include "link/inbound.h"

/* Copy part of a loan. Returns false if it was withdrawn or is unreadable. */
bool loan_fetch(const struct arrival *arrival, uint32_t from, uint8_t *to,
		uint32_t length);

/* Do what a peer that holds our loans offers. Returns false if nothing. */
bool loan_help(struct peer *peer);
