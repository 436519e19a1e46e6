#include "cli/ethernet/ethernet_port.h"

#include <stdlib.h>

#include "base/log.h"
#include "cli/port_name.h"

#define DEFAULT_PORT "mlx5_1/1"

const struct attachment *ethernet_attach(struct target *target,
					 const struct arguments *arguments)
{
	if (target_connect(target, arguments))
		return NULL;
	if (setenv(ENV_FABRIC_DIRECTORY, target->directory, true))
		return refuse(NULL, "cannot change the environment: %m");
	return fabric_attachment();
}

uint32_t ethernet_port(const struct attachment *attachment,
		       const struct arguments *arguments)
{
	const struct fabric *fabric = attachment->fabric;
	const char *name = arguments->option[OPTION_PORT] ?: DEFAULT_PORT;
	uint32_t index =
		port_name_resolve(fabric, attachment->host_index, name);
	const struct node *node = fabric_port_node(fabric, index);

	if (node &&
	    (node->type != NODE_ADAPTER || node->link_layer != LINK_ETHERNET))
		return refuse(FABRIC_NONE,
			      "%s is not the port of an Ethernet adapter",
			      name);
	return index;
}
