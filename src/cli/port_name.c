#include "cli/port_name.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "cli/options.h"

static const struct node *find_by_guid(const struct fabric *fabric,
				       const char *text)
{
	char *end;
	uint64_t guid = strtoull(text, &end, 16);
	const struct node *node;

	for (uint32_t i = 0; !*end && (node = fabric_node(fabric, i)); i++)
		if (node->guid == guid)
			return node;
	return refuse(NULL, "no node has the GUID %s", text);
}

static const struct node *find_device(const struct fabric *fabric,
				      const struct host *host, const char *name)
{
	char choices[CHOICES_SIZE] = "";

	for (uint32_t i = 0; i < MIN(host->adapter_count, HOST_MAX_ADAPTERS);
	     i++) {
		const struct node *node =
			fabric_node(fabric, host->adapters[i]);

		if (node && !strcmp(node->device, name))
			return node;
		if (node)
			choices_add(choices, "", node->device);
	}
	return refuse(NULL, "host %s has no device '%s': choose from %s",
		      host->name, name, choices);
}

/* `text` is what stands before the port's number. It may be changed. */
static const struct node *find_node(const struct fabric *fabric,
				    uint32_t host_index, char *text)
{
	char *device = strchr(text, '/');
	const struct host *host;

	if (!device && !strncasecmp(text, "0x", 2))
		return find_by_guid(fabric, text);
	if (device) {
		*device++ = '\0';
		host_index = fabric_find_host(fabric, text);
	}
	host = fabric_host(fabric, host_index);
	if (!host)
		return refuse(
			NULL,
			"there is no host '%s': `softhca status` lists them",
			text);
	return find_device(fabric, host, device ? device : text);
}

uint32_t port_name_resolve(const struct fabric *fabric, uint32_t host,
			   const char *text)
{
	const char *slash = strrchr(text, '/');
	char owner[PORT_NAME_SIZE], *end = NULL;
	unsigned long number = 0;
	const struct node *node;
	uint32_t port;

	if (slash && isdigit((unsigned char)slash[1]))
		number = strtoul(slash + 1, &end, 10);
	if (!end || *end || (size_t)(slash - text) >= sizeof(owner))
		return refuse(FABRIC_NONE,
			      "'%s' is not a port: write mlx5_0/1, "
			      "HOST/mlx5_0/1 or 0xGUID/1",
			      text);
	snprintf(owner, sizeof(owner), "%.*s", (int)(slash - text), text);
	node = find_node(fabric, host, owner);
	if (!node)
		return FABRIC_NONE;
	port = node_port(node, MIN(number, UINT32_MAX));
	if (port == FABRIC_NONE)
		explain("there is no port %s: choose from %u to %u", text,
			node->type != NODE_SWITCH, node->port_count);
	return port;
}

const char *port_name(const struct fabric *fabric, uint32_t port,
		      char name[PORT_NAME_SIZE])
{
	const struct port *entry = fabric_port(fabric, port);
	const struct node *node =
		entry ? fabric_node(fabric, entry->node) : NULL;
	const struct host *host = node ? fabric_host(fabric, node->host) : NULL;

	if (host)
		snprintf(name, PORT_NAME_SIZE, "%s/%s/%u", host->name,
			 node->device, entry->number);
	else
		snprintf(name, PORT_NAME_SIZE, "0x%016" PRIx64 "/%u",
			 node ? node->guid : 0, entry ? entry->number : 0);
	return name;
}
