/* The JSON in which commands describe what they show. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/util.h"

static inline const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static inline long long integer_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* Jansson's integers are signed, so it stops at 2^63 - 1. */
static inline void set_integer(json_t *object, const char *key, uint64_t value)
{
	json_object_set_new(object, key,
			    json_integer((json_int_t)MIN(value, INT64_MAX)));
}

/* On standard output, with a newline. main() reports lost output. */
static inline void print_json(const json_t *value, size_t flags)
{
	json_dumpf(value, stdout, flags);
	putchar('\n');
}
