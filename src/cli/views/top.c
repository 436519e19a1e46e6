#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/number.h"
#include "cli/views/screen.h"
#include "cli/views/table.h"
#include "cli/views/text.h"

#define FOR_EVER 0

struct plan {
	struct choice choice;
	uint64_t interval;
	/* How many reports are printed. */
	uint64_t count;
	bool as_json;
	bool on_screen;
};

static void print_line(const char *line, enum tone tone)
{
	if (tone == TONE_HEADING)
		putchar('\n');
	puts(line);
}

static bool print_as_text(const struct watch *watch,
			  const struct report *report)
{
	char summary[SUMMARY_SIZE];

	puts(report_summary(watch, summary));
	for (int subject = 0; subject < SUBJECT_COUNT; subject++) {
		size_t count = report->subjects[subject].count;

		if (count && !table_write(report, subject, 0, count, INT_MAX,
					  print_line))
			return false;
	}
	return true;
}

static bool print_and_free(json_t *value, size_t flags)
{
	if (!value)
		return false;
	json_dumpf(value, stdout, flags | JSON_REAL_PRECISION(6));
	json_decref(value);
	return true;
}

/* Row by row, because a large fabric's would take hundreds of megabytes. */
static bool print_as_json(const struct report *report)
{
	static const char *const keys[] = { "ports", "qps", "flows" };
	json_int_t now = (json_int_t)(clock_read(CLOCK_REALTIME) / MILLISECOND);

	putchar('{');
	if (!print_and_free(json_pack("{sI sf}", "time_ms", now, "seconds",
				      report->sample->seconds),
			    JSON_EMBED))
		return false;
	for (int subject = 0; subject < SUBJECT_COUNT; subject++) {
		printf(", \"%s\": [", keys[subject]);
		for (size_t i = 0; i < report->subjects[subject].count; i++) {
			fputs(i ? ", " : "", stdout);
			if (!print_and_free(report_describe(report, subject, i),
					    0))
				return false;
		}
		putchar(']');
	}
	putchar('}');
	return true;
}

static int print_report(const struct watch *watch, const struct plan *plan)
{
	struct report report;
	bool whole = report_make(watch->sample, &plan->choice, &report) &&
		     (plan->as_json ? print_as_json(&report)
				    : print_as_text(watch, &report));

	report_free(&report);
	putchar('\n');
	return whole ? 0 : -ENOMEM;
}

/* main() reports lost output. */
static int print_reports(struct watch *watch, const struct plan *plan)
{
	uint64_t printed = 0;
	int err;

	do {
		if (target_has_ended(&watch->target, plan->interval))
			return -EPIPE;
		err = watch_sample(watch) ?: print_report(watch, plan);
	} while (!err && !fflush(stdout) && ++printed != plan->count);
	return err;
}

static bool make_plan(const struct arguments *arguments, struct plan *plan)
{
	const char *count = arguments->option[OPTION_TIMES];

	*plan = (struct plan){
		.choice.all = arguments->option[OPTION_ALL],
		.interval = interval_parse(arguments->option[OPTION_INTERVAL]
						   ?: "1"),
		.count = 1,
		.as_json = arguments->option[OPTION_JSON],
	};
	plan->on_screen = !count && !plan->as_json && isatty(STDIN_FILENO) &&
			  isatty(STDOUT_FILENO);
	if (count && !parse_whole(count, 0, UINT64_MAX, &plan->count))
		return refuse(false,
			      "--count must be a whole number, or 0 for no "
			      "end, not '%s'",
			      count);
	return plan->interval;
}

static int conclude(const struct watch *watch, const struct plan *plan, int err)
{
	bool has_no_end = plan->on_screen || plan->count == FOR_EVER;

	if (!err)
		return EXIT_SUCCESS;
	if (err == -EPIPE)
		return refuse(has_no_end ? EXIT_SUCCESS : EXIT_FAILURE,
			      "fabric '%s' has ended", watch->target.name);
	if (err == -ENOTTY)
		return refuse(EXIT_FAILURE,
			      "terminfo does not know the terminal '%s': set "
			      "TERM, or give --count for plain text",
			      getenv("TERM") ?: "");
	return refuse(EXIT_FAILURE, "cannot look at fabric '%s': %s",
		      watch->target.name, strerror(-err));
}

static int top(const struct arguments *arguments)
{
	const char *port = arguments->option[OPTION_PORT];
	struct watch watch = { 0 };
	struct plan plan;
	uint32_t host;
	int err;

	if (!make_plan(arguments, &plan))
		return EXIT_USAGE;
	text_use_locale(!plan.as_json);
	if (target_connect(&watch.target, arguments) ||
	    target_attach_current(&watch.target, &watch.tables.fabric, &host) ||
	    (port && !port_span_resolve(watch.tables.fabric, host, port,
					&plan.choice.ports)) ||
	    !(watch.tables.steering = tables_map(&watch.target)))
		return EXIT_FAILURE;
	err = watch_sample(&watch);
	if (!err)
		err = plan.on_screen
			      ? screen_run(&watch, &plan.choice, plan.interval)
			      : print_reports(&watch, &plan);
	watch_forget(&watch);
	return conclude(&watch, &plan, err);
}

const struct command top_command = {
	.name = "top",
	.usage = "[OPTION]...",
	.summary = "Watch ports, QPs and flows: rates, errors and processes",
	.options = TAKES(FABRIC) | TAKES(ALL) | TAKES(JSON) | TAKES(PORT) |
		   TAKES(TIMES) | TAKES(INTERVAL),
	.run = top,
};
