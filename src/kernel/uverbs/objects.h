/* The objects that more than one file knows. A PD's number is its handle. */
#pragma once

#include "kernel/uverbs/context.h"

struct user_cq {
	struct object object;
	struct cq cq;
	struct channel *channel;
	/* The provider's own, where the call is wrapped. */
	int (*start_poll)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr);
};

struct user_srq {
	struct object object;
	struct receive_queue queue;
	uint32_t max_sge;
};

struct user_qp {
	struct object object;
	/* The provider's own, where the calls are wrapped. */
	void (*wr_start)(struct ibv_qp_ex *qp);
	int (*wr_complete)(struct ibv_qp_ex *qp);
	struct qp qp;
	/* Everything that has been set since RESET. */
	struct ib_uverbs_modify_qp attributes;
	struct ib_uverbs_qp_cap capacity;
	bool signals_all;
	/* enum rule_flag, for the flows that lead to it. */
	uint8_t rule_flags;
	/* Not 0 for a hash QP, which has nothing in `qp` but its service. */
	uint32_t hash;
};

struct user_wq {
	struct object object;
	struct qp qp;
};
