#include "adapter/silence.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "adapter/explain.h"
#include "base/log.h"

#define CAUSE_SIZE 384
/* Healthy programs send a last few datagrams to a peer that is leaving. */
#define FAREWELL SECOND
/* They also let a sender wait for a receive, but not this long. */
#define RNR_PATIENCE (3 * SECOND)

#define because(cause, ...) (snprintf(cause, CAUSE_SIZE, __VA_ARGS__), true)

static const char *const service_names[SERVICE_COUNT] = { "RC", "UC", "UD",
							  "raw" };

static const char *address_text(const struct address *address,
				char text[PLACE_SIZE])
{
	char gid[INET6_ADDRSTRLEN];

	if (address->lid || !address->global)
		snprintf(text, PLACE_SIZE, "LID %u", address->lid);
	else
		snprintf(text, PLACE_SIZE, "GID %s",
			 inet_ntop(AF_INET6, &address->gid, gid, sizeof(gid)));
	return text;
}

/* Each describe_*() returns whether it has found a cause. */
static bool describe_route(const struct qp *qp, char cause[CAUSE_SIZE])
{
	const struct address *address = &qp->path->address;
	char to[PLACE_SIZE], from[PLACE_SIZE];
	const char *remote = remote_silence(qp);
	struct gid_entry source;

	if (remote)
		return because(cause, "%s", remote);
	if (qp->path->dest != FABRIC_NONE)
		return false;
	if (qp->hca->entry->state != PORT_ACTIVE)
		return because(cause, "this port, %s, is not active",
			       explain_port(qp->hca->port, from));
	if (qp->hca->ethernet &&
	    port_gid(endpoint.fabric, qp->hca->entry, address->source_gid_index,
		     &source) &&
	    (source.type != GID_TYPE_ROCE_V2 || !gid_is_ipv4(&source.gid)))
		return because(cause,
			       "GID index %u is %sRoCEv%d, and does not reach "
			       "%s; RoCEv2 over IPv4 is index 3",
			       address->source_gid_index,
			       gid_is_ipv4(&source.gid) ? "" : "link-local ",
			       source.type == GID_TYPE_ROCE_V2 ? 2 : 1,
			       address_text(address, to));
	return because(cause,
		       "no active port has %s, or the fabric does not carry "
		       "P_Key %#x there",
		       address_text(address, to), qp->pkey);
}

/* Why the QP behind `gate` would not take `segment`. */
static bool describe_gate(const struct qp_gate *gate,
			  const struct segment *segment, char cause[CAUSE_SIZE])
{
	const struct port *port = fabric_port(endpoint.fabric, gate->port);
	char there[PLACE_SIZE], here[PLACE_SIZE];
	uint32_t qpn = segment->dest_qpn;
	const char *to = explain_port(segment->dest_port, there);
	uint16_t pkey;

	if (gate->life != GATE_LIVING || !port)
		return because(cause, "%s has no QP %#x%s", to, qpn,
			       gate->life == GATE_DESTROYED
				       ? ": it was destroyed"
				       : "");
	if (gate->port != segment->dest_port)
		return because(cause,
			       "the address leads to %s, and QP %#x is on %s",
			       to, qpn, explain_port(gate->port, here));
	if (gate->service != segment->service)
		return because(cause, "QP %#x on %s is %s, not %s", qpn, to,
			       service_names[gate->service % SERVICE_COUNT],
			       service_names[segment->service]);
	if (gate->state < IBV_QPS_RTR || gate->state > IBV_QPS_SQE)
		return because(cause, "QP %#x on %s is in state %s", qpn, to,
			       qp_state_name(gate->state));
	pkey = port->pkeys[gate->pkey_index % PORT_PKEYS];
	return !pkeys_match(pkey, segment->pkey) &&
	       because(cause,
		       "P_Key %#x does not match %#x, which QP %#x on %s has",
		       segment->pkey, pkey, qpn, to);
}

/* Why its answers would not come back. */
static bool describe_return(const struct qp *qp, const struct qp_gate *gate,
			    char cause[CAUSE_SIZE])
{
	struct address back = gate->address;
	char text[PLACE_SIZE], here[PLACE_SIZE];

	if (gate->dest_qpn != qp->number)
		return because(cause, "it is connected to QP %#x, not this one",
			       gate->dest_qpn);
	back.pkey = qp->pkey;
	if (path_get(gate->port, &back)->dest != qp->hca->port)
		return because(
			cause,
			"it answers to %s, which does not lead back to %s",
			address_text(&back, text),
			explain_port(qp->hca->port, here));
	return !qp->path->lossy &&
	       psn_distance(gate->sequence.expected_psn,
			    qp->requester.settled) &&
	       because(cause, "it expects PSN %#x, and this QP sends %#x",
		       gate->sequence.expected_psn & PSN_MASK,
		       qp->requester.settled & PSN_MASK);
}

