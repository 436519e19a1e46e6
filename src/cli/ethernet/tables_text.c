/* What tables.c describes, for people. */
#include <stdio.h>

#include "cli/ethernet/tables.h"

static bool flag_at(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

void print_actions(FILE *out, const json_t *rule)
{
	const json_t *counter = json_object_get(rule, "counter");

	if (flag_at(rule, "drop"))
		fprintf(out, "drop");
	else if (integer_at(rule, "rss"))
		fprintf(out, "rss %lld", integer_at(rule, "rss"));
	else if (integer_at(rule, "queue"))
		fprintf(out, "queue %#llx", integer_at(rule, "queue"));
	else
		fprintf(out, "allow");
	if (integer_at(rule, "tag"))
		fprintf(out, ", tag %lld", integer_at(rule, "tag"));
	if (counter)
		fprintf(out, ", counter %lld", integer_at(counter, "id"));
	if (flag_at(rule, "dont_trap"))
		fprintf(out, ", continue");
}

void print_rule(const json_t *rule)
{
	const char *kind = text_at(rule, "kind");

	printf("rule %lld (pid %lld, ", integer_at(rule, "id"),
	       integer_at(rule, "pid"));
	if (!strcmp(text_at(rule, "direction"), "send"))
		printf("egress, ");
	if (strcmp(kind, "normal"))
		printf("%s", kind);
	else
		printf("priority %lld", integer_at(rule, "priority"));
	printf("): %s -> ", text_at(rule, "match"));
	print_actions(stdout, rule);
}

static void print_rules(const json_t *rules)
{
	const char *port = "";
	const json_t *rule;

	if (!json_array_size(rules))
		puts("no rules");
	for (size_t i = 0; (rule = json_array_get(rules, i)); i++) {
		if (strcmp(port, text_at(rule, "port"))) {
			port = text_at(rule, "port");
			printf("%srules on %s\n", i ? "\n" : "", port);
		}
		printf("%10lld hits  ", integer_at(rule, "hits"));
		print_rule(rule);
		putchar('\n');
	}
}

static void print_hash(const json_t *hash)
{
	const json_t *fields = json_object_get(hash, "fields");
	const json_t *queues = json_object_get(hash, "queues");
	const json_t *item;

	printf("\nrss %lld on %s (pid %lld, %lld entries):",
	       integer_at(hash, "id"), text_at(hash, "port"),
	       integer_at(hash, "pid"), integer_at(hash, "entries"));
	for (size_t i = 0; (item = json_array_get(fields, i)); i++)
		printf(" %s", json_string_value(item));
	puts(json_array_size(fields) ? "" : " no fields");
	for (size_t i = 0; (item = json_array_get(queues, i)); i++)
		printf("%10lld hits  %5.1f%%  queue %#llx\n",
		       integer_at(item, "hits"),
		       100 * json_real_value(json_object_get(item, "share")),
		       integer_at(item, "queue"));
}

static void print_drops(const json_t *drops)
{
	const char *port = "";
	const json_t *drop;

	for (size_t i = 0; (drop = json_array_get(drops, i)); i++) {
		if (strcmp(port, text_at(drop, "port"))) {
			port = text_at(drop, "port");
			printf("\ndrops on %s\n", port);
		}
		printf("%10lld frames  %s\n", integer_at(drop, "frames"),
		       text_at(drop, "reason"));
	}
}

void print_tables(const json_t *description)
{
	const json_t *hashes = json_object_get(description, "rss"), *hash;

	print_rules(json_object_get(description, "rules"));
	for (size_t i = 0; (hash = json_array_get(hashes, i)); i++)
		print_hash(hash);
	print_drops(json_object_get(description, "drops"));
}
