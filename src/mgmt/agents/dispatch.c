#include "mgmt/agents/dispatch.h"

#include "mgmt/agents/m_key.h"
#include "mgmt/agents/sma.h"
#include "mgmt/performance/performance.h"
#include "wire/mad.h"

#define AGENT_CLASS_VERSION 1
#define CLASS_MELLANOX 0x0a

static uint16_t smp_answer(struct mad_call *call)
{
	if (be16toh(call->mad->mad_hdr.attr_id) == ATTRIBUTE_ACCESS_REGISTER)
		return register_smp_answer(call);
	return sma_answer(call);
}

static const struct agent {
	uint8_t class;
	uint16_t (*answer)(struct mad_call *call);
} agents[] = {
	{ UMAD_CLASS_SUBN_DIRECTED_ROUTE, smp_answer },
	{ UMAD_CLASS_SUBN_LID_ROUTED, smp_answer },
	{ UMAD_CLASS_PERF_MGMT, performance_answer },
	{ CLASS_MELLANOX, vendor_answer },
};

static const struct agent *find_agent(uint8_t class)
{
	for (size_t i = 0; i < ARRAY_SIZE(agents); i++)
		if (agents[i].class == class)
			return &agents[i];
	return NULL;
}

/* SMInfo is the subnet manager's to answer. */
bool agents_take(const struct umad_hdr *request)
{
	return find_agent(request->mgmt_class) && mad_is_get_or_set(request) &&
	       !(mad_class_is_smp(request->mgmt_class) &&
		 be16toh(request->attr_id) == UMAD_SM_ATTR_SM_INFO);
}

bool agents_need_daemon(const struct mad_call *call)
{
	const struct umad_hdr *request = &call->mad->mad_hdr;

	if (request->method != UMAD_METHOD_GET)
		return true;
	return mad_class_is_smp(request->mgmt_class) &&
	       (sma_needs_daemon(call) || m_key_needs_daemon(call));
}

bool agents_answer(struct mad_call *call)
{
	struct umad_hdr *header = &call->mad->mad_hdr;
	uint16_t status = UMAD_STATUS_BAD_VERSION;

	if (mad_class_is_smp(header->mgmt_class) && !m_key_check(call))
		return false;
	if (header->class_version == AGENT_CLASS_VERSION)
		status = find_agent(header->mgmt_class)->answer(call);
	mad_set_response(header, status);
	return true;
}
