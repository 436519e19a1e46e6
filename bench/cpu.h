/* Where a benchmark's process runs. */
#pragma once

#include <err.h>
#include <sched.h>

/* It exits on failure. */
static inline void pin_to_cpu(unsigned long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %lu", cpu);
}
