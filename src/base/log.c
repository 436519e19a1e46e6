#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"

#define PREFIX "softhca: "
#define LINES_A_SECOND 10

/* One raw write: no stdio lock of the program's, and no cancellation. */
__attribute__((format(printf, 1, 0))) static void print(const char *format,
							va_list args)
{
	char line[1024] = PREFIX;
	int saved_errno = errno;
	size_t length = strlen(PREFIX);

	vsnprintf(line + length, sizeof(line) - length, format, args);
	for (; line[length]; length++)
		if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
			line[length] = '?';
	line[length++] = '\n';
	syscall(SYS_write, STDERR_FILENO, line, length);
	errno = saved_errno;
}

void log_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print(format, args);
	va_end(args);
}

void explain(const char *format, ...)
{
	static uint64_t second, lines;
	uint64_t now = clock_now() / SECOND;
	va_list args;

	if (exchange(&second, now) != now)
		store_relaxed(&lines, 0);
	if (add_relaxed(&lines, 1) > LINES_A_SECOND)
		return;
	va_start(args, format);
	print(format, args);
	va_end(args);
}
