/* The lines of a node's record: its heading, and one for each cable. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/topology/reader.h"
#include "mgmt/cable.h"
#include "mgmt/subnet.h"

#define GUID_DIGITS 16
#define HEX_DIGITS "0123456789abcdefABCDEF"

bool take_char(char **text, char wanted)
{
	char *start = skip_blanks(*text);

	if (*start != wanted)
		return false;
	*text = start + 1;
	return true;
}

bool take_word(char **text, const char *word)
{
	char *start = skip_blanks(*text);
	size_t length = strlen(word);

	if (strncasecmp(start, word, length) != 0 ||
	    isalnum((unsigned char)start[length]))
		return false;
	*text = start + length;
	return true;
}

bool take_number(char **text, int base, uint64_t *value)
{
	char *start = skip_blanks(*text), *end;

	if (!base)
		base = strncasecmp(start, "0x", 2) ? 10 : 16;
	errno = 0;
	*value = strtoull(start, &end, base);
	if (!isxdigit((unsigned char)*start) || end == start || errno)
		return false;
	*text = end;
	return true;
}

char *take_quoted(char **text)
{
	char *start = *text, *end;

	if (!take_char(&start, '"') || !(end = strchr(start, '"')))
		return NULL;
	*end = '\0';
	*text = end + 1;
	return start;
}

/* Where `word` first stands in `text` after a blank, or NULL. */
static char *find_word(char *text, const char *word)
{
	while (*text) {
		char *rest = text;

		if (take_word(&rest, word))
			return text;
		text = skip_blanks(text);
		text += strcspn(text, BLANKS);
	}
	return NULL;
}

/* With ibsim's module prefix: "MODULE#node" or "MODULE@alias". */
static const char *keep_name(struct reader *reader, const char *name,
			     bool is_alias)
{
	struct obstack *strings = &reader->strings;

	if (is_alias || *name == '@' ||
	    (*reader->module && !strpbrk(name, "#@"))) {
		obstack_grow(strings, reader->module, strlen(reader->module));
		if (*name != '@')
			obstack_1grow(strings, is_alias ? '@' : '#');
	}
	return obstack_copy0(strings, name, strlen(name));
}

/* Read "lid 4 lmc 0", if that comes next. */
static int read_lid(const struct reader *reader, char *text,
		    struct topology_port *port)
{
	uint64_t lid, lmc = 0;

	if (!text || !take_word(&text, "lid"))
		return 0;
	if (!take_number(&text, 0, &lid) || lid > LID_PERMISSIVE ||
	    (take_word(&text, "lmc") &&
	     (!take_number(&text, 0, &lmc) || lmc > PORT_MAX_LMC)))
		return refuse_at(reader->place,
				 "a LID is a number up to %d, and an LMC one "
				 "up to %d",
				 LID_PERMISSIVE, PORT_MAX_LMC);
	/* A port that no SM has seen shows 0 or 65535. */
	if (!lid || lid == LID_PERMISSIVE)
		return 0;
	if (!lid_is_valid(lid, lmc))
		return refuse_at(reader->place,
				 "LID %" PRIu64 " with LMC %" PRIu64
				 ": " LID_RULE,
				 lid, lmc);
	port->lid = lid;
	port->lmc = lmc;
	return 0;
}

/*
 * A stated GUID; else that in a name such as "S-0002c90400000010"; else next.
 */
static uint64_t choose_guid(struct reader *reader, enum node_type type,
			    const char *name, uint32_t port_count)
{
	struct guid_source *source = &reader->guids[type];
	uint64_t guid = source->next;

	if (!source->stated && strlen(name) == 2 + GUID_DIGITS &&
	    name[1] == '-' && strspn(name + 2, HEX_DIGITS) == GUID_DIGITS)
		return strtoull(name + 2, NULL, 16);
	source->stated = false;
	source->next += type == NODE_SWITCH ? 1 : port_count + 1;
	return guid;
}

static void apply_settings(struct reader *reader, struct node *node)
{
	if (reader->vendor_id != UNSET)
		node->vendor_id = reader->vendor_id;
	if (reader->device_id != UNSET)
		node->device_id = reader->device_id;
	if (reader->system_image_guid != UNSET)
		node->system_image_guid = reader->system_image_guid;
	if (node->type == NODE_SWITCH && reader->switch_port_guid)
		for (uint32_t n = 0; n <= node->port_count; n++)
			reader->topology->ports[node_port(node, n)].guid =
				reader->switch_port_guid;
	/* As in ibsim, the device id goes on to the nodes that follow. */
	reader->vendor_id = reader->system_image_guid = UNSET;
	reader->switch_port_guid = 0;
}

