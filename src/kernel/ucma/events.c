/* A channel's queue of events. */
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "kernel/ucma/id.h"

struct event {
	struct list_node channel_node;
	struct list_node id_node;
	/* For a connection request, the listener. */
	struct id *id;
	struct rdma_ucm_event_resp response;
};

/* Each event is a new edge for epoll. */
static void enqueue(struct channel *channel, struct event *event)
{
	list_append(&channel->events, &event->channel_node);
	eventfd_write(hidden_fd_number(&channel->ready), 1);
	sem_post(&channel->arrivals);
}

static void dequeue(struct channel *channel, struct event *event)
{
	eventfd_t count;

	list_remove(&channel->events, &event->channel_node);
	if (!list_is_empty(&channel->events))
		return;
	eventfd_read(hidden_fd_number(&channel->ready), &count);
	while (!sem_trywait(&channel->arrivals))
		;
}

static void free_event(struct event *event)
{
	dequeue(event->id->channel, event);
	list_remove(&event->id->events, &event->id_node);
	free(event);
}

bool event_post(struct id *id, struct rdma_ucm_event_resp *response)
{
	struct event *event = id->uid ? malloc(sizeof(*event)) : NULL;

	if (!event)
		return false;
	response->uid = id->uid;
	if (response->event != EVENT_CONNECT_REQUEST)
		response->id = id_handle(id);
	*event = (struct event){ .id = id, .response = *response };
	list_append(&id->events, &event->id_node);
	enqueue(id->channel, event);
	return true;
}

void event_post_status(struct id *id, enum event_type type, int status)
{
	event_post(id, &(struct rdma_ucm_event_resp){ .event = type,
						      .status = status });
}

static struct id *request_of(const struct event *event)
{
	return event->response.event == EVENT_CONNECT_REQUEST
		       ? id_find(event->response.id)
		       : NULL;
}

void events_discard(struct id *id)
{
	list_for_each(struct event, event, &id->events, id_node) {
		struct id *request = request_of(event);

		free_event(event);
		if (request)
			id_destroy(request);
	}
}

void events_move(struct id *id, struct channel *to)
{
	list_for_each(struct event, event, &id->events, id_node) {
		struct id *request = request_of(event);

		dequeue(id->channel, event);
		enqueue(to, event);
		if (request)
			events_move(request, to);
	}
	list_remove(&id->channel->ids, &id->channel_node);
	list_append(&to->ids, &id->channel_node);
	id->channel = to;
}

int ucma_get_event(struct call *call)
{
	struct event *event =
		list_first(&call->channel->events, struct event, channel_node);
	struct id *id;

	if (!event)
		return -EAGAIN;
	id = event->id;
	id->events_reported++;
	if (id->member)
		id->member->events_reported++;
	id->backlog_room += event->response.event == EVENT_CONNECT_REQUEST;
	call_answer(call, &event->response, sizeof(event->response));
	free_event(event);
	return 0;
}
