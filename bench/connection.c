/*
 * What RC connections cost while they do nothing, through stock libibverbs on
 * mlx5_0. A server and a client exchange 8-byte SENDs on one QP, and then:
 *
 *   -q COUNT    connect COUNT more QPs on the same CQ, and exchange again
 *   -s SECONDS  sleep
 *
 * -D names the fabric's daemon, which is measured too. Each end prints lines
 * of "NAME VALUE". The caller bounds the run's time.
 */
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "footprint.h"

#define DEVICE "mlx5_0"
#define PORT 1
#define QUEUE_DEPTH 16
#define ROUND_TRIPS 200000
#define WARM_UP (ROUND_TRIPS / 10)

struct end {
	bool is_client;
	int socket;
	pid_t daemon;
	uint16_t lid;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *busy_qp;
	unsigned int sent;
	uint64_t outgoing, incoming;
};

struct address {
	uint32_t lid, qpn;
};

static void *made(void *object, const char *call)
{
	if (!object)
		err(1, "%s", call);
	return object;
}

static void check(int error, const char *call)
{
	if (error)
		errx(1, "%s: %s", call, strerror(error));
}

/* Connect to `server`, or be it if that is NULL. */
static int open_socket(const char *server, uint16_t port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	const struct sockaddr *name = (const struct sockaddr *)&address;
	int fd = socket(AF_INET, SOCK_STREAM, 0), accepted;

	if (fd < 0)
		err(1, "socket");
	if (server) {
		if (inet_pton(AF_INET, server, &address.sin_addr) != 1)
			errx(2, "%s is not an IPv4 address", server);
		if (connect(fd, name, sizeof(address)))
			err(1, "connect");
		return fd;
	}
	if (bind(fd, name, sizeof(address)) || listen(fd, 1))
		err(1, "listen");
	accepted = accept(fd, NULL, NULL);
	if (accepted < 0)
		err(1, "accept");
	close(fd);
	return accepted;
}

/* Replace `data` with the other end's. */
static void swap(const struct end *end, void *data, ssize_t size)
{
	if (send(end->socket, data, size, MSG_NOSIGNAL) != size ||
	    recv(end->socket, data, size, MSG_WAITALL) != size)
		errx(1, "the other end is gone");
}

static void barrier(const struct end *end)
{
	char token = 0;

	swap(end, &token, sizeof(token));
}

static void open_device(struct end *end)
{
	struct ibv_device **list = made(ibv_get_device_list(NULL), "devices");
	struct ibv_device **device = list;
	struct ibv_context *context;
	struct ibv_port_attr port;

	while (*device && strcmp(ibv_get_device_name(*device), DEVICE))
		device++;
	if (!*device)
		errx(1, "there is no " DEVICE);
	context = made(ibv_open_device(*device), "ibv_open_device");
	ibv_free_device_list(list);

	check(ibv_query_port(context, PORT, &port), "ibv_query_port");
	end->lid = port.lid;
	end->pd = made(ibv_alloc_pd(context), "ibv_alloc_pd");
	end->cq = made(ibv_create_cq(context, 2 * QUEUE_DEPTH, NULL, NULL, 0),
		       "ibv_create_cq");
	end->mr = made(
		ibv_reg_mr(end->pd, end, sizeof(*end), IBV_ACCESS_LOCAL_WRITE),
		"ibv_reg_mr");
}

static void make_ready(struct ibv_qp *qp, struct address peer)
{
	static const struct {
		enum ibv_qp_state state;
		int mask;
	} steps[] = {
		{ IBV_QPS_INIT,
		  IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS },
		{ IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				       IBV_QP_RQ_PSN | IBV_QP_MIN_RNR_TIMER |
				       IBV_QP_MAX_DEST_RD_ATOMIC },
		{ IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				       IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
				       IBV_QP_MAX_QP_RD_ATOMIC },
	};
	/* READ and atomic resources as perftest asks for them. */
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.ah_attr = { .dlid = peer.lid, .port_num = PORT },
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = peer.qpn,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.max_rd_atomic = 16,
		.max_dest_rd_atomic = 16,
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		attr.qp_state = steps[i].state;
		check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | steps[i].mask),
		      "ibv_modify_qp");
	}
}

static struct ibv_qp *connect_qp(const struct end *end)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.cap = { .max_send_wr = QUEUE_DEPTH,
			 .max_recv_wr = QUEUE_DEPTH,
			 .max_send_sge = 1,
			 .max_recv_sge = 1,
			 .max_inline_data = sizeof(end->outgoing) },
	};
	struct ibv_qp *qp =
		made(ibv_create_qp(end->pd, &attr), "ibv_create_qp");
	struct address address = { end->lid, qp->qp_num };

	swap(end, &address, sizeof(address));
	make_ready(qp, address);
	return qp;
}

