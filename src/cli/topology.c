/* Prints the model as ibnetdiscover would, but needs no link to be up. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/port_name.h"
#include "cli/target.h"
#include "fabric/port.h"

static const struct node_kind {
	const char *word;
	const char *guid_key;
	char letter;
} kinds[] = {
	[NODE_ADAPTER] = { "Ca", "caguid", 'H' },
	[NODE_SWITCH] = { "Switch", "switchguid", 'S' },
	[NODE_ROUTER] = { "Rt", "rtguid", 'R' },
};

static bool is_in_subnet(const struct node *node)
{
	return node->link_layer == LINK_INFINIBAND && node->type &&
	       node->type < ARRAY_SIZE(kinds);
}

static void print_name(const struct node *node)
{
	printf("\"%c-%016" PRIx64 "\"", kinds[node->type].letter, node->guid);
}

static void print_port(const struct node *node, const struct port *port)
{
	printf("[%u]", port->number);
	if (node->type != NODE_SWITCH)
		printf("(%" PRIx64 ") ", port->guid);
}

static void print_cable(const struct fabric *fabric, const struct node *node,
			const struct port *port)
{
	const struct port *far = fabric_port(fabric, port->peer);
	const struct node *peer = fabric_port_node(fabric, port->peer);
	char description[NODE_DESCRIPTION_SIZE];

	if (!peer || !is_in_subnet(peer))
		return;
	print_port(node, port);
	putchar('\t');
	print_name(peer);
	print_port(peer, far);
	printf("\t\t# ");
	if (node->type != NODE_SWITCH)
		printf("lid %u lmc %u ", port->lid, port->lmc);
	if (peer->type == NODE_SWITCH)
		far = fabric_port(fabric, peer->first_port);
	printf("\"%s\" lid %u %ux%s%s\n", node_description(peer, description),
	       far->lid, port->lanes, port_speed(port)->name,
	       port->physical_state == PORT_LINK_UP ? "" : " (down)");
}

static void print_node(const struct fabric *fabric, const struct node *node)
{
	const struct port *first = fabric_port(fabric, node->first_port);
	char description[NODE_DESCRIPTION_SIZE];

	if (!is_in_subnet(node))
		return;
	printf("\nvendid=0x%x\ndevid=0x%x\nsysimgguid=0x%" PRIx64
	       "\n%s=0x%" PRIx64,
	       node->vendor_id, node->device_id, node->system_image_guid,
	       kinds[node->type].guid_key, node->guid);
	if (node->type == NODE_SWITCH)
		printf("(%" PRIx64 ")", first->guid);
	printf("\n%s\t%u ", kinds[node->type].word, node->port_count);
	print_name(node);
	printf("\t\t# \"%s\"", node_description(node, description));
	if (node->type == NODE_SWITCH)
		printf(" %s port 0 lid %u lmc %u",
		       node->enhanced_port0 ? "enhanced" : "base", first->lid,
		       first->lmc);
	putchar('\n');
	for (uint32_t n = 1; n <= node->port_count; n++)
		print_cable(fabric, node,
			    fabric_port(fabric, node_port(node, n)));
}

static int topology(const struct arguments *arguments)
{
	const struct node *node;
	struct fabric *fabric;
	struct target target;

	if (target_connect(&target, arguments) ||
	    target_attach(&target, NULL, &fabric))
		return EXIT_FAILURE;
	puts("#\n# Topology file: printed by softhca\n#");
	for (uint32_t i = 0; (node = fabric_node(fabric, i)); i++)
		print_node(fabric, node);
	return EXIT_SUCCESS;
}

const struct command topology_command = {
	.name = "topology",
	.usage = "[OPTION]...",
	.summary = "Print the InfiniBand nodes and cables as a topology file",
	.options = TAKES(FABRIC),
	.run = topology,
};
