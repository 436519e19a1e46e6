#include "cli/faults/run_options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/capture/captured_run.h"
#include "cli/faults/rule.h"
#include "cli/number.h"
#include "cli/self.h"
#include "link/endpoint.h"

#define RULE_WORDS_MAX 32

static struct parsed_rule rules[FAULTS_MAX];
/* The words of each, which its rule points into. */
static char *texts[FAULTS_MAX];
static size_t rule_count;
static char time_scale[sizeof("1000000000")];

static bool parse_fault(const char *text)
{
	char *words[RULE_WORDS_MAX + 1] = { "--fault" };
	struct arguments arguments;
	int count = 1;

	if (rule_count == FAULTS_MAX)
		return refuse(false, "give %d faults at the most", FAULTS_MAX);
	texts[rule_count] = strdup(text);
	if (!texts[rule_count])
		return refuse(false, "memory has run out");
	for (char *word = strtok(texts[rule_count], " \t\n"); word;
	     word = strtok(NULL, " \t\n")) {
		if (count == RULE_WORDS_MAX)
			return refuse(false, "'%s' is one word too many", word);
		words[count++] = word;
	}
	/* This makes getopt start afresh. */
	optind = 0;
	if (!options_parse(count, words, RULE_OPTIONS, false, &arguments))
		return false;
	return rule_parse(arguments.operands, &arguments, true,
			  &rules[rule_count++]);
}

static bool parse_time_scale(const char *text)
{
	double factor;

	if (!parse_real(text, 1 / TIME_SCALE_UNITS, TIME_SCALE_MAX, &factor))
		return refuse(false,
			      "--time-scale must be from 0.000001 to %d, "
			      "not '%s'",
			      TIME_SCALE_MAX, text);
	snprintf(time_scale, sizeof(time_scale), "%.0f",
		 factor * TIME_SCALE_UNITS);
	return true;
}

bool run_faults_parse(const struct arguments *arguments)
{
	const char *path = arguments->option[OPTION_CAPTURE];

	if (path && !strcmp(path, "-"))
		return refuse(false, "standard output is the command's own: "
				     "give --capture a file or a FIFO");
	for (unsigned int i = 0; i < arguments->given_count; i++) {
		const struct given_option *given = &arguments->given[i];

		if ((given->id == OPTION_FAULT && !parse_fault(given->value)) ||
		    (given->id == OPTION_TIME_SCALE &&
		     !parse_time_scale(given->value)))
			return false;
	}
	return true;
}

static bool add_for_this_process(struct target *target,
				 const struct parsed_rule *rule)
{
	int pidfd = self_open_pidfd();
	bool added;

	if (pidfd < 0)
		return false;
	added = rule_add(target, rule, pidfd);
	close(pidfd);
	return added;
}

bool run_faults_start(struct target *target, const struct arguments *arguments)
{
	const char *path = arguments->option[OPTION_CAPTURE];

	if (*time_scale && setenv(ENV_TIME_SCALE, time_scale, true))
		return refuse(false, "cannot set the environment: %m");
	for (size_t i = 0; i < rule_count; i++)
		if (!add_for_this_process(target, &rules[i]))
			return false;
	return !path || captured_run_start(target, path);
}
