/* The commands and methods, by the file that has them. See call.h. */
#pragma once

#include "kernel/uverbs/call.h"
#include "kernel/uverbs/census.h"
#include "kernel/uverbs/objects.h"

/* commands.c */
int method_invoke_write(struct call *call);

/* device.c */
int command_get_context(struct call *call);
int method_query_context(struct call *call);
int command_query_device(struct call *call);
int method_alloc_uar(struct call *call);
int method_destroy_uar(struct call *call);
/* Size the device's descriptor, a memfd, and map its pages. */
int device_open_registers(struct context *context, int fd);
void device_close_registers(struct context *context);
/* Device memory is this many pages among them, and one more for its record. */
#define DEVICE_MEMORY_PAGES 256
uint8_t *device_memory_of(const struct context *context);

/* event_file.c */
int method_alloc_event_file(struct call *call);
/*
 * The one that attribute `id` names, with a reference; or NULL for the file
 * that the context was opened with. Both drop the lock.
 */
struct event_file *event_file_get(const struct call *call, uint16_t id);
void event_file_put(struct event_file *events);

/* creation.c */
/* The methods that create a CQ, SRQ, QP or WQ. Others are not supported. */
int method_create_queue(struct call *call);

/* port.c */
int command_query_port(struct call *call);
int method_query_gid_entry(struct call *call);
int method_query_gid_table(struct call *call);

/* memory.c */
int command_alloc_pd(struct call *call);
int command_dealloc_pd(struct call *call);
int command_reg_mr(struct call *call);
int command_rereg_mr(struct call *call);
int command_dereg_mr(struct call *call);
int command_alloc_mw(struct call *call);
int command_dealloc_mw(struct call *call);
int method_query_pd(struct call *call);
int method_query_mr(struct call *call);
int method_advise_mr(struct call *call);
/* Fills in `access`, or refuses flags that are unknown or at odds. */
int region_set_access(struct memory_key *region, uint32_t flags);
/* A new MR or MW, with a key and the rest from `region`. */
int region_create(struct call *call, const struct memory_key *region,
		  struct user_mr **out);

/* device_memory.c */
int method_alloc_dm(struct call *call);
int method_free_dm(struct call *call);
int method_query_dm(struct call *call);
int method_reg_dm_mr(struct call *call);

/* xrc.c */
int command_open_xrcd(struct call *call);
int command_close_xrcd(struct call *call);
int command_open_qp(struct call *call);
/* A QP by its own handle or by one from ibv_open_qp(), or NULL. */
struct user_qp *qp_object_find(const struct context *context, uint32_t handle);
/* A QP is going: its opened handles find nothing from now on. */
void xrc_target_forget(struct user_qp *target);
/* The object behind an XRC target's own or opened handle, or NULL. */
struct object *xrc_target_handle(const struct context *context,
				 uint32_t handle);
/* Close that. The target lives until its last handle is closed. */
int xrc_target_close(struct object *handle, uint32_t *events_read);

/* cq.c */
int command_create_comp_channel(struct call *call);
int command_create_cq(struct call *call);
int command_modify_cq(struct call *call);
int command_resize_cq(struct call *call);
int command_destroy_cq(struct call *call);

/* srq.c */
int command_create_srq(struct call *call);
int command_create_xsrq(struct call *call);
int command_modify_srq(struct call *call);
int command_query_srq(struct call *call);
int command_destroy_srq(struct call *call);

/* qp.c */
int command_create_qp(struct call *call);
int command_destroy_qp(struct call *call);
/* Check a QP's or WQ's receive ring, and fill in where it is. */
int receive_ring_describe(uint64_t ring, uint64_t doorbell, uint32_t count,
			  uint32_t shift, struct receive_queue *queue);
/* enum rule_flag from a QP's MLX5_QP_FLAG_*. */
uint8_t rule_flags_of(uint32_t driver_flags);

/* wq.c */
int command_create_wq(struct call *call);
int command_modify_wq(struct call *call);
int command_destroy_wq(struct call *call);

/* rss.c */
int command_create_table(struct call *call);
int command_destroy_table(struct call *call);
int create_hash_qp(struct call *call);

/* flow.c */
int command_create_flow(struct call *call);
int command_destroy_flow(struct call *call);

/* counters.c */
int method_create_counters(struct call *call);
int method_destroy_counters(struct call *call);
int method_read_counters(struct call *call);
/* For a flow that is being made: take its points, and give the counter. */
int counters_bind(const struct call *call, struct object *counters,
		  uint32_t *index);

/* qp_state.c */
int command_modify_qp(struct call *call);
int command_query_qp(struct call *call);

/* address.c */
int command_create_ah(struct call *call);
int command_destroy_ah(struct call *call);
int command_attach_mcast(struct call *call);
int command_detach_mcast(struct call *call);
int address_check(const struct context *context,
		  const struct ib_uverbs_qp_dest *dest);
struct address address_from_dest(const struct context *context,
				 const struct ib_uverbs_qp_dest *dest);
