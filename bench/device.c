#include "device.h"

#include <err.h>
#include <string.h>

#include "base/util.h"

#define DEVICE "mlx5_0"
#define PORT 1

void *made(void *object, const char *call)
{
	if (!object)
		err(1, "%s", call);
	return object;
}

void check(int error, const char *call)
{
	if (error)
		errx(1, "%s: %s", call, strerror(error));
}

struct ibv_pd *open_device(uint16_t *lid)
{
	struct ibv_device **list = made(ibv_get_device_list(NULL), "devices");
	struct ibv_device **device = list;
	struct ibv_context *context;
	struct ibv_port_attr port;

	while (*device && strcmp(ibv_get_device_name(*device), DEVICE))
		device++;
	if (!*device)
		errx(1, "there is no " DEVICE);
	context = made(ibv_open_device(*device), "ibv_open_device");
	ibv_free_device_list(list);

	check(ibv_query_port(context, PORT, &port), "ibv_query_port");
	*lid = port.lid;
	return made(ibv_alloc_pd(context), "ibv_alloc_pd");
}

struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq, uint32_t depth)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = depth,
			 .max_recv_wr = depth,
			 .max_send_sge = 1,
			 .max_recv_sge = 1,
			 .max_inline_data = sizeof(uint64_t) },
	};

	return made(ibv_create_qp(pd, &attr), "ibv_create_qp");
}

struct ibv_ah *create_ah(struct ibv_pd *pd, uint16_t lid)
{
	struct ibv_ah_attr attr = { .dlid = lid, .port_num = PORT };

	return made(ibv_create_ah(pd, &attr), "ibv_create_ah");
}

static int attributes_of(enum ibv_qp_type type)
{
	const int all = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_SQ_PSN;
	const int connected = all | IBV_QP_ACCESS_FLAGS | IBV_QP_AV |
			      IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	const int responds = IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_DEST_RD_ATOMIC;
	const int requests = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			     IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;

	switch (type) {
	case IBV_QPT_UD:
		return all | IBV_QP_QKEY;
	case IBV_QPT_UC:
		return connected;
	case IBV_QPT_XRC_SEND:
		return connected | requests;
	case IBV_QPT_XRC_RECV:
		return connected | responds | IBV_QP_TIMEOUT;
	default:
		return connected | responds | requests;
	}
}

void make_ready(struct ibv_qp *qp, struct address peer)
{
	static const struct {
		enum ibv_qp_state state;
		int mask;
	} steps[] = {
		{ IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT |
					IBV_QP_ACCESS_FLAGS | IBV_QP_QKEY },
		{ IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				       IBV_QP_RQ_PSN | IBV_QP_MIN_RNR_TIMER |
				       IBV_QP_MAX_DEST_RD_ATOMIC },
		{ IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				       IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
				       IBV_QP_MAX_QP_RD_ATOMIC },
	};
	/* READ and atomic resources as perftest asks for them. */
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = ALL_ACCESS,
		.ah_attr = { .dlid = peer.lid, .port_num = PORT },
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = peer.qpn,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		int mask = steps[i].mask & attributes_of(qp->qp_type);

		attr.qp_state = steps[i].state;
		check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask),
		      "ibv_modify_qp");
	}
}

int take_completions(struct ibv_cq *cq, struct ibv_wc *completions, int room)
{
	int found = ibv_poll_cq(cq, room, completions);

	if (found < 0)
		errx(1, "ibv_poll_cq failed");
	for (int i = 0; i < found; i++)
		if (completions[i].status != IBV_WC_SUCCESS)
			errx(1, "%s", ibv_wc_status_str(completions[i].status));
	return found;
}

void await_cq_event(struct ibv_cq *cq)
{
	void *context;

	if (ibv_get_cq_event(cq->channel, &cq, &context))
		err(1, "ibv_get_cq_event");
	ibv_ack_cq_events(cq, 1);
	check(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
}
