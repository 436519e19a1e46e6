#include "query.h"

const char *text(const char *format, ...)
{
	static char texts[8][KIB];
	static unsigned int count;
	char *result = texts[count++ % ARRAY_SIZE(texts)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result, sizeof(texts[0]), format, arguments);
	va_end(arguments);
	return result;
}

const char *query(const char *command, const char *filter)
{
	return shell(
		text("%s | env -u LD_PRELOAD jq -cej '%s'", command, filter));
}
