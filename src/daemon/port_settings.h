/* What `softhca link PORT set` changes. */
#pragma once

#include "fabric/model.h"
#include "fabric/operation.h"

#define MODE_SETTINGS (GIVEN(SPEED) | GIVEN(WIDTH) | GIVEN(FEC))
#define CABLE_SETTINGS (MODE_SETTINGS | GIVEN(BIT_ERROR_RATE))
#define ADDRESS_SETTINGS (GIVEN(LID) | GIVEN(LMC) | GIVEN(GUID))

/* Why `port` cannot take the settings, in words; NULL if it can. */
const char *port_settings_objection(const struct fabric *fabric, uint32_t port,
				    const struct port_settings *settings);

/*
 * Apply all but ADDRESS_SETTINGS. CABLE_SETTINGS go to both ends of the cable,
 * if there is one. Returns whether the link went down or came up.
 */
bool port_settings_apply(struct fabric *fabric, uint32_t port,
			 const struct port_settings *settings);

/*
 * Apply ADDRESS_SETTINGS to `port`, or on a switch to its port 0. With
 * `whole_node`, the GUID is the node's.
 */
void port_settings_readdress(struct fabric *fabric, uint32_t port,
			     bool whole_node,
			     const struct port_settings *settings);
