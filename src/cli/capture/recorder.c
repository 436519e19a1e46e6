#include "cli/capture/recorder.h"

#include <errno.h>
#include <inttypes.h>

#include "base/futex.h"
#include "base/log.h"
#include "base/shared_memory.h"
#include "cli/capture/packets.h"
#include "cli/self.h"
#include "link/capture.h"

#define TICK (20 * MILLISECOND)
/* A writer that takes longer over one record is stopped or dead. */
#define WRITER_PATIENCE (100 * MILLISECOND)

static bool open_output(struct recorder *recorder)
{
	if (strcmp(recorder->path, "-") != 0)
		return output_file_open(&recorder->output, recorder->path);
	recorder->output = (struct output_file){ .fd = STDOUT_FILENO };
	return !isatty(STDOUT_FILENO) ||
	       refuse(false, "a capture is not for a terminal: pipe it to "
			     "`tshark -r -`, or name a file");
}

static bool create_memory(struct recorder *recorder)
{
	recorder->memory = shared_memory_create(
		"softhca-capture", capture_lane_offset(CAPTURE_LANES));
	if (recorder->memory >= 0)
		recorder->area = shared_memory_map(recorder->memory,
						   sizeof(*recorder->area));
	return recorder->area ||
	       refuse(false, "cannot make a capture's shared memory: %m");
}

static bool ask_for_packets(struct recorder *recorder, struct target *target)
{
	struct request request = { .type = REQUEST_START_CAPTURE,
				   .index = recorder->port };
	struct message_fds give = MESSAGE_NO_FDS;
	struct reply reply;
	int err;

	give.fd[0] = self_open_pidfd();
	if (give.fd[0] < 0)
		return false;
	give.fd[1] = recorder->memory;
	err = daemon_call(target->socket, &request, &give, &reply, NULL);
	close(give.fd[0]);
	if (err == -ENOSPC)
		return refuse(false, "a fabric has %d captures at the most",
			      CAPTURES_MAX);
	return !target_report(target, err);
}

bool recorder_start(struct recorder *recorder, struct target *target)
{
	struct fabric *fabric;

	if (target_attach(target, NULL, &fabric) || !create_memory(recorder) ||
	    !open_output(recorder))
		return false;
	recorder->fabric = fabric;
	recorder->target = target;
	recorder->epoch = clock_read(CLOCK_REALTIME) - clock_now();
	if (ask_for_packets(recorder, target))
		return true;
	output_file_abandon(&recorder->output);
	return false;
}

static uint32_t lane_count(const struct recorder *recorder)
{
	return MIN(load_relaxed(&recorder->fabric->member_slots) + 1,
		   CAPTURE_LANES);
}

static const struct capture_record *next_of(const struct lane_reader *lane)
{
	return (const struct capture_record *)(lane->records +
					       lane->tail % CAPTURE_LANE_SIZE);
}

/* Skips padding, and all that is left after a size that makes no sense. */
static bool has_record(struct lane_reader *lane)
{
	while (lane->tail < lane->head) {
		const struct capture_record *record = next_of(lane);
		uint32_t size = load_relaxed(&record->size);
		bool padding = record->kind == CAPTURED_PADDING;

		if (size < (padding ? 1 : sizeof(*record)) ||
		    size % CACHE_LINE ||
		    size > CAPTURE_LANE_SIZE - lane->tail % CAPTURE_LANE_SIZE)
			lane->tail = lane->head;
		else if (padding)
			lane->tail += size;
		else
			return true;
	}
	return false;
}

static void write_next(struct recorder *recorder, struct lane_reader *lane)
{
	const struct capture_record *shared = next_of(lane);
	struct capture_record record = *shared;
	enum medium medium = record_medium(&record);
	uint32_t size = capture_record_size(
		MIN(record.segment.length, CAPTURE_PAYLOAD_MAX));
	uint32_t packets =
		record.segment.length <= CAPTURE_PAYLOAD_MAX &&
				lane->tail % CAPTURE_LANE_SIZE + size <=
					CAPTURE_LANE_SIZE
			? record_packets(&record)
			: 0;

	recorder->lost += !packets;
	recorder->last_time = MAX(recorder->last_time, record.time);
	packets = MIN(packets, recorder->packet_limit - recorder->packets);
	for (uint32_t i = 0; i < packets; i++) {
		uint32_t length =
			record_render(&record, (const uint8_t *)(shared + 1), i,
				      pcapng_reserve(&recorder->file, medium));

		pcapng_commit(&recorder->file, medium,
			      recorder->epoch + recorder->last_time, length,
			      record.corrupted);
	}
	recorder->packets += packets;
	lane->tail += size;
}

