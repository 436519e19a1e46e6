/* The model is read once, into JSON, and the text is printed from that. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/json.h"
#include "cli/port_name.h"
#include "cli/status_text.h"
#include "cli/target.h"
#include "fabric/counters.h"
#include "fabric/port.h"
#include "mgmt/cm/addresses.h"
#include "mgmt/cm/listing.h"

/* Beyond this many, the text shows only the first and those with processes. */
#define FEW_HOSTS 32

static json_t *describe_traffic(const struct fabric *fabric, uint32_t port)
{
	static const struct {
		const char *key;
		enum counter counter;
		unsigned int unit;
	} rows[] = {
		{ "sent_packets", COUNTER_XMIT_PACKETS, 1 },
		{ "sent_bytes", COUNTER_XMIT_DATA, COUNTER_DATA_UNIT },
		{ "received_packets", COUNTER_RCV_PACKETS, 1 },
		{ "received_bytes", COUNTER_RCV_DATA, COUNTER_DATA_UNIT },
	};
	json_t *traffic = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		uint64_t value = counter_read(fabric, port, rows[i].counter);

		value = MIN(value, (uint64_t)INT64_MAX / rows[i].unit);
		set_integer(traffic, rows[i].key, value * rows[i].unit);
	}
	return traffic;
}

static json_t *describe_port(const struct fabric *fabric, uint32_t index,
			     uint32_t number)
{
	const struct port *port = fabric_port(fabric, index);

	if (!port)
		return NULL;
	return json_pack("{si ss ss si so si ss sf so}", "port", number,
			 "state", port_state_name(port), "physical_state",
			 port_physical_state_name(port), "lid", port->lid,
			 "guid", json_sprintf("0x%016" PRIx64, port->guid),
			 "lanes", port->lanes, "speed", port_speed(port)->name,
			 "rate_gbps",
			 port->lanes * port_speed(port)->lane_rate / 10.0,
			 "traffic", describe_traffic(fabric, index));
}

static json_t *describe_ip(const struct gid *ip)
{
	return json_string(ip_address_format(ip).text);
}

/* What rdma_cm takes for this adapter, on any host. */
static json_t *describe_addresses(const struct fabric *fabric,
				  struct address_owner owner)
{
	const struct port *port = fabric_port(
		fabric, node_port(fabric_node(fabric, owner.adapter), 1));
	struct gid own = gid_from_ipv4(address_of(fabric, owner));
	json_t *addresses = json_pack("[o]", describe_ip(&own));
	struct gid_entry entry;

	for (uint32_t i = 0; port && port_gid(fabric, port, i, &entry); i++)
		if (entry.type != GID_TYPE_ROCE_V1 &&
		    !ip_is_loopback(&entry.gid) && !gid_equal(&entry.gid, &own))
			json_array_append_new(addresses,
					      describe_ip(&entry.gid));
	return addresses;
}

static json_t *describe_device(const struct fabric *fabric,
			       struct address_owner owner)
{
	const struct node *node = fabric_node(fabric, owner.adapter);
	char name[ADDRESS_NAME_SIZE];
	json_t *ports;

	if (!node)
		return NULL;
	ports = json_array();
	for (uint32_t n = 1; n <= node->port_count; n++)
		json_array_append_new(
			ports, describe_port(fabric, node_port(node, n), n));
	address_name(fabric, owner, name);
	return json_pack(
		"{ss% ss ss so so}", "name", node->device,
		strnlen(node->device, sizeof(node->device)), "link_layer",
		node->link_layer == LINK_ETHERNET ? "Ethernet" : "InfiniBand",
		"hostname", name, "addresses",
		describe_addresses(fabric, owner), "ports", ports);
}

static json_t *describe_host(const struct fabric *fabric, uint32_t index,
			     const struct host *host, json_t *processes)
{
	uint32_t count = load_acquire(&host->adapter_count);
	struct in_addr address = { htonl(host->ipv4) };
	json_t *devices = json_array();

	for (uint32_t i = 0; i < count && i < HOST_MAX_ADAPTERS; i++)
		json_array_append_new(
			devices,
			describe_device(fabric,
					(struct address_owner){
						index, host->adapters[i] }));
	return json_pack("{ss% ss so so}", "name", host->name,
			 strnlen(host->name, sizeof(host->name)), "address",
			 inet_ntoa(address), "devices", devices, "processes",
			 processes);
}

/* The fabric's pids are those of the daemon's namespace. */
static bool shares_pids_with(pid_t daemon_pid)
{
	struct stat own, daemons;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", daemon_pid);
	return !stat("/proc/self/ns/pid", &own) && !stat(path, &daemons) &&
	       own.st_ino == daemons.st_ino;
}

/* The program's name, made safe for a terminal; "" when it is out of sight. */
static json_t *process_name(pid_t pid, bool shares_pids)
{
	char path[32], name[32] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	file = shares_pids ? fopen(path, "re") : NULL;
	if (file) {
		if (fscanf(file, "%31[ -~]", name) != 1)
			name[0] = '\0';
		fclose(file);
	}
	return json_string(name);
}

