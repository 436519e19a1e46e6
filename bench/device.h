/* mlx5_0, through stock libibverbs. Each function exits on failure. */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

struct address {
	uint32_t lid, qpn;
};

void *made(void *object, const char *call);
void check(int error, const char *call);

/* Open the device, and give a PD on it and the port's LID. */
struct ibv_pd *open_device(uint16_t *lid);
/* An RC QP for `depth` requests each way, of which 8 bytes fit inline. */
struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq, uint32_t depth);
/* From RESET to RTS. */
void make_ready(struct ibv_qp *qp, struct address peer);
/* Returns false if there is none. It must have succeeded. */
bool take_completion(struct ibv_cq *cq, struct ibv_wc *completion);
