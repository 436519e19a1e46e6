#include "cli/port_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/controls.h"
#include "base/log.h"
#include "cli/options.h"
#include "daemon/topology/node_name.h"

#define HOSTS_LISTED 7

/* Counts in `matches` the nodes that go by `name`, and returns the first. */
static const struct node *find_by_name(const struct fabric *fabric,
				       const char *name, uint32_t *matches)
{
	const struct node *node, *first = NULL;

	*matches = 0;
	for (uint32_t i = 0; (node = fabric_node(fabric, i)); i++)
		if (node_goes_by(node, name) && !(*matches)++)
			first = node;
	return first;
}

static const struct node *find_device(const struct fabric *fabric,
				      const struct host *host, const char *name,
				      char choices[CHOICES_SIZE])
{
	const struct node *node;

	for (uint32_t i = 0; (node = fabric_host_device(fabric, host, i));
	     i++) {
		if (!strcmp(node->device, name))
			return node;
		choices_add(choices, "", node->device);
	}
	return NULL;
}

static const struct node *refuse_host(const struct fabric *fabric,
				      const char *name)
{
	char choices[CHOICES_SIZE] = "";
	const struct host *host;
	uint32_t i = 0;

	for (; i < HOSTS_LISTED && (host = fabric_host(fabric, i)); i++)
		choices_add(choices, "", host->name);
	return refuse(NULL, "there is no host '%s': choose from %s%s", name,
		      choices,
		      fabric_host(fabric, i)
			      ? ", or more that `softhca status --all` lists"
			      : "");
}

static const struct node *find_node(const struct fabric *fabric,
				    uint32_t host_index, const char *text)
{
	const char *slash = strchr(text, '/');
	const char *device = slash ? slash + 1 : text;
	char choices[CHOICES_SIZE] = "", host_name[PORT_NAME_SIZE] = "";
	const struct node *node = NULL;
	const struct host *host;
	uint32_t matches;

	if (slash) {
		snprintf(host_name, sizeof(host_name), "%.*s",
			 (int)(slash - text), text);
		host_index = fabric_find_host(fabric, host_name);
	}
	host = fabric_host(fabric, host_index);
	if (host)
		node = find_device(fabric, host, device, choices);
	if (node)
		return node;
	node = find_by_name(fabric, text, &matches);
	if (matches > 1)
		return refuse(NULL, "%u nodes are called '%s': use a GUID",
			      matches, text);
	if (node)
		return node;
	if (!slash && !strncasecmp(text, "0x", 2))
		return refuse(NULL, "no node has the GUID %s", text);
	if (!host)
		return refuse_host(fabric, host_name);
	return refuse(NULL, "host %s has no device '%s': choose from %s%s",
		      host->name, device, choices,
		      slash ? "" : ", or give a node's description");
}

/* The '/' before the port's number, or NULL. */
static const char *find_number(const char *text)
{
	const char *slash = strrchr(text, '/');

	return slash && slash[1] && !slash[1 + strspn(slash + 1, "0123456789")]
		       ? slash
		       : NULL;
}

uint32_t port_name_resolve(const struct fabric *fabric, uint32_t host,
			   const char *text)
{
	const char *slash = find_number(text);
	char owner[PORT_NAME_SIZE];
	const struct node *node;
	uint32_t port;

	if (!slash || (size_t)(slash - text) >= sizeof(owner))
		return refuse(FABRIC_NONE,
			      "'%s' is not a port: write mlx5_0/1, "
			      "HOST/mlx5_0/1 or 0xGUID/1",
			      text);
	snprintf(owner, sizeof(owner), "%.*s", (int)(slash - text), text);
	node = find_node(fabric, host, owner);
	if (!node)
		return FABRIC_NONE;
	port = node_port(node, MIN(strtoul(slash + 1, NULL, 10), UINT32_MAX));
	if (port == FABRIC_NONE)
		explain("there is no port %s: choose from %u to %u", text,
			node->type != NODE_SWITCH, node->port_count);
	return port;
}

bool port_span_resolve(const struct fabric *fabric, uint32_t host,
		       const char *text, struct port_span *span)
{
	const struct node *node;

	if (find_number(text)) {
		*span = (struct port_span){
			port_name_resolve(fabric, host, text), 1
		};
		return span->first != FABRIC_NONE;
	}
	node = find_node(fabric, host, text);
	if (node)
		*span = (struct port_span){ node->first_port,
					    node->port_count +
						    (node->type == NODE_SWITCH),
					    node->type != NODE_PORT_DEVICE };
	return node != NULL;
}

const char *port_name(const struct fabric *fabric, uint32_t port,
		      char name[PORT_NAME_SIZE])
{
	const struct port *entry = fabric_port(fabric, port);
	const struct node *node = fabric_port_node(fabric, port);
	const struct host *host = node ? fabric_host(fabric, node->host) : NULL;
	const struct node *device;

	for (uint32_t i = 0;
	     host && (device = fabric_host_device(fabric, host, i)); i++) {
		if (device->first_port != port)
			continue;
		snprintf(name, PORT_NAME_SIZE, "%s/%s/1", host->name,
			 device->device);
		return name;
	}
	snprintf(name, PORT_NAME_SIZE, "0x%016" PRIx64 "/%u",
		 node ? node->guid : 0, entry ? entry->number : 0);
	return name;
}

const char *node_description(const struct node *node,
			     char text[NODE_DESCRIPTION_SIZE])
{
	snprintf(text, NODE_DESCRIPTION_SIZE, "%.*s",
		 (int)sizeof(node->description), node->description);
	controls_replace(text, ' ');
	return text;
}
