/* Which of a sample's rows `top` shows, and in what order. */
#pragma once

#include "cli/port_name.h"
#include "cli/views/sample.h"

#define SUMMARY_SIZE 256

enum order {
	ORDER_TRAFFIC,
	ORDER_TROUBLE,
	ORDER_PORT,
	ORDER_COUNT,
};

struct choice {
	/* Only what is on these ports; with a count of 0, on any. */
	struct port_span ports;
	/* Also the ports where nothing happens. */
	bool all;
	enum order order;
};

struct report {
	const struct sample *sample;
	struct {
		const struct row **rows;
		size_t count;
	} subjects[SUBJECT_COUNT];
};

/* Returns false when memory has run out. Free the report either way. */
bool report_make(const struct sample *sample, const struct choice *choice,
		 struct report *report);
void report_free(struct report *report);

/* One of its rows, or NULL when memory has run out. */
json_t *report_describe(const struct report *report, enum subject subject,
			size_t index);
/* One line about the whole fabric. Returns `text`. */
const char *report_summary(const struct watch *watch, char text[SUMMARY_SIZE]);
