#include "cli/ethernet/tables.h"

#include "base/array.h"
#include "base/log.h"
#include "base/shared_memory.h"
#include "cli/ethernet/match_text.h"
#include "cli/port_name.h"
#include "fabric/member.h"

const char *const drop_reason_names[DROP_REASON_COUNT] = {
	[DROP_NO_RULE] = "no_rule",
	[DROP_BY_RULE] = "drop_rule",
	[DROP_BY_EGRESS_RULE] = "egress_drop_rule",
	[DROP_OWN_FRAME] = "own_frame",
	[DROP_QUEUE_NOT_READY] = "queue_not_ready",
	[DROP_NO_RECEIVE] = "no_receive",
	[DROP_RECEIVER_STALLED] = "receiver_stalled",
	[DROP_BAD_LENGTH] = "bad_length",
};

static const char *const kind_names[RULE_KIND_COUNT] = {
	[RULE_NORMAL] = "normal",
	[RULE_MULTICAST] = "multicast",
	[RULE_DEFAULT] = "default",
	[RULE_SNIFFER] = "sniffer",
};

const struct steering *tables_map(const struct target *target)
{
	struct request request = { .type = REQUEST_STEERING };
	const struct steering *steering;
	struct message_fds take;
	struct reply reply;
	int err = daemon_call(target->socket, &request, NULL, &reply, &take);

	if (err)
		return refuse(NULL, "fabric '%s' gave no steering tables: %s",
			      target->name, strerror(-err));
	steering = shared_memory_map(take.fd[0], sizeof(*steering));
	if (!steering)
		log_line("cannot map the steering tables: %m");
	message_fds_close(&take);
	return steering;
}

static json_t *describe_port(const struct tables *tables, uint32_t port)
{
	char name[PORT_NAME_SIZE];

	return json_string(port_name(tables->fabric, port, name));
}

static pid_t pid_of(const struct tables *tables, uint32_t member)
{
	return fabric_member(tables->fabric, member)->pid;
}

static json_t *describe_counter(const struct tables *tables, uint32_t index)
{
	const struct flow_counter *counter =
		&tables->steering->counters[index % STEERING_COUNTERS];

	return json_pack("{si sI sI}", "id", index, "packets",
			 (json_int_t)tally_read(&counter->packets), "bytes",
			 (json_int_t)tally_read(&counter->bytes));
}

json_t *tables_describe_rule(const struct tables *tables, uint32_t index)
{
	const struct rule rule = tables->steering->rules[index];
	const struct rule_group *group =
		&tables->steering->groups[rule.group % STEERING_GROUPS];
	const struct rule_rest *rest = &tables->steering->rule_rests[index];
	const struct rule_action *action = &rule.action;
	union flow_key value, mask;
	json_t *object;

	rule_expand(tables->steering, index, &value, &mask);
	object = json_pack(
		"{si so si ss ss si so sb sb sI}", "id", index, "port",
		describe_port(tables, group->port), "pid",
		pid_of(tables, rest->member), "direction",
		group->direction == DIRECTION_SEND ? "send" : "receive", "kind",
		kind_names[group->kind % RULE_KIND_COUNT], "priority",
		rest->priority, "match", match_text(&value, &mask), "drop",
		action->flags & RULE_DROPS, "dont_trap",
		(action->flags & RULE_CONTINUES) && group->kind != RULE_SNIFFER,
		"hits",
		(json_int_t)tally_read(
			&tables->steering->rule_hits[index].frames));
	if (action->hash)
		set_integer(object, "rss", action->hash);
	else if (action->qpn)
		set_integer(object, "queue", action->qpn);
	if (action->tag)
		set_integer(object, "tag", action->tag);
	if (action->counter)
		json_object_set_new(object, "counter",
				    describe_counter(tables, action->counter));
	return object;
}

static uint32_t extent_of(const struct tables *tables,
			  enum steering_resource resource, uint32_t capacity)
{
	uint32_t extent = load_acquire(&tables->steering->extent[resource]);

	return MIN(extent, capacity);
}

struct place {
	/* The port, the direction and the level. */
	uint64_t table;
	uint32_t rule;
};