/* Old versions print no quotes, so a switch's description ends at these. */
static char *find_description_end(const struct node *node, char *text)
{
	static const char *const starts[] = { "enhanced port 0", "base port 0",
					      "port 0", "lid" };
	char *end = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (node->type == NODE_SWITCH && !end)
			end = find_word(text, starts[i]);
	if (!end)
		end = text + strlen(text);
	while (end > text && isspace((unsigned char)end[-1]))
		end--;
	return end;
}

/* What follows the '#'. A description may itself hold quotes. */
static int read_node_comment(const struct reader *reader, struct node *node,
			     char *text)
{
	char *end;

	if (take_char(&text, '"')) {
		end = strrchr(text, '"');
		if (!end)
			return refuse_at(
				reader->place,
				"the description has no closing quote");
	} else {
		text = skip_blanks(text);
		end = find_description_end(node, text);
	}
	if (*end == '"' || end > text) {
		memset(node->description, 0, sizeof(node->description));
		snprintf(node->description, sizeof(node->description), "%.*s",
			 (int)(end - text), text);
	}
	if (node->type != NODE_SWITCH)
		return 0;
	node->enhanced_port0 = find_word(end, "enhanced") != NULL;
	return read_lid(reader, find_word(end, "lid"),
			&reader->topology->ports[node->first_port]);
}

int read_node_line(struct reader *reader, enum node_type type, char *text)
{
	struct topology *topology = reader->topology;
	const char *name, *limit;
	uint64_t port_count, guid;
	struct name *entry;
	struct node *node;

	if (!take_number(&text, 10, &port_count) || !port_count ||
	    port_count > NODE_MAX_PORTS)
		return refuse_at(reader->place,
				 "a node needs its number of ports, from 1 to "
				 "%d, before its name",
				 NODE_MAX_PORTS);
	name = take_quoted(&text);
	if (!name || !*name)
		return refuse_at(
			reader->place,
			"a node needs a name in straight double quotes");
	limit = topology_limit_passed(topology, type, port_count);
	if (limit)
		return refuse_at(reader->place, "a fabric has at most %s",
				 limit);
	guid = choose_guid(reader, type, name, port_count);
	if (!guid)
		return refuse_at(reader->place, "\"%s\" has the GUID 0", name);
	entry = &reader->names[topology->node_count];
	*entry = (struct name){ keep_name(reader, name, false), reader->place,
				topology->node_count, FABRIC_NONE };
	reader->node = node =
		topology_add_node(topology, type, port_count, guid);
	apply_settings(reader, node);
	snprintf(node->description, sizeof(node->description), "%s",
		 entry->text);
	text = strchr(text, '#');
	return text ? read_node_comment(reader, node, text + 1) : 0;
}

/* Read "[3]", and then any "[ext 6]" and "(GUID)". */
static bool take_port(char **text, uint64_t *number, uint64_t *guid)
{
	uint64_t label;

	if (!take_char(text, '[') || !take_number(text, 10, number) ||
	    !take_char(text, ']'))
		return false;
	if (take_char(text, '[') &&
	    !(take_word(text, "ext") && take_number(text, 10, &label) &&
	      take_char(text, ']')))
		return false;
	return !take_char(text, '(') ||
	       (take_number(text, 16, guid) && take_char(text, ')'));
}

int check_rate_masks(const struct reader *reader,
		     const struct rate_masks *masks)
{
	if (!masks->width || masks->width > 31 || masks->speed > 7 ||
	    masks->extended_speed > 15)
		return refuse_at(
			reader->place,
			"a width mask is 1 to 31, a speed mask 0 to 7, "
			"and an extended speed mask 0 to 15");
	return 0;
}

static void set_best_rate(struct topology_port *port,
			  const struct rate_masks *masks)
{
	static const uint8_t lanes_by_bit[] = { 1, 4, 8, 12, 2 };

	for (size_t bit = 0; bit < ARRAY_SIZE(lanes_by_bit); bit++)
		if (masks->width & 1U << bit)
			port->lanes = MAX(port->lanes, lanes_by_bit[bit]);
	if (masks->extended_speed)
		port->speed =
			SPEED_FDR + highest_in_mask(masks->extended_speed);
	else
		port->speed = masks->speed ? highest_in_mask(masks->speed)
					   : SPEED_QDR;
}

