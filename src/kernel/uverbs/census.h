/* Listing a context and its objects in this process's census. */
#pragma once

#include "adapter/key.h"
#include "kernel/uverbs/context.h"

void census_list_context(struct context *context);
void census_unlist_context(const struct context *context);

/* Call each once the object is whole, and again when it has changed. */
void census_list_pd(const struct object *pd);
void census_list_mr(const struct object *mr, const struct memory_key *region);
void census_list_cq(const struct object *object, const struct cq *cq);
/* `type` is an enum ibv_srq_type. Only an XRC SRQ has a `cq`. */
void census_list_srq(const struct object *srq, uint8_t type, uint32_t pd,
		     const struct object *cq);
/* Also for a WQ. `type` is an enum ibv_qp_type, and `srq` may be NULL. */
void census_list_qp(const struct object *object, const struct qp *qp,
		    uint8_t type, const struct object *srq);

/* These two take any object, listed or not. */
void census_note_users(const struct object *object);
void census_unlist(const struct object *object);
