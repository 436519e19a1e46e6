/*
 * Event channels: waiting, polling, migrating, and commands that are wrong.
 *
 * fabric: private
 * variants: default sanitize rdma-core
 */
#include <fcntl.h>
#include <pthread.h>
#include <rdma/rdma_cma_abi.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../entries.h"
#include "ends.h"

static struct rdma_cm_id *id_with_event(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id = new_id(channel, RDMA_PS_TCP);

	assert_ok(rdma_resolve_addr(id, NULL, address(ETHERNET, 1), 10));
	return id;
}

static void it_is_readable_only_while_it_has_events(void **state)
{
	struct rdma_cm_id *first = id_with_event(active);
	struct rdma_cm_id *second = id_with_event(active);
	struct rdma_cm_event *event;

	destroy(first);
	assert_ptr_equal(expect(active, RDMA_CM_EVENT_ADDR_RESOLVED, 0)->id,
			 second);
	assert_false(has_event(active, 0));
	destroy(id_with_event(active));
	assert_false(has_event(active, 0));
	assert_ok(fcntl(active->fd, F_SETFL, O_NONBLOCK));
	assert_fails(rdma_get_cm_event(active, &event), EAGAIN);
}

static void each_event_is_an_edge(void **state)
{
	struct epoll_event event = { EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0);

	assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, active->fd, &event));
	for (int i = 0; i < 2; i++) {
		assert_int_equal(epoll_wait(epoll, &event, 1, 0), 0);
		id_with_event(active);
		assert_int_equal(epoll_wait(epoll, &event, 1, 0), 1);
	}
	close(epoll);
}

static void an_id_takes_its_events_along(void **state)
{
	struct rdma_cm_id *id = id_with_event(active);
	struct rdma_event_channel *third = rdma_create_event_channel();
	struct rdma_cm_id *listener = listen_at(ETHERNET, RDMA_PS_TCP);

	assert_ok(rdma_migrate_id(id, third));
	assert_false(has_event(active, 0));
	assert_ptr_equal(expect(third, RDMA_CM_EVENT_ADDR_RESOLVED, 0)->id, id);
	assert_ok(rdma_migrate_id(id, NULL));
	assert_ok(rdma_resolve_route(id, 10));
	assert_int_equal(id->event->event, RDMA_CM_EVENT_ROUTE_RESOLVED);

	assert_ok(rdma_connect(route_to(ETHERNET, listener), without_qp()));
	assert_true(has_event(passive, 20000));
	assert_ok(rdma_migrate_id(listener, third));
	assert_false(has_event(passive, 0));
	destroy(expect(third, RDMA_CM_EVENT_CONNECT_REQUEST, 0)->id);
	expect(active, RDMA_CM_EVENT_REJECTED, 28);
	destroy(listener);
	rdma_destroy_event_channel(third);
}

static void a_synchronous_id_gets_an_errno(void **state)
{
	struct rdma_cm_id *id = new_id(NULL, RDMA_PS_TCP);

	assert_ok(rdma_resolve_addr(id, NULL, address(INFINIBAND, 1), 20000));
	assert_ok(rdma_resolve_route(id, 20000));
	assert_fails(rdma_connect(id, without_qp()), ECONNREFUSED);
	assert_explained("no rdma_cm id listens on 127.2.0.0:1");
}

static void *take_event(void *unused)
{
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(active, &event))
		return strerror(errno);
	rdma_ack_cm_event(event);
	return "an event";
}

static void ignore(int signal)
{
}

/* What a waiter gets from a stream of signals, and then from an event. */
static const char *outcome_of_signals(int flags)
{
	struct sigaction action = { .sa_handler = ignore, .sa_flags = flags };
	pthread_t waiter;
	void *outcome;

	sigaction(SIGUSR1, &action, NULL);
	pthread_create(&waiter, NULL, take_event, NULL);
	for (int i = 0; i < (flags ? 20 : 20000); i++) {
		pthread_kill(waiter, SIGUSR1);
		usleep(1000);
		if (!pthread_tryjoin_np(waiter, &outcome))
			return outcome;
	}
	id_with_event(active);
	pthread_join(waiter, &outcome);
	return outcome;
}

static void a_signal_ends_a_wait_unless_it_restarts(void **state)
{
	assert_string_equal(outcome_of_signals(0), strerror(EINTR));
	assert_string_equal(outcome_of_signals(SA_RESTART), "an event");
}

static void several_threads_share_the_events(void **state)
{
	pthread_t waiters[4];
	void *outcome;

	for (int i = 0; i < 4; i++)
		pthread_create(&waiters[i], NULL, take_event, NULL);
	usleep(10000);
	for (int i = 0; i < 4; i++)
		id_with_event(active);
	for (int i = 0; i < 4; i++) {
		pthread_join(waiters[i], &outcome);
		assert_string_equal(outcome, "an event");
	}
}

