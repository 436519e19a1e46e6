#include "daemon/roce/mads.h"

#include <errno.h>
#include <infiniband/umad_types.h>
#include <unistd.h>

#include "daemon/mad/plane.h"
#include "fabric/counters.h"
#include "link/udp.h"

static struct udp_sender sender;

static bool send_mad(struct outside *outside, uint32_t port,
		     const struct mad_packet *packet)
{
	static uint32_t psn;
	const struct fabric *fabric = sender.fabric;
	const struct udp_route route = { packet->dest_gid,
					 packet->traffic_class };
	const struct segment segment = mad_segment(packet, psn++);
	struct buffer payload;

	if (packet->header.mgmt_class != UMAD_CLASS_CM ||
	    !roce_reaches(fabric, port, &route.dest))
		return false;
	buffer_set(&payload, (void *)&packet->mad, MAD_SIZE, 0);
	udp_queue(&sender, &route, &segment, &payload, 0,
		  (struct transport_extras){ 0 });
	udp_flush(&sender);
	counter_add(fabric, port, COUNTER_UNICAST_XMIT_PACKETS, 1);
	counter_add(fabric, port, COUNTER_XMIT_DATA,
		    (segment_wire_bytes(&segment) +
		     packet_overhead(GID_TYPE_ROCE_V2, &route.dest)) /
			    COUNTER_DATA_UNIT);
	return true;
}

static void mad_arrived(struct server *server, struct watch *watch)
{
	struct mad_packet packet;

	if (recv(watch->fd, &packet, sizeof(packet), MSG_DONTWAIT) ==
	    sizeof(packet))
		plane_take_from_outside(server->mad, server->fabric->roce.port,
					&packet);
}

int roce_mads_start(struct server *server)
{
	static struct outside outside = { send_mad };
	static struct watch watch;
	int ends[2], err;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	sender.fabric = server->fabric;
	server->mad->outside = &outside;
	err = hidden_fd_adopt(&sender.socket, dup(server->roce_socket));
	if (!err)
		err = server_watch(server, &watch, ends[0], mad_arrived);
	return err ? err : ends[1];
}
