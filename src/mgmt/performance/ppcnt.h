/* PPCNT, the register that holds a port's counters in groups. */
#pragma once

#include "mgmt/performance/layout.h"

#define PPCNT_ID 0x5008
#define PPCNT_SIZE 256
/* The counter set follows the header. A group's offsets count from it. */
#define PPCNT_HEADER_SIZE 8

struct ppcnt_group {
	uint8_t id;
	const char *name;
	const struct counter_field *layout;
	/* Other ports read as zeros. */
	bool ethernet_only;
};

/* It ends with a zeroed row. */
extern const struct ppcnt_group ppcnt_groups[];

/* NULL if there is none. */
const struct ppcnt_group *ppcnt_group(unsigned long id);

/* Fill a zeroed counter set. With `clear`, the counters then restart. */
void ppcnt_read(const struct ppcnt_group *group, const struct node_ports *ports,
		bool clear, uint8_t *counter_set);

/*
 * Do what the header of `reg` asks, for a request that came in at port
 * `arrival`, and fill in the rest. Returns false for a bad parameter.
 */
bool ppcnt_access(const struct fabric *fabric, uint32_t arrival, bool is_write,
		  uint8_t reg[PPCNT_SIZE]);
