/* Described rows as lines of text, in columns. */
#pragma once

#include "cli/views/report.h"

enum tone {
	TONE_PLAIN,
	TONE_HEADING,
	/* It has had trouble. */
	TONE_WARNING,
	/* It has trouble now. */
	TONE_ALARM,
	TONE_COUNT,
};

/*
 * Call `put` with the heading and then with `count` rows from `first` on.
 * Lesser columns are left out until the others fit in `width`, but a line may
 * still be longer. Returns false when memory has run out.
 */
bool table_write(const struct report *report, enum subject subject,
		 size_t first, size_t count, int width,
		 void (*put)(const char *line, enum tone tone));
