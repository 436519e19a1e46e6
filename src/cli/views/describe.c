#include "cli/views/describe.h"

#include <infiniband/verbs.h>

#include "cli/views/text.h"
#include "wire/qp_state.h"

#define ACTION_SIZE 96
/* port_speed() counts in units of 100 Mb/s. */
#define RATE_UNIT_BYTES (100e6 / 8)

#define KEYS(name)                                                             \
	{                                                                      \
		name, name "_per_second"                                       \
	}
#define TRAFFIC_KEYS(unit)                                                     \
	KEYS("sent_bytes"), KEYS("received_bytes"), KEYS("sent_" unit),        \
		KEYS("received_" unit), KEYS("errors"), KEYS("retries"),       \
		KEYS("drops")

static const struct keys {
	const char *total, *rate;
} metric_keys[SUBJECT_COUNT][METRIC_COUNT] = {
	[SUBJECT_PORTS] = { TRAFFIC_KEYS("packets") },
	[SUBJECT_QPS] = { TRAFFIC_KEYS("messages") },
	[SUBJECT_FLOWS] = { [METRIC_RECEIVED] = KEYS("hits") },
};

static const char *const type_names[] = {
	[IBV_QPT_RC] = "RC",
	[IBV_QPT_UC] = "UC",
	[IBV_QPT_UD] = "UD",
	[IBV_QPT_RAW_PACKET] = "RAW",
	[IBV_QPT_XRC_SEND] = "XRC_INI",
	[IBV_QPT_XRC_RECV] = "XRC_TGT",
};

static const char *type_of(const struct row *row)
{
	if (row->qp.is_work_queue)
		return "WQ";
	return row->qp.type < ARRAY_SIZE(type_names) ? type_names[row->qp.type]
						     : NULL;
}

static json_t *describe_port_name(const struct sample *sample, uint32_t port)
{
	char name[PORT_LABEL_SIZE];

	return json_string(port_label(sample->tables.fabric, port, name));
}

static json_t *describe_process(const struct process *process)
{
	return json_pack("{si ss}", "pid", process->pid, "command",
			 process->command);
}

static json_t *describe_users(const struct sample *sample,
			      const struct row *row)
{
	json_t *users = json_array();

	for (size_t i = 0; row->is_open && i < FABRIC_MAX_MEMBERS; i++)
		if (process_has_port(&sample->processes[i], row->port))
			json_array_append_new(
				users, describe_process(&sample->processes[i]));
	return users;
}

static json_t *describe_port(const struct sample *sample, const struct row *row)
{
	const struct port *port = fabric_port(sample->tables.fabric, row->port);
	double capacity =
		port->lanes * port_speed(port)->lane_rate * RATE_UNIT_BYTES;
	double busier = MAX(row->rate[METRIC_SENT_BYTES],
			    row->rate[METRIC_RECEIVED_BYTES]);

	return json_pack("{so ss sf ss? so}", "port",
			 describe_port_name(sample, row->port), "state",
			 port_state_name(port), "load",
			 capacity ? busier / capacity : 0, "cause",
			 row->reading.cause, "processes",
			 describe_users(sample, row));
}

/* Its port where a route leads to one, and otherwise its address. */
static json_t *describe_peer(const struct sample *sample, const struct row *row)
{
	const struct address *address = &row->qp.address;
	struct route route;

	route_walk(sample->tables.fabric, row->port, address, &route);
	if (route.dest != FABRIC_NONE)
		return describe_port_name(sample, route.dest);
	if (address->lid)
		return json_sprintf("lid:%u", address->lid);
	return json_string(ip_address_format(&address->gid).text);
}

static json_t *describe_qp(const struct sample *sample, const struct row *row)
{
	bool has_peer = row->qp.dest_qpn && row->qp.state != IBV_QPS_RESET;

	return json_pack("{si so ss? ss? so? so? ss?}", "qp", row->number,
			 "port", describe_port_name(sample, row->port), "type",
			 type_of(row), "state", qp_state_name(row->qp.state),
			 "peer", has_peer ? describe_peer(sample, row) : NULL,
			 "peer_qp",
			 has_peer ? json_integer(row->qp.dest_qpn) : NULL,
			 "cause", row->reading.cause);
}

/* The sample holds only its hits, and it may have been destroyed since. */
static json_t *describe_flow(const struct sample *sample, const struct row *row)
{
	const struct steering *steering = sample->tables.steering;
	char action[ACTION_SIZE] = "";
	json_t *rule;
	FILE *out;

	if (!load_relaxed(&steering->rules[row->number].group) ||
	    steering->rule_rests[row->number].member != row->member)
		return json_pack("{si so ss}", "id", row->number, "port",
				 describe_port_name(sample, row->port),
				 "action", "gone");
	rule = tables_describe_rule(&sample->tables, row->number);
	out = fmemopen(action, sizeof(action), "w");
	if (out) {
		print_actions(out, rule);
		fclose(out);
	}
	json_object_set_new(rule, "action", json_string(action));
	return rule;
}

json_t *describe_row(const struct sample *sample, enum subject subject,
		     const struct row *row)
{
	static json_t *(*const describers[])(const struct sample *,
					     const struct row *) = {
		[SUBJECT_PORTS] = describe_port,
		[SUBJECT_QPS] = describe_qp,
		[SUBJECT_FLOWS] = describe_flow,
	};
	const struct process *owner = sample_process(sample, row->member);
	json_t *object = describers[subject](sample, row);

	if (owner)
		json_object_update_new(object, describe_process(owner));
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const struct keys *keys = &metric_keys[subject][metric];

		if (!keys->total)
			continue;
		set_integer(object, keys->total, row->reading.total[metric]);
		json_object_set_new(object, keys->rate,
				    json_real(row->rate[metric]));
	}
	return object;
}
