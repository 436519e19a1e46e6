/*
 * Sixteen workers mix all operations while they and the daemon are killed and
 * stopped, and links flap. It needs `softhca` in PATH, and a runtime directory
 * of its own in SOFTHCA_RUNTIME_DIR.
 *
 * usage: soak WORKER SECONDS SEED
 */
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "board.h"

/* Each has a daemon of its own, and every other one ends by killing it. */
#define ROUNDS 4
/* These are never killed, so that a slow leak shows. */
#define SURVIVORS 4
#define DAEMON_GROWTH_MAX_KIB 4096

static struct worker {
	pid_t pid;
	/* When it is to continue, and its link to come back; else 0. */
	uint64_t stopped_until, down_until;
	int down_device;
	uint64_t turns, seen_at;
} workers[WORKERS];

static struct board *board;
static const char *worker_program;
static int board_fd;
static uint64_t seed;
static pid_t daemon_pid;
static struct {
	unsigned int kills, stops, flaps, daemon_stops, daemon_kills;
} tally;

static uint64_t choose(uint64_t count)
{
	return random_next(&seed) % count;
}

/*
 * Run a shell command, which must succeed. Returns the number that it prints.
 */
__attribute__((format(printf, 1, 2))) static long shell(const char *format, ...)
{
	char command[256], output[64] = "";
	va_list args;
	FILE *pipe;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	pipe = popen(command, "r"); /* NOLINT(cert-env33-c) */
	require(pipe, "cannot start a shell");
	while (fgets(output, sizeof(output), pipe))
		;
	require(!pclose(pipe), "failed: %s", command);
	return strtol(output, NULL, 10);
}

static void start_worker(int number)
{
	char host[16], path[32], index[16], own_seed[32];

	snprintf(host, sizeof(host), "soak%d", number);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", board_fd);
	snprintf(index, sizeof(index), "%d", number);
	snprintf(own_seed, sizeof(own_seed), "%lu", random_next(&seed));
	board->desks[number].is_ready = false;
	workers[number].seen_at = running_time();
	workers[number].pid = fork();
	require(workers[number].pid >= 0, "cannot fork");
	if (workers[number].pid)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	execlp("softhca", "softhca", "run", "--quiet", "--host", host,
	       worker_program, path, index, own_seed, NULL);
	_exit(127);
}

static void set_link(int number, const char *state)
{
	shell("softhca link soak%d/mlx5_%d/1 %s", number,
	      workers[number].down_device, state);
}

/* Undo what is due by `now`. */
static void mend(int number, uint64_t now)
{
	struct worker *worker = &workers[number];

	if (worker->stopped_until && now >= worker->stopped_until) {
		kill(worker->pid, SIGCONT);
		worker->stopped_until = 0;
	}
	if (worker->down_until && now >= worker->down_until) {
		set_link(number, "up");
		add_relaxed(&board->desks[number].flaps, 1);
		worker->down_until = 0;
	}
}

/* Returns false once it has exited, which is right only after the work. */
static bool is_running(int number)
{
	struct worker *worker = &workers[number];
	uint64_t turns = load_relaxed(&board->desks[number].turns);
	int status;

	if (worker->pid && waitpid(worker->pid, &status, WNOHANG)) {
		require(!status && board->phase != PHASE_WORK,
			"worker %d ended with status %#x", number, status);
		worker->pid = 0;
	}
	if (turns != worker->turns && board->phase == PHASE_WORK)
		worker->seen_at = running_time();
	worker->turns = turns;
	require(!worker->pid || running_time() - worker->seen_at < PATIENCE,
		"worker %d hangs", number);
	return worker->pid;
}

static void do_harm(void)
{
	int number = (int)choose(WORKERS);
	struct worker *worker = &workers[number];
	struct desk *desk = &board->desks[number];
	uint64_t until = running_time() + (1 + choose(500)) * MILLISECOND;
	uint64_t kind = choose(10);

	if (kind < 3 && number >= SURVIVORS) {
		__sync_fetch_and_add(&desk->life, 1);
		kill(worker->pid, SIGKILL);
		waitpid(worker->pid, NULL, 0);
		worker->stopped_until = 0;
		start_worker(number);
		tally.kills++;
	} else if (kind < 7) {
		kill(worker->pid, SIGSTOP);
		worker->stopped_until = until;
		tally.stops++;
	} else if (kind < 9 && !worker->down_until && desk->is_ready) {
		__sync_fetch_and_add(&desk->flaps, 1);
		worker->down_device = (int)choose(2);
		worker->down_until = until;
		set_link(number, "down");
		tally.flaps++;
	} else if (kind == 9) {
		kill(daemon_pid, SIGSTOP);
		usleep(choose(200000));
		kill(daemon_pid, SIGCONT);
		tally.daemon_stops++;
	}
}

