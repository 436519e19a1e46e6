#include "cli/views/table.h"

#include "base/array.h"
#include "cli/views/text.h"

#define CELL_SIZE 256
#define COLUMNS_MAX 20
/* Of any amount, so that columns do not move as the figures change. */
#define AMOUNT_WIDTH 5
/* Text in the last column may be cut down to this. */
#define LAST_WIDTH 12

enum format {
	FORMAT_TEXT,
	FORMAT_HEX,
	FORMAT_PROCESSES,
	/* From here on they are aligned to the right. */
	FORMAT_INTEGER,
	FORMAT_AMOUNT,
	FORMAT_BITS,
	FORMAT_PERCENT,
};

struct column {
	const char *title;
	const char *key;
	enum format format;
	/* Columns are left out from the highest rank down. Rank 0 stays. */
	int rank;
};

static const struct column columns[SUBJECT_COUNT][COLUMNS_MAX] = {
	[SUBJECT_PORTS] = {
		{ "PORT", "port" },
		{ "STATE", "state", FORMAT_TEXT, 1 },
		{ "TXb/s", "sent_bytes_per_second", FORMAT_BITS },
		{ "RXb/s", "received_bytes_per_second", FORMAT_BITS },
		{ "LOAD", "load", FORMAT_PERCENT, 3 },
		{ "TXpkt/s", "sent_packets_per_second", FORMAT_AMOUNT, 4 },
		{ "RXpkt/s", "received_packets_per_second", FORMAT_AMOUNT, 4 },
		{ "ERROR", "errors", FORMAT_AMOUNT },
		{ "RETRY", "retries", FORMAT_AMOUNT },
		{ "DROP", "drops", FORMAT_AMOUNT },
		{ "CAUSE", "cause", FORMAT_TEXT, 2 },
		{ "PROCESSES", "processes", FORMAT_PROCESSES },
	},
	[SUBJECT_QPS] = {
		{ "QP", "qp", FORMAT_HEX },
		{ "PORT", "port" },
		{ "TYPE", "type", FORMAT_TEXT, 2 },
		{ "STATE", "state" },
		{ "PEER", "peer", FORMAT_TEXT, 3 },
		{ "PEERQP", "peer_qp", FORMAT_HEX, 4 },
		{ "TXb/s", "sent_bytes_per_second", FORMAT_BITS },
		{ "RXb/s", "received_bytes_per_second", FORMAT_BITS },
		{ "TXmsg/s", "sent_messages_per_second", FORMAT_AMOUNT, 6 },
		{ "RXmsg/s", "received_messages_per_second", FORMAT_AMOUNT, 6 },
		{ "ERROR", "errors", FORMAT_AMOUNT },
		{ "RETRY", "retries", FORMAT_AMOUNT },
		{ "DROP", "drops", FORMAT_AMOUNT, 1 },
		{ "CAUSE", "cause", FORMAT_TEXT, 5 },
		{ "PID", "pid", FORMAT_INTEGER },
		{ "COMMAND", "command" },
	},
	[SUBJECT_FLOWS] = {
		{ "FLOW", "id", FORMAT_INTEGER },
		{ "PORT", "port" },
		{ "KIND", "kind", FORMAT_TEXT, 3 },
		{ "WAY", "direction", FORMAT_TEXT, 3 },
		{ "HITS/s", "hits_per_second", FORMAT_AMOUNT },
		{ "HITS", "hits", FORMAT_AMOUNT, 2 },
		{ "PID", "pid", FORMAT_INTEGER },
		{ "COMMAND", "command", FORMAT_TEXT, 1 },
		{ "ACTION", "action" },
		{ "MATCH", "match" },
	},
};

static void format_processes(const json_t *processes, char cell[CELL_SIZE])
{
	const json_t *first = json_array_get(processes, 0);
	size_t count = json_array_size(processes);

	if (count)
		snprintf(cell, CELL_SIZE,
			 count > 1 ? "%lld %s and %zu more" : "%lld %s",
			 integer_at(first, "pid"), text_at(first, "command"),
			 count - 1);
}

/* No cell is empty, so that scripts can count them. */
static const char *format_cell(const struct column *column, const json_t *row,
			       char cell[CELL_SIZE])
{
	const json_t *value = json_object_get(row, column->key);
	double number = json_number_value(value);

	strcpy(cell, "-");
	if (!value || json_is_null(value))
		return cell;
	switch (column->format) {
	case FORMAT_TEXT:
		if (json_string_length(value))
			snprintf(cell, CELL_SIZE, "%s",
				 json_string_value(value));
		break;
	case FORMAT_HEX:
		snprintf(cell, CELL_SIZE, "%#llx", json_integer_value(value));
		break;
	case FORMAT_PROCESSES:
		format_processes(value, cell);
		break;
	case FORMAT_INTEGER:
		snprintf(cell, CELL_SIZE, "%lld", json_integer_value(value));
		break;
	case FORMAT_AMOUNT:
		return amount_text(number, "", cell);
	case FORMAT_BITS:
		return amount_text(8 * number, "", cell);
	case FORMAT_PERCENT:
		snprintf(cell, CELL_SIZE, "%.0f%%", 100 * number);
		break;
	}
	return cell;
}

