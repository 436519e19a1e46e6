/*
 * The key of a null MR: it reads as zeros, and what is written to it is lost.
 */
#pragma once

#include "link/buffer.h"

/* Valid in every PD, for local use only. No region has it. */
#define NULL_KEY 0x700

/* Returns false when there is no address space to stand in for it. */
bool null_key_resolve(uint32_t length, bool writes, struct piece *piece);
