/* The colours and phrases of a picture in Graphviz's language. */
#pragma once

#include "cli/views/picture.h"

#define ROUTE_COLOUR "#ff9f1c"
#define LOAD_STEPS 4

/* How a cable looks: as a line, and as a cell with text in it. */
struct shade {
	const char *line;
	const char *fill;
	const char *ink;
	double width;
};

/* Idle, and then up to each step towards the busiest cable's load. */
extern const struct shade load_shades[1 + LOAD_STEPS];
extern const struct shade trouble_shade;
extern const struct shade down_shade;

const struct shade *shade_of(const struct picture *picture,
			     const struct cable *cable);

/* What these write may stand in an HTML label. */
void put_text(const char *text, FILE *out);
void put_node(const struct picture *picture, const struct node *node,
	      FILE *out);
void put_port(const struct picture *picture, uint32_t port, FILE *out);
void put_load(const struct picture *picture, double bytes, FILE *out);
/* "A to B: " */
void put_ends(const struct picture *picture, const struct cable *cable,
	      FILE *out);
void put_condition(const struct cable *cable, FILE *out);

/* Whole attributes: of a cable, and of the graph. */
void put_tooltip(const struct picture *picture, const struct cable *cable,
		 FILE *out);
void put_caption(const struct picture *picture, FILE *out);
