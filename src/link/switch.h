/* The Ethernet switch, as a sender sees it: who is plugged in, and traffic. */
#pragma once

#include "link/path.h"

/* An adapter's port on the switch. */
struct station {
	uint8_t mac[MAC_SIZE];
	bool has_link;
	uint32_t port;
	/* For counting: [towards the station][multicast]. Made on first use. */
	struct path *cables[2][2];
};

/* Valid while the endpoint's epoch stays the same. */
struct stations {
	struct station *list;
	uint32_t count;
	uint32_t epoch;
};

const struct stations *switch_stations(void);
/* Each returns NULL when there is no such station. */
struct station *switch_find_port(uint32_t port);
struct station *switch_find_mac(const uint8_t mac[MAC_SIZE]);

/* Count a frame on the station's cable. Returns false if it is lost there. */
bool switch_carry(struct station *station, bool towards,
		  const uint8_t dest[MAC_SIZE], uint32_t length);
void switch_forget(void);
