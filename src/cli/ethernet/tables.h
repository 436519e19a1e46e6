/* The steering tables as JSON, from which `flows` also prints its text. */
#pragma once

#include "cli/json.h"
#include "cli/target.h"
#include "steering/steering.h"

/* Others may change them meanwhile. */
struct tables {
	struct fabric *fabric;
	const struct steering *steering;
};

extern const char *const drop_reason_names[DROP_REASON_COUNT];

/* Looking needs no membership. NULL after a line that says why. */
const struct steering *tables_map(const struct target *target);

/* An object with the arrays "rules", "rss" and "drops". */
json_t *tables_describe(const struct tables *tables);
json_t *tables_describe_rule(const struct tables *tables, uint32_t index);

/* "rule 3 (pid 71, priority 0): MATCH -> ACTIONS", with no newline. */
void print_rule(const json_t *rule);
void print_actions(FILE *out, const json_t *rule);
void print_tables(const json_t *description);
