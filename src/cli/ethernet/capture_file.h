/* Reading the Ethernet frames of a pcap or pcapng file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct capture_file {
	struct pcap *pcap;
	const char *path;
	/* The last frame read. Its bytes last until the next read. */
	const uint8_t *bytes;
	uint32_t length;
	uint64_t nanoseconds;
	/* Counted from 1, as tshark does. */
	uint64_t number;
};

/* "-" is standard input. Returns false after a line that says why. */
bool capture_file_open(struct capture_file *file, const char *path);
/* Returns 1 for a frame, 0 at the end, or -1 after a line that says why. */
int capture_file_next(struct capture_file *file);
void capture_file_close(struct capture_file *file);
