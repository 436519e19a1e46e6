/* The devices umadN and issmN, and writing node_desc: user_mad.c in Linux. */
#pragma once

#include "kernel/file.h"

#define UMAD_MAJOR 231
#define UMAD_FIRST_MINOR 0
#define ISSM_FIRST_MINOR 64

/*
 * Each opens the file of the host's adapter `index`, and gives a descriptor,
 * which is in `table`, or -errno.
 */
int umad_open(unsigned int index, int flags, const struct file_table *table);
int issm_open(unsigned int index, int flags, const struct file_table *table);
int description_open(unsigned int index, int flags,
		     const struct file_table *table);
