#include "daemon/roce/attachment.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "base/log.h"
#include "base/random.h"
#include "daemon/build.h"
#include "daemon/roce/gateway.h"
#include "daemon/roce/mads.h"
#include "daemon/roce/socket.h"
#include "wire/segment.h"

/* What Linux sets aside for the headers of a RoCE packet. */
#define HEADER_ROOM 96
#define MTU_CODE_SHIFT 7
#define LOCALLY_ADMINISTERED 0x02

static struct node *find_ethernet_adapter(const struct fabric *fabric)
{
	const struct host *host = fabric_host(fabric, 0);

	for (uint32_t i = 0; host && i < host->adapter_count; i++) {
		struct node *node = fabric_node(fabric, host->adapters[i]);

		if (node->link_layer == LINK_ETHERNET)
			return node;
	}
	return NULL;
}

/* Every fabric numbers its adapters alike, and peers must tell them apart. */
static void set_identity(struct node *node, struct port *port,
			 const struct gid *address)
{
	uint64_t halves[2], serial;

	memcpy(halves, address, sizeof(halves));
	serial = gid_is_ipv4(address)
			 ? gid_ipv4(address)
			 : (uint32_t)random_mix(random_mix(halves[0]) +
						halves[1]);
	node->guid = node->system_image_guid = port->guid =
		ADAPTER_GUIDS + (1ULL << 32) + serial;
	port->mac[0] = LOCALLY_ADMINISTERED;
	for (int i = 2; i < MAC_SIZE; i++)
		port->mac[i] = serial >> 8 * (MAC_SIZE - 1 - i);
}

/* The largest that fits the interface. Returns false if none does. */
static bool follow_mtu(struct server *server)
{
	const struct roce *roce = &server->fabric->roce;
	struct port *port = fabric_port(server->fabric, roce->port);
	struct ifreq request = { .ifr_ifindex =
					 (int)roce->settings.interface_index };
	int code = MTU_MAX_SHIFT - MTU_CODE_SHIFT;

	if (ioctl(server->roce_socket, SIOCGIFNAME, &request) ||
	    ioctl(server->roce_socket, SIOCGIFMTU, &request))
		return false;
	while (code &&
	       (1 << (MTU_CODE_SHIFT + code)) + HEADER_ROOM > request.ifr_mtu)
		code--;
	if (code && code != port->mtu) {
		port->mtu = code;
		fabric_changed(server->fabric);
	}
	return code;
}

static void interfaces_changed(struct server *server, struct watch *watch)
{
	char ignored;

	recv(watch->fd, &ignored, sizeof(ignored), MSG_DONTWAIT);
	follow_mtu(server);
}

static int watch_interfaces(struct server *server)
{
	static struct watch watch;
	const struct sockaddr_nl links = { .nl_family = AF_NETLINK,
					   .nl_groups = RTMGRP_LINK };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (fd < 0 ||
	    bind(fd, (const struct sockaddr *)&links, sizeof(links)) ||
	    server_watch(server, &watch, fd, interfaces_changed))
		return refuse(-errno, "cannot watch the interfaces: %m");
	return 0;
}

int roce_attach(struct server *server, const struct roce_settings *settings,
		const char *directory)
{
	struct node *node = find_ethernet_adapter(server->fabric);
	struct roce *roce = &server->fabric->roce;
	int mad_socket, err;

	if (!node)
		return refuse(-ENODEV, "--roce needs an Ethernet adapter, and "
				       "this --topology has none");
	server->roce_socket = roce_socket_open(settings);
	if (server->roce_socket < 0)
		return server->roce_socket;
	if (getentropy(roce->secrets, sizeof(roce->secrets)))
		return refuse(-errno, "cannot get random numbers: %m");
	roce->settings = *settings;
	roce->port = node->first_port;
	set_identity(node, fabric_port(server->fabric, roce->port),
		     &settings->address);
	err = watch_interfaces(server);
	if (err)
		return err;
	if (!follow_mtu(server))
		return refuse(-EINVAL,
			      "--roce needs an MTU of %d or more on %s",
			      256 + HEADER_ROOM, settings->interface);
	mad_socket = roce_mads_start(server);
	if (mad_socket < 0)
		return refuse(mad_socket, "cannot start the gateway: %s",
			      strerror(-mad_socket));
	return gateway_start(server->roce_socket, mad_socket, directory);
}
