#include "adapter/events.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "adapter/engine.h"
#include "base/array.h"
#include "base/log.h"

static int open_pipe(struct event_queue *queue, size_t event_size)
{
	int ends[2], spare, err;

	*queue = (struct event_queue){ .event_size = event_size };
	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	err = hidden_fd_adopt(&queue->writer, ends[1]);
	if (!err) {
		spare = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
		err = spare < 0 ? -errno
				: hidden_fd_adopt(&queue->reader, spare);
	}
	if (!err)
		return ends[0];
	syscall(SYS_close, ends[0]);
	event_queue_close(queue);
	return err;
}

int event_queue_open(struct event_queue *queue, size_t event_size)
{
	int fd = open_pipe(queue, event_size);

	if (fd < 0)
		explain("cannot make a descriptor for events: %s",
			strerror(-fd));
	return fd;
}

void event_queue_close(struct event_queue *queue)
{
	list_remove(&engine.backlogged, &queue->backlogged_node);
	hidden_fd_close(&queue->writer);
	hidden_fd_close(&queue->reader);
	free(queue->backlog);
	queue->backlog = NULL;
}

static bool flush(struct event_queue *queue)
{
	size_t before = queue->sent;

	while (queue->sent < queue->size) {
		/* Up to PIPE_BUF, a write is whole or nothing. */
		size_t size = MIN(queue->size - queue->sent, (size_t)PIPE_BUF);

		if (syscall(SYS_write, hidden_fd_number(&queue->writer),
			    queue->backlog + queue->sent, size) < 0) {
			list_append(&engine.backlogged,
				    &queue->backlogged_node);
			return queue->sent != before;
		}
		queue->sent += size;
	}
	queue->sent = queue->size = 0;
	list_remove(&engine.backlogged, &queue->backlogged_node);
	return true;
}

bool event_queues_flush(void)
{
	bool moved = false;

	list_for_each(struct event_queue, queue, &engine.backlogged,
		      backlogged_node)
		moved |= flush(queue);
	return moved;
}

static bool reserve(struct event_queue *queue, size_t more)
{
	return bytes_reserve(&queue->backlog, &queue->capacity,
			     queue->size + more, SIZE_MAX);
}

APART void event_raise(struct event_source *source, enum ibv_event_type type)
{
	struct ib_uverbs_async_event_desc event = { .element = source->cookie,
						    .event_type = type };
	struct event_queue *queue = source->queue;

	/* Linux too drops an event that it has no memory for. */
	if (!queue || !reserve(queue, queue->event_size))
		return;
	memcpy(queue->backlog + queue->size, &event, queue->event_size);
	queue->size += queue->event_size;
	source->raised++;
	flush(queue);
}

/* Move what is in the pipe to the front of the backlog. */
static void take_back(struct event_queue *queue)
{
	size_t waiting = queue->size - queue->sent;
	int reader = hidden_fd_number(&queue->reader);
	struct iovec front;
	int unread = 0;
	long taken;

	if (ioctl(reader, FIONREAD, &unread) || unread <= 0 ||
	    !reserve(queue, unread))
		return;
	memmove(queue->backlog + unread, queue->backlog + queue->sent, waiting);
	/* Unlike read, this cannot block if the program has been quicker. */
	front = (struct iovec){ queue->backlog, unread };
	taken = syscall(SYS_vmsplice, reader, &front, 1, SPLICE_F_NONBLOCK);
	taken = MAX(taken, 0);
	memmove(queue->backlog + taken, queue->backlog + unread, waiting);
	queue->sent = 0;
	queue->size = taken + waiting;
}

uint32_t event_source_close(struct event_source *source)
{
	struct event_queue *queue = source->queue;
	size_t kept = 0;

	if (!source->raised)
		return 0;
	take_back(queue);
	for (size_t at = queue->sent; at < queue->size;
	     at += queue->event_size) {
		const uint8_t *event = queue->backlog + at;

		if (!memcmp(event, &source->cookie, sizeof(source->cookie))) {
			source->raised--;
		} else {
			memmove(queue->backlog + kept, event,
				queue->event_size);
			kept += queue->event_size;
		}
	}
	queue->sent = 0;
	queue->size = kept;
	flush(queue);
	return source->raised;
}
