/*
 * What the IP stack would tell rdma_cm: which port has an address, and which
 * leads to it. Ports are the fabric's, and FABRIC_NONE stands for none.
 */
#pragma once

#include "fabric/client.h"

/* Any port that is passed to these is an adapter's. */
const struct node *network_device(uint32_t port);
const struct host *network_host(uint32_t port);
bool network_is_own(uint32_t port);
bool network_is_ethernet(uint32_t port);

/* This host's first active port, or else its first. */
uint32_t network_default_port(bool infiniband_only);
/* Whether --roce leads to `ip`, unless the fabric has it. */
bool network_is_beyond_gateway(const struct gid *ip);
/* As ip_is_any(), but --roce may have made a network of loopback addresses. */
bool network_is_any(const struct gid *ip);
/* The port on any host that has `ip`. */
uint32_t network_find(const struct gid *ip);
/* Whether `ip` is on one of the fabric's networks, in use or not. */
bool network_covers(const struct gid *ip);
/* This host's port on the same kind of network as `dest`. */
uint32_t network_port_towards(uint32_t dest);
/* Whether a neighbour look-up would get an answer. */
bool network_reaches(uint32_t source, uint32_t dest);

/* The port's address in the family of `like`. */
struct gid network_address(uint32_t port, const struct gid *like);
/* The port's GID that best serves for `ip`. Returns its index. */
uint8_t network_gid(uint32_t port, const struct gid *ip, struct gid *gid);
