/* PortInfo (IBA 14.2.5.6). */
#include <infiniband/verbs.h>

#include "fabric/counters.h"
#include "fabric/port.h"
#include "mgmt/agents/smp.h"
#include "mgmt/cable.h"

#define VL_CAP_SHIFT 4
#define ENFORCES_INBOUND 0x08
#define ENFORCES_OUTBOUND 0x04
/* 4.096 us << 16 is about a quarter of a second. */
#define RESPONSE_TIME 16

static struct port_management *management_of(const struct smp_call *call)
{
	return fabric_port_management(call->fabric, call->port_index);
}

/* A switch's cabled ports have no address or key of their own. */
static bool has_address(const struct smp_call *call)
{
	return !smp_is_at_switch(call) || !call->port->number;
}

static bool is_base_port0(const struct smp_call *call)
{
	return !call->port->number && !call->node->enhanced_port0;
}

static uint8_t vl_capability(const struct smp_call *call)
{
	return smp_is_at_switch(call) ? VLS_0_TO_7 : VLS_0_TO_3;
}

static __be16 violations(const struct smp_call *call, enum counter counter)
{
	return htobe16(counter_read(call->fabric, call->port_index, counter));
}

static void get_address(const struct smp_call *call, ib_port_info_t *info)
{
	const struct port_management *management = management_of(call);
	const struct fabric *fabric = call->fabric;
	const struct port *port = call->port;

	info->m_key = call->hides_m_key ? 0 : htobe64(management->m_key);
	info->m_key_lease_period = htobe16(management->m_key_lease_period);
	ib_port_info_set_mpb(info, management->m_key_protection & 3);
	info->subnet_prefix = htobe64(port->gid_prefix);
	info->base_lid = htobe16(port->lid);
	ib_port_info_set_lmc(info, port->lmc & 7);
	info->master_sm_base_lid = htobe16(port->sm_lid);
	ib_port_info_set_master_smsl(info, port->sm_sl & 0xf);
	info->capability_mask =
		htobe32(port_capabilities(fabric, call->port_index));
	info->capability_mask2 =
		htobe16(port_capabilities2(fabric, call->port_index));
	info->m_key_violations = htobe16(management->m_key_violations);
	info->p_key_violations = violations(call, COUNTER_PKEY_VIOLATIONS);
	info->q_key_violations = violations(call, COUNTER_QKEY_VIOLATIONS);
	info->guid_cap = port_gid_table_size(fabric, port);
	ib_port_info_set_timeout(info, port->subnet_timeout & 0x1f);
	info->resp_time_value = RESPONSE_TIME;
}

uint16_t port_info_get(const struct smp_call *call, void *data)
{
	const struct port_management *management = management_of(call);
	const struct port *port = call->port;
	ib_port_info_t *info = data;

	if (!management)
		return SMP_INVALID;
	if (has_address(call))
		get_address(call, info);
	link_fields_get(port, info);
	info->local_port_num = call->arrival->number;
	ib_port_info_set_port_state(info, port->state & 0xf);
	ib_port_info_set_port_phys_state(port->physical_state, info);
	ib_port_info_set_link_down_def_state(info, PORT_POLLING);
	info->mtu_smsl |= port->mtu << 4;
	info->mtu_cap = IBV_MTU_4096;
	info->vl_cap = vl_capability(call) << VL_CAP_SHIFT;
	info->vl_high_limit = management->vl_high_limit;
	info->vl_arb_high_cap = info->vl_arb_low_cap = VL_ARBITRATION_ENTRIES;
	info->vl_stall_life = management->stall_count_and_queue_life;
	info->vl_enforce = (port->enforces_inbound ? ENFORCES_INBOUND : 0) |
			   (port->enforces_outbound ? ENFORCES_OUTBOUND : 0);
	ib_port_info_set_op_vls(info, management->operational_vls
					      ? management->operational_vls
					      : vl_capability(call));
	info->error_threshold = management->error_thresholds;
	return 0;
}

/* An SM may take a port up one step at a time, or down. */
static bool states_are_valid(const struct port *port,
			     const ib_port_info_t *info)
{
	unsigned int physical = ib_port_info_get_port_phys_state(info);
	unsigned int state = ib_port_info_get_port_state(info);

	if (physical && physical != PORT_POLLING && physical != PORT_DISABLED)
		return false;
	return !state || state == PORT_DOWN ||
	       (state == PORT_ARMED && port->state == PORT_INIT) ||
	       (state == PORT_ACTIVE && port->state == PORT_ARMED);
}

