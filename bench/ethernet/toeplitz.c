/*
 * Print millions of hashes a second over IPv6 addresses and ports: softhca's
 * own, as steering calls it, and then a bit-by-bit reference's.
 */
#include <netinet/in.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "steering/rss.h"

#define INPUTS 1024
#define TABLE_ROUNDS 4000
#define REFERENCE_ROUNDS 200

static struct rss_hash rss = { .queue_count = 1, .fields = RSS_IPV6 | RSS_TCP };
static uint8_t key[TOEPLITZ_KEY_SIZE];
static uint8_t inputs[INPUTS][TOEPLITZ_MAX_INPUT];
static union flow_key frames[INPUTS];

static APART uint32_t by_tables(size_t input)
{
	struct rss_result result;

	rss_choose(&rss, &frames[input], &result);
	return result.hash;
}

/* With no branch on the data, which would flatter the tables. */
static APART uint32_t by_bits(size_t input)
{
	uint64_t window = 0;
	uint32_t hash = 0;

	for (size_t i = 0; i < sizeof(hash); i++)
		window = window << 8 | key[i];
	for (size_t i = 0; i < TOEPLITZ_MAX_INPUT; i++) {
		window = window << 8 | key[i + sizeof(hash)];
		for (int bit = 7; bit >= 0; bit--)
			hash ^= (uint32_t)(window >> (bit + 1)) &
				-(inputs[input][i] >> bit & 1U);
	}
	return hash;
}

static double rate_of(uint32_t (*hash)(size_t input), unsigned int rounds)
{
	uint64_t start = clock_now();

	for (unsigned int round = 0; round < rounds; round++)
		for (size_t i = 0; i < INPUTS; i++)
			__asm__ volatile("" : : "r"(hash(i)) : "memory");
	return (double)rounds * INPUTS * MICROSECOND /
	       (double)(clock_now() - start);
}

int main(void)
{
	uint64_t random = 1;

	for (size_t i = 0; i < sizeof(key); i++)
		key[i] = random_next(&random);
	toeplitz_init(&rss.toeplitz, key);
	for (size_t i = 0; i < INPUTS; i++) {
		struct layer_fields *layer = &frames[i].layers[LAYER_OUTER];

		for (size_t n = 0; n < TOEPLITZ_MAX_INPUT; n++)
			inputs[i][n] = random_next(&random);
		layer->has = HAS_IPV6 | HAS_PORTS;
		layer->protocol = IPPROTO_TCP;
		memcpy(layer->source_ip, inputs[i], 16);
		memcpy(layer->dest_ip, inputs[i] + 16, 16);
		memcpy(&layer->source_port, inputs[i] + 32, 2);
		memcpy(&layer->dest_port, inputs[i] + 34, 2);
		if (by_tables(i) != by_bits(i)) {
			fputs("the two hashes differ\n", stderr);
			return 1;
		}
	}
	printf("%f ", rate_of(by_tables, TABLE_ROUNDS));
	printf("%f\n", rate_of(by_bits, REFERENCE_ROUNDS));
	return 0;
}
