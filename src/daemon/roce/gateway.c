#include "daemon/roce/gateway.h"

#include <errno.h>
#include <infiniband/umad_types.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include "base/log.h"
#include "daemon/roce/delivery.h"
#include "daemon/roce/socket.h"
#include "fabric/counters.h"
#include "wire/icrc.h"
#include "wire/mad.h"

#define STREAM_BYTES (16 * KIB)
#define LINGER (100 * MICROSECOND)

struct gateway {
	int socket;
	int mad_socket;
	uint64_t linger_end;
	struct delivery delivery;
	struct inbox inbox;
};

static void count(enum counter counter)
{
	counter_add(endpoint.fabric, endpoint.fabric->roce.port, counter, 1);
}

/*
 * The IP ID with which the ICRC is right, or -1. A sender that cuts one
 * datagram into packets numbers them from 0.
 */
static int find_ip_id(const struct datagram *datagram, uint16_t position,
		      const uint8_t *bytes, uint32_t size)
{
	uint32_t difference = udp_icrc(&datagram->fields, datagram->source_port,
				       position, bytes, size) ^
			      icrc_load(bytes + size - ICRC_SIZE);
	int change = difference ? -1 : 0;

	if (difference && gid_is_ipv4(&datagram->fields.source))
		change = icrc_find_id(difference, size);
	return change < 0 ? -1 : position ^ change;
}

/* The socket is small, so a flood costs no more memory than that. */
static void take_mad(const struct gateway *gateway,
		     const struct grh_fields *fields,
		     const struct transport_packet *packet)
{
	const struct segment *segment = &packet->segment;
	struct mad_packet mad = { .pkey = segment->pkey,
				  .traffic_class = fields->traffic_class,
				  .hop_limit = fields->hop_limit,
				  .source_gid = fields->source,
				  .dest_gid = fields->dest };

	if (segment->length != MAD_SIZE ||
	    segment->datagram.qkey != UMAD_QKEY) {
		count(COUNTER_QP1_DROPPED);
		return;
	}
	memcpy(&mad.mad, packet->payload, MAD_SIZE);
	if (send(gateway->mad_socket, &mad, sizeof(mad), MSG_DONTWAIT) < 0)
		count(COUNTER_QP1_DROPPED);
}

static void take_packet(struct gateway *gateway,
			const struct datagram *datagram, uint16_t position,
			const uint8_t *bytes, uint32_t size)
{
	struct transport_packet packet;
	bool decoded = transport_decode(bytes, size, &packet);
	int id = decoded ? find_ip_id(datagram, position, bytes, size) : -1;

	if (unlikely(endpoint.intercepts))
		capture_show_arrival(&endpoint.capture,
				     endpoint.fabric->roce.port,
				     &datagram->fields, datagram->source_port,
				     MAX(id, 0), bytes, size);
	if (!decoded) {
		count(COUNTER_RCV_ERRORS);
		count(COUNTER_MALFORMED_PACKET_ERRORS);
	} else if (id < 0) {
		count_bad_icrc(endpoint.fabric, endpoint.fabric->roce.port);
	} else if (packet.segment.service == SERVICE_UD &&
		   packet.segment.dest_qpn == MAD_GSI_QPN) {
		take_mad(gateway, &datagram->fields, &packet);
	} else {
		delivery_add(&gateway->delivery, &datagram->fields, &packet);
	}
}

static void take_datagram(struct gateway *gateway, struct datagram *datagram)
{
	const struct fabric *fabric = endpoint.fabric;
	const struct port *port = fabric_port(fabric, fabric->roce.port);
	uint32_t packets = 0, at = 0, overhead;

	if (port->state != PORT_ACTIVE)
		return;
	if (!roce_hears(&fabric->roce, &datagram->fields.source)) {
		count(COUNTER_RCV_CONSTRAINT_ERRORS);
		return;
	}
	datagram->fields.dest = fabric->roce.settings.address;
	do {
		uint32_t size = MIN(datagram->packet_size, datagram->size - at);

		take_packet(gateway, datagram, packets++, datagram->bytes + at,
			    size);
		at += size;
	} while (at < datagram->size);
	/* What a port receives is what its cable's other end sends. */
	overhead = packet_overhead(GID_TYPE_ROCE_V2, &datagram->fields.source) -
		   BTH_SIZE - ICRC_SIZE;
	counter_add(fabric, port->peer, COUNTER_UNICAST_XMIT_PACKETS, packets);
	counter_add(fabric, port->peer, COUNTER_XMIT_DATA,
		    (at + packets * overhead) / COUNTER_DATA_UNIT);
}

/* In a stream, being woken would cost the sender more than its packets do. */
static void serve(struct gateway *gateway)
{
	bool lingers = clock_now() < gateway->linger_end;
	unsigned int received =
		roce_socket_receive(gateway->socket, &gateway->inbox, !lingers);
	uint32_t bytes = 0;

	pump_pass(&gateway->delivery.pump);
	for (unsigned int i = 0; i < received; i++) {
		take_datagram(gateway, &gateway->inbox.datagrams[i]);
		bytes += gateway->inbox.datagrams[i].size;
	}
	delivery_flush(&gateway->delivery);
	if (bytes >= STREAM_BYTES)
		gateway->linger_end = clock_now() + LINGER;
	if (lingers && !received)
		sched_yield();
}

static void *run(void *argument)
{
	struct gateway *gateway = argument;

	pthread_setname_np(pthread_self(), "softhca-roce");
	/* A fabric that cannot hear is not what was asked for. */
	if (endpoint_join()) {
		kill(getpid(), SIGTERM);
		return NULL;
	}
	for (;;)
		serve(gateway);
}

int gateway_start(int socket, int mad_socket, const char *directory)
{
	static struct gateway gateway;
	pthread_t thread;
	int err;

	gateway.socket = socket;
	gateway.mad_socket = mad_socket;
	/* This is how a member finds its fabric. */
	if (setenv(ENV_FABRIC_DIRECTORY, directory, true) ||
	    setenv(ENV_NO_DIRECT, "1", true) || unsetenv(ENV_HOST))
		return refuse(-ENOMEM, "cannot set the environment: %m");
	err = pthread_create(&thread, NULL, run, &gateway);
	if (err)
		return refuse(-err, "cannot start the gateway: %s",
			      strerror(err));
	pthread_detach(thread);
	return 0;
}
