#include "daemon/topology/topology.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/shared_memory.h"
#include "daemon/build.h"

int topology_create(struct topology **out)
{
	int fd = shared_memory_create("softhca-topology", sizeof(**out));

	if (fd < 0)
		return refuse(fd, "cannot make room for a topology: %s",
			      strerror(-fd));
	*out = topology_map(fd);
	if (*out)
		return fd;
	close(fd);
	return -ENOMEM;
}

struct topology *topology_map(int fd)
{
	struct topology *topology = shared_memory_map(fd, sizeof(*topology));

	return topology ? topology
			: refuse(NULL, "cannot map the topology: %m");
}

void topology_unmap(struct topology *topology)
{
	munmap(topology, sizeof(*topology));
}

const char *topology_limit_passed(const struct topology *topology,
				  enum node_type type, uint32_t port_count)
{
	if (topology->node_count == TOPOLOGY_MAX_NODES)
		return "49151 nodes, one for each LID";
	if (type == NODE_SWITCH &&
	    topology->switch_count == TOPOLOGY_MAX_SWITCHES)
		return "8192 switches";
	if (topology->port_count + port_count + (type == NODE_SWITCH) >
	    TOPOLOGY_MAX_PORTS)
		return "1048576 ports";
	return NULL;
}

/* Field by field, so that the padding stays zero for the digest. */
struct node *topology_add_node(struct topology *topology, enum node_type type,
			       uint32_t port_count, uint64_t guid)
{
	struct node *node = &topology->nodes[topology->node_count];
	bool is_switch = type == NODE_SWITCH;

	node->guid = node->system_image_guid = guid;
	node->host = FABRIC_NONE;
	node->first_port = topology->port_count;
	node->vendor_id = IDENTITY_IEEE_VENDOR;
	node->device_id = is_switch ? SWITCH_DEVICE_ID : IDENTITY_PCI_DEVICE;
	node->port_count = port_count;
	node->type = type;
	node->link_layer = LINK_INFINIBAND;
	for (uint32_t number = !is_switch; number <= port_count; number++) {
		struct topology_port *port =
			&topology->ports[topology->port_count++];

		port->guid = is_switch ? guid : 0;
		port->node = topology->node_count;
		port->peer = FABRIC_NONE;
		port->number = number;
	}
	topology->node_count++;
	topology->switch_count += is_switch;
	return node;
}

void topology_finish(struct topology *topology, const char *name,
		     uint32_t adapters)
{
	struct fabric_origin *origin = &topology->origin;
	uint64_t digest =
		hash_add(HASH_START, topology->nodes,
			 topology->node_count * sizeof(*topology->nodes));

	digest = hash_add(digest, topology->ports,
			  topology->port_count * sizeof(*topology->ports));
	snprintf(origin->topology, sizeof(origin->topology), "%s", name);
	/* Zero stands for the default fabric. */
	origin->digest = digest | 1;
	origin->adapters = adapters;
}
