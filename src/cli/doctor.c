/* Trying each thing that softhca needs of the machine. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/shared_memory.h"
#include "base/util.h"
#include "cli/command.h"
#include "cli/self.h"
#include "daemon/directory.h"

#define VERBS_LIBRARY "libibverbs.so.1"
#define DEVICES_COMMAND "doctor-devices"
#define INSTALL_RDMA_CORE                                                      \
	"install libibverbs1 and ibverbs-providers (Debian, Ubuntu), "         \
	"libibverbs (Fedora) or rdma-core (conda-forge)"

enum verdict {
	GOOD,
	/* Everything works, but less well. */
	LIMITED,
	MISSING,
};

/* Print the row, and under it what to do about a lack. */
__attribute__((format(printf, 4, 5))) static enum verdict
row(enum verdict verdict, const char *subject, const char *remedy,
    const char *format, ...)
{
	static const char *const words[] = { "ok", "limited", "MISSING" };
	va_list args;

	printf("%-8s %-14s ", words[verdict], subject);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	if (verdict != GOOD)
		printf("%-8s %-14s To fix: %s.\n", "", "", remedy);
	fflush(stdout);
	return verdict;
}

#define good(subject, ...) row(GOOD, subject, NULL, __VA_ARGS__)

static int exit_status_of(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
		return EINTR;
	return WEXITSTATUS(status);
}

static enum verdict try_library(void)
{
	char path[PATH_MAX];

	if (self_library_path(path))
		return row(MISSING, "library", "install softhca again",
			   LIBRARY_NAME " was not found");
	return good("library", "%s", path);
}

static enum verdict try_kernel(void)
{
	int fd = (int)syscall(SYS_pidfd_open, getpid(), 0);

	if (fd < 0)
		return row(MISSING, "kernel",
			   "use Linux 5.3 or later, and allow the call in the "
			   "container's seccomp profile",
			   "pidfd_open: %s", strerror(errno));
	close(fd);
	return good("kernel", "pidfd_open works");
}

static enum verdict try_shared_memory(void)
{
	int fd = shared_memory_create("softhca-doctor", MIB);
	void *memory = fd < 0 ? NULL : shared_memory_map(fd, MIB);

	if (!memory)
		return row(MISSING, "shared memory",
			   "allow memfd_create in the container's seccomp "
			   "profile, and raise `ulimit -f` and `ulimit -v`",
			   "memfd: %s", strerror(fd < 0 ? -fd : errno));
	munmap(memory, MIB);
	close(fd);
	return good("shared memory", "memfd works");
}

static enum verdict try_memory_file(void)
{
	int fd = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
	char byte = 0;
	int err = pwrite(fd, "", 1, (off_t)(uintptr_t)&byte) == 1 ? 0 : errno;

	if (fd >= 0)
		close(fd);
	if (!err)
		return good("direct access", "/proc/self/mem works");
	return row(LIMITED, "direct access",
		   "mount /proc. Until then, WRITE and READ may need the "
		   "target process to run",
		   "/proc/self/mem cannot be %s",
		   fd < 0 ? "opened" : "written");
}

/* Yama lets a child read its parent only if it lets any peer do so. */
static enum verdict try_peer_copy(void)
{
	char byte = 0;
	struct iovec piece = { &byte, 1 };
	pid_t parent = getpid(), child = fork();
	int err;

	if (!child)
		_exit(process_vm_readv(parent, &piece, 1, &piece, 1, 0) == 1
			      ? 0
			      : errno);
	err = child < 0 ? errno : exit_status_of(child);
	if (!err)
		return good("direct copies", "process_vm_readv works");
	return row(LIMITED, "direct copies",
		   "`sysctl kernel.yama.ptrace_scope=0`, "
		   "or give the container CAP_SYS_PTRACE. "
		   "Until then, large messages are copied twice",
		   "process_vm_readv: %s", strerror(err));
}

static enum verdict try_cores(void)
{
	cpu_set_t cores;

