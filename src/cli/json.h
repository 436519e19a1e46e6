/* Reading and printing the JSON in which commands describe what they show. */
#pragma once

#include <jansson.h>
#include <stdio.h>

static inline const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static inline long long integer_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* On standard output, with a newline. main() reports lost output. */
static inline void print_json(const json_t *value, size_t flags)
{
	json_dumpf(value, stdout, flags);
	putchar('\n');
}
