#include "cli/views/screen.h"

#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/views/table.h"
#include "cli/views/text.h"

/* The first rates are measured over this time at most. */
#define FIRST_INTERVAL (200 * MILLISECOND)
/* The summary above the tables, and the keys below. */
#define FRAME_LINES 2
/* A table's heading, and the line above it. */
#define TABLE_LINES 2
#define EVERY_SUBJECT SUBJECT_COUNT

static const char *const subject_names[] = {
	"ports", "QPs", "flows", [EVERY_SUBJECT] = "overview"
};
static const char *const order_names[ORDER_COUNT] = { "traffic", "trouble",
						      "port" };

struct screen {
	struct watch *watch;
	struct choice choice;
	/* An enum subject, or EVERY_SUBJECT. */
	int subject;
	/* How many rows are above the screen. */
	long scrolled;
	bool paused;
	bool finished;
};

static void put_line(const char *line, enum tone tone)
{
	static const attr_t attributes[TONE_COUNT] = {
		[TONE_HEADING] = A_REVERSE,
		[TONE_ALARM] = A_BOLD,
	};
	int y = getcury(stdscr);

	mvaddnstr(y, 0, line, text_fit(line, COLS));
	mvchgat(y, 0, -1, attributes[tone], tone, NULL);
	move(y + 1, 0);
}

static bool is_shown(const struct screen *screen, const struct report *report,
		     int subject)
{
	if (screen->subject != EVERY_SUBJECT)
		return subject == screen->subject;
	return subject != SUBJECT_FLOWS || report->subjects[subject].count;
}

/* Lines are dealt out in turn, so a short table leaves more for the others. */
static void share_lines(const struct screen *screen,
			const struct report *report,
			size_t shares[SUBJECT_COUNT])
{
	int left = LINES - FRAME_LINES;

	for (int subject = 0; subject < SUBJECT_COUNT; subject++)
		left -= TABLE_LINES * is_shown(screen, report, subject);
	for (int turn = 0; left > 0 && turn < SUBJECT_COUNT * LINES; turn++) {
		int subject = turn % SUBJECT_COUNT;

		if (is_shown(screen, report, subject) &&
		    shares[subject] < report->subjects[subject].count) {
			shares[subject]++;
			left--;
		}
	}
}

static bool draw_table(struct screen *screen, const struct report *report,
		       int subject, size_t share)
{
	size_t count = report->subjects[subject].count;
	size_t first = MIN((size_t)MAX(screen->scrolled, 0), count - share);
	char caption[SUMMARY_SIZE] = "";

	if (subject == screen->subject)
		screen->scrolled = first;
	if (share < count)
		snprintf(caption, sizeof(caption), "%s %zu to %zu of %zu",
			 subject_names[subject], first + 1, first + share,
			 count);
	put_line(caption, TONE_PLAIN);
	return table_write(report, subject, first, share, COLS, put_line);
}

static int draw(struct screen *screen)
{
	size_t shares[SUBJECT_COUNT] = { 0 };
	char line[SUMMARY_SIZE];
	struct report report;
	bool drawn =
		report_make(screen->watch->sample, &screen->choice, &report);

	erase();
	put_line(report_summary(screen->watch, line), TONE_PLAIN);
	share_lines(screen, &report, shares);
	for (int subject = 0; drawn && subject < SUBJECT_COUNT; subject++)
		if (is_shown(screen, &report, subject))
			drawn = draw_table(screen, &report, subject,
					   shares[subject]);
	snprintf(line, sizeof(line),
		 "q quit  Tab %s  s by %s  a %s ports  Space %s",
		 subject_names[screen->subject],
		 order_names[screen->choice.order],
		 screen->choice.all ? "all" : "used",
		 screen->paused ? "PAUSED" : "pause");
	move(LINES - 1, 0);
	clrtoeol();
	put_line(line, TONE_HEADING);
	refresh();
	report_free(&report);
	return drawn ? 0 : -ENOMEM;
}

static long lines_scrolled_by(int key)
{
	int page = MAX(LINES - FRAME_LINES - TABLE_LINES, 1);

	switch (key) {
	case KEY_DOWN:
		return 1;
	case KEY_UP:
		return -1;
	case KEY_NPAGE:
		return page;
	case KEY_PPAGE:
		return -page;
	default:
		return 0;
	}
}

static void obey(struct screen *screen, int key)
{
	switch (key) {
	case 'q':
		screen->finished = true;
		break;
	case '\t':
		screen->subject = (screen->subject + 1) % (EVERY_SUBJECT + 1);
		screen->scrolled = 0;
		break;
	case 's':
		screen->choice.order = (screen->choice.order + 1) % ORDER_COUNT;
		screen->scrolled = 0;
		break;
	case 'a':
		screen->choice.all ^= true;
		break;
	case ' ':
		screen->paused ^= true;
		break;
	default:
		if (screen->subject != EVERY_SUBJECT)
			screen->scrolled += lines_scrolled_by(key);
	}
}

/* Returns at `deadline`, or sooner for a key or a change of size. */
static void take_keys(struct screen *screen, uint64_t deadline)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };
	uint64_t now = clock_now();
	struct timespec left = to_timespec(deadline - MIN(now, deadline));

	ppoll(&input, 1, screen->paused ? NULL : &left, NULL);
	screen->finished = input.revents & ~POLLIN;
	for (int key; (key = getch()) != ERR;)
		obey(screen, key);
}

static int show(struct screen *screen, uint64_t interval)
{
	struct watch *watch = screen->watch;
	uint64_t due = watch->sample->time + MIN(interval, FIRST_INTERVAL);
	int err = 0;

	while (!err && !screen->finished) {
		err = draw(screen);
		take_keys(screen, due);
		if (err || screen->paused || clock_now() < due)
			continue;
		err = watch_sample(watch);
		due = clock_now() + interval;
	}
	return err;
}

int screen_run(struct watch *watch, const struct choice *choice,
	       uint64_t interval)
{
	struct screen screen = { watch, *choice, EVERY_SUBJECT };
	SCREEN *terminal = newterm(NULL, stdout, stdin);
	int err;

	if (!terminal)
		return -ENOTTY;
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	curs_set(0);
	start_color();
	use_default_colors();
	init_pair(TONE_HEADING, -1, -1);
	init_pair(TONE_WARNING, COLOR_YELLOW, -1);
	init_pair(TONE_ALARM, COLOR_RED, -1);
	err = show(&screen, interval);
	endwin();
	delscreen(terminal);
	return err;
}