	/* It fails when there are more than the set can hold. */
	if (sched_getaffinity(0, sizeof(cores), &cores) ||
	    CPU_COUNT(&cores) > 1)
		return good("cores", "both ends can run at once");
	return row(LIMITED, "cores",
		   "allow two or more. Until then, each message costs a "
		   "context switch",
		   "only one may be used");
}

static enum verdict try_locked_memory(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur == RLIM_INFINITY)
		return good("locked memory", "unlimited");
	return good("locked memory", "%ju KiB, which only --check applies",
		    (uintmax_t)limit.rlim_cur / KIB);
}

/* Run a subcommand on a fabric of its own, and return its exit status. */
static int run_privately(char *self, char *command)
{
	char *argv[] = { self, "run", "--private", "--", self, command, NULL };
	pid_t child;
	int err = posix_spawn(&child, self, NULL, NULL, argv, environ);

	return err ? err : exit_status_of(child);
}

/* The child prints the rows, and tells a lack from `run`'s own failure. */
#define EXIT_LACK 100

static enum verdict try_fabric(void)
{
	char self[PATH_MAX];
	int status = self_executable_path(self)
			     ? EXIT_FAILURE
			     : run_privately(self, DEVICES_COMMAND);

	if (!status || status == EXIT_LACK)
		return status ? MISSING : GOOD;
	return row(MISSING, "fabric",
		   "see the message above. " ENV_RUNTIME_DIRECTORY
		   " can name another directory, of mode 0700",
		   "a program could not be run on one");
}

static int doctor(const struct arguments *arguments)
{
	static enum verdict (*const trials[])(void) = {
		try_library,   try_kernel, try_shared_memory, try_memory_file,
		try_peer_copy, try_cores,  try_locked_memory, try_fabric,
	};
	int status = EXIT_SUCCESS;

	/* Ignoring it would lose the children's answers. */
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++)
		if (trials[i]() == MISSING)
			status = EXIT_FAILURE;
	return status;
}

/* The command does not link libibverbs, so that it can say it is missing. */
#define VERB(library, name) ((typeof(&(name)))dlsym(library, #name))

static enum verdict try_provider(void *verbs)
{
	struct ibv_device **list = VERB(verbs, ibv_get_device_list)(NULL);
	struct ibv_context *context;

	if (!list || !list[0])
		return row(MISSING, "mlx5 provider", INSTALL_RDMA_CORE,
			   "libibverbs has no driver for softhca's devices");
	context = VERB(verbs, ibv_open_device)(list[0]);
	if (!context)
		return row(MISSING, "mlx5 provider",
			   "mend what is missing above, or use rdma-core 44 "
			   "or later",
			   "cannot open %s: %s", list[0]->name,
			   strerror(errno));
	VERB(verbs, ibv_close_device)(context);
	return good("mlx5 provider", "it opens %s", list[0]->name);
}

static int devices(const struct arguments *arguments)
{
	void *verbs = dlopen(VERBS_LIBRARY, RTLD_NOW);
	void *verb = verbs ? dlsym(verbs, "ibv_open_device") : NULL;
	char path[PATH_MAX];
	Dl_info file;

	if (!directory_path("", path))
		good("fabric", "one starts in %s", path);
	if (!verb || !dladdr(verb, &file)) {
		row(MISSING, "rdma-core", INSTALL_RDMA_CORE, "%s", dlerror());
		return EXIT_LACK;
	}
	good("rdma-core", "%s",
	     realpath(file.dli_fname, path) ? path : file.dli_fname);
	return try_provider(verbs) == GOOD ? EXIT_SUCCESS : EXIT_LACK;
}

const struct command doctor_command = {
	.name = "doctor",
	.usage = "",
	.summary = "Say what this machine allows, and how to mend each lack",
	.run = doctor,
};

const struct command doctor_devices_command = {
	.name = DEVICES_COMMAND,
	.usage = "",
	.run = devices,
};
