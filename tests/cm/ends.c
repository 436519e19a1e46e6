#include "ends.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define WAIT_MS 20000
#define MAX_IDS 4096

struct rdma_event_channel *passive, *active;

static struct rdma_cm_id *ids[MAX_IDS];
static int id_count, said, real_stderr;
static off_t heard;

int set_up(void **state)
{
	real_stderr = dup(STDERR_FILENO);
	said = memfd_create("stderr", 0);
	heard = 0;
	dup2(said, STDERR_FILENO);
	passive = rdma_create_event_channel();
	active = rdma_create_event_channel();
	return !passive || !active;
}

static const char *hear(void)
{
	static char text[4096];
	ssize_t length = pread(said, text, sizeof(text) - 1, heard);

	assert_true(length >= 0);
	heard += length;
	text[length] = '\0';
	return text;
}

int tear_down(void **state)
{
	const char *text;

	while (id_count--)
		if (ids[id_count])
			destroy(ids[id_count]);
	id_count = 0;
	rdma_destroy_event_channel(passive);
	rdma_destroy_event_channel(active);
	text = hear();
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	close(said);
	fputs(text, stderr);
	return *text;
}

void assert_explained(const char *part)
{
	const char *text = hear();

	if (strncmp(text, "softhca: ", 9) != 0 || !strstr(text, part) ||
	    strchr(text, '\n')[1])
		fail_msg("expected one line with '%s', got '%s'", part, text);
}

struct sockaddr *address(const char *ip, int port)
{
	static struct sockaddr_in6 places[4];
	static unsigned int next;
	struct sockaddr_in6 *ipv6 = &places[next++ % 4];
	struct sockaddr_in *ipv4 = (struct sockaddr_in *)ipv6;

	*ipv6 = (struct sockaddr_in6){ AF_INET6, htons(port) };
	if (!inet_pton(AF_INET6, ip, &ipv6->sin6_addr)) {
		ipv4->sin_family = AF_INET;
		assert_true(inet_pton(AF_INET, ip, &ipv4->sin_addr));
	}
	return (struct sockaddr *)ipv6;
}

const char *ip_of(const struct sockaddr *address)
{
	static char text[INET6_ADDRSTRLEN];

	assert_false(getnameinfo(address, sizeof(struct sockaddr_in6), text,
				 sizeof(text), NULL, 0, NI_NUMERICHOST));
	return text;
}

static struct rdma_cm_id *keep(struct rdma_cm_id *id)
{
	assert_true(id_count < MAX_IDS);
	return ids[id_count++] = id;
}

struct rdma_cm_id *new_id(struct rdma_event_channel *channel,
			  enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	assert_ok(rdma_create_id(channel, &id, NULL, space));
	return keep(id);
}

void destroy(struct rdma_cm_id *id)
{
	for (int i = 0; i < id_count; i++)
		if (ids[i] == id)
			ids[i] = NULL;
	if (id->qp)
		rdma_destroy_qp(id);
	assert_ok(rdma_destroy_id(id));
}

struct rdma_cm_id *listen_at(const char *ip, enum rdma_port_space space)
{
	struct rdma_cm_id *id = new_id(passive, space);

	assert_ok(rdma_bind_addr(id, address(ip, 0)));
	assert_ok(rdma_listen(id, 0));
	return id;
}

struct rdma_cm_id *route_to(const char *ip, struct rdma_cm_id *listener)
{
	struct rdma_cm_id *id = new_id(active, listener->ps);

	assert_ok(rdma_resolve_addr(
		id, NULL, address(ip, ntohs(rdma_get_src_port(listener))),
		WAIT_MS));
	expect(active, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	assert_ok(rdma_resolve_route(id, WAIT_MS));
	expect(active, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
	return id;
}

void add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = { .cap = { 4, 4, 1, 1, 64 },
					 .qp_type = id->qp_type };

	assert_ok(rdma_create_qp(id, NULL, &attr));
}

struct rdma_conn_param *without_qp(void)
{
	static struct rdma_conn_param parameters;

	parameters.qp_num++;
	return &parameters;
}

bool has_event(struct rdma_event_channel *channel, int wait_ms)
{
	return poll(&(struct pollfd){ channel->fd, POLLIN }, 1, wait_ms) == 1;
}

const struct rdma_cm_event *expect(struct rdma_event_channel *channel,
				   enum rdma_cm_event_type type, int status)
{
	static struct rdma_cm_event copy;
	static char private_data[UINT8_MAX];
	struct rdma_cm_event *event;

	assert_true(has_event(channel, WAIT_MS));
	assert_ok(rdma_get_cm_event(channel, &event));
	copy = *event;
	if (copy.param.conn.private_data_len)
		copy.param.conn.private_data =
			memcpy(private_data, copy.param.conn.private_data,
			       copy.param.conn.private_data_len);
	rdma_ack_cm_event(event);
	if (copy.event == RDMA_CM_EVENT_CONNECT_REQUEST)
		keep(copy.id);
	assert_string_equal(rdma_event_str(copy.event), rdma_event_str(type));
	assert_int_equal(copy.status, status);
	return &copy;
}

struct pair request(struct rdma_cm_id *listener, const char *ip)
{
	struct pair pair = { listener, route_to(ip, listener) };
	const struct rdma_cm_event *event;

	add_qp(pair.client);
	assert_ok(rdma_connect(pair.client, NULL));
	event = expect(passive, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_ptr_equal(event->listen_id, listener);
	pair.server = event->id;
	add_qp(pair.server);
	return pair;
}

void establish(const struct pair *pair)
{
	assert_ok(rdma_accept(pair->server, NULL));
	expect(active, RDMA_CM_EVENT_ESTABLISHED, 0);
	expect(passive, RDMA_CM_EVENT_ESTABLISHED, 0);
}

void assert_data_flows(struct rdma_cm_id *from, struct rdma_cm_id *to)
{
	char sent[] = "some data", received[sizeof(sent)] = "";
	struct ibv_mr *mr = rdma_reg_msgs(to, received, sizeof(received));
	struct ibv_wc wc;

	assert_non_null(mr);
	assert_ok(rdma_post_recv(to, NULL, received, sizeof(received), mr));
	assert_ok(rdma_post_send(from, NULL, sent, sizeof(sent), NULL,
				 IBV_SEND_INLINE));
	assert_int_equal(rdma_get_recv_comp(to, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_string_equal(received, sent);
	rdma_dereg_mr(mr);
}
