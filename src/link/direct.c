#include "link/direct.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "base/lock.h"

/* Between where the sanitizers' shadows end and where programs are put. */
#define CANARY_LOWEST (0x38ULL << 40)
#define CANARY_SPAN (0x08ULL << 40)
#define CANARY_SIZE 4096
#define CANARY_ALIGN (64 * KIB)
/* The descriptor walks the page tables for each page and each piece. */
#define BY_PID_MIN (4 * KIB)
/* The program needs its descriptors. Further peers go by PID or by ring. */
#define MAX_MEMORY_FDS 128
/* A call that had begun when it was evicted has long ended by then. */
#define EVICTION_PATIENCE (2 * SECOND)

static __thread pid_t thread_id __attribute__((tls_model("initial-exec")));

uint64_t direct_map_canary(void)
{
	uint64_t address;
	void *page;

	if (syscall(SYS_getrandom, &address, sizeof(address), GRND_NONBLOCK) !=
	    sizeof(address))
		return 0;
	address = CANARY_LOWEST +
		  (address % CANARY_SPAN & ~(CANARY_ALIGN - 1ULL));
	page = mmap(to_pointer(address), CANARY_SIZE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return 0;
	if (page != to_pointer(address) ||
	    madvise(page, CANARY_SIZE, MADV_DONTFORK)) {
		munmap(page, CANARY_SIZE);
		return 0;
	}
	*(uint64_t *)page = address;
	return address;
}

void direct_unmap_canary(uint64_t address)
{
	if (address)
		munmap(to_pointer(address), CANARY_SIZE);
}

void direct_forget_thread(void)
{
	thread_id = 0;
}

void direct_meet(struct peer *peer, pid_t pid, int memory_fd)
{
	uint32_t slot = member_slot(endpoint.id);
	uint64_t canary = peer->home->canary, found = 0;
	struct iovec local = { &found, sizeof(found) };
	struct iovec remote = { to_pointer(canary), sizeof(found) };

	if (memory_fd >= 0 && endpoint.memory_fds == MAX_MEMORY_FDS)
		syscall(SYS_close, memory_fd);
	else if (memory_fd >= 0 && !hidden_fd_adopt(&peer->memory, memory_fd))
		endpoint.memory_fds++;
	if (canary && pid > 0 &&
	    process_vm_readv(pid, &local, 1, &remote, 1, 0) > 0 &&
	    found == canary) {
		peer->pid = pid;
		peer->canary = canary;
	}
	__sync_fetch_and_or(&peer->home->visitors[slot / 64],
			    1ULL << slot % 64);
}

void direct_part(struct peer *peer)
{
	endpoint.memory_fds -= hidden_fd_number(&peer->memory) >= 0;
	hidden_fd_close(&peer->memory);
}

static uint32_t list_pieces(struct transfer *transfer, struct iovec *pieces)
{
	uint32_t count = 0;
	struct iovec *last;

	pieces[count++] = (struct iovec){ &transfer->canary_byte, 1 };
	for (uint32_t at = 0; at < transfer->length;) {
		struct piece piece =
			buffer_at(transfer->buffer, transfer->offset + at);
		uint32_t size = MIN(piece.length, transfer->length - at);

		pieces[count++] = (struct iovec){ piece.start, size };
		at += size;
	}
	/* The kernel copies each piece by itself, in order. */
	last = &pieces[count - 1];
	if (transfer->ends_message && last->iov_len > TAIL_BYTES) {
		last->iov_len -= TAIL_BYTES;
		pieces[count++] = (struct iovec){
			(uint8_t *)last->iov_base + last->iov_len, TAIL_BYTES
		};
	}
	return count;
}

void direct_begin(struct transfer *transfer, uint32_t key, uint32_t qpn)
{
	struct visit *visit =
		&transfer->peer->home->visits[member_slot(endpoint.id)];

	if (unlikely(!thread_id))
		thread_id = gettid();
	/* Whoever reads these must find the last visit's copy complete. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	visit->member = endpoint.id;
	visit->thread = thread_id;
	visit->key = key;
	visit->qpn = qpn;
	transfer->piece_count = list_pieces(transfer, visit->pieces);
	transfer->visit = visit;
	transfer->ticket = (visit->ticket + 1) | 1;
	/*
	 * Also a full fence: the caller's check comes after the announcement.
	 */
	exchange(&visit->ticket, transfer->ticket);
}

int direct_copy_scattered(struct transfer *transfer, const struct iovec *places,
			  uint32_t count)
{
	struct peer *peer = transfer->peer;
	/* Writers keep off the canary's first line, which readers share. */
	uint64_t canary =
		peer->canary + (transfer->writes ? CANARY_SIZE / 2 : 0);
	struct iovec remote[1 + LOAN_BATCH];
	long copied;

	remote[0] = (struct iovec){ to_pointer(canary), 1 };
	memcpy(remote + 1, places, count * sizeof(*places));
	copied = syscall(transfer->writes ? SYS_process_vm_writev
					  : SYS_process_vm_readv,
			 peer->pid, transfer->visit->pieces,
			 transfer->piece_count, remote, 1 + count, 0);
	/* Not even the canary: the PID is not, or is no longer, ours to use. */
	if (copied < 0 && errno != ENOMEM)
		peer->pid = 0;
	return copied - 1 == transfer->length ? 0 : -EFAULT;
}

/*
 * Copying in order is not landing in order on every processor. But the kernel
 * unpins each place before it pins the next, and that is a fence. So is the end
 * of each piece that goes by descriptor.
 */
static int copy_by_pid(struct transfer *transfer, uint64_t address)
{
	uint32_t length = transfer->length;
	bool split =
		WEAKLY_ORDERED && transfer->ends_message && length > TAIL_BYTES;
	uint32_t body = split ? length - TAIL_BYTES : length;
	struct iovec places[] = {
		{ to_pointer(address), body },
		{ to_pointer(address + body), length - body },
	};

	return direct_copy_scattered(transfer, places, 1 + split);
}

int direct_copy(struct transfer *transfer, uint64_t remote_address)
{
	int memory = hidden_fd_number(&transfer->peer->memory);

	if (transfer->peer->pid && (transfer->length >= BY_PID_MIN ||
				    transfer->piece_count > 2 || memory < 0))
		return copy_by_pid(transfer, remote_address);
	return syscall(transfer->writes ? SYS_pwritev : SYS_preadv, memory,
		       transfer->visit->pieces + 1, transfer->piece_count - 1,
		       remote_address, 0) == transfer->length
		       ? 0
		       : -EFAULT;
}

void direct_end(struct transfer *transfer)
{
	store_release(&transfer->visit->ticket, transfer->ticket + 1);
}

/* A thread stops only outside a system call, so it is not copying. */
static bool thread_is_stopped(pid_t pid, pid_t thread)
{
	char path[64], stat[128] = "";
	const char *name_end;
	long fd;

	/* The daemon's PIDs mean nothing in another namespace. */
	if (endpoint.member->pid != getpid())
		return false;
	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, thread);
	fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	syscall(SYS_read, fd, stat, sizeof(stat) - 3);
	syscall(SYS_close, fd);
	name_end = strrchr(stat, ')');
	return name_end && name_end[2] && strchr("TtZX", name_end[2]);
}

