/* Lists a program's cases and runs one of them. */
#include "harness.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <poll.h>
#include <sched.h>
#include <time.h>

#define NAME_SIZE 128

struct form form;

static __thread char current_note[256];
static int real_stderr = -1;

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(current_note, sizeof(current_note), format, args);
	va_end(args);
}

double now_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

void sleep_ms(double duration)
{
	double end = now_ms() + duration;

	while ((duration = end - now_ms()) > 0)
		usleep((useconds_t)MIN(duration * 1e3, 500000));
}

void keep_waiting(double start, const char *what)
{
	double waited = now_ms() - start;

	if (waited > PATIENCE_MS)
		fail_msg("gave up waiting for %s", what);
	if (waited > 0.2)
		usleep(waited > 10 ? 500 : 20);
	else
		sched_yield();
}

bool readable_within(int fd, int milliseconds)
{
	struct pollfd entry = { .fd = fd, .events = POLLIN };
	int ready = poll(&entry, 1, milliseconds);

	assert_return_code(ready, errno);
	return ready;
}

void set_nonblocking(int fd)
{
	assert_ok(fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK));
}

const char *shell(const char *command)
{
	static char output[16 * KIB];
	FILE *pipe = popen(command, "r");

	assert_non_null(pipe);
	output[fread(output, 1, sizeof(output) - 1, pipe)] = '\0';
	if (pclose(pipe))
		fail_msg("`%s` failed", command);
	return output;
}

void watch_stderr(void)
{
	int file = memfd_create("stderr", 0);

	assert_ok(fcntl(file, F_SETFL, O_APPEND));
	real_stderr = dup(STDERR_FILENO);
	assert_int_equal(dup2(file, STDERR_FILENO), STDERR_FILENO);
	close(file);
}

bool softhca_spoke(void)
{
	char text[8 * KIB] = "";

	if (real_stderr < 0 ||
	    pread(STDERR_FILENO, text, sizeof(text) - 1, 0) < 0)
		return false;
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	real_stderr = -1;
	fputs(text, stderr);
	return strstr(text, "softhca: ");
}

static bool stderr_has(const char *part)
{
	char text[8 * KIB] = "";

	return pread(STDERR_FILENO, text, sizeof(text) - 1, 0) > 0 &&
	       strstr(text, part);
}

void expect_line(const char *format, ...)
{
	char part[512];
	va_list args;

	va_start(args, format);
	vsnprintf(part, sizeof(part), format, args);
	va_end(args);
	note("waiting for: %s", part);
	WAIT_UNTIL(stderr_has(part));
	assert_true(softhca_spoke());
}

/* Most checks are in the harness, so their own line says little. */
static void report_failure(int signal_number)
{
	char command[1024];
	void *frames[24];
	int count = backtrace(frames, ARRAY_SIZE(frames));
	int length = sprintf(command, "addr2line -fips -e /proc/%d/exe >&2",
			     getpid());
	Dl_info program, frame;

	softhca_spoke();
	fprintf(stderr, "\nprocess %d failed. %s\n", getpid(), current_note);
	dladdr(&form, &program);
	for (int i = 1; i < count; i++)
		if (dladdr(frames[i], &frame) &&
		    frame.dli_fbase == program.dli_fbase)
			length += sprintf(command + length, " %tx",
					  (char *)frames[i] - 1 -
						  (char *)frame.dli_fbase);
	unsetenv("LD_PRELOAD");
	_exit(system(command) ? 2 : 1);
}

static void prepare_process(void)
{
	struct sigaction action = { .sa_handler = report_failure,
				    .sa_flags = SA_RESETHAND };
	const char *sanitizer = getenv("ASAN_OPTIONS");
	char changed[PATH_MAX];

	setvbuf(stdout, NULL, _IONBF, 0);
	/* cmocka's default, a longjmp(), is wrong in a thread or a child. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	sigaction(SIGABRT, &action, NULL);
	if (sanitizer) {
		/* For the stock programs that a case starts. */
		snprintf(changed, sizeof(changed), "%s:detect_leaks=0",
			 sanitizer);
		setenv("ASAN_OPTIONS", changed, 1);
	}
}

static void run_body(void **state)
{
	const struct test_case *test = *state;

	test->run();
	close_everything();
}

static bool in_variant(const char *name)
{
	const char *variant = getenv("SOFTHCA_TEST_VARIANT");

	return !strcmp(variant ? variant : "default", name);
}

static bool form_applies(unsigned int flags, unsigned int transport)
{
	if (flags & ANY_TRANSPORT ? !(flags & transport) : transport != RC)
		return false;
	if (flags & (form.roce ? IB_ONLY : ROCE_ONLY))
		return false;
	if ((flags & DEFAULT_VARIANT_ONLY) && !in_variant("default"))
		return false;
	if ((flags & NEEDS_DIRECT) && in_variant("no-direct"))
		return false;
	return !form.wr_api || (flags & BOTH_APIS);
}

/*
 * Print the names of a case's forms; or, given `wanted`, return whether that is
 * one of them, and leave it in `form`.
 */
static bool find_form(const struct test_case *test, const struct row *row,
		      const char *wanted)
{
	static const struct {
		const char *suffix;
		unsigned int flag;
		enum ibv_qp_type type;
	} transports[] = {
		{ ".rc", RC, IBV_QPT_RC },
		{ ".uc", UC, IBV_QPT_UC },
		{ ".ud", UD, IBV_QPT_UD },
	};
	unsigned int flags = test->flags | (row ? row->flags : 0);
	char name[NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(transports) * 4; i++) {
		form = (struct form){ .type = transports[i / 4].type,
				      .wr_api = i & 2,
				      .roce = i & 1,
				      .row = row };
		if (!form_applies(flags, transports[i / 4].flag))
			continue;
		snprintf(name, sizeof(name), "%s%s%s%s%s.%s", test->name,
			 row ? "." : "", row ? row->name : "",
			 flags & ANY_TRANSPORT ? transports[i / 4].suffix : "",
			 form.wr_api ? ".wr" : "", form.roce ? "roce" : "ib");
		if (!wanted)
			puts(name);
		else if (!strcmp(name, wanted))
			return true;
	}
	return false;
}

static const struct test_case *find_case(const char *wanted)
{
	for (const struct test_case *test = cases; test->name; test++) {
		const char *rows = test->rows;

		if (!rows && find_form(test, NULL, wanted))
			return test;
		for (size_t i = 0; rows && i < test->row_count; i++)
			if (find_form(test,
				      (const void *)(rows + i * test->row_size),
				      wanted))
				return test;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct CMUnitTest tests[] = { { .test_func = run_body } };

	if (argc == 2 && !strcmp(argv[1], "--list")) {
		find_case(NULL);
		return 0;
	}
	if (argc != 2 ||
	    !(tests[0].initial_state = (void *)find_case(argv[1]))) {
		fprintf(stderr,
			"usage: %s --list\n"
			"       softhca run --private -- %s CASE\n",
			argv[0], argv[0]);
		return 2;
	}
	tests[0].name = argv[1];
	prepare_process();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