struct layout {
	const struct column *columns;
	int count;
	int widths[COLUMNS_MAX];
	/* The highest that is shown. */
	int rank;
};

static void measure_titles(struct layout *layout)
{
	for (; layout->columns[layout->count].title; layout->count++) {
		const struct column *column = &layout->columns[layout->count];
		int width = text_width(column->title);

		if (column->format >= FORMAT_AMOUNT)
			width = MAX(width, AMOUNT_WIDTH);
		layout->widths[layout->count] = width;
		layout->rank = MAX(layout->rank, column->rank);
	}
}

static int width_of(const struct layout *layout)
{
	int width = LAST_WIDTH;

	for (int i = 0; i + 1 < layout->count; i++)
		if (layout->columns[i].rank <= layout->rank)
			width += layout->widths[i] + 1;
	return width;
}

static char *pad(char *line, int count)
{
	memset(line, ' ', count);
	return line + count;
}

/* `cells` are strings, one after another. Returns what follows them. */
static const char *write_line(const struct layout *layout, const char *cells,
			      char *line)
{
	for (int i = 0; i < layout->count; i++, cells += strlen(cells) + 1) {
		const struct column *column = &layout->columns[i];
		int padding = layout->widths[i] - text_width(cells);

		if (column->rank > layout->rank)
			continue;
		if (i + 1 == layout->count)
			strcpy(line, cells);
		else if (column->format >= FORMAT_INTEGER)
			line = pad(stpcpy(pad(line, padding), cells), 1);
		else
			line = pad(stpcpy(line, cells), padding + 1);
	}
	return cells;
}

static bool has_any(const json_t *row,
		    const char *const keys[TROUBLE_KIND_COUNT])
{
	for (int i = 0; i < TROUBLE_KIND_COUNT; i++)
		if (json_number_value(json_object_get(row, keys[i])) > 0)
			return true;
	return false;
}

static enum tone tone_of(const json_t *row)
{
	static const char *const totals[] = { "errors", "retries", "drops" };
	static const char *const rates[] = { "errors_per_second",
					     "retries_per_second",
					     "drops_per_second" };
	const char *state = text_at(row, "state") ?: "";

	if (has_any(row, rates) || !strcmp(state, "ERR") ||
	    !strcmp(state, "SQE"))
		return TONE_ALARM;
	return has_any(row, totals) ? TONE_WARNING : TONE_PLAIN;
}

/*
 * The lines as text, which takes far less memory than their JSON. Each
 * is a byte for its tone, and then its cells.
 */
struct draft {
	uint8_t *bytes;
	size_t size, capacity;
};

/* Without a row, it adds the titles. */
static bool add_line(struct draft *draft, struct layout *layout,
		     const json_t *row)
{
	char *end;

	if (!bytes_reserve(&draft->bytes, &draft->capacity,
			   draft->size + 1 + COLUMNS_MAX * CELL_SIZE, SIZE_MAX))
		return false;
	end = (char *)draft->bytes + draft->size;
	*end++ = row ? tone_of(row) : TONE_HEADING;
	for (int i = 0; i < layout->count; i++) {
		const struct column *column = &layout->columns[i];
		char cell[CELL_SIZE];
		const char *text =
			row ? format_cell(column, row, cell) : column->title;
		int width = text_width(text);

		layout->widths[i] = MAX(layout->widths[i], width);
		end = stpcpy(end, text) + 1;
	}
	draft->size = end - (char *)draft->bytes;
	return true;
}

static void write_lines(const struct draft *draft, const struct layout *layout,
			void (*put)(const char *line, enum tone tone))
{
	const char *at = (const char *)draft->bytes, *end = at + draft->size;
	/* A cell, its padding and a space. */
	char line[COLUMNS_MAX * 2 * CELL_SIZE];

	while (at < end) {
		enum tone tone = (uint8_t)*at++;

		at = write_line(layout, at, line);
		put(line, tone);
	}
}

bool table_write(const struct report *report, enum subject subject,
		 size_t first, size_t count, int width,
		 void (*put)(const char *line, enum tone tone))
{
	struct layout layout = { columns[subject] };
	struct draft draft = { 0 };
	bool whole;

	measure_titles(&layout);
	whole = add_line(&draft, &layout, NULL);
	for (size_t i = first; whole && i < first + count; i++) {
		json_t *row = report_describe(report, subject, i);

		whole = row && add_line(&draft, &layout, row);
		json_decref(row);
	}
	while (layout.rank && width_of(&layout) > width)
		layout.rank--;
	if (whole)
		write_lines(&draft, &layout, put);
	free(draft.bytes);
	return whole;
}
