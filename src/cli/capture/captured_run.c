#include "cli/capture/captured_run.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/capture/recorder.h"
#include "cli/supervisor.h"

/* The child closes it by exec, and writes to it if it exits instead. */
static int start_pipe[2];

static void report_no_start(void)
{
	if (write(start_pipe[1], "", 1) < 0)
		log_line("cannot stop the capture: %m");
}

/* As supervisor_fork(). */
static pid_t fork_command(void)
{
	pid_t child;

	if (pipe2(start_pipe, O_CLOEXEC))
		return refuse(-errno, "cannot make a pipe: %m");
	child = supervisor_fork();
	if (!child)
		atexit(report_no_start);
	return child;
}

static bool command_has_started(void)
{
	char byte;

	close(start_pipe[1]);
	return read(start_pipe[0], &byte, 1) != 1;
}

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
	child = fork_command();
	if (!child)
		return true;
	if (child < 0 || !command_has_started()) {
		output_file_abandon(&recorder.output);
		_exit(child < 0 ? EXIT_FAILURE
				: supervisor_status(supervisor_wait(child)));
	}
	supervisor_close_others(
		(int[]){ target->socket, recorder.memory, recorder.output.fd },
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
