/*
 * Saying why the provider has refused to post a request. It gives ENOMEM for
 * most causes. These take no lock, and speak once for each QP: some programs
 * post until the queue is full.
 */
#pragma once

#include "kernel/uverbs/objects.h"

/* `request` is NULL after ibv_wr_complete(). */
void posting_explain_send(struct user_qp *user,
			  const struct ibv_send_wr *request, int err);
void posting_explain_receive(struct user_qp *user,
			     const struct ibv_recv_wr *request);
