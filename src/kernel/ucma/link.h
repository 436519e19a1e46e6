/*
 * The process's link to the connection manager, and the lock on all of rdma_cm.
 * The link, with a thread for its notices, is made by the first command and
 * ends with the last channel.
 */
#pragma once

#include "kernel/ucma/id.h"

/* The holder cannot be cancelled. */
void ucma_lock(void);
void ucma_unlock(void);

/* Count a channel in or out, without the lock. The first gives a fork count. */
uint32_t link_get(void);
void link_put(void);
bool link_is_inherited(uint32_t fork_count);

/*
 * Send `command` about `id`, and wait if there is a place for the `reply`. They
 * need the lock, and keep it. Return 0 or -errno.
 */
int link_command(struct id *id, struct cm_command *command,
		 struct cm_reply *reply);
int link_send(struct id *id, struct cm_command *command);
/* For a request that has been given no id. */
void link_dismiss(uint32_t handle, enum cm_command_type how);
/* The first of CM_LEASE_PORTS ports, good until the link ends; or -errno. */
int link_lease(void);
/* A handle that neither end has in use. */
uint32_t link_new_handle(void);
