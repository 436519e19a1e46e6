/*
 * Requests that have come before their listener wait a moment for it. Setting
 * up a QP takes a real client milliseconds, and programs such as perftest count
 * on the server to listen by then.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "mgmt/cm/id.h"

#define GRACE (250 * MILLISECOND)
#define MAX_EARLY 256

struct early {
	struct list_node node;
	uint64_t deadline;
	struct mad_packet packet;
	/* As its receiver sees it. */
	struct cm_message request;
};

bool early_hold(struct cm *cm, const struct mad_packet *packet,
		const struct cm_message *request)
{
	struct early *early =
		cm->early_count < MAX_EARLY ? malloc(sizeof(*early)) : NULL;

	if (!early)
		return false;
	*early = (struct early){ .deadline = clock_now() + GRACE,
				 .packet = *packet,
				 .request = *request };
	list_append(&cm->early, &early->node);
	cm->early_count++;
	cm->ops->wake_at(cm, early->deadline);
	return true;
}

static void drop(struct cm *cm, struct early *early)
{
	list_remove(&cm->early, &early->node);
	cm->early_count--;
	free(early);
}

bool early_forget(struct cm *cm, const struct mad_packet *packet)
{
	list_for_each(struct early, early, &cm->early, node) {
		if (early->packet.header.tid == packet->header.tid &&
		    early->packet.source_lid == packet->source_lid &&
		    gid_equal(&early->packet.source_gid, &packet->source_gid)) {
			drop(cm, early);
			return true;
		}
	}
	return false;
}

void early_release(struct cm *cm, uint64_t now)
{
	list_for_each(struct early, early, &cm->early, node) {
		struct cm_message message;

		if (early->deadline > now &&
		    !cm_find_listener(cm, &early->request)) {
			cm->ops->wake_at(cm, early->deadline);
			continue;
		}
		cm_message_decode(&early->packet.mad, &message);
		connection_receive(cm, early->request.path.port, &early->packet,
				   &message, false);
		drop(cm, early);
	}
}
