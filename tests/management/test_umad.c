/*
 * The umad and issm devices behave as Linux's do.
 *
 * variants: default sanitize
 * fabric: private
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad_sm.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define CLASS 0x31
#define PATIENCE_MS 10000
#define LONG_LENGTH 30000
#define ISSM "/dev/infiniband/issm0"
#define IS_SM htobe32(2)
#define MAX_UNREAD 200000
#define RMPP_DATA 1
#define RMPP_ACK 2
#define RMPP_LAST 4

static union {
	ib_user_mad_t header;
	uint8_t bytes[sizeof(ib_user_mad_t) + LONG_LENGTH];
} buffer;
static struct umad_vendor_packet *const mad = (void *)buffer.header.data;
static int client, server, lid;

static int add_agent(int fd, uint64_t methods, int rmpp_version)
{
	struct umad_reg_attr attr = { .mgmt_class = CLASS,
				      .mgmt_class_version = 1,
				      .method_mask = { methods },
				      .oui = UMAD_OPENIB_OUI,
				      .rmpp_version = rmpp_version };
	uint32_t id;
	int err = umad_register2(fd, &attr, &id);

	return err ? -err : (int)id;
}

static int serve_gets(int fd, int rmpp_version)
{
	return add_agent(fd, 1 << UMAD_METHOD_GET, rmpp_version);
}

static void make_get(uint32_t tid)
{
	memset(&buffer, 0, sizeof(buffer));
	*mad = (struct umad_vendor_packet){
		.mad_hdr = { 1, CLASS, 1, UMAD_METHOD_GET,
			     .tid = htobe64(tid) },
		.oui = { 0x00, 0x14, 0x05 },
	};
	umad_set_addr(&buffer, lid, 1, 0, (int)UMAD_QKEY);
}

static int send_get(uint32_t tid, int timeout_ms, int retries)
{
	make_get(tid);
	return umad_send(client, 0, &buffer, 256, timeout_ms, retries);
}

/* Gives the MAD's length. */
static int receive(int fd)
{
	int length = LONG_LENGTH;

	assert_int_equal(umad_recv(fd, &buffer, &length, PATIENCE_MS), 0);
	return length;
}

static void respond(void)
{
	mad->mad_hdr.method = UMAD_METHOD_GET_RESP;
	assert_int_equal(umad_send(server, 0, &buffer, 256, 0, 0), 0);
}

static void assert_empty(int fd)
{
	assert_int_equal(read(fd, &buffer, sizeof(buffer)), -1);
	assert_int_equal(errno, EAGAIN);
}

static __be32 capabilities(void)
{
	umad_port_t port;

	assert_int_equal(umad_get_port("mlx5_0", 1, &port), 0);
	lid = (int)port.base_lid;
	umad_release_port(&port);
	return port.capmask;
}

static int open_devices(void **state)
{
	capabilities();
	client = umad_open_port("mlx5_0", 1);
	server = umad_open_port("mlx5_0", 1);
	return add_agent(client, 0, UMAD_RMPP_VERSION);
}

static int close_devices(void **state)
{
	return close(client) || close(server);
}

static void a_method_has_one_owner(void **state)
{
	assert_int_equal(serve_gets(server, 0), 0);
	assert_int_equal(serve_gets(client, 0), -EINVAL);
	assert_int_equal(umad_unregister(server, 0), 0);
	assert_int_equal(serve_gets(client, 0), 1);
	for (int id = 2; id < 32; id++)
		assert_int_equal(add_agent(client, 0, 0), id);
	assert_int_equal(add_agent(client, 0, 0), -ENOMEM);
}

static void bad_writes_are_refused(void **state)
{
	make_get(1);
	assert_true(umad_send(client, 0, &buffer, 35, 0, 0) < 0);
	assert_true(umad_send(client, 0, &buffer, 39, 0, 0) < 0);
	assert_true(umad_send(client, 0, &buffer, 257, 0, 0) < 0);
	assert_true(umad_send(client, 7, &buffer, 256, 0, 0) < 0);
	assert_int_equal(serve_gets(server, 0), 0);
	assert_int_equal(send_get(5, PATIENCE_MS, 0), 0);
	assert_true(send_get(5, PATIENCE_MS, 0) < 0);
	receive(server);
	respond();
	receive(client);
	assert_int_equal(send_get(5, PATIENCE_MS, 0), 0);
}

static void an_unclaimed_get_is_answered(void **state)
{
	assert_int_equal(send_get(1, PATIENCE_MS, 0), 0);
	assert_int_equal(receive(client), 256);
	assert_int_equal(be16toh(mad->mad_hdr.status), 0x0c);
}

