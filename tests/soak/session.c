/*
 * The worker with the lower number starts each session, and the other follows.
 */
#include "session.h"

#include <string.h>
#include <sys/mman.h>

#define REMOTE_ACCESS                                                          \
	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |                    \
	 IBV_ACCESS_REMOTE_ATOMIC)
#define ROCE_GID_INDEX 3
#define POISON 0x5a
#define QUARANTINE (50 * MILLISECOND)
/* One step in this many ends a healthy session. */
#define LIFETIME 2000

static unsigned int self(void)
{
	return desk - board->desks;
}

static struct offer *own_offer(const struct session *session)
{
	return &desk->offers[session->peer];
}

static const struct offer *peers_offer(const struct session *session)
{
	return &board->desks[session->peer].offers[self()];
}

/* Both ends draw the same. */
static uint64_t trait(const struct session *session, int which, uint64_t count)
{
	return random_mix(session->id * 8 + which) % count;
}

static bool is_roce(const struct session *session)
{
	return !trait(session, 0, 3);
}

/* It is odd while either link is down. */
static uint32_t flaps_of(const struct session *session)
{
	uint32_t mine = load_acquire(&desk->flaps);
	uint32_t theirs = load_acquire(&board->desks[session->peer].flaps);

	return 2 * (mine + theirs) | ((mine | theirs) & 1);
}

static void create_queues(struct session *session, struct ibv_context *context)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_UC, IBV_QPT_UD,
						  IBV_QPT_RC };
	struct ibv_qp_init_attr init = {
		.cap = { DEPTH, DEPTH, 2, 1, 64 },
		.qp_type = types[MIN(trait(session, 1, 8), 2)],
	};

	must(session->pd = ibv_alloc_pd(context));
	must(session->cq = ibv_create_cq(context, 2 * DEPTH, NULL, NULL, 0));
	if (!choose(4))
		must(session->srq = ibv_create_srq(
			     session->pd, &(struct ibv_srq_init_attr){
						  .attr = { DEPTH, 1, 0 } }));
	init.send_cq = init.recv_cq = session->cq;
	init.srq = session->srq;
	must(session->qp = ibv_create_qp(session->pd, &init));
	session->memory =
		mmap(NULL, sizeof(struct memory), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(session->memory != MAP_FAILED, "no memory");
	must(session->mr = ibv_reg_mr(
		     session->pd, session->memory, sizeof(struct memory),
		     IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS |
			     (choose(32) ? 0 : IBV_ACCESS_ON_DEMAND)));
}

static void open_session(struct session *session, uint64_t id)
{
	struct offer *offer = own_offer(session);
	struct terms terms = { .life = desk->life, .psn = choose(1 << 24) };
	struct ibv_context *context;
	struct ibv_port_attr port;

	session->id = id;
	session->flaps = flaps_of(session);
	context = contexts[is_roce(session)];
	create_queues(session, context);
	must(!ibv_query_port(context, 1, &port));
	must(!ibv_query_gid(context, 1, is_roce(session) ? ROCE_GID_INDEX : 0,
			    &terms.gid));
	terms.lid = port.lid;
	terms.qpn = session->qp->qp_num;
	terms.rkey = session->mr->rkey;
	terms.memory = (uintptr_t)session->memory;
	exchange(&offer->session, 0);
	offer->terms = terms;
	store_release(&offer->session, id);
}

static void move_qp(const struct session *session, struct ibv_qp_attr *attr,
		    enum ibv_qp_state state, int datagram, int connected,
		    int reliable)
{
	enum ibv_qp_type type = session->qp->qp_type;

	attr->qp_state = state;
	must(!ibv_modify_qp(
		session->qp, attr,
		IBV_QP_STATE | (type == IBV_QPT_UD ? datagram : connected) |
			(type == IBV_QPT_RC ? reliable : 0)));
}

