/*
 * One request to a uverbs device, as its handler sees it.
 * Handlers run with the engine's lock held, and return 0 or -errno.
 */
#pragma once

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5-abi.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "adapter/paging.h"
#include "kernel/uverbs/context.h"

#define CALL_BUFFER_SIZE 512

/* A copy of an input, or an output to be, extended with zeros. */
struct call_buffer {
	_Alignas(8) uint8_t bytes[CALL_BUFFER_SIZE];
	/* The program's own buffer. */
	size_t size;
	const uint8_t *original;
};

/* Make it an output, of which the program has room for `size` bytes. */
void call_buffer_clear(struct call_buffer *buffer, size_t size);

struct call {
	struct context *context;
	const struct file_table *files;
	struct ib_uverbs_ioctl_hdr *header;
	/* For a command: its core and driver parts. */
	const void *request;
	/* For one that may outgrow a call_buffer: the program's own copy. */
	const uint8_t *whole_request;
	size_t whole_request_size;
	void *response;
	size_t response_size;
	const void *driver_request;
	void *driver_response;
	size_t driver_response_size;
	/* Where a new object's async events go. */
	struct event_queue *async_events;
};

/* Run command `number` on these core parts, and the call's driver parts. */
int call_command(struct call *call, uint64_t number,
		 const struct call_buffer *request,
		 struct call_buffer *response);

/* Run the method that `call->header` names. */
int call_method(struct call *call);

/* For methods. An attribute that is not there gives NULL or -EINVAL. */
struct ib_uverbs_attr *call_attribute(const struct call *call, uint16_t id);
int call_read_number(const struct call *call, uint16_t id, uint64_t *value);
/* Cuts `data` or pads it with zeros to the size of the attribute. */
int call_write(const struct call *call, uint16_t id, const void *data,
	       size_t size);
#define call_write_value(call, id, type, value)                                \
	call_write(call, id, &(type){ value }, sizeof(type))

/* The object whose handle is in attribute `id`, as object_find() gives it. */
void *call_object(const struct call *call, uint16_t id, enum object_type type);
/* Hand a new object back in attribute `id`, or destroy it if that is absent. */
int call_write_handle(const struct call *call, uint16_t id,
		      struct object *object);
/*
 * Open `queue` and give the program a descriptor for it, which stands for
 * `file` and takes the caller's reference. Returns that or -errno. Drops the
 * lock.
 */
int call_install(const struct call *call, struct file *file,
		 struct event_queue *queue, size_t event_size);
/* Destroy the object whose handle is in attribute `id`. */
int call_destroy(struct call *call, uint16_t id, enum object_type type);

/* Copy an input attribute, which may be absent. */
int call_read(const struct call *call, uint16_t id, struct call_buffer *buffer);

/* As user_memory_check(), for a queue's ring and its doorbell record. */
int user_queue_check(uint64_t ring, uint64_t size, uint64_t doorbell);
