/* What only management packets read and write. The data path never does. */
#pragma once

#include "base/util.h"

struct fabric;

/* Zeroed, each of these two is as after a reset. */
struct node_management {
	/*
	 * The linear table holds no rubbish below this LID, or up to its top.
	 */
	uint16_t forwarding_filled;
	/* The rest are fields of SwitchInfo. */
	bool port_state_changed;
	uint8_t life_time;
	uint8_t default_port;
	uint8_t default_multicast_primary_port;
	uint8_t default_multicast_other_port;
};

/* Fields of PortInfo. A switch keeps its M_Key in port 0. */
struct port_management {
	uint64_t m_key;
	/*
	 * When the protection lapses, on clock_now(); 0 unless a key was bad.
	 */
	uint64_t m_key_lease_end;
	uint16_t m_key_lease_period;
	uint16_t m_key_violations;
	uint8_t m_key_protection;
	/* Somebody holds the port's issm device. */
	bool has_sm;
	/* 0 stands for all that the port has. */
	uint8_t operational_vls;
	uint8_t vl_high_limit;
	/* These two are a byte of PortInfo each, with two fields in it. */
	uint8_t stall_count_and_queue_life;
	uint8_t error_thresholds;
};

/* The values of PortInfo's VLCap. */
enum {
	VLS_0_TO_3 = 3,
	VLS_0_TO_7 = 4,
};

/* The port of the built-in SM, or FABRIC_NONE. */
uint32_t fabric_sm_port(const struct fabric *fabric);

/* The port that has the LID for `port`: on a switch, port 0. */
uint32_t port_with_lid(const struct fabric *fabric, uint32_t port);

/* CapabilityMask and CapabilityMask2, as PortInfo, verbs and sysfs show. */
uint32_t port_capabilities(const struct fabric *fabric, uint32_t port);
uint16_t port_capabilities2(const struct fabric *fabric, uint32_t port);
