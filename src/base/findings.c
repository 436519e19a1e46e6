#include "base/findings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

const char *const finding_names[FINDING_KIND_COUNT] = {
	[FINDING_BUFFER] = "buffer",
	[FINDING_MEMORY] = "memory",
	[FINDING_CQ] = "cq",
	[FINDING_LEAK] = "leak",
	[FINDING_MEMLOCK] = "memlock",
	[FINDING_HARDWARE] = "hardware",
	[FINDING_PRIVILEGE] = "privilege",
};

static enum finding_kind kind_named(const char *word, size_t length)
{
	enum finding_kind kind = 0;

	while (kind < FINDING_KIND_COUNT &&
	       (strlen(finding_names[kind]) != length ||
		memcmp(finding_names[kind], word, length) != 0))
		kind++;
	return kind;
}

unsigned int findings_parse_kinds(const char *list)
{
	unsigned int kinds = 0;

	while (list && *list) {
		size_t length = strcspn(list, ",");

		kinds |= 1U << kind_named(list, length);
		list += length + (list[length] == ',');
	}
	return kinds;
}

int findings_file_open(void)
{
	const char *path = getenv(ENV_CHECK);
	int fd;

	if (!path || path[0] != '/')
		return -1;
	fd = (int)syscall(SYS_openat, AT_FDCWD, path,
			  O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd >= 0)
		flock(fd, LOCK_SH | LOCK_NB);
	return fd;
}

void findings_file_add(int fd)
{
	syscall(SYS_write, fd, "!", 1);
}