/* ibsim's w=, s= and e=, up to the comment. */
static int read_rate_options(const struct reader *reader, char **text,
			     struct topology_port *port, bool *stated)
{
	struct rate_masks masks = reader->rate;

	for (*text = skip_blanks(*text); **text && **text != '#';
	     *text = skip_blanks(*text)) {
		const char *option = *text;
		uint64_t *mask = take_word(text, "w")	? &masks.width
				 : take_word(text, "s") ? &masks.speed
				 : take_word(text, "e") ? &masks.extended_speed
							: NULL;

		if (!mask || !take_char(text, '=') ||
		    !take_number(text, 0, mask))
			return refuse_at(reader->place,
					 "expected w=, s=, e= or a comment, "
					 "not '%s'",
					 option);
		*stated = true;
	}
	set_best_rate(port, &masks);
	return check_rate_masks(reader, &masks);
}

/* Find a word such as "4xEDR" after the peer's description. */
static int read_rate_comment(const struct reader *reader, char *text,
			     struct topology_port *port, bool *stated)
{
	char *quote = strrchr(text, '"'), *rest;

	for (char *word = strtok_r(quote ? quote + 1 : text, BLANKS, &rest);
	     word; word = strtok_r(NULL, BLANKS, &rest)) {
		char *name = word;
		uint64_t lanes;
		int speed;

		if (!take_number(&name, 10, &lanes) || !lanes ||
		    tolower((unsigned char)*name++) != 'x' ||
		    !strcasestr(name, "DR"))
			continue;
		speed = link_speed_by_name(name);
		if (speed < 0 || !link_width_exists(lanes))
			return refuse_at(reader->place,
					 "'%s' is not 1x, 2x, 4x, 8x or 12x of "
					 "a speed from SDR to NDR",
					 word);
		port->lanes = lanes;
		port->speed = speed;
		*stated = true;
	}
	return 0;
}

static int read_cable(struct reader *reader, char *text, uint32_t index)
{
	struct topology_port *port = &reader->topology->ports[index];
	struct port_claim *claim = &reader->claims[index];
	uint64_t peer_number = 1;
	int err;

	if ((*skip_blanks(text) == '[' &&
	     !take_port(&text, &peer_number, &claim->peer_guid)) ||
	    !peer_number || peer_number > NODE_MAX_PORTS)
		return refuse_at(reader->place,
				 "the peer's port must be [1] to [%d], and its "
				 "GUID hexadecimal",
				 NODE_MAX_PORTS);
	claim->peer_number = peer_number;
	err = read_rate_options(reader, &text, port, &claim->states_rate);
	if (err || !take_char(&text, '#'))
		return err;
	if (reader->node->type != NODE_SWITCH)
		err = read_lid(reader, text, port);
	return err ? err
		   : read_rate_comment(reader, text, port, &claim->states_rate);
}

int read_port_line(struct reader *reader, char *text)
{
	const struct node *node = reader->node;
	bool is_alias = take_char(&text, '@');
	uint64_t number, guid = 0;
	struct port_claim *claim;
	const char *name, *owner;
	uint32_t index;

	if (!node)
		return refuse_at(reader->place,
				 "this port's line does not follow a line such "
				 "as `Switch 8 \"NAME\"` or `Ca 1 \"NAME\"`");
	owner = reader->names[node - reader->topology->nodes].text;
	if (!take_port(&text, &number, &guid) || !(name = take_quoted(&text)))
		return refuse_at(reader->place,
				 "a port's line reads [PORT] \"PEER\"[PORT]");
	if (!number || number > node->port_count)
		return refuse_at(reader->place,
				 "\"%s\" has no port %" PRIu64
				 ": it has 1 to %u",
				 owner, number, node->port_count);
	index = node_port(node, number);
	claim = &reader->claims[index];
	if (claim->place.line)
		return refuse_at(reader->place,
				 "port %" PRIu64 " of \"%s\" is used twice: "
				 "see line %u",
				 number, owner, claim->place.line);
	claim->place = reader->place;
	name = keep_name(reader, name, is_alias);
	if (is_alias)
		reader->aliases[reader->alias_count++] =
			(struct name){ name, reader->place,
				       reader->topology->ports[index].node,
				       index };
	else
		claim->peer_name = name;
	if (node->type != NODE_SWITCH)
		reader->topology->ports[index].guid = guid;
	return read_cable(reader, text, index);
}
