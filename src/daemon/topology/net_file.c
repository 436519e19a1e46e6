#include "daemon/topology/net_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/topology/reader.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define CURLY_QUOTE "\xe2\x80\x9c"
#define MAX_INCLUDE_DEPTH 8
/* In all, or a few small files could include each other without end. */
#define MAX_INCLUDES 65536
#define MAX_INCLUDED_MIB 256

static int read_file(struct reader *reader, const char *path, int depth);

#define FIELD(name) offsetof(struct reader, name)

static const struct setting {
	const char *key;
	uint64_t most;
	/* Either the field that it sets, or whose GUIDs it starts. */
	size_t offset;
	enum node_type type;
} settings[] = {
	{ "vendid", 0xffffff, FIELD(vendor_id) },
	{ "devid", UINT16_MAX, FIELD(device_id) },
	{ "sysimgguid", UINT64_MAX, FIELD(system_image_guid) },
	{ "width", UINT64_MAX, FIELD(rate.width) },
	{ "speed", UINT64_MAX, FIELD(rate.speed) },
	{ "extspeed", UINT64_MAX, FIELD(rate.extended_speed) },
	{ "switchguid", UINT64_MAX, .type = NODE_SWITCH },
	{ "switchguids", UINT64_MAX, .type = NODE_SWITCH },
	{ "caguid", UINT64_MAX, .type = NODE_ADAPTER },
	{ "caguids", UINT64_MAX, .type = NODE_ADAPTER },
	{ "hcaguid", UINT64_MAX, .type = NODE_ADAPTER },
	{ "hcaguids", UINT64_MAX, .type = NODE_ADAPTER },
	{ "rtguid", UINT64_MAX, .type = NODE_ROUTER },
};

static const struct {
	const char *word;
	enum node_type type;
} node_words[] = {
	{ "Switch", NODE_SWITCH },
	{ "Ca", NODE_ADAPTER },
	{ "Hca", NODE_ADAPTER },
	{ "Rt", NODE_ROUTER },
};

/* Those of ibsim's console commands that would change the fabric. */
static const char *const console_changes[] = {
	"Link", "ReLink", "Unlink",  "Clear",
	"Guid", "Error",  "Baselid", "PerformanceSet",
};

/* `text` starts at the '=', or at the '+' that counts from the last '='. */
static int read_setting(struct reader *reader, const struct setting *setting,
			char *text)
{
	struct guid_source *guids = &reader->guids[setting->type];
	bool relative = *text++ == '+';
	const char *written = text;
	uint64_t value;
	bool valid = take_number(&text, 0, &value) && value <= setting->most;

	if (valid && setting->type == NODE_SWITCH && take_char(&text, '('))
		valid = take_number(&text, 16, &reader->switch_port_guid) &&
			take_char(&text, ')');
	if (!valid || (*skip_blanks(text) && !take_char(&text, '#')))
		return refuse_at(reader->place,
				 "%s needs a number up to %#" PRIx64
				 ", not '%s'",
				 setting->key, setting->most, written);
	if (!setting->type) {
		*(uint64_t *)((char *)reader + setting->offset) = value;
		return check_rate_masks(reader, &reader->rate);
	}
	if (!relative)
		guids->base = value;
	guids->next = guids->base + (relative ? value : 0);
	guids->stated = true;
	return 0;
}

static const char *keep(struct reader *reader, const char *text)
{
	return obstack_copy0(&reader->strings, text, strlen(text));
}

static int read_module(struct reader *reader, char *text)
{
	const char *module = take_quoted(&text);

	if (!module)
		return refuse_at(reader->place, "write module=\"NAME\"");
	reader->module = keep(reader, module);
	return 0;
}

