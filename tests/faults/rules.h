/* Fault rules, through the command. */
#pragma once

#include "../verbs/harness.h"

__attribute__((format(printf, 1, 2))) static inline void
add_fault(const char *format, ...)
{
	char command[256];
	int length = sprintf(command, "softhca fault add ");
	va_list args;

	va_start(args, format);
	vsnprintf(command + length, sizeof(command) - length, format, args);
	va_end(args);
	shell(command);
}

static inline void clear_faults(void)
{
	shell("softhca fault clear");
}

/* Of the first rule. */
static inline unsigned long fault_hits(void)
{
	const char *hits = strstr(shell("softhca fault list"), " hits ");

	assert_non_null(hits);
	return strtoul(hits + strlen(" hits "), NULL, 10);
}
