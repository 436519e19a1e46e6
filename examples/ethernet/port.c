#include "port.h"

#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <string.h>

void *need(void *object, const char *what)
{
	if (!object)
		check(errno ? errno : ENODEV, what);
	return object;
}

void check(int err, const char *what)
{
	if (!err)
		return;
	error(0, err, "%s", what);
	exit(EXIT_FAILURE);
}

struct port port_open(const char *device)
{
	struct ibv_device **list =
		need(ibv_get_device_list(NULL), "ibv_get_device_list");
	struct port port = { 0 };
	union ibv_gid gid;

	errno = 0;
	for (int i = 0; list[i]; i++)
		if (!strcmp(ibv_get_device_name(list[i]), device))
			port.context = ibv_open_device(list[i]);
	need(port.context, device);
	ibv_free_device_list(list);
	port.pd = need(ibv_alloc_pd(port.context), "ibv_alloc_pd");

	/* The first GID is the link-local address made from the MAC. */
	check(ibv_query_gid(port.context, 1, 0, &gid) ? EIO : 0,
	      "ibv_query_gid");
	memcpy(port.mac, gid.raw + 8, 3);
	memcpy(port.mac + 3, gid.raw + 13, 3);
	port.mac[0] ^= 2;
	return port;
}

void port_close(const struct port *port)
{
	check(ibv_dealloc_pd(port->pd), "ibv_dealloc_pd");
	check(ibv_close_device(port->context) ? errno : 0, "ibv_close_device");
}

struct ibv_qp *raw_qp_create(const struct port *port, uint32_t send_depth)
{
	struct ibv_cq *cq = need(
		ibv_create_cq(port->context, (int)send_depth, NULL, NULL, 0),
		"ibv_create_cq");
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = send_depth,
			 .max_send_sge = 1,
			 .max_recv_wr = 1,
			 .max_recv_sge = 1 },
	};
	struct ibv_qp *qp =
		need(ibv_create_qp(port->pd, &init), "ibv_create_qp");
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };

	check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PORT), "INIT");
	attr.qp_state = IBV_QPS_RTR;
	check(ibv_modify_qp(qp, &attr, IBV_QP_STATE), "RTR");
	attr.qp_state = IBV_QPS_RTS;
	check(ibv_modify_qp(qp, &attr, IBV_QP_STATE), "RTS");
	return qp;
}

void raw_qp_destroy(struct ibv_qp *qp)
{
	struct ibv_cq *cq = qp->send_cq;

	check(ibv_destroy_qp(qp), "ibv_destroy_qp");
	check(ibv_destroy_cq(cq), "ibv_destroy_cq");
}
