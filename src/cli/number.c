#include "cli/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

bool parse_whole(const char *text, uint64_t least, uint64_t most,
		 uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !*end && !errno &&
	       *value >= least && *value <= most;
}

bool parse_real(const char *text, double least, double most, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return end > text && !*end && *value >= least && *value <= most;
}
