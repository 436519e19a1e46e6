/* mlx5_0, through stock libibverbs. Each function exits on failure. */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

#define ALL_ACCESS                                                             \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |                    \
	 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

struct address {
	uint32_t lid, qpn;
};

void *made(void *object, const char *call);
void check(int error, const char *call);

/* Open the device, and give a PD on it and the port's LID. */
struct ibv_pd *open_device(uint16_t *lid);
/* An RC QP for `depth` requests each way, of which 8 bytes fit inline. */
struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq, uint32_t depth);
struct ibv_ah *create_ah(struct ibv_pd *pd, uint16_t lid);
/* A QP of any type, from RESET to RTS. */
void make_ready(struct ibv_qp *qp, struct address peer);
/* Returns how many there were. They must have succeeded. */
int take_completions(struct ibv_cq *cq, struct ibv_wc *completions, int room);
/* The CQ is alone on its channel. It is armed again. */
void await_cq_event(struct ibv_cq *cq);
