#include "cli/views/markup.h"

#include <inttypes.h>

#include "cli/views/text.h"

/* More than any name has. */
#define TEXT_SIZE 256

const struct shade load_shades[1 + LOAD_STEPS] = {
	{ "#90909050", "#f4f4f4", "#505050", 1 },
	{ "#8fc1e3", "#d3e6f5", "black", 1.5 },
	{ "#529dcc", "#9ecae1", "black", 2 },
	{ "#2171b5", "#3585c0", "white", 2.5 },
	{ "#08306b", "#08306b", "white", 3 },
};

const struct shade trouble_shade = { "#d7191c", "#d7191c", "white", 3 };
const struct shade down_shade = { "#000000", "#505050", "white", 2 };

const struct shade *shade_of(const struct picture *picture,
			     const struct cable *cable)
{
	uint64_t bytes = cable_load(cable);
	size_t step;

	if (cable->state)
		return &down_shade;
	if (cable->reading.troubles)
		return &trouble_shade;
	if (!bytes)
		return &load_shades[0];
	step = 1 +
	       (size_t)((double)bytes / (double)picture->busiest * LOAD_STEPS);
	return &load_shades[MIN(step, LOAD_STEPS)];
}

/* Graphviz takes entities everywhere, and gives '\' a meaning even in them. */
void put_text(const char *text, FILE *out)
{
	char clean[TEXT_SIZE];

	snprintf(clean, sizeof(clean), "%s", text);
	for (const char *at = text_clean(clean); *at; at++)
		if (*at == '\\')
			fputs("\\\\", out);
		else if (strchr("\"&<>[]", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
}

void put_port(const struct picture *picture, uint32_t port, FILE *out)
{
	char label[PORT_LABEL_SIZE];

	put_text(port_label(picture->fabric, port, label), out);
}

void put_load(const struct picture *picture, double bytes, FILE *out)
{
	char amount[AMOUNT_SIZE];

	if (picture->seconds)
		fprintf(out, "%sb/s",
			amount_text(8 * bytes / picture->seconds, " ", amount));
	else
		fprintf(out, "%sB", amount_text(bytes, " ", amount));
}

void put_ends(const struct picture *picture, const struct cable *cable,
	      FILE *out)
{
	put_port(picture, cable->ports[0], out);
	fputs(" to ", out);
	put_port(picture, cable->ports[1], out);
	fputs(": ", out);
}

void put_condition(const struct cable *cable, FILE *out)
{
	if (cable->state)
		fputs(cable->state, out);
	else if (cable->reading.troubles)
		fprintf(out, "%" PRIu64 " %s %s", cable->reading.troubles,
			cable->reading.troubles > 1 ? "errors, mostly"
						    : "error,",
			cable->reading.cause);
	else
		fputs("ACTIVE", out);
}

void put_tooltip(const struct picture *picture, const struct cable *cable,
		 FILE *out)
{
	fputs("tooltip=\"", out);
	put_ends(picture, cable, out);
	put_load(picture, (double)cable->reading.bytes[0], out);
	fputs(" there, ", out);
	put_load(picture, (double)cable->reading.bytes[1], out);
	fputs(" back; ", out);
	put_condition(cable, out);
	fputc('"', out);
}

void put_node(const struct picture *picture, const struct node *node, FILE *out)
{
	char label[NODE_DESCRIPTION_SIZE];

	put_text(node_label(picture->fabric, node, label), out);
}
