#include "fabric/bit_errors.h"

#define GIGA 1e9
#define SYNC_HEADER_BITS 2
#define BLOCK_TYPE_BITS 8

/* A block survives if at most `corrects` of its symbols are wrong. */
struct block_code {
	uint16_t symbols;
	uint8_t symbol_bits;
	uint8_t corrects;
	uint16_t data_bytes;
};

static const struct block_code code_8b10b = { 10, 1, 0, 1 };
static const struct block_code code_64b66b = { 66, 1, 0, 8 };
/* It corrects one burst, and two independent errors are seldom in one. */
static const struct block_code fire_code = { 2112, 1, 1, 256 };
static const struct block_code rs_528_514 = { 528, 10, 7, 640 };
static const struct block_code rs_544_514 = { 544, 10, 15, 640 };
static const struct block_code rs_271_257 = { 271, 10, 7, 320 };
static const struct block_code rs_272_258 = { 272, 10, 7, 320 };

static const struct signalling {
	double lane_gigabits;
	/* By enum fec_mode. */
	const struct block_code *codes[FEC_MODE_COUNT];
} signallings[SPEED_COUNT] = {
	[SPEED_SDR] = { 2.5, { &code_8b10b } },
	[SPEED_DDR] = { 5, { &code_8b10b } },
	[SPEED_QDR] = { 10, { &code_8b10b } },
	[SPEED_FDR10] = { 10.3125, { &code_64b66b } },
	[SPEED_FDR] = { 14.0625,
			{ &code_64b66b, &fire_code, &rs_528_514,
			  &rs_271_257 } },
	[SPEED_EDR] = { 25.78125,
			{ &code_64b66b, &fire_code, &rs_528_514,
			  &rs_271_257 } },
	[SPEED_HDR] = { 53.125,
			{ &code_64b66b, &fire_code, &rs_544_514,
			  &rs_272_258 } },
	[SPEED_NDR] = { 106.25,
			{ &code_64b66b, &fire_code, &rs_544_514,
			  &rs_272_258 } },
};

/* What becomes of one block, on average. */
struct block_fate {
	double corrected;
	double corrected_symbols;
	double damaged;
};

static const struct signalling *signalling_of(const struct port *port)
{
	return &signallings[port->speed % SPEED_COUNT];
}

static const struct block_code *code_of(const struct port *port)
{
	const struct block_code *const *codes = signalling_of(port)->codes;
	const struct block_code *code =
		codes[port->link.fec_active % FEC_MODE_COUNT];

	return code ? code : codes[FEC_NONE];
}

static double error_rate_of(const struct port *port)
{
	double rate = port->link.bit_error_rate;

	return rate > 0 ? MIN(rate, BIT_ERROR_RATE_MAX) : 0;
}

double chance_of_any(double chance, uint64_t tries)
{
	double any = 0;

	for (; tries; tries /= 2) {
		if (tries % 2)
			any += chance * (1 - any);
		chance *= 2 - chance;
	}
	return any;
}

/* The number of wrong symbols in a block is binomial. */
static struct block_fate fate_of(const struct block_code *code,
				 double error_rate)
{
	double symbol_wrong = chance_of_any(error_rate, code->symbol_bits);
	double odds = symbol_wrong / (1 - symbol_wrong);
	double clean = 1 - chance_of_any(symbol_wrong, code->symbols);
	struct block_fate fate = { 0 };
	double exactly = clean;

	for (unsigned int wrong = 1; wrong <= code->symbols && exactly > 0;
	     wrong++) {
		exactly *= odds * (code->symbols - wrong + 1) / wrong;
		if (wrong > code->corrects) {
			fate.damaged += exactly;
			continue;
		}
		fate.corrected += exactly;
		fate.corrected_symbols += exactly * wrong;
	}
	/* The sum keeps a tiny tail exact, but `clean` may have underflowed. */
	if (clean + fate.corrected < 0.5)
		fate.damaged = 1 - clean - fate.corrected;
	return fate;
}

struct bit_error_rates bit_error_rates(const struct port *port)
{
	const struct block_code *code = code_of(port);
	double error_rate = error_rate_of(port);
	struct bit_error_rates rates = { 0 };
	struct block_fate fate;
	double blocks;

	if (port->physical_state != PORT_LINK_UP)
		return rates;
	fate = fate_of(code, error_rate);
	blocks = signalling_of(port)->lane_gigabits * GIGA * port->lanes /
		 (code->symbols * code->symbol_bits);
	rates.symbol_errors = blocks * fate.damaged;
	if (code->corrects) {
		rates.corrected_blocks = blocks * fate.corrected;
		rates.corrected_symbols = blocks * fate.corrected_symbols;
		rates.uncorrectable_blocks = rates.symbol_errors;
		/* The FEC decoder marks a bad block by spoiling its header. */
		rates.sync_header_errors = rates.symbol_errors;
		rates.parity_errors = rates.symbol_errors;
	} else if (code == &code_64b66b) {
		rates.sync_header_errors =
			blocks * chance_of_any(error_rate, SYNC_HEADER_BITS);
		rates.unknown_blocks =
			blocks * chance_of_any(error_rate, BLOCK_TYPE_BITS);
		rates.parity_errors = rates.symbol_errors;
	}
	return rates;
}

/* The chance for each byte that damages as many blocks, found by halving. */
double bit_error_loss_per_byte(const struct port *port)
{
	const struct block_code *code = code_of(port);
	double damaged = fate_of(code, error_rate_of(port)).damaged;
	double low = damaged / code->data_bytes, high = damaged;

	for (;;) {
		double middle = (low + high) / 2;

		if (!(low < middle && middle < high))
			return high;
		if (chance_of_any(middle, code->data_bytes) <= damaged)
			low = middle;
		else
			high = middle;
	}
}
