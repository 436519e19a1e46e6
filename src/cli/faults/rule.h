/* A fault rule as users write it. Errors print why. */
#pragma once

#include "cli/target.h"

#define RULE_OPTIONS                                                           \
	(TAKES(PORT) | TAKES(QP) | TAKES(OPCODE) | TAKES(PROBABILITY) |        \
	 TAKES(AFTER) | TAKES(TIMES) | TAKES(SEED))

struct parsed_rule {
	struct fault fault;
	/* The PORT as given, which only a fabric can resolve; or NULL. */
	const char *port;
};

/*
 * `words` are the kind and its value. With `before_start` no program runs yet,
 * so an event waits for a request.
 */
bool rule_parse(char *const *words, const struct arguments *arguments,
		bool before_start, struct parsed_rule *rule);
/* With a `pidfd` other than -1, it lasts as long as that process. */
bool rule_add(struct target *target, const struct parsed_rule *rule, int pidfd);
/* One line, with its hits. */
void rule_print(const struct fabric *fabric, const struct fault_rule *rule);