static bool describe_absence(const struct qp *qp, uint32_t qpn,
			     char cause[CAUSE_SIZE])
{
	char place[PLACE_SIZE];

	return describe_route(qp, cause) ||
	       because(cause,
		       "%s has no QP %#x: its process has ended, or the number "
		       "is wrong",
		       explain_port(qp->path->dest, place), qpn);
}

static void describe_silence(struct qp *qp, char cause[CAUSE_SIZE])
{
	const struct peer *peer = qp_peer(qp);
	struct segment segment = qp_segment(qp, OP_SEND, 0);
	const struct qp_gate *shared;
	struct qp_gate gate;

	if (!peer) {
		describe_absence(qp, segment.dest_qpn, cause);
		return;
	}
	shared = qp_gate_in(peer->home, peer->id, segment.dest_qpn);
	if (shared) {
		gate = *shared;
		if (describe_gate(&gate, &segment, cause) ||
		    describe_return(qp, &gate, cause))
			return;
	}
	snprintf(cause, CAUSE_SIZE, "%s",
		 qp->path->lossy ? "packets are being lost"
				 : "it is not ready, has failed, or has "
				   "another PSN, P_Key or address");
}

APART void silence_explain_retries(struct qp *qp)
{
	char cause[CAUSE_SIZE];

	describe_silence(qp, cause);
	explain_qp(qp, "no answer from QP %#x after %u retries: %s",
		   qp->attributes.dest_qpn, qp->attributes.retry_count, cause);
}

APART void silence_explain_unsent(struct qp *qp, const struct segment *segment)
{
	uint64_t *since = &qp->requester.unheard_since;
	char cause[CAUSE_SIZE];

	if (!(segment->flags & SEGMENT_FIRST) || qp->path->remote)
		return;
	if (qp->path->dest != FABRIC_NONE && qp->gate->has_received) {
		*since = *since ? *since : clock_now();
		if (clock_now() - *since < FAREWELL)
			return;
	}
	describe_absence(qp, segment->dest_qpn, cause);
	explain_qp(qp, "a %s message of %u bytes is lost: %s",
		   service_names[qp->service], segment->length, cause);
}

APART void silence_explain_drop(const struct segment *segment)
{
	struct qp_gate *gate =
		qp_gate_in(endpoint.home, endpoint.id, segment->dest_qpn);
	char cause[CAUSE_SIZE], from[PLACE_SIZE], self[PLACE_SIZE];
	struct qp_gate none = { 0 };

	if (!(segment->flags & SEGMENT_FIRST) ||
	    (gate && gate->has_received && !gate->open_qpn &&
	     (uint32_t)(clock_now() / MILLISECOND) - gate->closed_at <
		     FAREWELL / MILLISECOND) ||
	    !describe_gate(gate ? gate : &none, segment, cause))
		return;
	explain("%s dropped a %s message from QP %#x on %s: %s",
		explain_member(endpoint.id, self),
		service_names[segment->service], segment->source_qpn,
		explain_port(segment->source_port, from), cause);
}

APART void silence_explain_no_receive(const struct qp *qp,
				      const struct segment *segment)
{
	char from[PLACE_SIZE];

	explain_qp(
		qp,
		"dropped a %s message from QP %#x on %s: no receive is posted",
		service_names[qp->service], segment->source_qpn,
		explain_port(segment->source_port, from));
}

APART void silence_explain_qkey(const struct qp *qp,
				const struct segment *segment)
{
	char from[PLACE_SIZE];

	explain_qp(
		qp,
		"dropped a datagram from QP %#x on %s: its Q_Key is %#x, and "
		"this QP's is %#x",
		segment->source_qpn, explain_port(segment->source_port, from),
		segment->datagram.qkey, qp->attributes.qkey);
}

APART void silence_explain_rnr(struct qp *qp)
{
	uint64_t *since = &qp->requester.unheard_since;
	uint64_t now = clock_now();
	char place[PLACE_SIZE];

	*since = *since ? *since : now;
	if (*since > now || now - *since < RNR_PATIENCE)
		return;
	/* Once, until there is progress. */
	*since = UINT64_MAX;
	explain_qp(qp,
		   "QP %#x on %s has had no receive posted for %d s; with "
		   "rnr_retry 7, this QP waits for ever",
		   qp->attributes.dest_qpn, explain_port(qp->path->dest, place),
		   (int)(RNR_PATIENCE / SECOND));
}
