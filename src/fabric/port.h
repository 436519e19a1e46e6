/* What follows from a port's entry in the model: GIDs, rate and names. */
#pragma once

#include "fabric/model.h"

struct link_speed_info {
	const char *name;
	/* `active_speed` in verbs. */
	uint8_t verbs_code;
	/* One lane's rate as sysfs counts it, in units of 100 Mb/s. */
	uint16_t lane_rate;
};

extern const struct link_speed_info link_speeds[SPEED_COUNT];

const struct link_speed_info *port_speed(const struct port *port);
/* "ACTIVE" and "LinkUp", as sysfs spells them. */
const char *port_state_name(const struct port *port);
const char *port_physical_state_name(const struct port *port);

enum link_layer port_link_layer(const struct fabric *fabric,
				const struct port *port);

/* The interface that RoCE GIDs belong to: hosts live in 127.0.0.0/8. */
#define PORT_NETDEV "lo"
#define PORT_NETDEV_INDEX 1

struct gid_entry {
	struct gid gid;
	enum gid_type type;
	/* The network interface of a RoCE entry. */
	const char *netdev;
	uint32_t netdev_index;
};

/* The length of an adapter port's GID table, unused entries included. */
uint32_t port_gid_table_size(const struct fabric *fabric,
			     const struct port *port);
/* Returns false for an unused entry. Used entries come first. */
bool port_gid(const struct fabric *fabric, const struct port *port,
	      uint32_t index, struct gid_entry *entry);
bool port_has_gid(const struct fabric *fabric, const struct port *port,
		  const struct gid *gid);