/* ibsim looks in the current directory. Beside the file comes second. */
static int read_include(struct reader *reader, char *text, int depth)
{
	const struct place place = reader->place;
	const char *path = take_quoted(&text);
	char beside[PATH_MAX];
	struct stat status;
	const char *found;
	int err;

	if (!path)
		return refuse_at(place, "write include \"FILE\"");
	if (depth == MAX_INCLUDE_DEPTH)
		return refuse_at(place, "includes are nested more than %d deep",
				 MAX_INCLUDE_DEPTH);
	if (++reader->include_count > MAX_INCLUDES)
		return refuse_at(place, "a topology has at most %d includes",
				 MAX_INCLUDES);
	snprintf(beside, sizeof(beside), "%.*s%s",
		 (int)(basename(place.file) - place.file), place.file, path);
	found = access(path, F_OK) ? beside : path;
	if (stat(found, &status))
		return refuse_at(place, "cannot include '%s': %m", path);
	reader->included_bytes += status.st_size;
	if (reader->included_bytes > MAX_INCLUDED_MIB * MIB)
		return refuse_at(place, "a topology includes at most %d MiB",
				 MAX_INCLUDED_MIB);
	err = read_file(reader, found, depth + 1);
	reader->place = place;
	reader->node = NULL;
	return err;
}

static bool starts_with_one_of(char *text, const char *characters)
{
	text = skip_blanks(text);
	return *text && strchr(characters, *text);
}

/*
 * Take `word` only if one of `followers` comes next, as it does not in prose.
 */
static bool take_keyword(char **text, const char *word, const char *followers)
{
	char *rest = *text;

	if (!take_word(&rest, word) || !starts_with_one_of(rest, followers))
		return false;
	*text = skip_blanks(rest);
	return true;
}

/* Before the first node, a line such as "[root@a ~]# ibnetdiscover" is not. */
static bool is_port_line(const struct reader *reader, char *line)
{
	if (*line == '@')
		line++;
	return *line == '[' &&
	       (reader->topology->node_count ||
		(isdigit((unsigned char)line[1]) && strchr(line, '"')));
}

static int refuse_console_change(const struct reader *reader, char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(console_changes); i++)
		if (take_keyword(&text, console_changes[i], "\""))
			return refuse_at(reader->place,
					 "a file cannot run ibsim's %s: use "
					 "`softhca link` or `softhca counter` "
					 "once the fabric is up",
					 console_changes[i]);
	return 0;
}

/* The length of a no-break space or a terminal's colour code here, or 0. */
static size_t invisible_length(const char *text)
{
	size_t length = 0;

	if (starts_with(text, NO_BREAK_SPACE))
		return strlen(NO_BREAK_SPACE);
	if (text[0] == '\033' && text[1] == '[')
		length = 2 + strspn(text + 2, "0123456789;");
	return length && isalpha((unsigned char)text[length]) ? length + 1 : 0;
}

/* Text that was copied from a page or a terminal has these between words. */
static void blank_out_invisibles(char *line)
{
	for (bool quoted = false; *(line += strcspn(line, "\"\033\xc2"));
	     line++) {
		quoted ^= *line == '"';
		if (!quoted)
			memset(line, ' ', invisible_length(line));
	}
}

/* Prose is passed over in silence, but this is probably a misspelling. */
static void warn_if_setting(const struct reader *reader, char *line)
{
	int length = (int)strspn(line, "abcdefghijklmnopqrstuvwxyz");
	char *rest = line + length;
	uint64_t value;

	if (length && take_char(&rest, '=') && take_number(&rest, 0, &value))
		explain("%s:%u: '%.*s' is not a setting, and is ignored",
			reader->place.file, reader->place.line, length, line);
}

