#include "adapter/port_events.h"

#include "adapter/engine.h"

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

void port_events_raise(struct hca *hca, enum ibv_event_type type)
{
	struct event_source port = { hca->async_events,
				     .cookie = type != IBV_EVENT_DEVICE_FATAL };

	event_raise(&port, type);
	list_for_each(struct port_listener, listener, &hca->listeners, node) {
		port.queue = &listener->queue;
		event_raise(&port, type);
	}
}

void port_events_notice(struct hca *hca)
{
	struct port_snapshot before = hca->snapshot;
	const struct port_snapshot *now = &hca->snapshot;
	bool interrupted;

	port_events_start(hca);
	/* The link may have gone and come back between two looks. */
	interrupted = now->downs != before.downs;
	if (before.active && (!now->active || interrupted))
		port_events_raise(hca, IBV_EVENT_PORT_ERR);
	if (now->lid != before.lid || now->lmc != before.lmc)
		port_events_raise(hca, IBV_EVENT_LID_CHANGE);
	if (now->gid_prefix != before.gid_prefix || now->guid != before.guid)
		port_events_raise(hca, IBV_EVENT_GID_CHANGE);
	if (memcmp(now->pkeys, before.pkeys, sizeof(now->pkeys)) != 0)
		port_events_raise(hca, IBV_EVENT_PKEY_CHANGE);
	if (now->reregistrations != before.reregistrations)
		port_events_raise(hca, IBV_EVENT_CLIENT_REREGISTER);
	if (now->active && (!before.active || interrupted))
		port_events_raise(hca, IBV_EVENT_PORT_ACTIVE);
}
