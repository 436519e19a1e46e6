#include "cli/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/util.h"

/* The terminal stops and continues both processes by itself. */
static sigset_t signals_to_pass_on(void)
{
	sigset_t signals;

	sigfillset(&signals);
	sigdelset(&signals, SIGTSTP);
	sigdelset(&signals, SIGTTIN);
	sigdelset(&signals, SIGTTOU);
	return signals;
}

pid_t supervisor_fork(void)
{
	struct sigaction by_default = { .sa_handler = SIG_DFL }, callers;
	sigset_t signals = signals_to_pass_on(), before;
	pid_t parent = getpid(), child;

	sigprocmask(SIG_BLOCK, &signals, &before);
	/* Ignoring SIGCHLD would lose the status. */
	sigaction(SIGCHLD, &by_default, &callers);
	child = fork();
	if (child < 0)
		return refuse(-errno, "cannot start a process: %m");
	if (child)
		return child;
	/* SIGKILL cannot be passed on. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		raise(SIGKILL);
	sigaction(SIGCHLD, &callers, NULL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return 0;
}

void supervisor_close_others(const int *kept, size_t count)
{
	int last = STDERR_FILENO;

	for (size_t i = 0; i < count; i++)
		last = MAX(last, kept[i]);
	for (int fd = 0; fd < last; fd++) {
		bool keeps = fd == STDERR_FILENO;

		for (size_t i = 0; i < count; i++)
			keeps |= fd == kept[i];
		if (!keeps)
			close(fd);
	}
	closefrom(last + 1);
}

int supervisor_wait(pid_t child)
{
	sigset_t signals = signals_to_pass_on();
	siginfo_t info;
	int status = 0;

	while (!waitpid(child, &status, WNOHANG)) {
		/* What the terminal sends has gone to the child as well. */
		if (sigwaitinfo(&signals, &info) > 0 &&
		    info.si_signo != SIGCHLD &&
		    (info.si_code != SI_KERNEL || info.si_signo == SIGHUP ||
		     info.si_signo == SIGALRM) &&
		    info.si_pid != child)
			kill(child, info.si_signo);
	}
	return status;
}

int supervisor_status(int wait_status)
{
	int number = WTERMSIG(wait_status);
	sigset_t only;

	if (!WIFSIGNALED(wait_status))
		return WEXITSTATUS(wait_status);
	/* The child's core is the one that matters. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	/* A namespace's first process does not die of its own. */
	return 128 + number;
}
