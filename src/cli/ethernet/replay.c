#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/ethernet/capture_file.h"
#include "cli/ethernet/ethernet_port.h"
#include "cli/number.h"
#include "cli/port_name.h"
#include "link/pump.h"
#include "link/switch.h"
#include "link/transit.h"

/* Not every receipt wakes the sender, so it looks again after this long. */
#define RECEIPT_TICK MILLISECOND
#define TIMING_TICK (20 * MILLISECOND)
#define FRAMES_PER_PASS 1024

struct replay {
	struct pump pump;
	const char *path;
	uint32_t port;
	bool timed;
	uint64_t frames;
	uint64_t bytes;
	uint64_t bad_lengths;
};

/* These functions return false after a line that says why. */

static bool wait_for_peers(struct replay *replay, uint64_t duration)
{
	return pump_wait(&replay->pump, duration) ||
	       refuse(false, "the fabric ended during the replay");
}

static bool wait_until(struct replay *replay, uint64_t due)
{
	for (uint64_t now; (now = clock_now()) < due;)
		if (!wait_for_peers(replay, MIN(due - now, TIMING_TICK)))
			return false;
	return true;
}

static bool put_frame(struct replay *replay, const struct capture_file *file)
{
	struct frame_source *source = &replay->pump.source;
	const struct station *station;
	char name[PORT_NAME_SIZE];
	struct frame frame;

	if ((endpoint_is_stale() || replay->frames % FRAMES_PER_PASS == 0) &&
	    !wait_for_peers(replay, 0))
		return false;
	station = switch_find_port(replay->port);
	if (!station || !station->has_link)
		return refuse(false, "the link of %s is down",
			      port_name(endpoint.fabric, replay->port, name));
	frame_set(&frame, file->bytes, file->length);
	frames_arrive(source, replay->port, &frame);
	replay->frames++;
	replay->bytes += file->length;
	replay->bad_lengths += !frame_length_is_valid(file->length);
	while (frames_flush(source, false) || !transit_admits(source->qpn))
		if (!wait_for_peers(replay, RECEIPT_TICK))
			return false;
	return true;
}

static bool play_once(struct replay *replay)
{
	uint64_t start = 0, first = 0;
	struct capture_file file;
	int result;

	if (!capture_file_open(&file, replay->path))
		return false;
	while ((result = capture_file_next(&file)) > 0) {
		if (file.number == 1) {
			start = clock_now();
			first = file.nanoseconds;
		}
		if (replay->timed && file.nanoseconds > first &&
		    !wait_until(replay, start + (file.nanoseconds - first)))
			break;
		if (!put_frame(replay, &file))
			break;
	}
	capture_file_close(&file);
	return !result;
}

static bool play(struct replay *replay, uint64_t loops)
{
	uint64_t played = 0;
	bool intact;

	do
		intact = play_once(replay);
	while (intact && replay->frames && ++played != loops);
	/* The frames before a damaged one are delivered too. */
	while (!endpoint.daemon_lost && !pump_is_drained(&replay->pump))
		intact &= wait_for_peers(replay, RECEIPT_TICK);
	return intact;
}

static bool parse_loops(const char *text, const char *path, uint64_t *loops)
{
	struct stat status;

	if (!parse_whole(text, 0, UINT64_MAX, loops))
		return refuse(false, "--loop must be a whole number, not '%s'",
			      text);
	if (*loops != 1 && (!strcmp(path, "-") ||
			    (!stat(path, &status) && S_ISFIFO(status.st_mode))))
		return refuse(false,
			      "--loop needs a file that can be read again");
	return true;
}

static void report(const struct replay *replay)
{
	char name[PORT_NAME_SIZE];

	printf("%" PRIu64 " frames, %" PRIu64 " bytes to %s\n", replay->frames,
	       replay->bytes, port_name(endpoint.fabric, replay->port, name));
	if (replay->bad_lengths)
		log_line("the port dropped %" PRIu64
			 " frames whose length is outside %u..%u",
			 replay->bad_lengths, FRAME_MIN, FRAME_MAX);
}

static int run_replay(const struct arguments *arguments)
{
	struct replay replay = { .path = arguments->operands[0],
				 .timed = arguments->option[OPTION_TIMED] };
	const struct attachment *attachment;
	struct target target;
	uint64_t loops;
	bool done;

	if (!replay.path || arguments->operands[1])
		return refuse(EXIT_USAGE,
			      "`replay` needs one pcap or pcapng file");
	if (!parse_loops(arguments->option[OPTION_LOOP] ?: "1", replay.path,
			 &loops))
		return EXIT_USAGE;
	attachment = ethernet_attach(&target, arguments);
	if (!attachment)
		return EXIT_FAILURE;
	replay.port = ethernet_port(attachment, arguments);
	if (replay.port == FABRIC_NONE || !pump_start(&replay.pump))
		return EXIT_FAILURE;
	done = play(&replay, loops);
	if (done)
		report(&replay);
	frames_discard(&replay.pump.source);
	endpoint_leave();
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command replay_command = {
	.name = "replay",
	.usage = "[OPTION]... FILE",
	.summary = "Deliver the frames of a capture to an Ethernet port",
	.options = TAKES(FABRIC) | TAKES(PORT) | TAKES(TIMED) | TAKES(LOOP),
	.operands = OPERANDS_WORDS,
	.run = run_replay,
};
