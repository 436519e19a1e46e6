#include "daemon/mad/manager.h"

#include <errno.h>
#include <stdlib.h>

#include "daemon/build.h"
#include "daemon/mad/agents.h"
#include "mgmt/sa/sa.h"

#define TABLE_RETRIES 3
#define METHOD(method) (1ULL << (method))
#define GET_AND_SET (METHOD(UMAD_METHOD_GET) | METHOD(UMAD_METHOD_SET))

enum {
	AGENT_SA,
	AGENT_SMINFO_BY_LID,
	AGENT_SMINFO_DIRECTED,
	AGENT_COUNT,
};

struct manager {
	struct mad_agent agents[AGENT_COUNT];
	struct sa sa;
};

static void sa_receive(struct mad_agent *agent,
		       const struct ib_user_mad_hdr *address, const void *mad)
{
	struct mad_message message = { .type = MAD_SEND, .address = *address };
	struct sa *sa = &agent->plane->manager->sa;
	struct umad_sa_packet *response;
	size_t length;

	if (address->status)
		return;
	response = sa_answer(sa, mad, &length);
	if (sa->tables_changed)
		fabric_changed(sa->fabric);
	sa->tables_changed = false;
	if (!response)
		return;
	memcpy(&message.mad, response, MAD_SIZE);
	message.address.length = length;
	message.address.retries = TABLE_RETRIES;
	agent_send(agent, &message, response);
}

/* A Set would ask it to hand over or stand by, which it does not do. */
static void sm_info_receive(struct mad_agent *agent,
			    const struct ib_user_mad_hdr *address,
			    const void *mad)
{
	struct mad_message message = { .type = MAD_SEND, .address = *address };
	struct umad_smp *smp = (struct umad_smp *)&message.mad;

	memcpy(smp, mad, MAD_SIZE);
	memset(smp->data, 0, sizeof(smp->data));
	sa_sm_info(&agent->plane->manager->sa, (ib_sm_info_t *)smp->data);
	mad_set_response(&message.mad.mad_hdr,
			 smp->method == UMAD_METHOD_GET
				 ? 0
				 : UMAD_STATUS_INVALID_ATTR_VALUE);
	agent_send(agent, &message, NULL);
}

static const struct mad_agent_ops sa_ops = { sa_receive };
static const struct mad_agent_ops sm_info_ops = { sm_info_receive };

static const struct mad_agent templates[AGENT_COUNT] = {
	[AGENT_SA] = {
		.ops = &sa_ops,
		.registration = {
			.methods = { GET_AND_SET |
				     METHOD(UMAD_SA_METHOD_GET_TABLE) |
				     METHOD(UMAD_SA_METHOD_GET_TRACE_TABLE) |
				     METHOD(UMAD_SA_METHOD_GET_MULTI) |
				     METHOD(UMAD_SA_METHOD_DELETE) },
			.qpn = MAD_GSI_QPN,
			.class = UMAD_CLASS_SUBN_ADM,
			.class_version = UMAD_SA_CLASS_VERSION,
			.whole_messages = true,
		},
	},
	[AGENT_SMINFO_BY_LID] = {
		.ops = &sm_info_ops,
		.registration = {
			.methods = { GET_AND_SET },
			.class = UMAD_CLASS_SUBN_LID_ROUTED,
			.class_version = SMP_CLASS_VERSION,
		},
	},
	[AGENT_SMINFO_DIRECTED] = {
		.ops = &sm_info_ops,
		.registration = {
			.methods = { GET_AND_SET },
			.class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
			.class_version = SMP_CLASS_VERSION,
		},
	},
};

int manager_start(struct mad_plane *plane)
{
	uint32_t port = fabric_sm_port(plane->fabric);
	struct manager *manager;
	int err = 0;

	if (port == FABRIC_NONE)
		return 0;
	manager = calloc(1, sizeof(*manager));
	if (!manager)
		return -ENOMEM;
	plane->manager = manager;
	manager->sa.fabric = plane->fabric;
	manager->sa.sma = &plane->sma;
	for (int i = 0; !err && i < AGENT_COUNT; i++) {
		manager->agents[i] = templates[i];
		manager->agents[i].plane = plane;
		manager->agents[i].port = port;
		err = agent_register(&manager->agents[i]);
	}
	return err ? err : sa_start(&manager->sa);
}

void manager_reroute(struct mad_plane *plane)
{
	if (plane->manager)
		sa_reroute(&plane->manager->sa);
}
