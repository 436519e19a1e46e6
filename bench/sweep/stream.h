#pragma once

#include "job.h"

/*
 * Run the job in new processes: one that receives, and its senders. Returns the
 * nanoseconds from one message to the next, or exits.
 */
double stream_measure(const struct job *job);