APART bool direct_is_stopped(const struct peer *peer)
{
	return thread_is_stopped(peer->member->pid, peer->member->pid);
}

static void evict(struct visit *visit, uint32_t ticket)
{
	uint32_t member = visit->member;
	pid_t pid = fabric_member(endpoint.fabric, member)->pid;
	uint64_t deadline = clock_now() + EVICTION_PATIENCE;

	/* Back to front, so that a call that sees half copies only a prefix. */
	for (size_t i = ARRAY_SIZE(visit->pieces) - 1; i > 0; i--)
		store_release(&visit->pieces[i].iov_len, 0);
	full_fence();
	for (unsigned int attempt = 1; load_acquire(&visit->ticket) == ticket;
	     attempt++) {
		back_off(attempt);
		if (attempt % 64 == 0 &&
		    (!member_is_alive(endpoint.fabric, member) ||
		     thread_is_stopped(pid, visit->thread) ||
		     clock_now() > deadline))
			return;
	}
}

void direct_evict(uint32_t key, uint32_t qpn)
{
	struct home *home = endpoint.home;

	full_fence();
	for (unsigned int word = 0; word < MEMBER_WORDS; word++) {
		for (uint64_t bits = load_relaxed(&home->visitors[word]); bits;
		     bits &= bits - 1) {
			struct visit *visit =
				&home->visits[word * 64 +
					      __builtin_ctzll(bits)];
			uint32_t ticket = load_acquire(&visit->ticket);

			if (ticket % 2 &&
			    ((key && load_acquire(&visit->key) == key) ||
			     (qpn && load_acquire(&visit->qpn) == qpn)))
				evict(visit, ticket);
		}
	}
}

void direct_evict_peer(const struct peer *peer)
{
	struct visit *visit = &endpoint.home->visits[member_slot(peer->id)];
	uint32_t ticket = load_acquire(&visit->ticket);

	if (ticket % 2)
		evict(visit, ticket);
}
