/* The names that fault rules are written with. */
#pragma once

#include "fabric/faults.h"

#define OPCODES(name) (1U << ON_##name)
#define OPCODES_OF_ATOMICS (OPCODES(COMPARE_SWAP) | OPCODES(FETCH_ADD))
#define OPCODES_OF_REQUESTS                                                    \
	(OPCODES(SEND) | OPCODES(WRITE) | OPCODES(READ) | OPCODES_OF_ATOMICS | \
	 OPCODES(FRAME))
/* All packets but MADs. */
#define OPCODES_OF_DATA                                                        \
	(OPCODES_OF_REQUESTS | OPCODES(READ_RESPONSE) |                        \
	 OPCODES(ATOMIC_RESPONSE) | OPCODES(ACK) | OPCODES(NAK))

struct word {
	const char *name;
	uint64_t value;
};

struct vocabulary {
	/* As in "'x' is not ...". */
	const char *noun;
	/* What the C name has in front, which may be given too. */
	const char *prefix;
	/* Up to one with no name. */
	const struct word *words;
};

extern const struct vocabulary kind_words, opcode_words, status_words,
	event_words, verb_words, errno_words, time_units, rate_units;

/*
 * Case does not count, and '-' is '_'. Returns NULL after a line that names the
 * choices. `text` may be NULL, for a word that is missing.
 */
const struct word *word_find(const struct vocabulary *vocabulary,
			     const char *text);
/* The first with that value, or "?". */
const char *word_name(const struct vocabulary *vocabulary, uint64_t value);
