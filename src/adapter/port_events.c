#include "adapter/port_events.h"

#include "adapter/engine.h"
#include "adapter/events.h"

void port_events_start(struct hca *hca)
{
	const struct port *port = hca->entry;

	hca->snapshot = (struct port_snapshot){
		.active = load_acquire(&port->state) == PORT_ACTIVE,
		.lmc = port->lmc,
		.reregistrations = port->reregistrations,
		.lid = port->lid,
		.downs = port->link.downs,
		.gid_prefix = port->gid_prefix,
		.guid = port->guid,
	};
	memcpy(hca->snapshot.pkeys, port->pkeys, sizeof(port->pkeys));
}

void port_events_notice(struct hca *hca)
{
	struct event_source port = { hca->async_events, .cookie = 1 };
	struct port_snapshot before = hca->snapshot;
	const struct port_snapshot *now = &hca->snapshot;
	bool interrupted;

	port_events_start(hca);
	/* The link may have gone and come back between two looks. */
	interrupted = now->downs != before.downs;
	if (before.active && (!now->active || interrupted))
		event_raise(&port, IBV_EVENT_PORT_ERR);
	if (now->lid != before.lid || now->lmc != before.lmc)
		event_raise(&port, IBV_EVENT_LID_CHANGE);
	if (now->gid_prefix != before.gid_prefix || now->guid != before.guid)
		event_raise(&port, IBV_EVENT_GID_CHANGE);
	if (memcmp(now->pkeys, before.pkeys, sizeof(now->pkeys)) != 0)
		event_raise(&port, IBV_EVENT_PKEY_CHANGE);
	if (now->reregistrations != before.reregistrations)
		event_raise(&port, IBV_EVENT_CLIENT_REREGISTER);
	if (now->active && (!before.active || interrupted))
		event_raise(&port, IBV_EVENT_PORT_ACTIVE);
}
