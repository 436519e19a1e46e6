/*
 * What RC connections cost while they do nothing, through stock libibverbs on
 * mlx5_0. A server and a client exchange 8-byte SENDs on one QP, and then:
 *
 *   -q COUNT    connect COUNT more QPs on the same CQ, and exchange again
 *   -s SECONDS  sleep
 *
 * With -e they wait for completion events instead of polling, and then for the
 * same messages over TCP.
 *
 * -D names the fabric's daemon, which is measured too. Each end prints lines
 * of "NAME VALUE". The caller bounds the run's time.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "device.h"
#include "footprint.h"

#define QUEUE_DEPTH 16
#define ROUND_TRIPS 200000
#define WARM_UP (ROUND_TRIPS / 10)
#define WAKE_UPS 10000
/* After this long, both ends are asleep. */
#define PAUSE_US 300
#define PAUSED_WAKE_UPS 1000

struct end {
	bool is_client;
	int socket;
	pid_t daemon;
	uint16_t lid;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	/* Whether it calls poll(2) before it reads a channel or a socket. */
	bool multiplexes;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *busy_qp;
	unsigned int sent;
	uint64_t outgoing, incoming;
};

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

static void open_end(struct end *end, bool with_channel)
{
	struct ibv_context *context;

	end->pd = open_device(&end->lid);
	context = end->pd->context;
	if (with_channel)
		end->channel = made(ibv_create_comp_channel(context),
				    "ibv_create_comp_channel");
	end->cq = made(
		ibv_create_cq(context, 2 * QUEUE_DEPTH, NULL, end->channel, 0),
		"ibv_create_cq");
	end->mr = made(
		ibv_reg_mr(end->pd, end, sizeof(*end), IBV_ACCESS_LOCAL_WRITE),
		"ibv_reg_mr");
}

static struct ibv_qp *connect_qp(const struct end *end)
{
	struct ibv_qp *qp = create_qp(end->pd, end->cq, QUEUE_DEPTH);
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

static void await_readable(const struct end *end, int fd)
{
	if (end->multiplexes &&
	    poll(&(struct pollfd){ fd, POLLIN }, 1, -1) != 1)
		err(1, "poll");
}

static void await_event(const struct end *end)
{
	await_readable(end, end->channel->fd);
	await_cq_event(end->cq);
}

static void await_message(struct end *end)
{
	struct ibv_wc completion;

	do {
		while (!take_completions(end->cq, &completion, 1))
			if (end->channel)
				await_event(end);
	} while (completion.opcode != IBV_WC_RECV);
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

static void tcp_ping_pong(struct end *end, unsigned int round_trips)
{
	const ssize_t size = sizeof(end->incoming);

	while (round_trips--) {
		if (end->is_client &&
		    write(end->socket, &end->outgoing, size) != size)
			err(1, "write");
		await_readable(end, end->socket);
		if (recv(end->socket, &end->incoming, size, MSG_WAITALL) !=
		    size)
			errx(1, "the other end is gone");
		if (!end->is_client &&
		    write(end->socket, &end->outgoing, size) != size)
			err(1, "write");
	}
}

static double time_wake_ups(struct end *end, bool pauses,
			    void (*bounce)(struct end *end,
					   unsigned int round_trips))
{
	unsigned int count = pauses ? PAUSED_WAKE_UPS : WAKE_UPS;
	uint64_t total = 0;

	barrier(end);
	for (unsigned int i = 0; i < count; i++) {
		uint64_t start;

		if (pauses && end->is_client)
			usleep(PAUSE_US);
		start = clock_now();
		bounce(end, 1);
		total += clock_now() - start;
	}
	return (double)total / MICROSECOND / count / 2;
}

static void report_wake_ups(struct end *end)
{
	static const struct {
		const char *name;
		bool multiplexes, pauses;
	} ways[] = {
		{ "read", false, false },
		{ "paused_read", false, true },
		{ "poll", true, false },
		{ "paused_poll", true, true },
	};

	setsockopt(end->socket, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 },
		   sizeof(int));
	check(ibv_req_notify_cq(end->cq, 0), "ibv_req_notify_cq");
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		end->multiplexes = ways[i].multiplexes;
		printf("%s_us %f\n", ways[i].name,
		       time_wake_ups(end, ways[i].pauses, ping_pong));
		printf("tcp_%s_us %f\n", ways[i].name,
		       time_wake_ups(end, ways[i].pauses, tcp_ping_pong));
	}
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
	bool events = false;
	int option;

	growth_prepare();
	while ((option = getopt(argc, argv, "D:ep:q:s:")) != -1) {
		if (option == '?')
			return 2;
		unsigned int value = optarg ? strtoul(optarg, NULL, 10) : 0;

		if (option == 'e')
			events = true;
		else if (option == 'D')
			end.daemon = (pid_t)value;
		else if (option == 'p')
			port = value;
		else if (option == 'q')
			idle_qps = value;
		else
			seconds = value;
	}
	if (!end.daemon)
		errx(2, "usage: connection -D PID [-e] [-q COUNT] [-s SECONDS] "
			"-p PORT [SERVER]");

	end.is_client = optind < argc;
	end.socket = open_socket(argv[optind], port);
	open_end(&end, events);
	end.busy_qp = connect_qp(&end);
	for (int i = 0; i < QUEUE_DEPTH; i++)
		post_receive(&end);

	if (events)
		report_wake_ups(&end);
	else
		report_latency(&end, "alone_us");
	if (idle_qps)
		add_idle_qps(&end, idle_qps);
	if (seconds)
		stay_idle(&end, seconds);
	return 0;
}
