/*
 * Connections made and ended in a second, between two processes, over rdma_cm
 * or over loopback TCP. Both ends see each connection come and go. With rdma_cm
 * each end also resolves, creates and destroys an RC QP for it.
 *
 * The client prints the rate. It connects WIDTH at once, and
 * then disconnects them, while HELD others stay open.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cpu.h"
#include "../processes.h"
#include "base/clock.h"
#include "base/util.h"

#define TIMEOUT_SECONDS 100
#define MAX_WIDTH 256
#define BACKLOG 1024

union connection {
	struct rdma_cm_id *id;
	int fd;
};

struct transport {
	/* Gives the port. */
	in_port_t (*listen)(void);
	void (*serve)(void);
	void (*open)(union connection *connections, int count);
	void (*close)(union connection *connections, int count);
};

static struct sockaddr_in server = { AF_INET };
static struct rdma_event_channel *channel;
static int listener;

static int must(int result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

#define MUST(call) must(call, #call)

static in_port_t tcp_listen(void)
{
	socklen_t size = sizeof(server);

	listener = MUST(socket(AF_INET, SOCK_STREAM, 0));
	MUST(bind(listener, (struct sockaddr *)&server, size));
	MUST(listen(listener, BACKLOG));
	MUST(getsockname(listener, (struct sockaddr *)&server, &size));
	return server.sin_port;
}

static void watch(int epoll, int fd)
{
	struct epoll_event event = { EPOLLIN, { .fd = fd } };

	MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
}

static void tcp_serve(void)
{
	int epoll = MUST(epoll_create1(0));
	struct epoll_event events[MAX_WIDTH];

	watch(epoll, listener);
	for (;;) {
		int count = MUST(epoll_wait(epoll, events, MAX_WIDTH, -1));

		for (int i = 0; i < count; i++)
			if (events[i].data.fd == listener)
				watch(epoll,
				      MUST(accept(listener, NULL, NULL)));
			else
				close(events[i].data.fd);
	}
}

static void tcp_open(union connection *connections, int count)
{
	for (int i = 0; i < count; i++) {
		connections[i].fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
		MUST(connect(connections[i].fd, (struct sockaddr *)&server,
			     sizeof(server)));
	}
}

static void tcp_close(union connection *connections, int count)
{
	char byte;

	for (int i = 0; i < count; i++)
		MUST(shutdown(connections[i].fd, SHUT_WR));
	for (int i = 0; i < count; i++) {
		MUST((int)read(connections[i].fd, &byte, 1));
		close(connections[i].fd);
	}
}

static void open_channel(void)
{
	if (!channel)
		channel = rdma_create_event_channel();
	if (!channel)
		err(1, "rdma_create_event_channel");
}

static void add_qp(struct rdma_cm_id *id)
{
	static struct ibv_cq *cq;
	struct ibv_qp_init_attr attr = { .cap = { 1, 1, 1, 1 },
					 .qp_type = IBV_QPT_RC };

	if (!cq)
		cq = ibv_create_cq(id->verbs, 1, NULL, NULL, 0);
	attr.send_cq = attr.recv_cq = cq;
	MUST(cq ? rdma_create_qp(id, NULL, &attr) : -1);
}

static void destroy(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	MUST(rdma_destroy_id(id));
}

/* Do what the next event calls for, at either end, and give its type. */
static enum rdma_cm_event_type step(bool is_server)
{
	struct rdma_conn_param parameters = { 0 };
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	MUST(rdma_get_cm_event(channel, &event));
	type = event->event;
	id = event->id;
	if (event->status)
		errx(1, "%s: %d", rdma_event_str(type), event->status);
	rdma_ack_cm_event(event);
	if (type == RDMA_CM_EVENT_ADDR_RESOLVED) {
		MUST(rdma_resolve_route(id, 2000));
	} else if (type == RDMA_CM_EVENT_ROUTE_RESOLVED) {
		add_qp(id);
		MUST(rdma_connect(id, &parameters));
	} else if (type == RDMA_CM_EVENT_CONNECT_REQUEST) {
		add_qp(id);
		MUST(rdma_accept(id, &parameters));
	} else if (type == RDMA_CM_EVENT_DISCONNECTED) {
		if (is_server)
			MUST(rdma_disconnect(id));
		destroy(id);
	}
	return type;
}

static in_port_t cm_listen(void)
{
	struct rdma_cm_id *id;

	open_channel();
	MUST(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	MUST(rdma_listen(id, BACKLOG));
	return rdma_get_src_port(id);
}

static void cm_serve(void)
{
	for (;;)
		step(true);
}

static void cm_open(union connection *connections, int count)
{
	open_channel();
	for (int i = 0; i < count; i++) {
		MUST(rdma_create_id(channel, &connections[i].id, NULL,
				    RDMA_PS_TCP));
		MUST(rdma_resolve_addr(connections[i].id, NULL,
				       (struct sockaddr *)&server, 2000));
	}
	while (count)
		count -= step(false) == RDMA_CM_EVENT_ESTABLISHED;
}

static void cm_close(union connection *connections, int count)
{
	for (int i = 0; i < count; i++)
		MUST(rdma_disconnect(connections[i].id));
	while (count)
		count -= step(false) == RDMA_CM_EVENT_DISCONNECTED;
}

static const struct transport tcp = { tcp_listen, tcp_serve, tcp_open,
				      tcp_close };
static const struct transport cm = { cm_listen, cm_serve, cm_open, cm_close };

static void settle(const char *cpu, const char *host)
{
	struct rlimit files;

	alarm(TIMEOUT_SECONDS);
	setenv("SOFTHCA_HOST", host, 1);
	MUST(getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max;
	MUST(setrlimit(RLIMIT_NOFILE, &files));
	pin_to_cpu(strtoul(cpu, NULL, 10));
}

static void cycle(const struct transport *transport, int width, int count)
{
	union connection connections[MAX_WIDTH];

	for (int done = 0; done < count; done += width) {
		transport->open(connections, width);
		transport->close(connections, width);
	}
}

static void measure(const struct transport *transport, int width, int held,
		    int count)
{
	union connection unused[MAX_WIDTH];
	uint64_t start;

	for (; held > 0; held -= MAX_WIDTH)
		transport->open(unused, MIN(held, MAX_WIDTH));
	cycle(transport, width, count / 10);
	count = ALIGN_UP(count, width);
	start = clock_now();
	cycle(transport, width, count);
	printf("%f\n", count / ((double)(clock_now() - start) / SECOND));
}

static void find_server(const char *name)
{
	struct addrinfo hints = { .ai_family = AF_INET }, *found;

	if (getaddrinfo(name, NULL, &hints, &found))
		errx(1, "%s does not resolve", name);
	server.sin_addr = ((struct sockaddr_in *)found->ai_addr)->sin_addr;
	freeaddrinfo(found);
}

int main(int argc, char **argv)
{
	int width = argc == 7 ? (int)strtol(argv[4], NULL, 10) : 0, ends[2];
	const struct transport *transport;
	pid_t child;

	if (width < 1 || width > MAX_WIDTH)
		errx(2, "usage: connections CPU CPU tcp|server|server-ib0 "
			"WIDTH HELD COUNT");
	transport = strcmp(argv[3], "tcp") ? &cm : &tcp;
	server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	MUST(pipe(ends));
	child = fork_child();
	if (!child) {
		settle(argv[2], "server");
		server.sin_port = transport->listen();
		MUST((int)write(ends[1], &server.sin_port, sizeof(in_port_t)));
		transport->serve();
	}
	close(ends[1]);
	settle(argv[1], "client");
	if (read(ends[0], &server.sin_port, sizeof(in_port_t)) <= 0)
		errx(1, "the server did not start");
	if (transport == &cm)
		find_server(argv[3]);
	measure(transport, width, (int)strtol(argv[5], NULL, 10),
		(int)strtol(argv[6], NULL, 10));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return 0;
}
