/* Described rows as lines of text, in columns. */
#pragma once

#include "cli/views/sample.h"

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
 * Call `put` with the heading and then with each row. Lesser columns are left
 * out until the others fit in `width`, but a line may still be longer.
 */
void table_write(enum subject subject, const json_t *rows, int width,
		 void (*put)(const char *line, enum tone tone));