static bool is_valid(const struct smp_call *call, const ib_port_info_t *info)
{
	if (has_address(call) &&
	    (be16toh(info->base_lid) >= LID_FIRST_MULTICAST ||
	     be16toh(info->master_sm_base_lid) >= LID_FIRST_MULTICAST))
		return false;
	return is_base_port0(call) ||
	       (states_are_valid(call->port, info) &&
		ib_port_info_get_neighbor_mtu(info) <= IBV_MTU_4096 &&
		ib_port_info_get_op_vls(info) <= vl_capability(call));
}

/* A violation counter can only be set to 0. */
static void clear_violations(const struct smp_call *call, enum counter counter,
			     __be16 wanted)
{
	if (!wanted && violations(call, counter))
		counter_set(call->fabric, call->port_index, counter, 0);
}

static void set_address(const struct smp_call *call, const ib_port_info_t *info)
{
	struct port_management *management = management_of(call);
	struct port *port = call->port;

	management->m_key = be64toh(info->m_key);
	management->m_key_lease_period = be16toh(info->m_key_lease_period);
	management->m_key_protection = ib_port_info_get_mpb(info);
	if (!info->m_key_violations)
		management->m_key_violations = 0;
	clear_violations(call, COUNTER_PKEY_VIOLATIONS, info->p_key_violations);
	clear_violations(call, COUNTER_QKEY_VIOLATIONS, info->q_key_violations);
	if (port->lid != be16toh(info->base_lid) ||
	    port->lmc != ib_port_info_get_lmc(info))
		call->state->effects.addresses_changed = true;
	port->gid_prefix = be64toh(info->subnet_prefix);
	port->lid = be16toh(info->base_lid);
	port->lmc = ib_port_info_get_lmc(info);
	port->sm_lid = be16toh(info->master_sm_base_lid);
	port->sm_sl = ib_port_info_get_master_smsl(info);
	port->subnet_timeout = ib_port_info_get_timeout(info);
	if (!smp_is_at_switch(call) && ib_port_info_get_client_rereg(info))
		port->reregistrations++;
}

static void set_lanes(const struct smp_call *call, const ib_port_info_t *info)
{
	struct port_management *management = management_of(call);
	struct port *port = call->port;

	if (ib_port_info_get_neighbor_mtu(info))
		port->mtu = ib_port_info_get_neighbor_mtu(info);
	if (ib_port_info_get_op_vls(info))
		management->operational_vls = ib_port_info_get_op_vls(info);
	management->vl_high_limit = info->vl_high_limit;
	management->stall_count_and_queue_life = info->vl_stall_life;
	management->error_thresholds = info->error_threshold;
	if (!has_address(call)) {
		port->enforces_inbound = info->vl_enforce & ENFORCES_INBOUND;
		port->enforces_outbound = info->vl_enforce & ENFORCES_OUTBOUND;
	}
}

static void set_states(const struct smp_call *call, const ib_port_info_t *info)
{
	unsigned int physical = ib_port_info_get_port_phys_state(info);
	unsigned int state = ib_port_info_get_port_state(info);
	struct sma_effects *effects = &call->state->effects;
	struct fabric *fabric = call->fabric;
	uint32_t index = call->port_index;

	effects->link_port = index;
	if (physical == PORT_DISABLED)
		effects->link_changed = cable_disable(fabric, index);
	else if (physical == PORT_POLLING &&
		 call->port->physical_state != PORT_LINK_UP)
		effects->link_changed = cable_enable(fabric, index);
	else if (physical == PORT_POLLING || state == PORT_DOWN)
		effects->link_changed = cable_retrain(fabric, index);
	else if (state)
		store_release(&call->port->state, state);
}

uint16_t port_info_set(const struct smp_call *call, const void *data)
{
	struct port_link link = call->port->link;
	const ib_port_info_t *info = data;

	if (!management_of(call) || !is_valid(call, info) ||
	    (!is_base_port0(call) && !link_fields_parse(info, &link)))
		return SMP_INVALID;
	if (has_address(call))
		set_address(call, info);
	/*
	 * An SM does not set such a port's state. It works once it has a LID.
	 */
	if (is_base_port0(call)) {
		call->port->state = call->port->lid ? PORT_ACTIVE : PORT_INIT;
		return 0;
	}
	call->port->link = link;
	set_lanes(call, info);
	set_states(call, info);
	return 0;
}