static void post_receive(struct end *end)
{
	struct ibv_sge sge = { (uintptr_t)&end->incoming, sizeof(end->incoming),
			       end->mr->lkey };
	struct ibv_recv_wr request = { .sg_list = &sge, .num_sge = 1 }, *bad;

	check(ibv_post_recv(end->busy_qp, &request, &bad), "ibv_post_recv");
}

static void send_message(struct end *end)
{
	struct ibv_sge sge = { (uintptr_t)&end->outgoing, sizeof(end->outgoing),
			       end->mr->lkey };
	struct ibv_send_wr request = { .sg_list = &sge,
				       .num_sge = 1,
				       .opcode = IBV_WR_SEND,
				       .send_flags = IBV_SEND_INLINE };
	struct ibv_send_wr *bad;

	if (++end->sent % (QUEUE_DEPTH / 4) == 0)
		request.send_flags |= IBV_SEND_SIGNALED;
	check(ibv_post_send(end->busy_qp, &request, &bad), "ibv_post_send");
}

static void await_message(struct end *end)
{
	struct ibv_wc completion;
	int found;

	do {
		found = ibv_poll_cq(end->cq, 1, &completion);
		if (found < 0)
			errx(1, "ibv_poll_cq failed");
		if (found && completion.status != IBV_WC_SUCCESS)
			errx(1, "%s", ibv_wc_status_str(completion.status));
	} while (!found || completion.opcode != IBV_WC_RECV);
	if (end->incoming != end->outgoing)
		errx(1, "a message has the wrong number");
}

static void ping_pong(struct end *end, unsigned int round_trips)
{
	while (round_trips--) {
		end->outgoing++;
		if (end->is_client)
			send_message(end);
		await_message(end);
		if (!end->is_client)
			send_message(end);
		post_receive(end);
	}
}

static void report_latency(struct end *end, const char *name)
{
	uint64_t start;

	barrier(end);
	ping_pong(end, WARM_UP);
	start = clock_now();
	ping_pong(end, ROUND_TRIPS);
	printf("%s %f\n", name,
	       (double)(clock_now() - start) / MICROSECOND / ROUND_TRIPS / 2);
	barrier(end);
}

static void add_idle_qps(struct end *end, unsigned int count)
{
	int64_t daemon_growth = -resident_bytes(end->daemon), growth;

	barrier(end);
	growth_start();
	for (unsigned int i = 0; i < count; i++)
		connect_qp(end);
	barrier(end);
	growth = growth_stop();
	daemon_growth += resident_bytes(end->daemon);

	/* The daemon holds both ends' share. */
	printf("kib_per_qp %f\n",
	       ((double)growth + (double)daemon_growth / 2) / count / KIB);
	report_latency(end, "crowded_us");
}

static void stay_idle(struct end *end, unsigned int seconds)
{
	struct {
		const char *name;
		pid_t pid;
		uint64_t start;
	} watched[] = { { "program", getpid(), 0 },
			{ "daemon", end->daemon, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
		watched[i].start = cpu_time(watched[i].pid);
	sleep(seconds);
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
		printf("%s_cpu_percent %f\n", watched[i].name,
		       100.0 *
			       (double)(cpu_time(watched[i].pid) -
					watched[i].start) /
			       (double)(seconds * SECOND));
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
		printf("%s_mb %f\n", watched[i].name,
		       (double)resident_bytes(watched[i].pid) / 1e6);
	barrier(end);
}

int main(int argc, char **argv)
{
	static struct end end;
	unsigned int port = 0, idle_qps = 0, seconds = 0;
	int option;

	growth_prepare();
	while ((option = getopt(argc, argv, "D:p:q:s:")) != -1) {
		if (option == '?')
			return 2;
		unsigned int value = strtoul(optarg, NULL, 10);

		if (option == 'D')
			end.daemon = (pid_t)value;
		else if (option == 'p')
			port = value;
		else if (option == 'q')
			idle_qps = value;
		else
			seconds = value;
	}
	if (!end.daemon)
		errx(2, "usage: connection -D PID [-q COUNT] [-s SECONDS] "
			"-p PORT [SERVER]");

	end.is_client = optind < argc;
	end.socket = open_socket(argv[optind], port);
	open_device(&end);
	end.busy_qp = connect_qp(&end);
	for (int i = 0; i < QUEUE_DEPTH; i++)
		post_receive(&end);

	report_latency(&end, "alone_us");
	if (idle_qps)
		add_idle_qps(&end, idle_qps);
	if (seconds)
		stay_idle(&end, seconds);
	return 0;
}
