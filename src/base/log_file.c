#include "base/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* Microseconds, for seconds since 1970. */
#define TIME_DIGITS 16

/* JSON holds only UTF-8, and a path or a cut line may be anything. */
static json_t *any_text(const char *text)
{
	json_t *string = json_string(text);
	char *ascii = string ? NULL : strdup(text);

	if (!ascii)
		return string;
	for (char *at = ascii; *at; at++)
		if (*at & 0x80)
			*at = '?';
	string = json_string(ascii);
	free(ascii);
	return string;
}

static json_t *describe(const struct log_record *record)
{
	double time = (double)clock_read(CLOCK_REALTIME) / SECOND;
	json_t *left_out = record->left_out
				   ? json_integer((json_int_t)record->left_out)
				   : NULL;

	/* Left to itself, it would open /dev/urandom and could be cancelled. */
	json_object_seed(1);
	return json_pack("{sf si so ss? ss so so*}", "time", time, "pid",
			 getpid(), "program",
			 any_text(program_invocation_short_name), "host",
			 record->host, "kind", record->kind, "message",
			 any_text(record->message), "left_out", left_out);
}

int log_file_append(const char *path, const struct log_record *record)
{
	json_t *object = describe(record);
	char line[PIPE_BUF];
	size_t length =
		json_dumpb(object, line, sizeof(line),
			   JSON_COMPACT | JSON_REAL_PRECISION(TIME_DIGITS));
	long fd;
	int err;

	json_decref(object);
	if (!length || length >= sizeof(line))
		return -ENOMEM;
	line[length++] = '\n';
	/* A FIFO that nobody reads must not stop the program. */
	fd = syscall(SYS_openat, AT_FDCWD, path,
		     O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK |
			     O_NOCTTY,
		     0666);
	if (fd < 0)
		return -errno;
	err = syscall(SYS_write, fd, line, length) < 0 ? -errno : 0;
	syscall(SYS_close, fd);
	return err;
}