static void retries_end_in_a_timeout(void **state)
{
	assert_int_equal(serve_gets(server, 0), 0);
	assert_int_equal(send_get(9, 5, 2), 0);
	assert_int_equal(receive(client), sizeof(struct umad_hdr));
	assert_int_equal(umad_status(&buffer), ETIMEDOUT);
	for (int i = 0; i < 3; i++)
		receive(server);
	assert_empty(server);

	/* The late response is dropped, so the next to come is another's. */
	respond();
	assert_int_equal(send_get(10, PATIENCE_MS, 0), 0);
	receive(server);
	respond();
	receive(client);
	assert_int_equal((uint32_t)be64toh(mad->mad_hdr.tid), 10);
}

static void send_long(int length)
{
	make_get(1);
	mad->rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
	for (int i = 40; i < length; i++)
		buffer.bytes[sizeof(buffer.header) + i] = i % 251;
	assert_int_equal(umad_send(client, 0, &buffer, length, 0, 0), 0);
	memset(&buffer, 0, sizeof(buffer));
}

static void rmpp_keeps_lengths_and_bytes(void **state)
{
	static const int lengths[] = { 40, 41, 256, 257, 472, LONG_LENGTH };

	assert_int_equal(serve_gets(server, UMAD_RMPP_VERSION), 0);
	for (size_t n = 0; n < sizeof(lengths) / sizeof(*lengths); n++) {
		int length = 256;

		send_long(lengths[n]);
		if (lengths[n] > 256) {
			assert_int_equal(umad_recv(server, &buffer, &length,
						   PATIENCE_MS),
					 -ENOSPC);
			assert_int_equal(length, lengths[n]);
		}
		assert_int_equal(receive(server), lengths[n]);
		for (int i = 40; i < lengths[n]; i++)
			assert_int_equal(
				buffer.bytes[sizeof(buffer.header) + i],
				i % 251);
	}
}

static void an_agent_without_rmpp_sees_segments(void **state)
{
	assert_int_equal(serve_gets(server, 0), 0);
	send_long(300);
	receive(server);
	assert_int_equal(be32toh(mad->rmpp_hdr.paylen_newwin), 260 + 2 * 4);
	assert_empty(server);
	mad->rmpp_hdr.rmpp_type = RMPP_ACK;
	mad->rmpp_hdr.paylen_newwin = htobe32(2);
	respond();
	receive(server);
	assert_int_equal(be32toh(mad->rmpp_hdr.seg_num), 2);
	assert_true(mad->rmpp_hdr.rmpp_rtime_flags & RMPP_LAST);
}

static void own_segments_share_a_tid(void **state)
{
	int agent = add_agent(client, 0, 0);

	assert_int_equal(serve_gets(server, 0), 0);
	for (uint32_t number = 2; number < 4; number++) {
		make_get(1);
		mad->rmpp_hdr =
			(struct umad_rmpp_hdr){ UMAD_RMPP_VERSION, RMPP_DATA,
						UMAD_RMPP_FLAG_ACTIVE,
						.seg_num = htobe32(number) };
		assert_int_equal(
			umad_send(client, agent, &buffer, 256, PATIENCE_MS, 0),
			0);
		receive(server);
		assert_int_equal(be32toh(mad->rmpp_hdr.seg_num), number);
	}
}

static void unread_mads_wait_in_order(void **state)
{
	const uint32_t more_than_a_socket_holds = 3000;

	assert_int_equal(serve_gets(server, 0), 0);
	for (uint32_t tid = 0; tid < more_than_a_socket_holds; tid++)
		assert_int_equal(send_get(tid, 0, 0), 0);
	for (uint32_t tid = 0; tid < more_than_a_socket_holds; tid++) {
		receive(server);
		assert_int_equal((uint32_t)be64toh(mad->mad_hdr.tid), tid);
	}
	assert_empty(server);
}

static void *read_one(void *room)
{
	return read(server, room, 512) > 0 ? room : NULL;
}

static void reads_block_and_can_be_cancelled(void **state)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);
	static uint8_t room[512];
	pthread_t reader;
	void *result;

	assert_int_equal(serve_gets(server, 0), 0);
	assert_int_equal(fcntl(server, F_SETFL, 0), 0);
	pthread_create(&reader, NULL, read_one, room);
	assert_int_equal(send_get(1, 0, 0), 0);
	pthread_join(reader, &result);
	assert_ptr_equal(result, room);

	assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, server, &event), 0);
	assert_int_equal(epoll_wait(epoll, &event, 1, 0), 0);
	assert_int_equal(send_get(2, 0, 0), 0);
	assert_int_equal(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
	receive(server);
	close(epoll);

	/* The cancelled read must not keep the device, and its method. */
	pthread_create(&reader, NULL, read_one, room);
	pthread_cancel(reader);
	pthread_join(reader, &result);
	assert_ptr_equal(result, PTHREAD_CANCELED);
	close(server);
	server = umad_open_port("mlx5_0", 1);
	assert_int_equal(serve_gets(server, 0), 0);
}

