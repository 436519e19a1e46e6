#include "cli/views/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/number.h"

#define INTERVAL_MIN 0.01
#define INTERVAL_MAX 3600

void text_use_locale(bool for_terminal)
{
	setlocale(LC_CTYPE, for_terminal ? "" : "C.UTF-8");
	if (strcmp(nl_langinfo(CODESET), "UTF-8"))
		setlocale(LC_CTYPE, "C");
}

/* The first character's columns, or -1. Its bytes are put in `size`. */
static int measure(const char *text, size_t *size)
{
	wchar_t character;

	*size = 1;
	if (*text >= ' ' && *text <= '~')
		return 1;
	*size = mbrtowc(&character, text, strnlen(text, MB_LEN_MAX),
			&(mbstate_t){ 0 });
	if (*size <= MB_LEN_MAX && wcwidth(character) >= 0)
		return wcwidth(character);
	*size = 1;
	return -1;
}

char *text_clean(char *text)
{
	size_t size;

	for (char *at = text; *at; at += size)
		if (measure(at, &size) < 0)
			*at = '?';
	return text;
}

int text_width(const char *text)
{
	int width = 0;

	for (size_t size; *text; text += size)
		width += measure(text, &size);
	return width;
}

int text_fit(const char *text, int columns)
{
	size_t length = 0, size;

	while (text[length] && (columns -= measure(text + length, &size)) >= 0)
		length += size;
	return length;
}

const char *amount_text(double amount, const char *gap, char text[AMOUNT_SIZE])
{
	static const char *const prefixes[] = {
		"", "k", "M", "G", "T", "P", "E"
	};
	size_t power = 0;
	int decimals;

	/* Most are, and printing a double is slow. */
	if (!amount) {
		snprintf(text, AMOUNT_SIZE, "0%s", gap);
		return text;
	}
	for (; amount >= 999.5 && power + 1 < ARRAY_SIZE(prefixes); power++)
		amount /= 1000;
	decimals = (amount < 99.95) + (amount < 9.995);
	if (!power && amount == (int)amount)
		decimals = 0;
	snprintf(text, AMOUNT_SIZE, "%.*f%s%s", decimals, amount, gap,
		 prefixes[power]);
	return text;
}

/* Descriptions seldom change, so they are counted once. */
static bool is_shared(const struct fabric *fabric, const char *description)
{
	static json_t *is_repeated;
	char text[NODE_DESCRIPTION_SIZE];
	const struct node *node;

	if (!is_repeated) {
		is_repeated = json_object();
		for (uint32_t i = 0; (node = fabric_node(fabric, i)); i++) {
			if (node->type == NODE_PORT_DEVICE)
				continue;
			node_description(node, text);
			text_clean(text);
			json_object_set_new(is_repeated, text,
					    json_boolean(json_object_get(
						    is_repeated, text)));
		}
	}
	return json_is_true(json_object_get(is_repeated, description));
}

const char *node_label(const struct fabric *fabric, const struct node *node,
		       char label[NODE_DESCRIPTION_SIZE])
{
	node_description(node, label);
	if (!label[strspn(label, " ")] || is_shared(fabric, text_clean(label)))
		snprintf(label, NODE_DESCRIPTION_SIZE, "0x%016" PRIx64,
			 node->guid);
	return label;
}

const char *port_label(const struct fabric *fabric, uint32_t port,
		       char label[PORT_LABEL_SIZE])
{
	const struct node *node = fabric_port_node(fabric, port);
	char description[NODE_DESCRIPTION_SIZE];

	if (node && node->host == FABRIC_NONE)
		snprintf(label, PORT_LABEL_SIZE, "%s/%u",
			 node_label(fabric, node, description),
			 fabric_port(fabric, port)->number);
	else
		port_name(fabric, port, label);
	return text_clean(label);
}

uint64_t interval_parse(const char *text)
{
	double seconds;

	if (!parse_real(text, INTERVAL_MIN, INTERVAL_MAX, &seconds))
		return refuse(0,
			      "--interval must be from %g to %d seconds, "
			      "not '%s'",
			      INTERVAL_MIN, INTERVAL_MAX, text);
	return (uint64_t)(seconds * SECOND);
}
