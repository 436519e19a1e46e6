#include "mgmt/agents/m_key.h"

#include "base/clock.h"
#include "mgmt/agents/sma.h"
#include "wire/mad.h"

/* M_KeyProtectBits: what a Get with a wrong key meets. */
enum {
	PROTECTION_NONE,
	PROTECTION_HIDES_KEY,
	PROTECTION_DROPS_GETS,
};

static struct port_management *keeper(const struct mad_call *call)
{
	return fabric_port_management(call->fabric,
				      port_with_lid(call->fabric, call->port));
}

static bool is_wrong(const struct mad_call *call,
		     const struct port_management *port)
{
	const struct umad_smp *smp = (const struct umad_smp *)call->mad;

	return port->m_key && be64toh(smp->mkey) != port->m_key;
}

static bool is_violation(const struct mad_call *call,
			 const struct port_management *port)
{
	return is_wrong(call, port) &&
	       (call->mad->mad_hdr.method != UMAD_METHOD_GET ||
		port->m_key_protection >= PROTECTION_DROPS_GETS);
}

bool m_key_needs_daemon(const struct mad_call *call)
{
	const struct port_management *port = keeper(call);

	return port && (port->m_key_lease_end || is_violation(call, port));
}

/* The SM has one lease period after a violation to show that it is alive. */
static void follow_lease(const struct mad_call *call,
			 struct port_management *port)
{
	if (!port->m_key_lease_end)
		return;
	if (clock_now() >= port->m_key_lease_end)
		port->m_key_protection = PROTECTION_NONE;
	else if (is_wrong(call, port))
		return;
	port->m_key_lease_end = 0;
}

static void record_violation(const struct mad_call *call,
			     struct port_management *port)
{
	if (port->m_key_violations < UINT16_MAX)
		port->m_key_violations++;
	if (port->m_key_lease_period && !port->m_key_lease_end)
		port->m_key_lease_end =
			clock_now() + port->m_key_lease_period * SECOND;
	call->sma->effects.bad_m_key = true;
}

bool m_key_check(const struct mad_call *call)
{
	struct port_management *port = keeper(call);

	if (!port)
		return false;
	if (call->may_write)
		follow_lease(call, port);
	if (!is_violation(call, port))
		return true;
	if (call->may_write)
		record_violation(call, port);
	return false;
}

bool m_key_is_hidden(const struct mad_call *call)
{
	const struct port_management *port = keeper(call);

	return !port || (is_wrong(call, port) &&
			 port->m_key_protection >= PROTECTION_HIDES_KEY);
}