/* No record that is yet to come can have caused one from before this time. */
static uint64_t find_horizon(const struct recorder *recorder)
{
	uint64_t now = clock_now(), horizon = now;

	for (uint32_t i = 0; i < lane_count(recorder); i++) {
		uint64_t busy =
			load_acquire(&recorder->area->lanes[i].busy_since);

		if (busy && busy + WRITER_PATIENCE > now)
			horizon = MIN(horizon, busy);
	}
	return horizon;
}

/* Returns how many lanes have records, and lists them in `busy`. */
static uint32_t find_records(struct recorder *recorder, uint16_t *busy)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < lane_count(recorder); i++) {
		struct lane_reader *lane = &recorder->lanes[i];
		uint64_t head = load_acquire(&recorder->area->lanes[i].head);

		if (head <= lane->tail)
			continue;
		if (!lane->records)
			lane->records = capture_map_lane(recorder->memory, i);
		if (!lane->records) {
			recorder->file.error = errno;
			continue;
		}
		lane->head = MIN(head / CACHE_LINE * CACHE_LINE,
				 lane->tail + CAPTURE_LANE_SIZE);
		if (has_record(lane))
			busy[count++] = i;
	}
	return count;
}

static bool is_full(const struct recorder *recorder)
{
	return recorder->packets == recorder->packet_limit ||
	       recorder->file.error;
}

/* Write the records up to `horizon`, oldest first. Returns whether any were. */
static bool write_until(struct recorder *recorder, uint64_t horizon)
{
	struct lane_reader *lanes = recorder->lanes;
	uint16_t busy[CAPTURE_LANES];
	uint32_t count = find_records(recorder, busy);
	bool wrote = false;

	while (count && !is_full(recorder)) {
		uint32_t oldest = 0, index;

		for (uint32_t i = 1; i < count; i++)
			if (next_of(&lanes[busy[i]])->time <
			    next_of(&lanes[busy[oldest]])->time)
				oldest = i;
		index = busy[oldest];
		if (next_of(&lanes[index])->time > horizon)
			break;
		write_next(recorder, &lanes[index]);
		if (!has_record(&lanes[index]))
			busy[oldest] = busy[--count];
		store_release(&recorder->area->lanes[index].tail,
			      lanes[index].tail);
		wrote = true;
	}
	return wrote;
}

static void rest(struct recorder *recorder)
{
	pcapng_flush(&recorder->file);
	exchange(&recorder->area->asleep, 1);
	if (!load_relaxed(&recorder->stopping))
		futex_wait(&recorder->area->asleep, 1, TICK);
	store_relaxed(&recorder->area->asleep, 0);
}

bool recorder_run(struct recorder *recorder)
{
	struct pcapng *file = &recorder->file;

	pcapng_start(file, recorder->output.fd);
	file->error = output_file_empty(&recorder->output);
	while (!load_relaxed(&recorder->stopping) && !is_full(recorder)) {
		if (write_until(recorder, find_horizon(recorder)))
			continue;
		if (target_has_ended(recorder->target, 0))
			break;
		rest(recorder);
	}
	store_relaxed(&recorder->area->closed, true);
	write_until(recorder, UINT64_MAX);
	pcapng_finish(file, recorder->epoch + clock_now(),
		      recorder_dropped(recorder));
	/* A reader of a pipe may have seen enough. */
	return !file->error || file->error == EPIPE ||
	       refuse(false, "cannot write %s: %s", recorder->path,
		      strerror(file->error));
}

void recorder_stop(struct recorder *recorder)
{
	store_relaxed(&recorder->stopping, true);
	exchange(&recorder->area->asleep, 0);
	futex_wake(&recorder->area->asleep);
}

uint64_t recorder_dropped(const struct recorder *recorder)
{
	uint64_t dropped = recorder->lost;

	for (uint32_t i = 0; i < lane_count(recorder); i++)
		dropped += load_relaxed(&recorder->area->lanes[i].dropped);
	return dropped;
}

void recorder_report(const struct recorder *recorder)
{
	log_line("%" PRIu64 " packets captured, %" PRIu64 " dropped",
		 recorder->packets, recorder_dropped(recorder));
}