static void wait_until_ready(void)
{
	for (int i = 0; i < WORKERS; i++) {
		mend(i, UINT64_MAX);
		while (is_running(i) &&
		       !load_acquire(&board->desks[i].is_ready))
			usleep(1000);
	}
}

static void end_workers(enum phase phase)
{
	store_release(&board->phase, phase);
	if (phase == PHASE_DAEMON_KILLED)
		tally.daemon_kills += !kill(daemon_pid, SIGKILL);
	for (int i = 0; i < WORKERS; i++)
		while (is_running(i))
			usleep(1000);
}

static int daemon_descriptors(void)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", daemon_pid);
	return count_entries(path);
}

static long daemon_heap_kib(void)
{
	return shell("awk '/^RssAnon/ { print $2 }' /proc/%d/status",
		     daemon_pid);
}

#define wait_for(condition)                                                    \
	for (uint64_t start = running_time(); !(condition); usleep(1000))      \
	require(running_time() - start < PATIENCE, "never: " #condition)

static void run_round(uint64_t duration, bool kills_daemon)
{
	int descriptors;
	long heap;

	shell("softhca up");
	daemon_pid = (pid_t)shell("softhca status --json | jq .daemon_pid");
	descriptors = daemon_descriptors();
	heap = daemon_heap_kib();
	board->phase = PHASE_WORK;
	for (int i = 0; i < WORKERS; i++) {
		memset(board->desks[i].offers, 0,
		       sizeof(board->desks[i].offers));
		start_worker(i);
	}
	wait_until_ready();
	for (uint64_t end = running_time() + duration; running_time() < end;) {
		usleep(choose(100000));
		do_harm();
		for (int i = 0; i < WORKERS && is_running(i); i++)
			mend(i, running_time());
	}
	wait_until_ready();
	end_workers(kills_daemon ? PHASE_DAEMON_KILLED : PHASE_LEAVE);
	if (!kills_daemon) {
		wait_for(daemon_descriptors() <= descriptors);
		heap = daemon_heap_kib() - heap;
		require(heap < DAEMON_GROWTH_MAX_KIB ||
				getenv("SOFTHCA_TEST_SANITIZER"),
			"the daemon has grown by %ld KiB", heap);
		shell("softhca down");
	}
	wait_for(waitpid(daemon_pid, NULL, WNOHANG) == daemon_pid);
}

int main(int argc, char **argv)
{
	const char *directory = getenv("SOFTHCA_RUNTIME_DIR");
	uint64_t operations = 0, bytes = 0, sessions = 0;

	require(argc == 4 && directory,
		"usage: SOFTHCA_RUNTIME_DIR=DIR soak WORKER SECONDS SEED");
	worker_program = argv[1];
	seed = strtoull(argv[3], NULL, 10);
	board_fd = memfd_create("board", 0);
	require(!ftruncate(board_fd, sizeof(*board)), "no memory");
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED,
		     board_fd, 0);
	/* Whatever is left running becomes a child of this process. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	for (int round = 0; round < ROUNDS; round++)
		run_round(strtoull(argv[2], NULL, 10) * SECOND / ROUNDS,
			  round % 2 == 0);
	wait_for(waitpid(-1, NULL, WNOHANG) < 0);
	require(!count_entries(directory), "files are left in %s", directory);

	for (int i = 0; i < WORKERS; i++) {
		require(board->desks[i].operations, "worker %d did nothing", i);
		operations += board->desks[i].operations;
		bytes += board->desks[i].bytes;
		sessions += board->desks[i].sessions;
	}
	printf("%lu requests and %lu MB checked, over %lu connections\n"
	       "%u kills, %u stops, %u link flaps; the daemon: %u stops, %u "
	       "kills\n",
	       operations, bytes / 1000000, sessions / 2, tally.kills,
	       tally.stops, tally.flaps, tally.daemon_stops,
	       tally.daemon_kills);
	return 0;
}