/* An array for each host that has processes, by the host's name. */
static json_t *describe_processes(const struct fabric *fabric, bool shares_pids)
{
	uint32_t slots = load_acquire(&fabric->member_slots);
	json_t *by_host = json_object();

	for (uint32_t i = 0; i < slots && i < FABRIC_MAX_MEMBERS; i++) {
		const struct member *member = &fabric->members[i];
		bool is_alive = load_acquire(&member->id) != MEMBER_NONE;
		const struct host *host = fabric_host(fabric, member->host);

		if (!is_alive || !host)
			continue;
		if (!json_object_get(by_host, host->name))
			json_object_set_new(by_host, host->name, json_array());
		json_array_append_new(
			json_object_get(by_host, host->name),
			json_pack("{si so}", "pid", member->pid, "name",
				  process_name(member->pid, shares_pids)));
	}
	return by_host;
}

static json_t *describe_hosts(const struct fabric *fabric, bool all,
			      bool shares_pids)
{
	json_t *by_host = describe_processes(fabric, shares_pids);
	json_t *hosts = json_array();
	const struct host *host;

	for (uint32_t i = 0; (host = fabric_host(fabric, i)); i++) {
		json_t *processes = json_object_get(by_host, host->name);

		if (all || !i || processes)
			json_array_append_new(
				hosts, describe_host(fabric, i, host,
						     json_incref(processes)
							     ?: json_array()));
	}
	json_decref(by_host);
	return hosts;
}

static json_t *describe_listeners(int socket, const struct fabric *fabric,
				  bool shares_pids)
{
	json_t *listeners = json_array();
	struct cm_record *ids;
	int count = cm_records_read(socket, &ids);

	for (int i = 0; i < count; i++) {
		const struct host *host = fabric_host(fabric, ids[i].host);

		if (host && ids[i].state == CM_RECORD_LISTENING)
			json_array_append_new(
				listeners,
				json_pack(
					"{ss% ss si so}", "host", host->name,
					strnlen(host->name, sizeof(host->name)),
					"address",
					socket_address_text(&ids[i].own.address)
						.text,
					"pid", ids[i].pid, "name",
					process_name(ids[i].pid, shares_pids)));
	}
	free(ids);
	return listeners;
}

static const char *link_trouble(const struct port *port)
{
	if (port->physical_state != PORT_LINK_UP)
		return "down";
	return port->link.bit_error_rate > 0 ? "noisy" : NULL;
}

/* Each cable counts once, from the end that comes first. */
static json_t *describe_links(const struct fabric *fabric)
{
	json_t *troubled = json_array();
	uint32_t count = 0, active = 0;
	char name[PORT_NAME_SIZE], peer[PORT_NAME_SIZE];
	const struct port *port;

	for (uint32_t i = 0; (port = fabric_port(fabric, i)); i++) {
		if (port->peer == FABRIC_NONE || port->peer < i)
			continue;
		count++;
		active += port->state == PORT_ACTIVE;
		if (link_trouble(port))
			json_array_append_new(
				troubled,
				json_pack("{ss ss ss}", "port",
					  port_name(fabric, i, name), "peer",
					  port_name(fabric, port->peer, peer),
					  "trouble", link_trouble(port)));
	}
	return json_pack("{si si so}", "count", count, "active", active,
			 "troubled", troubled);
}

static uint32_t count_switches(const struct fabric *fabric)
{
	const struct node *node;
	uint32_t count = 0;

	for (uint32_t i = 0; (node = fabric_node(fabric, i)); i++)
		count += node->type == NODE_SWITCH;
	return count;
}

/* A file's name need not be UTF-8, and is no reason to fail. */
static json_t *describe_origin(const struct fabric_origin *origin)
{
	json_t *name = json_stringn(
		origin->topology,
		strnlen(origin->topology, sizeof(origin->topology)));

	return name ? name : json_string("?");
}

static json_t *describe_fabric(const struct target *target,
			       const struct fabric *fabric, bool all_hosts)
{
	pid_t daemon_pid = 0;
	bool shares_pids;

	socket_peer(target->socket, &daemon_pid);
	shares_pids = shares_pids_with(daemon_pid);
	return json_pack(
		"{ss ss si so ss si si so so so}", "fabric", target->name,
		"directory", target->directory, "daemon_pid", daemon_pid,
		"topology",
		fabric->origin.digest ? describe_origin(&fabric->origin)
				      : json_null(),
		"sm", fabric->sm_node == FABRIC_NONE ? "none" : "builtin",
		"host_count", fabric->hosts.count, "switch_count",
		count_switches(fabric), "links", describe_links(fabric),
		"hosts", describe_hosts(fabric, all_hosts, shares_pids),
		"listeners",
		describe_listeners(target->socket, fabric, shares_pids));
}

static int status(const struct arguments *arguments)
{
	struct fabric *fabric;
	struct target target;
	json_t *description;

	if (target_connect(&target, arguments) ||
	    target_attach(&target, NULL, &fabric))
		return EXIT_FAILURE;
	description = describe_fabric(&target, fabric,
				      arguments->option[OPTION_ALL] ||
					      arguments->option[OPTION_JSON] ||
					      fabric->hosts.count <= FEW_HOSTS);
	if (!description)
		return refuse(EXIT_FAILURE,
			      "cannot describe %s: its path is not UTF-8, or "
			      "memory has run out",
			      target.directory);
	if (arguments->option[OPTION_JSON])
		print_json(description, JSON_INDENT(2));
	else
		status_print(description);
	json_decref(description);
	return EXIT_SUCCESS;
}

const struct command status_command = {
	.name = "status",
	.usage = "[OPTION]...",
	.summary = "Show a fabric's hosts, ports, traffic and processes",
	.options = TAKES(FABRIC) | TAKES(ALL) | TAKES(JSON),
	.run = status,
};
