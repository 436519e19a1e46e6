/* The daemon's side of fabric/mad_channel.h. */
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/mad/agents.h"
#include "daemon/mad/devices.h"
#include "fabric/counters.h"
#include "mgmt/agents/address.h"

/* Taken from one client before the others have a turn. */
#define BATCH 64

struct channel;

struct channel_agent {
	struct mad_agent agent;
	struct channel *channel;
	uint32_t id;
};

/* A message for which the socket had no room. */
struct parcel {
	struct list_node node;
	struct mad_message message;
	uint8_t mad[];
};

struct channel {
	struct watch watch;
	struct mad_plane *plane;
	uint32_t port;
	int arrivals;
	uint32_t sequence;
	struct list backlog;
	uint32_t backlog_count;
	struct channel_agent *agents[MAD_CHANNEL_AGENTS];
};

/* Returns false if it should be tried again once the socket has room. */
static bool post(struct channel *channel, struct mad_message *message,
		 const void *mad)
{
	int err = mad_message_send(channel->watch.fd, message,
				   message->address.length ? mad : NULL);

	if (!err && message->type == MAD_RECEIVED)
		eventfd_write(channel->arrivals, 1);
	return err != -EAGAIN;
}

static bool post_or_keep(struct channel *channel, struct mad_message *message,
			 const void *mad)
{
	size_t length = message->address.length;
	struct parcel *parcel;

	message->sequence = channel->sequence;
	if (!channel->backlog_count && post(channel, message, mad))
		return true;
	parcel = calloc(1, sizeof(*parcel) + length);
	if (!parcel)
		return false;
	parcel->message = *message;
	if (mad)
		memcpy(parcel->mad, mad, length);
	list_append(&channel->backlog, &parcel->node);
	if (!channel->backlog_count++)
		server_watch_output(channel->plane->server, &channel->watch,
				    true);
	return true;
}

static void drop_parcel(struct channel *channel, struct parcel *parcel)
{
	list_remove(&channel->backlog, &parcel->node);
	channel->backlog_count--;
	free(parcel);
}

static void post_backlog(struct channel *channel)
{
	list_for_each(struct parcel, parcel, &channel->backlog, node) {
		if (!post(channel, &parcel->message, parcel->mad))
			return;
		drop_parcel(channel, parcel);
	}
	server_watch_output(channel->plane->server, &channel->watch, false);
}

static void receive(struct mad_agent *agent,
		    const struct ib_user_mad_hdr *address, const void *mad)
{
	struct channel_agent *own =
		container_of(agent, struct channel_agent, agent);
	struct mad_message message = { .type = MAD_RECEIVED,
				       .address = *address };
	struct channel *channel = own->channel;

	message.address.id = own->id;
	if ((!address->status && channel->backlog_count >= MAD_MAX_UNREAD) ||
	    !post_or_keep(channel, &message, mad))
		counter_add(agent->plane->fabric, agent->port,
			    mad_drop_counter(agent->registration.qpn), 1);
}

static bool is_abandoned(const struct mad_agent *agent)
{
	return watch_is_hung_up(
		&container_of(agent, struct channel_agent, agent)
			 ->channel->watch);
}

static const struct mad_agent_ops agent_ops = { receive, is_abandoned };

static int add_agent(struct channel *channel, const struct mad_message *message,
		     uint32_t *tid_prefix)
{
	struct channel_agent *own = calloc(1, sizeof(*own));
	int err;

	if (!own)
		return -ENOMEM;
	own->channel = channel;
	own->id = message->address.id;
	own->agent = (struct mad_agent){ channel->plane, &agent_ops,
					 channel->port, message->registration };
	err = agent_register(&own->agent);
	if (err) {
		free(own);
		return err;
	}
	channel->agents[own->id] = own;
	*tid_prefix = own->agent.tid_prefix;
	return 0;
}

static void remove_agent(struct channel *channel, struct channel_agent *own)
{
	channel->agents[own->id] = NULL;
	agent_unregister(&own->agent);
	free(own);
}

/* It takes `*whole` if it needs it. */
static int perform(struct channel *channel, const struct mad_message *message,
		   void **whole, uint32_t *tid_prefix)
{
	struct channel_agent *own;
	void *taken = *whole;

	if (message->address.id >= MAD_CHANNEL_AGENTS)
		return -EINVAL;
	own = channel->agents[message->address.id];
	if (!own)
		return message->type == MAD_REGISTER
			       ? add_agent(channel, message, tid_prefix)
			       : -EINVAL;
	if (message->type == MAD_UNREGISTER) {
		remove_agent(channel, own);
		return 0;
	}
	if (message->type != MAD_SEND && message->type != MAD_AWAIT)
		return -EINVAL;
	if (message->wants_verdict &&
	    agent_awaits(&own->agent, &message->mad.mad_hdr))
		return -EINVAL;
	*whole = NULL;
	return agent_send(&own->agent, message, taken);
}

static int serve(struct channel *channel)
{
	struct mad_message message, verdict = { .type = MAD_VERDICT };
	void *whole;
	int err = mad_message_receive(channel->watch.fd, &message, &whole);

	/* A client that left MADs unread is reported gone ahead of its last. */
	if (err == -EPIPE)
		err = mad_message_receive(channel->watch.fd, &message, &whole);
	if (err)
		return err;
	channel->sequence = message.sequence;
	verdict.address.status =
		-perform(channel, &message, &whole, &verdict.tid_prefix);
	free(whole);
	/* To the client, a verdict means that its Set has taken effect. */
	plane_run(channel->plane);
	if (message.wants_verdict && !post_or_keep(channel, &verdict, NULL))
		return -ENOMEM;
	return 0;
}

static void channel_close(struct channel *channel)
{
	for (size_t i = 0; i < ARRAY_SIZE(channel->agents); i++)
		if (channel->agents[i])
			remove_agent(channel, channel->agents[i]);
	list_for_each(struct parcel, parcel, &channel->backlog, node)
		drop_parcel(channel, parcel);
	server_release(channel->plane->server, &channel->watch);
	close(channel->arrivals);
	free(channel);
}

static void channel_ready(struct server *server, struct watch *watch)
{
	struct channel *channel = container_of(watch, struct channel, watch);
	int err = 0;

	if (channel->backlog_count)
		post_backlog(channel);
	for (int i = 0; !err && i < BATCH; i++)
		err = serve(channel);
	if (err && err != -EAGAIN)
		channel_close(channel);
}

int channel_open(struct mad_plane *plane, uint32_t port,
		 struct message_fds *fds)
{
	struct channel *channel;
	int err;

	if (fds->fd[FD_ARRIVALS] < 0)
		return -EBADF;
	channel = calloc(1, sizeof(*channel));
	if (!channel)
		return -ENOMEM;
	err = server_keep(plane->server, &channel->watch, fds->fd[FD_CHANNEL],
			  channel_ready);
	if (err) {
		free(channel);
		return err;
	}
	channel->plane = plane;
	channel->port = port;
	channel->arrivals = fds->fd[FD_ARRIVALS];
	fds->fd[FD_CHANNEL] = fds->fd[FD_ARRIVALS] = -1;
	return 0;
}

void channels_wake_readers(struct server *server)
{
	list_for_each(struct watch, watch, &server->holds, node)
		if (watch->ready == channel_ready)
			eventfd_write(container_of(watch, struct channel, watch)
					      ->arrivals,
				      MAD_ENDLESS_ARRIVALS);
}
