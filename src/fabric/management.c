#include "fabric/management.h"

#include <infiniband/verbs.h>

#include "fabric/model.h"

/* verbs.h has no name for this one. */
#define CAPABILITY_OTHER_CHANGES_NOTICE (1U << 26)

#define INFINIBAND_CAPABILITIES                                                \
	(IBV_PORT_TRAP_SUP | IBV_PORT_SL_MAP_SUP | IBV_PORT_CAP_MASK2_SUP |    \
	 IBV_PORT_VENDOR_CLASS_SUP | IBV_PORT_CAP_MASK_NOTICE_SUP |            \
	 CAPABILITY_OTHER_CHANGES_NOTICE)

uint32_t fabric_sm_port(const struct fabric *fabric)
{
	const struct node *node = fabric_node(fabric, fabric->sm_node);

	if (node && node->type == NODE_SWITCH)
		return node->first_port;
	for (uint32_t n = 1; node && n <= node->port_count; n++) {
		const struct port *port =
			fabric_port(fabric, node_port(node, n));

		if (port && port->lid && port->lid == port->sm_lid)
			return node_port(node, n);
	}
	return FABRIC_NONE;
}

uint32_t port_with_lid(const struct fabric *fabric, uint32_t index)
{
	const struct node *node = fabric_port_node(fabric, index);

	return node && node->type == NODE_SWITCH ? node->first_port : index;
}

uint32_t port_capabilities(const struct fabric *fabric, uint32_t index)
{
	const struct port_management *management =
		fabric_port_management(fabric, index);
	const struct port *port = fabric_port(fabric, index);
	const struct node *node = fabric_port_node(fabric, index);
	uint32_t mask;

	if (!node || !management || port_with_lid(fabric, index) != index)
		return 0;
	if (node->link_layer == LINK_ETHERNET)
		return port->capability_mask;
	mask = port->capability_mask | INFINIBAND_CAPABILITIES;
	if (node->type != NODE_SWITCH)
		mask |= IBV_PORT_CLIENT_REG_SUP;
	if (management->has_sm || index == fabric_sm_port(fabric))
		mask |= IBV_PORT_SM;
	return mask;
}

uint16_t port_capabilities2(const struct fabric *fabric, uint32_t index)
{
	if (!(port_capabilities(fabric, index) & IBV_PORT_CAP_MASK2_SUP))
		return 0;
	return IBV_PORT_SET_NODE_DESC_SUP | IBV_PORT_INFO_EXT_SUP |
	       IBV_PORT_LINK_WIDTH_2X_SUP | IBV_PORT_LINK_SPEED_HDR_SUP |
	       IBV_PORT_LINK_SPEED_NDR_SUP;
}
