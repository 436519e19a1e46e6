/* The reading end of a capture: see fabric/capture.h. Errors print why. */
#pragma once

#include "cli/capture/pcapng.h"
#include "cli/output_file.h"
#include "cli/target.h"

struct recorder {
	/* The caller sets these three. The path "-" is standard output. */
	const char *path;
	/* FABRIC_NONE for the whole fabric. */
	uint32_t port;
	uint64_t packet_limit;

	bool stopping;
	const struct target *target;
	const struct fabric *fabric;
	int memory;
	struct capture_area *area;
	uint64_t packets;
	/* Packets that were not written, though they had found room. */
	uint64_t lost;
	/* What makes clock_now() the time of day. */
	uint64_t epoch;
	uint64_t last_time;
	struct lane_reader {
		uint8_t *records;
		uint64_t tail;
		/* As seen at the start of this pass. */
		uint64_t head;
	} lanes[CAPTURE_LANES];
	struct output_file output;
	struct pcapng file;
};

/*
 * From here on, packets are kept. It lasts no longer than this process, and
 * `target` must last as long. The file is not emptied until recorder_run().
 */
bool recorder_start(struct recorder *recorder, struct target *target);
/*
 * Write them until told to stop, or until the limit, the fabric or the output
 * ends. Returns false if the file could not be written.
 */
bool recorder_run(struct recorder *recorder);
/* Any thread may call this, and so may a signal handler. */
void recorder_stop(struct recorder *recorder);
/* Packets that were sent and are not in the file. */
uint64_t recorder_dropped(const struct recorder *recorder);
/* Say how many were written and dropped. */
void recorder_report(const struct recorder *recorder);