static void death_frees_methods_and_issm(void **state)
{
	int status, issm;
	pid_t child;

	assert_false(capabilities() & IS_SM);
	child = fork();
	if (!child) {
		if (!serve_gets(umad_open_port("mlx5_0", 1), 0) &&
		    open(ISSM, O_RDWR) >= 0)
			raise(SIGSTOP);
		_exit(1);
	}
	waitpid(child, &status, WUNTRACED);
	assert_true(WIFSTOPPED(status));
	assert_true(capabilities() & IS_SM);
	assert_int_equal(serve_gets(server, 0), -EINVAL);
	assert_int_equal(open(ISSM, O_RDWR | O_NONBLOCK), -1);
	assert_int_equal(errno, EAGAIN);

	kill(child, SIGKILL);
	issm = open(ISSM, O_RDWR);
	assert_true(issm >= 0);
	waitpid(child, &status, 0);
	assert_int_equal(serve_gets(server, 0), 0);
	close(issm);
	assert_false(capabilities() & IS_SM);
}

static void send_description(int agent, int method, uint32_t tid,
			     const char *text)
{
	struct umad_smp *smp = (void *)mad;

	*smp = (struct umad_smp){ 1,
				  UMAD_CLASS_SUBN_LID_ROUTED,
				  1,
				  method,
				  .tid = htobe64(tid),
				  .attr_id = htobe16(UMAD_SM_ATTR_NODE_DESC) };
	memcpy(smp->data, text, strlen(text));
	umad_set_addr(&buffer, lid, 0, 0, 0);
	assert_int_equal(umad_send(server, agent, &buffer, 256, PATIENCE_MS, 0),
			 0);
}

static void a_get_does_not_overtake_a_set(void **state)
{
	int agent =
		umad_register(server, UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, NULL);

	/* From the second round on, the Set's TID has been used before. */
	for (uint32_t round = 1; round <= 500; round++) {
		const char *name = round % 2 ? "odd" : "even";

		send_description(agent, UMAD_METHOD_SET, 0, name);
		send_description(agent, UMAD_METHOD_GET, round, "");
		for (uint32_t i = 0; i < 2; i++) {
			receive(server);
			assert_int_equal((uint32_t)be64toh(mad->mad_hdr.tid),
					 i * round);
			assert_string_equal(
				(char *)((struct umad_smp *)mad)->data, name);
		}
	}
}

static int get_node_info(int agent, uint32_t tid)
{
	*(struct umad_smp *)mad =
		(struct umad_smp){ 1,
				   UMAD_CLASS_SUBN_LID_ROUTED,
				   1,
				   UMAD_METHOD_GET,
				   .tid = htobe64(tid),
				   .attr_id = htobe16(UMAD_SM_ATTR_NODE_INFO) };
	umad_set_addr(&buffer, lid, 0, 0, 0);
	return umad_send(server, agent, &buffer, 256, PATIENCE_MS, 0);
}

static void unread_answers_have_a_limit(void **state)
{
	int agent =
		umad_register(server, UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, NULL);

	for (uint32_t tid = 0; tid <= MAX_UNREAD; tid++)
		assert_int_equal(get_node_info(agent, tid), 0);
	for (uint32_t tid = 0; tid < MAX_UNREAD; tid++)
		receive(server);
	assert_empty(server);
}

/* This one must come last. */
static void an_ended_fabric_answers_no_gets(void **state)
{
	int agent =
		umad_register(server, UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, NULL);

	assert_int_equal(get_node_info(agent, 1), 0);
	assert_int_equal(system("softhca down"), 0);
	usleep(100000);
	assert_int_equal(get_node_info(agent, 2), -EIO);
}

#define CASE(name)                                                             \
	cmocka_unit_test_setup_teardown(name, open_devices, close_devices)

int main(void)
{
	const struct CMUnitTest cases[] = {
		CASE(a_method_has_one_owner),
		CASE(bad_writes_are_refused),
		CASE(an_unclaimed_get_is_answered),
		CASE(retries_end_in_a_timeout),
		CASE(rmpp_keeps_lengths_and_bytes),
		CASE(an_agent_without_rmpp_sees_segments),
		CASE(own_segments_share_a_tid),
		CASE(unread_mads_wait_in_order),
		CASE(reads_block_and_can_be_cancelled),
		CASE(death_frees_methods_and_issm),
		CASE(a_get_does_not_overtake_a_set),
		CASE(unread_answers_have_a_limit),
		CASE(an_ended_fabric_answers_no_gets),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
