/* /dev/infiniband/uverbsN. */
#pragma once

#include "kernel/file.h"

#define UVERBS_MAJOR 231
#define UVERBS_FIRST_MINOR 192

/*
 * Open the device of this host's adapter `index`, with open(2)'s `flags`.
 * Returns a real descriptor, installed in `table`, or -errno.
 */
int uverbs_open(unsigned int index, int flags, const struct file_table *table);

/* What a device says that it can do, as enum ibv_device_cap_flags. */
uint32_t uverbs_device_flags(bool ethernet);
