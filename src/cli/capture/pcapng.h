/*
 * Writing pcapng, which holds both kinds of link in one file. libpcap cannot.
 */
#pragma once

#include "fabric/capture.h"

/* The most that pcapng_reserve() has room for. */
#define PCAPNG_PACKET_MAX CAPTURE_PAYLOAD_MAX

enum medium {
	MEDIUM_INFINIBAND,
	MEDIUM_ETHERNET,
	MEDIUM_COUNT,
};

struct pcapng {
	int fd;
	/*
	 * The errno of the first write that failed. Nothing is written after.
	 */
	int error;
	/* Each medium's interface, plus 1. It is described when first used. */
	uint32_t interfaces[MEDIUM_COUNT];
	uint32_t interface_count;
	size_t size;
	uint8_t buffer[256 * KIB];
};

void pcapng_start(struct pcapng *file, int fd);
/* Where to build the next packet. */
uint8_t *pcapng_reserve(struct pcapng *file, enum medium medium);
/* `time` is in nanoseconds since 1970. */
void pcapng_commit(struct pcapng *file, enum medium medium, uint64_t time,
		   uint32_t length, bool bad_crc);
void pcapng_flush(struct pcapng *file);
void pcapng_finish(struct pcapng *file, uint64_t time, uint64_t dropped);