static int compare_places(const void *a, const void *b)
{
	const struct place *left = a, *right = b;

	return COMPARE(left->table, right->table)
		       ?: COMPARE(left->rule, right->rule);
}

/* Port by port, in the order in which they are tried. */
static json_t *describe_rules(const struct tables *tables)
{
	const struct steering *steering = tables->steering;
	uint32_t extent = extent_of(tables, RESOURCE_RULE, STEERING_RULES);
	struct place *places = calloc(extent + 1, sizeof(*places));
	size_t count = 0;
	json_t *rules;

	if (!places)
		return NULL;
	for (uint32_t i = 1; i < extent; i++) {
		uint32_t index = load_relaxed(&steering->rules[i].group);
		const struct rule_group *group =
			&steering->groups[index % STEERING_GROUPS];

		if (index)
			places[count++] =
				(struct place){ (uint64_t)group->port << 16 |
							group->direction << 8 |
							group->level,
						i };
	}
	qsort(places, count, sizeof(*places), compare_places);
	rules = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(
			rules, tables_describe_rule(tables, places[i].rule));
	free(places);
	return rules;
}

/* `by_number` is an index of `queues`. */
static json_t *find_or_add_queue(json_t *queues, json_t *by_number,
				 uint32_t number)
{
	char key[sizeof("ffffffff")];

	snprintf(key, sizeof(key), "%x", number);
	if (!json_object_get(by_number, key) &&
	    !json_object_set_new(by_number, key,
				 json_pack("{si}", "queue", number)))
		json_array_append(queues, json_object_get(by_number, key));
	return json_object_get(by_number, key);
}

/* A queue that has several entries of the table is listed once. */
static json_t *describe_queues(const struct rss_hash *hash, uint32_t entries,
			       uint64_t *total)
{
	json_t *queues = json_array(), *by_number = json_object(), *queue;

	for (uint32_t i = 0; i < entries; i++) {
		uint64_t hits = tally_read(&hash->hits[i]);

		queue = find_or_add_queue(queues, by_number, hash->queues[i]);
		set_integer(queue, "entries", integer_at(queue, "entries") + 1);
		set_integer(queue, "hits", integer_at(queue, "hits") + hits);
		*total += hits;
	}
	json_decref(by_number);
	for (size_t i = 0; (queue = json_array_get(queues, i)); i++)
		json_object_set_new(
			queue, "share",
			json_real((double)integer_at(queue, "hits") /
				  (double)MAX(*total, 1)));
	return queues;
}

static json_t *describe_hashes(const struct tables *tables)
{
	uint32_t extent = extent_of(tables, RESOURCE_HASH, STEERING_HASHES);
	json_t *hashes = json_array();

	for (uint32_t i = 1; i < extent; i++) {
		const struct rss_hash *hash = &tables->steering->hashes[i];
		uint32_t entries = load_acquire(&hash->queue_count);
		uint64_t total = 0;
		json_t *queues;

		if (!entries || entries > HASH_MAX_QUEUES)
			continue;
		queues = describe_queues(hash, entries, &total);
		json_array_append_new(
			hashes,
			json_pack("{si so si so si sI so}", "id", i, "port",
				  describe_port(tables, hash->port), "pid",
				  pid_of(tables, hash->member), "fields",
				  hash_field_names(hash->fields), "entries",
				  entries, "hits", (json_int_t)total, "queues",
				  queues));
	}
	return hashes;
}

static json_t *describe_drops(const struct tables *tables)
{
	json_t *drops = json_array();

	for (uint32_t port = 0;
	     port < STEERING_PORTS && fabric_port(tables->fabric, port); port++)
		for (size_t i = 0; i < DROP_REASON_COUNT; i++) {
			json_int_t frames = load_relaxed(
				&tables->steering->ports[port].drops[i]);

			if (!frames)
				continue;
			json_array_append_new(
				drops, json_pack("{so ss sI}", "port",
						 describe_port(tables, port),
						 "reason", drop_reason_names[i],
						 "frames", frames));
		}
	return drops;
}

json_t *tables_describe(const struct tables *tables)
{
	return json_pack("{so so so}", "rules", describe_rules(tables), "rss",
			 describe_hashes(tables), "drops",
			 describe_drops(tables));
}
