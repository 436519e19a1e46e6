#include "fabric/names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool name_is_valid(const char *name)
{
	size_t length = strspn(name, LETTERS DIGITS "._-");

	return length && length < HOST_NAME_SIZE && !name[length] &&
	       name[0] != '.' && name[0] != '-';
}

static const char *process_rank(void)
{
	static const char *const variables[] = {
		"OMPI_COMM_WORLD_RANK",
		"PMIX_RANK",
		"PMI_RANK",
		"SLURM_PROCID",
	};

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *rank = getenv(variables[i]);

		if (rank && *rank && !rank[strspn(rank, DIGITS)])
			return rank;
	}
	return "0";
}

int host_name_expand(const char *pattern, char name[HOST_NAME_SIZE])
{
	size_t length = 0;

	memset(name, 0, HOST_NAME_SIZE);
	if (!pattern || !*pattern)
		return 0;
	for (const char *next = pattern; *next && length < HOST_NAME_SIZE;) {
		bool is_rank = starts_with(next, "%r");
		const char *piece = is_rank ? process_rank() : next;
		size_t size = is_rank ? strlen(piece) : 1;

		if (length + size < HOST_NAME_SIZE)
			memcpy(name + length, piece, size);
		length += size;
		next += is_rank ? 2 : 1;
	}
	if (length >= HOST_NAME_SIZE || !name_is_valid(name))
		return refuse(-EINVAL, "'%s' is not a host name: " NAME_RULE,
			      pattern);
	return 0;
}
