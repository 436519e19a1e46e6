/* The commands of RDMA netlink's NLDEV family: nldev.c in Linux. */
#pragma once

#include <rdma/rdma_netlink.h>

#include "fabric/client.h"
#include "kernel/netlink/replies.h"

#define NLDEV(name) RDMA_NLDEV_ATTR_##name
/* Each device has this one port. */
#define NLDEV_PORT 1

/*
 * Add the replies to `request`, whose length has been checked. Returns 0, or
 * -ENOMEM having added none.
 */
int nldev_serve(const struct nlmsghdr *request, uint32_t port_id,
		struct replies *replies);

/* One request, as its handler sees it. */
struct nldev_call {
	const struct nlmsghdr *request;
	const struct nlattr *attributes[RDMA_NLDEV_ATTR_MAX];
	const struct attachment *attachment;
	bool dump;
	/* The device, or NULL. Its index is the N of uverbsN. */
	const struct node *adapter;
	uint32_t device;
	/* Whether the request names the port, and its index in the fabric. */
	bool names_port;
	uint32_t port;
	uint32_t port_id;
	struct replies *replies;
};

/* Returns false when the request has no such attribute. */
bool nldev_get_u32(const struct nldev_call *call, uint16_t type,
		   uint32_t *value);
/* Start a reply. All but those about the system then name the device. */
void nldev_begin_bare(const struct nldev_call *call);
void nldev_begin(const struct nldev_call *call);

/* The handlers return 0 or -errno. devices.c */
int nldev_get_device(struct nldev_call *call);
int nldev_get_port(struct nldev_call *call);
int nldev_get_chardev(struct nldev_call *call);
int nldev_get_system(struct nldev_call *call);

/* resources.c */
int nldev_count_resources(struct nldev_call *call);
int nldev_get_resources(struct nldev_call *call);
int nldev_get_region_statistics(struct nldev_call *call);

/* statistics.c */
int nldev_get_statistics(struct nldev_call *call);
int nldev_get_counter_names(struct nldev_call *call);
