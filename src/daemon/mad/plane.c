#include "daemon/mad/plane.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/build.h"
#include "daemon/mad/cm_link.h"
#include "daemon/mad/intercept.h"
#include "daemon/mad/manager.h"
#include "daemon/mad/rmpp.h"
#include "daemon/mad/traps.h"
#include "daemon/settle.h"
#include "mgmt/agents/address.h"
#include "mgmt/agents/dispatch.h"
#include "mgmt/agents/journey.h"

/* Looking for what is due takes time, so it happens no more often than this. */
#define TIMER_GRAIN MILLISECOND

struct flight {
	struct list_node node;
	uint32_t source;
	struct mad_packet packet;
};

void plane_transmit(struct mad_plane *plane, uint32_t port,
		    const struct mad_packet *packet)
{
	struct flight *flight = malloc(sizeof(*flight));

	if (!flight)
		return;
	*flight = (struct flight){ .source = port, .packet = *packet };
	list_append(&plane->wire, &flight->node);
}

static void send_back(struct mad_plane *plane, uint32_t port,
		      struct mad_packet *packet)
{
	mad_turn_round(plane->fabric, port, packet);
	plane_transmit(plane, port, packet);
}

static void follow_effects(struct mad_plane *plane, uint32_t port,
			   const struct mad_packet *request)
{
	struct sma_effects effects = plane->sma.effects;

	if (effects.link_changed)
		settle_link(plane->server, effects.link_port);
	else if (effects.addresses_changed)
		settle(plane->server);
	else if (effects.model_changed)
		fabric_changed(plane->fabric);
	if (effects.description_changed)
		trap_local_change(plane, port, TRAP_DESCRIPTION_CHANGED);
	if (effects.bad_m_key)
		trap_bad_m_key(plane, port, request);
}

static void answer_by_node(struct mad_plane *plane, uint32_t arrival,
			   struct mad_packet *packet)
{
	uint32_t port = port_with_lid(plane->fabric, arrival);
	struct mad_call call = { .fabric = plane->fabric,
				 .port = arrival,
				 .mad = &packet->mad,
				 .may_write = true,
				 .sma = &plane->sma };

	plane->sma.effects = (struct sma_effects){ 0 };
	if (agents_answer(&call))
		send_back(plane, port, packet);
	follow_effects(plane, port, packet);
}

void plane_arrive(struct mad_plane *plane, uint32_t arrival,
		  struct mad_packet *packet)
{
	uint32_t port = port_with_lid(plane->fabric, arrival);
	struct mad_agent *agent;

	if (agents_take(&packet->header)) {
		answer_by_node(plane, arrival, packet);
		return;
	}
	if (traps_repress(plane, port, packet) ||
	    rmpp_take_reply(plane, port, packet))
		return;
	agent = agent_for_packet(plane, port, packet);
	if (!agent && cm_receive(&plane->cm, port, packet))
		return;
	if (agent && agent_reassembles(agent, &packet->rmpp)) {
		rmpp_take_segment(agent, packet);
	} else if (agent) {
		agent_take(agent, packet, &packet->mad, MAD_SIZE);
	} else if (mad_is_get_or_set(&packet->header)) {
		mad_set_response(&packet->header,
				 UMAD_STATUS_ATTR_NOT_SUPPORTED);
		if (mad_is_rmpp(&packet->rmpp))
			packet->rmpp.rmpp_hdr = (struct umad_rmpp_hdr){ 0 };
		send_back(plane, port, packet);
	}
}

/* A timer that is due too soon costs less than setting it for each request. */
static void arm_timer(struct mad_plane *plane)
{
	uint64_t due = ALIGN_UP(plane->earliest, TIMER_GRAIN);
	struct itimerspec setting = { .it_value = to_timespec(due) };

	if (!due || (plane->armed_for && plane->armed_for <= due))
		return;
	timerfd_settime(plane->timer.fd, TFD_TIMER_ABSTIME, &setting, NULL);
	plane->armed_for = due;
}

static void fly(struct mad_plane *plane, uint32_t source,
		struct mad_packet *packet)
{
	struct journey journey;
	struct passage passage = { source, FABRIC_NONE, journey.route.egress };
	bool has_left;

	journey_plan(plane->fabric, source, packet, &journey);
	passage.egress_count = journey.route.cable_count;
	has_left = journey.arrival == FABRIC_NONE && plane->outside &&
		   packet->global && !packet->source_lid &&
		   plane->outside->send(plane->outside, source, packet);
	if (!has_left &&
	    journey_make(plane->fabric, &journey, packet, &plane->dice))
		passage.dest = journey.arrival;
	if (mads_intercept(plane, &passage, packet))
		plane_arrive(plane, journey.arrival, packet);
}

/* Strangers get to talk to the connection manager, and to nothing else. */
void plane_take_from_outside(struct mad_plane *plane, uint32_t port,
			     struct mad_packet *packet)
{
	packet->global = true;
	packet->source_lid = packet->dest_lid = 0;
	packet->dest_qpn = MAD_GSI_QPN;
	if (packet->header.base_version == UMAD_BASE_VERSION &&
	    packet->header.mgmt_class == UMAD_CLASS_CM &&
	    packet->header.method == UMAD_METHOD_SEND &&
	    mads_intercept(plane, &(struct passage){ FABRIC_NONE, port },
			   packet))
		plane_arrive(plane, port, packet);
	plane_run(plane);
}

void plane_run(struct mad_plane *plane)
{
	struct flight *flight;

	if (plane->running)
		return;
	plane->running = true;
	while ((flight = list_first(&plane->wire, struct flight, node))) {
		list_remove(&plane->wire, &flight->node);
		fly(plane, flight->source, &flight->packet);
		free(flight);
	}
	plane->running = false;
	arm_timer(plane);
}

void plane_expire(struct mad_plane *plane, uint64_t now)
{
	plane->armed_for = plane->earliest = 0;
	mads_release(plane, now);
	sends_expire(plane, now);
	rmpp_expire(plane, now);
	traps_repeat(plane, now);
	cm_expire(&plane->cm, now);
	plane_run(plane);
}

static void timer_ready(struct server *server, struct watch *timer)
{
	uint64_t expiries;

	if (read(timer->fd, &expiries, sizeof(expiries)) > 0)
		plane_expire(server->mad, clock_now());
}

int plane_start(struct server *server)
{
	struct mad_plane *plane = calloc(1, sizeof(*plane));
	int timer, err;

	if (!plane)
		return -ENOMEM;
	server->mad = plane;
	plane->server = server;
	plane->fabric = server->fabric;
	cm_start(plane);
	plane->agents =
		calloc(plane->fabric->ports.capacity, sizeof(*plane->agents));
	if (!plane->agents)
		return -ENOMEM;
	timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
	if (timer < 0)
		return -errno;
	err = server_watch(server, &plane->timer, timer, timer_ready);
	return err ? err : manager_start(plane);
}
