/*
 * What a stream of messages costs as one of its settings varies.
 *
 *   traffic TYPE OPERATION [SETTING=VALUE]... SETTING VALUE...
 *
 * The values rise. It prints a line of "VALUE NANOSECONDS STEP" for each. The
 * step is the factor by which a message's cost has jumped, up or down, since
 * the value before. Growing in proportion to `size` or `pieces` is no jump.
 *
 * The caller bounds the run's time.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stream.h"

#define MAX_POINTS 256
/* Noise only slows, so the ends of the worst step keep the best of so many. */
#define TRIES 3

static struct job job = { .size = 8,
			  .pieces = 1,
			  .senders = 1,
			  .threads = 1,
			  .qps = 1,
			  .window = 128,
			  .receiver_cpu = 1 };

static const struct word {
	const char *name;
	uint32_t *setting;
	/* What the word sets it to. For a setting's own name, the most. */
	uint32_t value;
	bool is_setting;
} words[] = {
	{ "rc", &job.type, IBV_QPT_RC, false },
	{ "uc", &job.type, IBV_QPT_UC, false },
	{ "ud", &job.type, IBV_QPT_UD, false },
	{ "xrc", &job.type, IBV_QPT_XRC_SEND, false },
	{ "send", &job.opcode, IBV_WR_SEND_WITH_IMM, false },
	{ "write", &job.opcode, IBV_WR_RDMA_WRITE, false },
	{ "write_imm", &job.opcode, IBV_WR_RDMA_WRITE_WITH_IMM, false },
	{ "read", &job.opcode, IBV_WR_RDMA_READ, false },
	{ "atomic", &job.opcode, IBV_WR_ATOMIC_FETCH_AND_ADD, false },
	{ "srq", &job.srq, true, false },
	{ "events", &job.events, true, false },
	{ "size", &job.size, 1U << 30, true },
	{ "pieces", &job.pieces, MAX_PIECES, true },
	{ "misalign", &job.misalign, 4095, true },
	{ "rotate", &job.rotate, 4096, true },
	{ "senders", &job.senders, MAX_LANES, true },
	{ "threads", &job.threads, MAX_LANES, true },
	{ "qps", &job.qps, MAX_PAIRS, true },
	{ "window", &job.window, 4096, true },
	{ "sender_cpu", &job.sender_cpu, 1023, true },
	{ "receiver_cpu", &job.receiver_cpu, 1023, true },
};

static const struct word *axis;
static struct point {
	uint32_t value, tries;
	double cost;
} points[MAX_POINTS];
static size_t point_count;

static const struct word *find_word(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcmp(name, words[i].name))
			return &words[i];
	errx(2, "%s is no type, operation or setting", name);
}

static uint32_t parse_value(const struct word *word, const char *text)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (end == text || *end || value > word->value)
		errx(2, "%s cannot be %s", word->name, text);
	return value;
}

static void parse(char *argument)
{
	const struct word *word;

	if (axis) {
		if (point_count == MAX_POINTS)
			errx(2, "more than %d values", MAX_POINTS);
		points[point_count++].value = parse_value(axis, argument);
		return;
	}
	word = find_word(strsep(&argument, "="));
	if (!word->is_setting)
		*word->setting = word->value;
	else if (argument)
		*word->setting = parse_value(word, argument);
	else
		axis = word;
}

static void measure(struct point *point)
{
	uint32_t lanes;
	double cost;

	*axis->setting = point->value;
	lanes = job_lanes(&job);
	if (!job.size || !job.pieces || !job.qps || !lanes ||
	    lanes > MAX_LANES || lanes * job.qps > MAX_PAIRS)
		errx(2, "a count is 0, or there are too many threads or QPs");
	cost = stream_measure(&job);
	point->cost = point->tries++ ? MIN(point->cost, cost) : cost;
}

static double step_to(const struct point *point)
{
	const struct point *before = point == points ? point : point - 1;
	double rise = point->cost / before->cost, work = 1;

	if (axis->setting == &job.size || axis->setting == &job.pieces)
		work = (double)point->value / before->value;
	return MAX(MAX(rise / work, 1 / rise), 1);
}

/* Returns false once the worst step is known not to be noise. */
static bool doubt_worst_step(void)
{
	struct point *worst = &points[1];

	for (size_t i = 2; i < point_count; i++)
		if (step_to(&points[i]) > step_to(worst))
			worst = &points[i];
	if (worst[-1].tries >= TRIES && worst->tries >= TRIES)
		return false;
	measure(worst[-1].tries < worst->tries ? worst - 1 : worst);
	return true;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		parse(argv[i]);
	if (!job.type || !point_count)
		errx(2, "usage: traffic TYPE OPERATION [srq] [events] "
			"[SETTING=VALUE]... SETTING VALUE...");
	for (size_t i = 0; i < point_count; i++)
		measure(&points[i]);
	while (point_count > 1 && doubt_worst_step())
		;
	for (size_t i = 0; i < point_count; i++)
		printf("%u %.1f %.2f\n", points[i].value, points[i].cost,
		       step_to(&points[i]));
	return 0;
}
