#include "adapter/explain.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"

#define CAUSE_SIZE 256

static const char *host_name(uint32_t index)
{
	const struct host *host = fabric_host(endpoint.fabric, index);

	return host ? host->name : "an unknown host";
}

const char *explain_member(uint32_t id, char text[PLACE_SIZE])
{
	const struct member *member = fabric_member(endpoint.fabric, id);

	snprintf(text, PLACE_SIZE, "pid %d on %.*s", member->pid,
		 HOST_NAME_SIZE, host_name(member->host));
	return text;
}

const char *explain_port(uint32_t port, char text[PLACE_SIZE])
{
	const struct node *node = fabric_port_node(endpoint.fabric, port);

	if (!node)
		return "another machine";
	snprintf(text, PLACE_SIZE, "%.*s/%.*s", HOST_NAME_SIZE,
		 host_name(node->host), DEVICE_NAME_SIZE, node->device);
	return text;
}

static struct excuse *excuse_of(struct home *home, uint32_t qpn)
{
	return &home->excuses[qpn % ARRAY_SIZE(home->excuses)];
}

void explain_qp(const struct qp *qp, const char *format, ...)
{
	struct excuse *excuse = excuse_of(endpoint.home, qp->number);
	char self[PLACE_SIZE], text[2 * sizeof(excuse->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	explain("%s %#x (%s): %s", qp->is_work_queue ? "WQ" : "QP", qp->number,
		explain_member(endpoint.id, self), text);

	exchange(&excuse->qpn, 0);
	memcpy(excuse->text, text, MIN(strlen(text) + 1, sizeof(excuse->text)));
	store_release(&excuse->qpn, qp->number);
}

/* Even one that has exited since it answered. */
static const struct peer *last_peer_of(const struct qp *qp)
{
	list_for_each(struct peer, peer, &endpoint.peers, node)
		if (peer->id == qp->peer_id)
			return peer;
	return NULL;
}

APART void explain_refusal(struct qp *qp, const char *error)
{
	uint32_t qpn = qp->attributes.dest_qpn;
	const struct peer *peer = last_peer_of(qp);
	const struct excuse *shared = peer ? excuse_of(peer->home, qpn) : NULL;
	struct excuse excuse = { 0 };
	char place[PLACE_SIZE];

	/* Then the responder's line is on this same standard error. */
	if (peer && peer->id == endpoint.id)
		return;
	if (shared && load_acquire(&shared->qpn) == qpn)
		excuse = *shared;
	full_fence();
	if (shared && excuse.qpn == qpn && load_relaxed(&shared->qpn) == qpn)
		explain_qp(qp, "%s from QP %#x (%s), which says: %.*s", error,
			   qpn, explain_member(peer->id, place),
			   (int)sizeof(excuse.text), excuse.text);
	else
		explain_qp(qp, "%s from QP %#x on %s", error, qpn,
			   explain_port(qp->path->dest, place));
}

const char *explain_right(uint32_t missing)
{
	if (missing & IBV_ACCESS_REMOTE_ATOMIC)
		return "IBV_ACCESS_REMOTE_ATOMIC";
	if (missing & IBV_ACCESS_REMOTE_READ)
		return "IBV_ACCESS_REMOTE_READ";
	if (missing & IBV_ACCESS_MW_BIND)
		return "IBV_ACCESS_MW_BIND";
	return missing & IBV_ACCESS_REMOTE_WRITE ? "IBV_ACCESS_REMOTE_WRITE"
						 : "IBV_ACCESS_LOCAL_WRITE";
}

static void describe_range(const struct memory_key *region,
			   const struct key_use *use, const char *key,
			   char cause[CAUSE_SIZE])
{
	uint64_t offset = use->iova - region->iova;
	bool before = use->iova < region->iova;

	snprintf(cause, CAUSE_SIZE,
		 "%s %" PRIu64 " bytes %s %s (%" PRIu64 " bytes at %#" PRIx64
		 ")",
		 before ? "starts" : "ends",
		 before ? -offset : offset + use->length - region->length,
		 before ? "before" : "past", key, region->length, region->iova);
}

static const char *absence_of(const struct memory_key *region, uint32_t key)
{
	if (!key)
		return "was never set";
	if (key == NULL_KEY)
		return "is a null MR's, and only for local use";
	if (region && region->kind != KEY_REGION)
		return "is out of date: its window has a new key";
	return region || key_slot(key, endpoint.id) < engine.keys.count
		       ? "is not registered any more"
		       : "is not registered in this process";
}

static void describe_fault(const struct key_use *use, const char *key,
			   char cause[CAUSE_SIZE])
{
	const struct memory_key *region = key_find(use->key);
	struct piece piece;
	enum key_fault fault = key_check(region, use, &piece);

	if (fault == KEY_UNKNOWN)
		snprintf(cause, CAUSE_SIZE, "uses %s, which %s", key,
			 absence_of(region, use->key));
	else if (region->kind != KEY_REGION && !region->bound_to)
		snprintf(cause, CAUSE_SIZE,
			 "uses %s, a window that is not bound", key);
	else if (fault == KEY_OTHER_PD)
		snprintf(cause, CAUSE_SIZE,
			 "uses %s, which belongs to PD %u; this queue uses PD "
			 "%u",
			 key, region->pd, use->pd);
	else if (fault == KEY_OTHER_QP)
		snprintf(cause, CAUSE_SIZE, "uses %s, a window bound to QP %#x",
			 key, region->qpn);
	else if (fault == KEY_NO_RIGHT)
		snprintf(cause, CAUSE_SIZE, "uses %s, which lacks %s", key,
			 explain_right(use->access & ~region->access));
	else
		describe_range(region, use, key, cause);
}

APART void explain_key(const struct qp *qp, const char *what,
		       const struct key_use *use)
{
	bool remote = use->access & ACCESS_REMOTE;
	char key[32], cause[CAUSE_SIZE], origin[PLACE_SIZE + 32] = "";
	char place[PLACE_SIZE];

	snprintf(key, sizeof(key), "%s %#x", remote ? "rkey" : "lkey",
		 use->key);
	describe_fault(use, key, cause);
	if (remote)
		snprintf(origin, sizeof(origin), "from QP %#x on %s, ",
			 qp->attributes.dest_qpn,
			 explain_port(qp->path->dest, place));
	explain_qp(qp, "%s%s of %u bytes at %#" PRIx64 " %s", origin, what,
		   use->length, use->iova, cause);
}
