/* The device as a file: open, ioctl and the last close. */
#include "kernel/uverbs.h"
#include "kernel/uverbs/check.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "kernel/uverbs/handlers.h"

static int context_ioctl(struct file *file, unsigned long request,
			 void *argument, const struct file_table *files)
{
	struct call call = {
		.context = container_of(file, struct context, file),
		.files = files,
		.header = argument,
	};
	int cancellation, err;

	if ((uint32_t)request != (uint32_t)RDMA_VERBS_IOCTL)
		return -ENOTTY;
	if (!argument)
		return -EFAULT;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	engine_lock();
	err = call_method(&call);
	engine_unlock();
	pthread_setcancelstate(cancellation, NULL);
	return err;
}

/* libibverbs writes commands only to kernels that lack the ioctl. */
static ssize_t context_write(struct file *file, const void *data, size_t size)
{
	return -EOPNOTSUPP;
}

static void context_release(struct file *file)
{
	struct context *context = container_of(file, struct context, file);

	/* The wrappers may still look at an inherited context's objects. */
	if (context_is_inherited(context))
		return;
	engine_lock();
	if (checking)
		check_context_closing(context);
	context_destroy_objects(context);
	if (context->ready) {
		census_unlist_context(context);
		list_remove(&engine.hcas, &context->hca.node);
		event_queue_close(&context->async_events);
	}
	engine_unlock();
	device_close_registers(context);
	free(context);
	engine_put();
}

static const struct file_ops context_ops = {
	.ioctl = context_ioctl,
	.write = context_write,
	.release = context_release,
};

static int find_adapter(struct context *context, unsigned int index)
{
	const struct attachment *attachment = fabric_attachment();
	const struct host *host = attachment ? attachment->host : NULL;

	if (!host || index >= MIN(host->adapter_count, HOST_MAX_ADAPTERS))
		return -ENXIO;
	context->node = fabric_node(attachment->fabric, host->adapters[index]);
	if (!context->node)
		return -ENXIO;
	context->hca.port = node_port(context->node, 1);
	context->hca.ethernet = context->node->link_layer == LINK_ETHERNET;
	context->hca.entry = fabric_port(attachment->fabric, context->hca.port);
	return context->hca.entry ? 0 : -ENXIO;
}

static int open_descriptor(struct context *context, int flags,
			   const struct file_table *table)
{
	int fd = memfd_create("softhca-uverbs",
			      flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	int err;

	if (fd < 0)
		return -errno;
	err = device_open_registers(context, fd);
	if (!err)
		err = table->install(fd, &context->file);
	if (err)
		close(fd);
	return err ? err : fd;
}

int uverbs_open(unsigned int index, int flags, const struct file_table *table)
{
	struct context *context = calloc(1, sizeof(*context));
	int cancellation, result;

	if (!context)
		return -ENOMEM;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	result = find_adapter(context, index);
	if (!result)
		result = engine_get();
	if (result) {
		free(context);
	} else {
		context->file =
			(struct file){ &context_ops, 1,
				       makedev(UVERBS_MAJOR,
					       UVERBS_FIRST_MINOR + index) };
		context->fork_count = engine_fork_count;
		result = open_descriptor(context, flags, table);
		if (result < 0)
			explain("cannot open the device: %s",
				strerror(-result));
		file_put(&context->file);
	}
	pthread_setcancelstate(cancellation, NULL);
	return result;
}
