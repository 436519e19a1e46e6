/* The device rdma_cm: ucma.c and cma.c in Linux. */
#pragma once

#include "kernel/file.h"

/* A misc device. Linux picks its minor at boot. */
#define UCMA_MAJOR 10
#define UCMA_MINOR 121

/* Gives a descriptor, which is in `table`, or -errno. `index` is not used. */
int ucma_open(unsigned int index, int flags, const struct file_table *table);
bool ucma_has_been_opened(void);
