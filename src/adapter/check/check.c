/* Turning checks on, reporting, and the life of a QP's watch. */
#include "adapter/check/check.h"

#include <stdarg.h>
#include <stdio.h>

#include "adapter/check/watch.h"
#include "base/environment.h"
#include "base/hidden_fd.h"
#include "base/log.h"
#include "base/log_limit.h"

bool checking;

static unsigned int ignored_kinds;
/* It stays open, so that `run` waits for this process. */
static struct hidden_fd tally;

void check_start(void)
{
	int fd;

	checking = environment_flag(ENV_CHECK);
	if (!checking || hidden_fd_number(&tally) >= 0)
		return;
	ignored_kinds = findings_parse_kinds(getenv(ENV_IGNORE));
	fd = findings_file_open();
	if (fd >= 0)
		hidden_fd_adopt(&tally, fd);
}

void check_report(enum finding_kind kind, const char *format, ...)
{
	char text[LOG_TEXT_SIZE];
	va_list args;

	if (ignored_kinds & 1U << kind)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	log_finding("%s: %s", finding_names[kind], text);
	findings_file_add(hidden_fd_number(&tally));
}

struct watch *watch_of(struct qp *qp)
{
	if (qp->watch)
		return qp->watch;
	qp->watch =
		calloc(1, offsetof(struct watch, notes[qp->send_queue.count]));
	if (!qp->watch)
		return refuse(NULL, "QP %#x: no memory to check it",
			      qp->number);
	qp->watch->qp = qp;
	qp->watch->heard = qp->attributes.receive_psn;
	return qp->watch;
}

void check_halt(struct qp *qp)
{
	if (!qp->watch)
		return;
	holding_release(qp->watch);
	/* UCX frees its UD buffers first, with no peer left to notice. */
	if (qp_takes_packets(qp) && service_is_connected(qp->service))
		regions_verify_receives(qp->watch);
}

void check_reset(struct qp *qp)
{
	if (qp->watch)
		capacity_retract(qp->watch);
	if (engine.last_posted == qp->watch)
		engine.last_posted = NULL;
	free(qp->watch);
	qp->watch = NULL;
}
