#include "cli/capture/captured_run.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/capture/recorder.h"
#include "cli/supervisor.h"

static void *record(void *recorder)
{
	return recorder_run(recorder) ? recorder : NULL;
}

bool captured_run_start(struct target *target, const char *path)
{
	static struct recorder recorder;
	void *written = NULL;
	pthread_t thread;
	pid_t child;
	int status;

	recorder.path = path;
	recorder.port = FABRIC_NONE;
	recorder.packet_limit = UINT64_MAX;
	if (!recorder_start(&recorder, target))
		return false;
	child = supervisor_fork();
	if (child <= 0)
		return !child;
	supervisor_close_others(
		(int[]){ target->socket, recorder.memory, recorder.file.fd },
		3);
	errno = pthread_create(&thread, NULL, record, &recorder);
	if (errno)
		return refuse(false, "cannot start a thread: %m");
	status = supervisor_wait(child);
	recorder_stop(&recorder);
	pthread_join(thread, &written);
	if (written && recorder_dropped(&recorder))
		recorder_report(&recorder);
	status = supervisor_status(status);
	_exit(!status && !written ? EXIT_FAILURE : status);
}
