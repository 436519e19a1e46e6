#include "base/log.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/controls.h"
#include "base/environment.h"
#include "base/lock.h"
#include "base/log_file.h"
#include "base/log_limit.h"

#define PREFIX "softhca: "

enum kind {
	KIND_ERROR,
	KIND_EXPLANATION,
	KIND_FINDING
};

static const char *const kind_names[] = { "error", "explanation", "finding" };

/* Copied once, because the program may change its environment. */
static struct {
	bool ignores_environment;
	bool quiet;
	bool file_failed;
	const char *host;
	char path[PATH_MAX];
} settings;

/* Covers `limit`. */
static struct lock lock;
static struct log_limit limit;
/* Some line was left out and is not yet counted in print. */
static bool pending;

static void print(const char *format, ...)
	__attribute__((format(printf, 1, 2)));

/* One raw write: no stdio lock of the program's, and no cancellation. */
static void print(const char *format, ...)
{
	char line[LOG_TEXT_SIZE + 64] = PREFIX;
	size_t length = strlen(PREFIX);
	va_list args;

	va_start(args, format);
	vsnprintf(line + length, sizeof(line) - length, format, args);
	va_end(args);
	controls_replace(line, '?');
	length = strlen(line);
	line[length++] = '\n';
	syscall(SYS_write, STDERR_FILENO, line, length);
}

static bool is_shown(enum kind kind)
{
	return kind != KIND_EXPLANATION || !settings.quiet;
}

static void write_everywhere(enum kind kind, uint64_t left_out,
			     const char *text)
{
	struct log_record record = { load_acquire(&settings.host),
				     kind_names[kind], text, left_out };
	const char *label = kind == KIND_FINDING ? "check: " : "";
	int err;

	if (is_shown(kind) && left_out)
		print("%sleft out %" PRIu64 " more like this: %s", label,
		      left_out, text);
	else if (is_shown(kind))
		print("%s%s", label, text);
	err = *settings.path ? log_file_append(settings.path, &record) : 0;
	if (err && !exchange(&settings.file_failed, true))
		print("cannot write to %s: %s", settings.path, strerror(-err));
}

/* A reader that has gone must not end the program by our SIGPIPE. */
static void emit(unsigned int kind, uint64_t left_out, const char *text)
{
	struct timespec at_once = { 0 };
	sigset_t pipe, before, waiting;

	sigemptyset(&pipe);
	sigaddset(&pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &pipe, &before);
	sigpending(&waiting);
	write_everywhere(kind, left_out, text);
	if (!sigismember(&waiting, SIGPIPE))
		syscall(SYS_rt_sigtimedwait, &pipe, NULL, &at_once,
			_NSIG / CHAR_BIT);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* What the parent left out is the parent's to report. */
static void forget_in_child(void)
{
	lock = (struct lock){ 0 };
	memset(limit.shapes, 0, sizeof(limit.shapes));
	pending = false;
}

static void read_settings(void)
{
	const char *path = getenv(ENV_LOG);

	limit.report = emit;
	pthread_atfork(NULL, NULL, forget_in_child);
	if (settings.ignores_environment)
		return;
	settings.quiet = environment_flag(ENV_QUIET);
	snprintf(settings.path, sizeof(settings.path), "%s", path ? path : "");
}

static void prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_settings);
}

static bool admit(enum kind kind, const char *text)
{
	bool admitted;

	if (kind == KIND_ERROR || !lock_take_unless_stuck(&lock))
		return true;
	admitted = log_limit_admit(&limit, kind, text, clock_now());
	if (!admitted)
		store_relaxed(&pending, true);
	lock_release(&lock);
	return admitted;
}

__attribute__((format(printf, 2, 0))) static void
say(enum kind kind, const char *format, va_list args)
{
	int saved_errno = errno;
	char text[LOG_TEXT_SIZE];

	prepare();
	errno = saved_errno;
	if (!is_shown(kind) && !*settings.path)
		return;
	vsnprintf(text, sizeof(text), format, args);
	if (admit(kind, text))
		emit(kind, 0, text);
	errno = saved_errno;
}

#define DEFINE_LOG_FUNCTION(name, kind)                                        \
	void name(const char *format, ...)                                     \
	{                                                                      \
		va_list args;                                                  \
                                                                               \
		va_start(args, format);                                        \
		say(kind, format, args);                                       \
		va_end(args);                                                  \
	}

DEFINE_LOG_FUNCTION(log_line, KIND_ERROR)
DEFINE_LOG_FUNCTION(explain, KIND_EXPLANATION)
DEFINE_LOG_FUNCTION(log_finding, KIND_FINDING)

void log_set_host(const char *name)
{
	prepare();
	store_release(&settings.host, name);
}

void log_ignore_environment(void)
{
	settings.ignores_environment = true;
}

static void report_left_out(uint64_t ahead)
{
	int saved_errno = errno;

	if (!load_relaxed(&pending) || !lock_take_unless_stuck(&lock))
		return;
	store_relaxed(&pending, log_limit_expire(&limit, clock_now() + ahead));
	lock_release(&lock);
	errno = saved_errno;
}

void log_catch_up(void)
{
	report_left_out(0);
}

__attribute__((destructor)) void log_flush(void)
{
	report_left_out(LOG_WINDOW);
}