/* As librdmacm does, but that would leak its event when cancelled. */
static void *wait_in_write(void *unused)
{
	static struct ucma_abi_event_resp response;
	static struct ucma_abi_get_event command = { UCMA_CMD_GET_EVENT,
						     sizeof(uint64_t),
						     sizeof(response) };

	command.response = (uintptr_t)&response;
	return write(active->fd, &command, sizeof(command)) < 0 ? NULL : active;
}

static void a_wait_can_be_cancelled(void **state)
{
	pthread_t waiter;
	void *outcome;

	/* ASan leaves the frames that cancellation unwinds poisoned. */
#ifdef __SANITIZE_ADDRESS__
	skip();
#endif
	pthread_create(&waiter, NULL, wait_in_write, NULL);
	usleep(10000);
	pthread_cancel(waiter);
	pthread_join(waiter, &outcome);
	assert_ptr_equal(outcome, PTHREAD_CANCELED);
	id_with_event(active);
	expect(active, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
}

static void a_child_cannot_use_the_channel_or_harm_it(void **state)
{
	struct rdma_cm_id *listener = listen_at(ETHERNET, RDMA_PS_TCP), *id;
	pid_t child = fork();
	int status;

	if (!child) {
		bool refused =
			rdma_create_id(passive, &id, NULL, RDMA_PS_TCP) &&
			errno == EACCES;

		close(passive->fd);
		_exit(!refused);
	}
	waitpid(child, &status, 0);
	assert_int_equal(status, 0);
	assert_explained("forked child");
	request(listener, ETHERNET);
}

/* A wildcard listener opens no device, so all that it needs is rdma_cm's. */
static void the_last_channel_leaves_nothing_behind(void **state)
{
	int descriptors = count_descriptors();
	struct rdma_cm_id *id;

	for (int i = 0; i < 3; i++) {
		assert_ok(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
		assert_ok(rdma_bind_addr(id, address("0.0.0.0", 7000)));
		assert_ok(rdma_listen(id, 0));
		assert_ok(rdma_destroy_id(id));
	}
	assert_int_equal(count_descriptors(), descriptors);
}

static void a_full_backlog_leaves_a_request_unanswered(void **state)
{
	struct rdma_cm_id *listener = new_id(passive, RDMA_PS_TCP);

	assert_ok(rdma_listen(listener, 2));
	for (uint32_t i = 1; i <= 3; i++)
		assert_ok(rdma_connect(route_to(ETHERNET, listener),
				       without_qp()));
	/* The SA's answer comes behind those requests. */
	route_to(INFINIBAND, listener);
	assert_explained("is full");
	expect(passive, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	expect(passive, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_false(has_event(passive, 0));
	assert_false(has_event(active, 0));
}

static void malformed_commands_get_linuxs_errors(void **state)
{
	struct ucma_abi_destroy_id_resp response;
	struct ucma_abi_destroy_id command = { UCMA_CMD_DESTROY_ID, 16,
					       sizeof(response),
					       (uintptr_t)&response, 12345 };
	struct ucma_abi_destroy_id wrong;

	assert_fails(write(active->fd, &command, sizeof(command)), ENOENT);
	assert_fails(write(active->fd, &command, 4), EINVAL);
	assert_fails(write(active->fd, &command, sizeof(command) - 1), EINVAL);
	assert_fails(read(active->fd, &wrong, sizeof(wrong)), EINVAL);
	wrong = command;
	wrong.out = 0;
	assert_fails(write(active->fd, &wrong, sizeof(wrong)), ENOSPC);
	wrong.cmd = UCMA_CMD_GET_OPTION;
	assert_fails(write(active->fd, &wrong, sizeof(wrong)), ENOSYS);
	wrong.cmd = 1000;
	assert_fails(write(active->fd, &wrong, sizeof(wrong)), EINVAL);
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(the_last_channel_leaves_nothing_behind),
		CASE(it_is_readable_only_while_it_has_events),
		CASE(each_event_is_an_edge),
		CASE(an_id_takes_its_events_along),
		CASE(a_synchronous_id_gets_an_errno),
		CASE(a_signal_ends_a_wait_unless_it_restarts),
		CASE(several_threads_share_the_events),
		CASE(a_wait_can_be_cancelled),
		CASE(a_child_cannot_use_the_channel_or_harm_it),
		CASE(a_full_backlog_leaves_a_request_unanswered),
		CASE(malformed_commands_get_linuxs_errors),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
