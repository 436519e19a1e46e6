#include "cli/status_text.h"

/* How many links that need a look are named. */
#define FEW_LINKS 10

static void print_port(const json_t *device, const json_t *port)
{
	const json_t *traffic = json_object_get(port, "traffic");

	printf("  %s/%lld  %-10s  %-6s  %g Gb/s (%lldX %s)  GUID %s",
	       text_at(device, "name"), integer_at(port, "port"),
	       text_at(device, "link_layer"), text_at(port, "state"),
	       json_real_value(json_object_get(port, "rate_gbps")),
	       integer_at(port, "lanes"), text_at(port, "speed"),
	       text_at(port, "guid"));
	if (integer_at(port, "lid"))
		printf("  LID %lld", integer_at(port, "lid"));
	printf("\n    sent %lld packets, %lld bytes; "
	       "received %lld packets, %lld bytes\n",
	       integer_at(traffic, "sent_packets"),
	       integer_at(traffic, "sent_bytes"),
	       integer_at(traffic, "received_packets"),
	       integer_at(traffic, "received_bytes"));
}

static void print_addresses(const json_t *device)
{
	const json_t *addresses = json_object_get(device, "addresses");

	printf("    rdma_cm: %s", text_at(device, "hostname"));
	for (size_t i = 0; i < json_array_size(addresses); i++)
		printf(", %s", json_string_value(json_array_get(addresses, i)));
	putchar('\n');
}

static void print_listeners(const json_t *listeners)
{
	for (size_t i = 0; i < json_array_size(listeners); i++) {
		const json_t *listener = json_array_get(listeners, i);

		printf("%s  %s  %s  pid %lld  %s\n",
		       i ? "" : "\nrdma_cm listeners:\n",
		       text_at(listener, "host"), text_at(listener, "address"),
		       integer_at(listener, "pid"), text_at(listener, "name"));
	}
}

static void print_host(const json_t *host)
{
	const json_t *devices = json_object_get(host, "devices");
	const json_t *processes = json_object_get(host, "processes");

	printf("\n%s  %s\n", text_at(host, "name"), text_at(host, "address"));
	for (size_t i = 0; i < json_array_size(devices); i++) {
		const json_t *device = json_array_get(devices, i);
		const json_t *ports = json_object_get(device, "ports");

		for (size_t n = 0; n < json_array_size(ports); n++)
			print_port(device, json_array_get(ports, n));
		print_addresses(device);
	}
	for (size_t i = 0; i < json_array_size(processes); i++) {
		const json_t *process = json_array_get(processes, i);

		printf("  pid %lld  %s\n", integer_at(process, "pid"),
		       text_at(process, "name"));
	}
}

static void print_summary(const json_t *fabric)
{
	const json_t *links = json_object_get(fabric, "links");
	const json_t *troubled = json_object_get(links, "troubled");
	size_t count = json_array_size(troubled);

	printf("hosts: %lld, switches: %lld, links: %lld (%lld ACTIVE), "
	       "SM: %s\n",
	       integer_at(fabric, "host_count"),
	       integer_at(fabric, "switch_count"), integer_at(links, "count"),
	       integer_at(links, "active"), text_at(fabric, "sm"));
	for (size_t i = 0; i < MIN(count, FEW_LINKS); i++) {
		const json_t *link = json_array_get(troubled, i);

		printf("  %s: %s to %s\n", text_at(link, "trouble"),
		       text_at(link, "port"), text_at(link, "peer"));
	}
	if (count > FEW_LINKS)
		printf("  and %zu more, which --json lists\n",
		       count - FEW_LINKS);
}

void status_print(const json_t *fabric)
{
	const json_t *hosts = json_object_get(fabric, "hosts");
	long long left_out = integer_at(fabric, "host_count") -
			     (long long)json_array_size(hosts);

	printf("fabric '%s' in %s, daemon pid %lld\n",
	       text_at(fabric, "fabric"), text_at(fabric, "directory"),
	       integer_at(fabric, "daemon_pid"));
	print_summary(fabric);
	for (size_t i = 0; i < json_array_size(hosts); i++)
		print_host(json_array_get(hosts, i));
	if (left_out > 0)
		printf("\nand %lld idle hosts, which --all shows\n", left_out);
	print_listeners(json_object_get(fabric, "listeners"));
}
