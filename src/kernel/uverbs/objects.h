/* The objects that more than one file knows. A PD's number is its handle. */
#pragma once

#include "adapter/xrc.h"
#include "kernel/uverbs/context.h"

/* An MR or an MW. */
struct user_mr {
	struct object object;
	struct memory_key region;
	/* For a region of device memory: how many that has. */
	uint32_t *memory_users;
};

struct user_xrcd {
	struct object object;
	/* The same in each opening of one file's domain. */
	uint32_t domain;
	/* That file, which is held so that no other gets its inode. */
	dev_t device;
	ino_t inode;
	struct hidden_fd file;
};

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
	/* Its number is 0 for a plain SRQ. */
	struct xrc_srq xrc;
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
	bool explained_post;
	/* enum rule_flag, for the flows that lead to it. */
	uint8_t rule_flags;
	/* Not 0 for a hash QP, which has nothing in `qp` but its service. */
	uint32_t hash;
	/* For an XRC target: ibv_open_qp()'s handles, which outlive its own. */
	struct list openers;
	bool closed;
};

struct user_wq {
	struct object object;
	struct qp qp;
};

/* It outlives its file while queues raise events on it. */
struct event_file {
	struct object object;
	/* Holds a reference to the context's. */
	struct file file;
	struct port_listener listener;
};
