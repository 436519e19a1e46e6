/*
 * A picture in Graphviz's language. In a large fabric an adapter is a cell in
 * its switch's box, which has the colour of the cable between them.
 */
#include "cli/views/markup.h"

/* Up to this many, each host has a box. */
#define FEW_HOSTS 16
/* Beyond this many, a mesh gets the quicker and rougher layout. */
#define FEW_SWITCHES 300
#define CELL_ROWS 20

static uint32_t tier_at(const struct picture *picture, uint32_t port)
{
	return picture->places[picture_node_at(picture, port)].tier;
}

static bool is_cell(const struct picture *picture, const struct cable *cable)
{
	return picture->fabric->hosts.count > FEW_HOSTS &&
	       tier_at(picture, cable->ports[0]) &&
	       !tier_at(picture, cable->ports[1]);
}

static void put_cell(const struct picture *picture, const struct cable *cable,
		     FILE *out)
{
	const struct node *adapter =
		fabric_port_node(picture->fabric, cable->ports[1]);
	const struct host *host = fabric_host(picture->fabric, adapter->host);
	const struct shade *shade = shade_of(picture, cable);

	/* Only a cell that is a link gets its tooltip. */
	fprintf(out, "<td bgcolor=\"%s\" href=\"#\" ", shade->fill);
	if (cable->on_route)
		fputs("border=\"4\" color=\"" ROUTE_COLOUR "\" ", out);
	put_tooltip(picture, cable, out);
	fprintf(out, "><font color=\"%s\">", shade->ink);
	if (host && host->adapter_count == 1)
		put_text(host->name, out);
	else
		put_node(picture, adapter, out);
	fputs("</font></td>", out);
}

/* The label of a box of `count` cells, up to its title. Gives its columns. */
static unsigned int open_table(unsigned int count, FILE *out)
{
	unsigned int columns = MAX(howmany(count, CELL_ROWS), 1);

	fprintf(out,
		" [label=<<table border=\"1\" cellborder=\"0\" "
		"cellspacing=\"1\" cellpadding=\"1\" bgcolor=\"white\">"
		"<tr><td colspan=\"%u\" cellpadding=\"3\">",
		columns);
	return columns;
}

static void make_way_for_cell(unsigned int number, unsigned int columns,
			      FILE *out)
{
	fputs(number % columns ? "\n\t\t" : "</tr>\n\t\t<tr>", out);
}

static void put_switch(const struct picture *picture, uint32_t index, FILE *out)
{
	const struct node *node = fabric_node(picture->fabric, index);
	const struct cable *cells[UINT8_MAX];
	unsigned int count = 0, columns;

	for (uint32_t n = 1; n <= node->port_count; n++) {
		const struct cable *cable =
			picture_cable_at(picture, node_port(node, n));

		if (cable && is_cell(picture, cable))
			cells[count++] = cable;
	}
	fprintf(out, "\tn%u", index);
	columns = open_table(count, out);
	fputs("<b>", out);
	put_node(picture, node, out);
	fputs("</b></td>", out);
	for (unsigned int i = 0; i < count; i++) {
		make_way_for_cell(i, columns, out);
		put_cell(picture, cells[i], out);
	}
	fputs("</tr></table>>]\n", out);
}

/* They share one box, however many there are. */
static void put_hosts_without_cables(const struct picture *picture, FILE *out)
{
	unsigned int count = 0, written = 0, columns;

	for (uint32_t i = 0; i < picture->host_count; i++)
		count += !picture->is_cabled[i];
	if (!count)
		return;
	fputs("\tuncabled", out);
	columns = open_table(count, out);
	fputs("<i>no cable</i></td>", out);
	for (uint32_t i = 0; i < picture->host_count; i++) {
		if (picture->is_cabled[i])
			continue;
		make_way_for_cell(written++, columns, out);
		fputs("<td>", out);
		put_text(fabric_host(picture->fabric, i)->name, out);
		fputs("</td>", out);
	}
	fputs("</tr></table>>]\n", out);
}

/* A host's adapters share one box. */
static void put_vertex(const struct picture *picture, uint32_t port, FILE *out)
{
	uint32_t host = fabric_port_node(picture->fabric, port)->host;

	if (host == FABRIC_NONE)
		fprintf(out, "n%u", picture_node_at(picture, port));
	else
		fprintf(out, "h%u", host);
}

static void put_box(const struct picture *picture, uint32_t port, FILE *out)
{
	const struct node *node = fabric_port_node(picture->fabric, port);
	const struct host *host = fabric_host(picture->fabric, node->host);

	fputc('\t', out);
	put_vertex(picture, port, out);
	fputs(" [shape=box style=\"rounded,filled\" fillcolor=white height=0.3 "
	      "label=<",
	      out);
	if (host)
		put_text(host->name, out);
	else
		put_node(picture, node, out);
	fputs(">]\n", out);
}

static void put_edge(const struct picture *picture, const struct cable *cable,
		     FILE *out)
{
	bool upwards =
		picture->places[picture_node_at(picture, cable->ports[1])]
			.is_above;
	const struct shade *shade = shade_of(picture, cable);

	for (int end = 0; end < 2; end++)
		if (!tier_at(picture, cable->ports[end]))
			put_box(picture, cable->ports[end], out);
	fputc('\t', out);
	put_vertex(picture, cable->ports[upwards], out);
	fputs(" -- ", out);
	put_vertex(picture, cable->ports[!upwards], out);
	if (cable->on_route)
		fprintf(out,
			" [color=\"" ROUTE_COLOUR ":%.7s:" ROUTE_COLOUR
			"\" penwidth=3 ",
			shade->line);
	else
		fprintf(out, " [color=\"%s\" penwidth=%g ", shade->line,
			shade->width);
	if (cable->state)
		fputs("style=dashed ", out);
	put_tooltip(picture, cable, out);
	fputs("]\n", out);
}

static void put_layout(const struct picture *picture, FILE *out)
{
	if (picture->is_mesh)
		fprintf(out, "\tlayout=%s overlap=prism sep=\"+12\"\n",
			picture->switch_count > FEW_SWITCHES ? "sfdp"
							     : "neato");
	else
		fprintf(out,
			"\tnodesep=0.1 ranksep=%g nslimit=1 mclimit=0.1\n"
			"\tedge [tailport=s headport=n]\n",
			MIN(0.8 + picture->switch_count / 40.0, 8));
}

void picture_write_dot(const struct picture *picture, FILE *out)
{
	fputs("graph fabric {\n"
	      "\tfontname=\"sans-serif\" labelloc=t tooltip=\" \"\n"
	      "\toutputorder=edgesfirst splines=line\n"
	      "\tnode [shape=plain fontname=\"sans-serif\" fontsize=11 "
	      "tooltip=\" \"]\n",
	      out);
	put_layout(picture, out);
	put_caption(picture, out);
	for (uint32_t i = 0; i < picture->node_count; i++)
		if (picture->places[i].tier)
			put_switch(picture, i, out);
	for (uint32_t i = 0; i < picture->cable_count; i++)
		if (!is_cell(picture, &picture->cables[i]))
			put_edge(picture, &picture->cables[i], out);
	put_hosts_without_cables(picture, out);
	fputs("}\n", out);
}
