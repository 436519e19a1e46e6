#include "daemon/mad/traps.h"

#include <stdlib.h>

#include "base/clock.h"
#include "mgmt/agents/attributes.h"

#define NOTICE_IS_GENERIC 0x80
/* A port's SubnetTimeOut sets the pace, within 67 ms and 4.3 s. */
#define TIMEOUT_UNIT 4096ULL
#define SHORTEST_TIMEOUT 14
#define LONGEST_TIMEOUT 20

/* A newer trap with the same port and key takes an older one's place. */
struct trap {
	struct list_node node;
	uint32_t port;
	uint32_t key;
	uint64_t deadline;
	struct mad_packet packet;
};

static void send_trap(struct mad_plane *plane, struct trap *trap)
{
	const struct port *port = fabric_port(plane->fabric, trap->port);
	int timeout = MIN(MAX(port->subnet_timeout, SHORTEST_TIMEOUT),
			  LONGEST_TIMEOUT);

	trap->packet.source_lid = port->lid;
	trap->packet.dest_lid = port->sm_lid;
	trap->packet.service_level = port->sm_sl;
	plane_transmit(plane, trap->port, &trap->packet);
	trap->deadline = clock_now() + (TIMEOUT_UNIT << timeout);
	plane_wake_at(plane, trap->deadline);
}

static struct trap *find_or_add(struct mad_plane *plane, uint32_t port,
				uint32_t key)
{
	struct trap *trap;

	list_for_each(struct trap, older, &plane->traps, node)
		if (older->port == port && older->key == key)
			return older;
	trap = calloc(1, sizeof(*trap));
	if (!trap)
		return NULL;
	trap->port = port;
	trap->key = key;
	list_append(&plane->traps, &trap->node);
	return trap;
}

/* The built-in SM reads the model, and needs no traps. */
static void raise_trap(struct mad_plane *plane, uint32_t index, uint16_t number,
		       uint16_t variant, ib_mad_notice_attr_t *notice)
{
	const struct port *port = fabric_port(plane->fabric, index);
	const struct port_management *management =
		fabric_port_management(plane->fabric, index);
	struct trap *trap;

	if (plane->manager || !port->lid || !port->sm_lid)
		return;
	trap = find_or_add(plane, index, number << 16 | variant);
	if (!trap)
		return;
	notice->generic_type |= NOTICE_IS_GENERIC;
	ib_notice_set_prod_type_ho(
		notice, fabric_node(plane->fabric, port->node)->type);
	notice->g_or_v.generic.trap_num = htobe16(number);
	notice->issuer_lid = htobe16(port->lid);
	trap->packet.smp = (struct umad_smp){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
		.class_version = SMP_CLASS_VERSION,
		.method = UMAD_METHOD_TRAP,
		.tid = htobe64(++plane->last_trap_tid),
		.attr_id = htobe16(UMAD_ATTR_NOTICE),
		.mkey = htobe64(management->m_key),
	};
	memcpy(trap->packet.smp.data, notice, UMAD_LEN_SMP_DATA);
	send_trap(plane, trap);
}

static __be16 lid_of(const struct mad_plane *plane, uint32_t port)
{
	return htobe16(fabric_port(plane->fabric, port)->lid);
}

void trap_link_change(struct mad_plane *plane, uint32_t port)
{
	ib_mad_notice_attr_t notice = { .generic_type = IB_NOTICE_TYPE_URGENT };

	notice.data_details.ntc_128.sw_lid = lid_of(plane, port);
	raise_trap(plane, port, UMAD_SM_LINK_STATE_CHANGED_TRAP, 0, &notice);
}

void trap_local_change(struct mad_plane *plane, uint32_t port,
		       enum local_change change)
{
	ib_mad_notice_attr_t notice = { .generic_type = IB_NOTICE_TYPE_INFO };

	notice.data_details.ntc_144 = (struct _ntc_144){
		.lid = lid_of(plane, port),
		.local_changes = change ? TRAP_144_MASK_OTHER_LOCAL_CHANGES : 0,
		.new_cap_mask = htobe32(port_capabilities(plane->fabric, port)),
		.change_flgs = htobe16(change),
		.cap_mask2 = htobe16(port_capabilities2(plane->fabric, port)),
	};
	raise_trap(plane, port, UMAD_SM_LOCAL_CHANGES_TRAP, change, &notice);
}

void trap_bad_m_key(struct mad_plane *plane, uint32_t port,
		    const struct mad_packet *smp)
{
	ib_mad_notice_attr_t notice = { .generic_type =
						IB_NOTICE_TYPE_SECURITY };

	notice.data_details.ntc_256 = (struct _ntc_256){
		.lid = htobe16(smp->source_lid),
		.method = smp->header.method,
		.attr_id = smp->header.attr_id,
		.attr_mod = smp->header.attr_mod,
		.mkey = smp->smp.mkey,
	};
	raise_trap(plane, port, UMAD_SM_BAD_MKEY_TRAP, 0, &notice);
}

bool traps_repress(struct mad_plane *plane, uint32_t port,
		   const struct mad_packet *packet)
{
	if (packet->header.method != UMAD_METHOD_TRAP_REPRESS ||
	    packet->header.mgmt_class != UMAD_CLASS_SUBN_LID_ROUTED)
		return false;
	list_for_each(struct trap, trap, &plane->traps, node) {
		if (trap->port != port ||
		    trap->packet.header.tid != packet->header.tid)
			continue;
		list_remove(&plane->traps, &trap->node);
		free(trap);
		return true;
	}
	return false;
}

void traps_repeat(struct mad_plane *plane, uint64_t now)
{
	list_for_each(struct trap, trap, &plane->traps, node) {
		if (trap->deadline > now)
			plane_wake_at(plane, trap->deadline);
		else
			send_trap(plane, trap);
	}
}