static void connect_session(struct session *session)
{
	const struct offer *theirs = peers_offer(session);
	uint32_t psn = own_offer(session)->terms.psn;
	const int port = IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	struct ibv_qp_attr attr;

	if (load_acquire(&theirs->session) != session->id)
		return;
	session->remote = theirs->terms;
	full_fence();
	if (load_acquire(&theirs->session) != session->id)
		return;
	attr = (struct ibv_qp_attr){
		.port_num = 1,
		.qkey = psn,
		.qp_access_flags = REMOTE_ACCESS,
		.ah_attr = { .grh = { session->remote.gid, 0,
				      is_roce(session) ? ROCE_GID_INDEX : 0, 64,
				      0 },
			     .dlid = session->remote.lid,
			     .is_global = is_roce(session),
			     .port_num = 1 },
		.path_mtu = IBV_MTU_256 + trait(session, 2, 5),
		.dest_qp_num = session->remote.qpn,
		.rq_psn = session->remote.psn,
		.sq_psn = psn,
		.max_dest_rd_atomic = 4,
		.max_rd_atomic = 4,
		.min_rnr_timer = 1 + choose(14),
		.timeout = 10 + choose(5),
		.retry_cnt = 3,
		.rnr_retry = 7,
	};
	move_qp(session, &attr, IBV_QPS_INIT, port | IBV_QP_QKEY,
		port | IBV_QP_ACCESS_FLAGS, 0);
	traffic_start(session);
	move_qp(session, &attr, IBV_QPS_RTR, 0,
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
		IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	move_qp(session, &attr, IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_SQ_PSN,
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC);
	if (session->qp->qp_type == IBV_QPT_UD)
		must(session->ah = ibv_create_ah(session->pd, &attr.ah_attr));
	session->is_connected = true;
	store_release(&own_offer(session)->connected, session->id);
	desk->sessions++;
}

static void revoke_region(struct session *session)
{
	exchange(&own_offer(session)->doomed, session->id);
	require(!ibv_dereg_mr(session->mr), "cannot deregister");
	session->mr = NULL;
	memset(session->memory, POISON, sizeof(struct memory));
	session->revoked_at = running_time() | 1;
}

void session_close(struct session *session)
{
	const uint8_t *bytes = (const uint8_t *)session->memory;

	if (!session->id)
		return;
	exchange(&own_offer(session)->doomed, session->id);
	require(!(session->qp && ibv_destroy_qp(session->qp)) &&
			!(session->ah && ibv_destroy_ah(session->ah)) &&
			!(session->srq && ibv_destroy_srq(session->srq)) &&
			!(session->cq && ibv_destroy_cq(session->cq)) &&
			!(session->mr && ibv_dereg_mr(session->mr)) &&
			!(session->pd && ibv_dealloc_pd(session->pd)),
		"an object cannot be destroyed");
	require(!session->revoked_at ||
			(*bytes == POISON &&
			 !memcmp(bytes, bytes + 1, sizeof(struct memory) - 1)),
		"a deregistered region was written to");
	if (bytes)
		munmap(session->memory, sizeof(struct memory));
	*session = (struct session){ .peer = session->peer };
}

static bool peer_has_left(const struct session *session)
{
	const struct offer *theirs = peers_offer(session);

	return load_acquire(&theirs->doomed) == session->id ||
	       (session->is_connected &&
		(load_acquire(&theirs->session) != session->id ||
		 load_acquire(&board->desks[session->peer].life) !=
			 session->remote.life));
}

/* A peer that is only slow or stopped must cause no error. */
static bool may_fail(const struct session *session)
{
	return peer_has_left(session) || (session->flaps & 1) ||
	       flaps_of(session) != session->flaps ||
	       load_acquire(&board->phase) == PHASE_DAEMON_KILLED;
}

static bool move_traffic(struct session *session)
{
	struct ibv_wc completions[2 * DEPTH];
	int count = ibv_poll_cq(session->cq, 2 * DEPTH, completions);
	uint64_t completed = session->completed, now = running_time();

	require(count >= 0, "cannot poll");
	for (int i = 0; i < count; i++) {
		if (completions[i].status) {
			require(may_fail(session),
				"session %lu with worker %u has, for no "
				"reason: %s",
				session->id, session->peer,
				ibv_wc_status_str(completions[i].status));
			session_close(session);
			return true;
		}
		traffic_take(session, &completions[i]);
	}
	if (session->completed != completed || session->posted == completed)
		session->last_progress = now;
	require(now - session->last_progress < PATIENCE,
		"session %lu with worker %u hangs", session->id, session->peer);
	for (uint64_t burst = choose(DEPTH + 1);
	     burst && session->posted - session->completed < DEPTH; burst--)
		traffic_post(session);
	return count;
}

bool session_step(struct session *session)
{
	const struct offer *theirs = peers_offer(session);
	uint64_t offered = load_acquire(&theirs->session);
	bool leads = self() < session->peer;

	if (!session->id) {
		if (leads)
			open_session(session, add_relaxed(&board->sessions, 1));
		else if (offered && offered != own_offer(session)->session)
			open_session(session, offered);
	} else if (session->revoked_at) {
		if (running_time() > session->revoked_at + QUARANTINE)
			session_close(session);
	} else if (!session->is_connected && !peer_has_left(session) &&
		   (leads || offered == session->id)) {
		connect_session(session);
	} else if (!session->is_connected ||
		   (peer_has_left(session) && !choose(16))) {
		/* Meanwhile it sends to a peer that has gone. */
		session_close(session);
	} else if (!choose(LIFETIME)) {
		(choose(2) ? revoke_region : session_close)(session);
	} else if (load_acquire(&theirs->connected) == session->id) {
		return move_traffic(session);
	}
	return false;
}
