/*
 * The physical layer: a link trains from what both of its ends have enabled.
 *
 * Only the daemon may call these. Those that return bool tell whether a link
 * went down or came up, and the caller then owes settle_link(). A link that
 * goes down counts LinkDowned at both ends. One that comes up waits in INIT,
 * or on Ethernet is ACTIVE. A switch's port 0 has no link, and is left alone.
 */
#pragma once

#include "fabric/model.h"

/* What a trained link runs at. */
struct link_mode {
	uint8_t lanes;
	enum link_speed speed;
	enum fec_mode fec;
};

/* The speed called `name`, in either case, or -1. */
int link_speed_by_name(const char *name);

static inline bool link_width_exists(uint64_t lanes)
{
	return lanes < 16 && LINK_WIDTHS & 1U << lanes;
}

/* Make a port support, and enable, all up to `lanes` of `speed`. */
void cable_equip(struct port_link *link, unsigned int lanes,
		 enum link_speed speed);

/*
 * Whether each enabled mask of `wanted`, a changed copy of a port's `link`,
 * holds something, and only what is supported. The caller then stores the
 * masks, which count from the next training.
 */
bool cable_masks_are_valid(const struct port_link *wanted);

/*
 * The most lanes that both ends enable, the highest speed at which they share
 * a FEC mode, and the strongest such mode. False when there is none.
 */
bool cable_negotiate(const struct port_link *one, const struct port_link *other,
		     struct link_mode *mode);

/* Take the link down, and train it again if it can. */
bool cable_retrain(struct fabric *fabric, uint32_t port);
/* The port becomes Disabled, and its peer Polling. */
bool cable_disable(struct fabric *fabric, uint32_t port);
/* A port that is not LinkUp becomes Polling, and trains if it can. */
bool cable_enable(struct fabric *fabric, uint32_t port);

/* Join two free ports, and train. */
bool cable_plug(struct fabric *fabric, uint32_t one, uint32_t other);
bool cable_unplug(struct fabric *fabric, uint32_t port);

/* For both ends. The link stays up. */
void cable_set_bit_error_rate(struct fabric *fabric, uint32_t port,
			      double rate);