static int read_line(struct reader *reader, char *line, int depth)
{
	blank_out_invisibles(line);
	line = skip_blanks(line);
	if (!*line || *line == '#')
		return 0;
	if (is_port_line(reader, line))
		return read_port_line(reader, line);
	reader->node = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (take_keyword(&line, settings[i].key,
				 settings[i].type ? "=+" : "="))
			return read_setting(reader, &settings[i], line);
	for (size_t i = 0; i < ARRAY_SIZE(node_words); i++)
		if ((strchr(line, '"') || strstr(line, CURLY_QUOTE)) &&
		    take_keyword(&line, node_words[i].word, "0123456789-\""))
			return read_node_line(reader, node_words[i].type, line);
	if (take_keyword(&line, "module", "="))
		return read_module(reader, line + 1);
	if (take_keyword(&line, "include", "\""))
		return read_include(reader, line, depth);
	if (take_word(&line, "do"))
		return refuse_console_change(reader, line);
	/* A title, a warning, or a chassis heading of `ibnetdiscover -g`. */
	warn_if_setting(reader, line);
	return 0;
}

static int read_lines(struct reader *reader, char *text, int depth)
{
	int err = 0;

	if (starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	while (!err && *text) {
		char *line = text, *end = text + strcspn(text, "\r\n");

		text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : !!*end);
		*end = '\0';
		reader->place.line++;
		err = read_line(reader, line, depth);
	}
	return err;
}

static int read_file(struct reader *reader, const char *path, int depth)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t room = 0;
	ssize_t size;
	int err = 0;

	if (!file)
		return refuse(-errno,
			      "cannot open '%s': %m; a topology is a file, "
			      "fat-tree:HOSTS or torus:XxYxZ",
			      path);
	reader->place = (struct place){ .file = keep(reader, path) };
	/* Text has no NUL, so this is all of it. */
	size = getdelim(&text, &room, '\0', file);
	if (size < 0 && !feof(file))
		err = refuse(-errno, "cannot read %s: %m", path);
	else if (size > 0 && !text[size - 1])
		err = refuse(-EINVAL,
			     "%s is not plain text: "
			     "unpack it, or save it as UTF-8",
			     path);
	else if (size > 0)
		err = read_lines(reader, text, depth);
	free(text);
	fclose(file);
	return err;
}

static int check_adapters(const struct topology *topology, const char *path)
{
	for (uint32_t i = 0; i < topology->node_count; i++)
		if (topology->nodes[i].type == NODE_ADAPTER)
			return 0;
	if (topology->node_count)
		return refuse(-EINVAL, "%s has no adapter to run programs on",
			      path);
	return refuse(-EINVAL,
		      "%s has no line such as `Switch 8 \"NAME\"`: give an "
		      "ibsim net file, or the output of ibnetdiscover without "
		      "-p or -l",
		      path);
}

/* Room that is not used costs nothing. */
struct tables {
	struct port_claim claims[TOPOLOGY_MAX_PORTS];
	struct name names[TOPOLOGY_MAX_NODES];
	struct name aliases[TOPOLOGY_MAX_PORTS];
};

int net_file_read(struct topology *topology, const char *path)
{
	struct tables *tables =
		mmap(NULL, sizeof(*tables), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct reader reader = {
		.topology = topology,
		.vendor_id = UNSET,
		.device_id = UNSET,
		.system_image_guid = UNSET,
		/* These are ibsim's defaults: 4x SDR, and its GUIDs. */
		.rate = { .width = 2, .speed = 1 },
		.guids = { [NODE_ADAPTER] = { 0x100000, 0x100000 },
			   [NODE_SWITCH] = { 0x200000, 0x200000 },
			   [NODE_ROUTER] = { 0x300000, 0x300000 } },
		.module = "",
	};
	int err;

	if (tables == MAP_FAILED)
		return refuse(-ENOMEM, "cannot read %s: %m", path);
	reader.claims = tables->claims;
	reader.names = tables->names;
	reader.aliases = tables->aliases;
	obstack_specify_allocation(&reader.strings, 0, 0, malloc, free);
	err = read_file(&reader, path, 0);
	if (!err)
		err = join_cables(&reader);
	if (!err)
		err = check_adapters(topology, path);
	obstack_free(&reader.strings, NULL);
	munmap(tables, sizeof(*tables));
	return err;
}
