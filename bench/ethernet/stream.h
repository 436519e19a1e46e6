/*
 * What both ends of the frame benchmarks share, on softhca and on the kernel.
 */
#pragma once

#include "base/clock.h"
#include "port.h"

#define SMALL_FRAME 64
/* The shortest with inner ports. */
#define VXLAN_FRAME 92
#define FIRST_SOURCE 0x0a000000U
#define INNER_DEST 0x0b000000U

/*
 * A frame of conversation `number`. A SMALL_FRAME is IPv4 in GRE, which is the
 * only tunnel that fits; a longer one is UDP in VXLAN.
 */
void stream_frame(uint8_t *frame, uint32_t length, const uint8_t *mac,
		  uint32_t number);

void stream_pin(const char *cpu);
/*
 * Start a process that waits for stream_go(), calls `send`, and ends with us.
 */
void stream_fork(void (*send)(void));
void stream_go(void);

/*
 * Call `poll`, which returns how many frames have come, for a warm-up and then
 * for `duration`. Returns millions of frames a second.
 */
double stream_measure(int (*poll)(void), uint64_t duration);
