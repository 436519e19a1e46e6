/*
 * What a bit error rate does to a link, given its FEC mode, width and speed.
 * Pure functions of a port's entry. docs/counters.md describes the model.
 */
#pragma once

#include "fabric/model.h"

/* At this rate the bits are noise, so a higher one counts as this. */
#define BIT_ERROR_RATE_MAX 0.5

/* Events a second at the receiving port, over all its lanes. */
struct bit_error_rates {
	/* FEC blocks. These three are 0 without FEC. */
	double corrected_blocks;
	double uncorrectable_blocks;
	double corrected_symbols;
	/* Blocks that reach the link layer damaged. */
	double symbol_errors;
	/* How the 64b/66b decoder sees those. All are 0 below FDR10. */
	double sync_header_errors;
	double unknown_blocks;
	double parity_errors;
};

/* All 0 while the link is down. */
struct bit_error_rates bit_error_rates(const struct port *port);

/*
 * The value for `link.loss_per_byte`, from the port's bit error rate, active
 * FEC mode and speed. A packet of n bytes survives with (1 - loss)^n.
 */
double bit_error_loss_per_byte(const struct port *port);

/* 1 - (1 - chance)^tries, which stays exact for the smallest chances. */
double chance_of_any(double chance, uint64_t tries);
