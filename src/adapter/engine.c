#include "adapter/engine.h"

#include <errno.h>
#include <stdlib.h>

#include "adapter/check/check.h"
#include "adapter/qp.h"
#include "adapter/thread.h"
#include "base/log.h"
#include "link/transit.h"

struct engine engine;
uint32_t engine_fork_count;

/* Covers `users`. Taken before the engine's lock. */
static struct lock lifecycle;
static unsigned int users;

/* Another thread may have been anywhere, so nothing is read or freed. */
static void forget_in_child(void)
{
	engine_fork_count++;
	hidden_fd_close_all();
	if (!users && !lifecycle.held)
		return;
	endpoint_forget();
	pins_forget();
	uplink_forget();
	engine = (struct engine){ 0 };
	lifecycle = (struct lock){ 0 };
	users = 0;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

static int start(void)
{
	int err = endpoint_join();

	if (err)
		return err;
	check_start();
	/* Any region may have lost its pages, so all are looked at. */
	engine.paged_regions = checking;
	err = thread_start();
	if (err)
		endpoint_leave();
	return err;
}

static void stop(void)
{
	thread_stop();
	uplink_close();
	endpoint_leave();
	slots_release(&engine.qps);
	slots_release(&engine.cqs);
	slots_release(&engine.keys);
	slots_release(&engine.xrc_srqs);
	free(engine.qpn_blocks);
	engine.qpn_blocks = NULL;
	engine.failed = false;
	engine.overrun = false;
}

int engine_get(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err = 0;

	pthread_once(&once, watch_forks);
	lock_take(&lifecycle);
	if (!users)
		err = start();
	else if (load_relaxed(&engine.failed))
		err = -ENODEV;
	if (!err)
		users++;
	lock_release(&lifecycle);
	return err;
}

void engine_put(void)
{
	lock_take(&lifecycle);
	if (!--users)
		stop();
	lock_release(&lifecycle);
}

void engine_publish_counters(void)
{
	lock_take(&lifecycle);
	engine_lock();
	path_publish_counters();
	engine_unlock();
	lock_release(&lifecycle);
}

/* exit() may come from a signal handler on a thread that holds the lock. */
__attribute__((destructor)) static void publish_counters_at_exit(void)
{
	if (!load_relaxed(&users) || !lock_take_unless_stuck(&engine.lock))
		return;
	transit_expedite();
	path_publish_counters();
	engine_unlock();
}

void engine_fail(void)
{
	log_line("the fabric has stopped, so its devices have failed");
	engine.failed = true;
	uplink_close();
	list_for_each(struct hca, hca, &engine.hcas, node)
		port_events_raise(hca, IBV_EVENT_DEVICE_FATAL);
	for (uint32_t i = 0; i < engine.qps.count; i++) {
		struct qp *qp = slots_get(&engine.qps, i);

		if (qp && qp->state != IBV_QPS_RESET)
			qp_fail(qp);
	}
}
