/*
 * What the verbs tests share. Each case has a process and a fabric to itself.
 * Any failed check, in any thread, aborts its process and prints a backtrace.
 * Ends and buffers are destroyed when the case returns, which must succeed.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "../entries.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define PAGE ((size_t)getpagesize())

/* case.c: cases, time and the process. */

/* A case runs on both devices, and once for each transport that it names. */
enum case_flags {
	RC = 1 << 0,
	UC = 1 << 1,
	UD = 1 << 2,
	ANY_TRANSPORT = RC | UC | UD,
	/* Once through ibv_post_send() and once through ibv_wr_*(). */
	BOTH_APIS = 1 << 3,
	IB_ONLY = 1 << 4,
	ROCE_ONLY = 1 << 5,
	/* Slow, and no different in the other variants of tests/run. */
	DEFAULT_VARIANT_ONLY = 1 << 6,
	/* Left out when SOFTHCA_NO_DIRECT is set. */
	NEEDS_DIRECT = 1 << 7,
};

/* The first member of a table's rows. Its flags add to the case's. */
struct row {
	const char *name;
	unsigned int flags;
};

struct test_case {
	const char *name;
	void (*run)(void);
	unsigned int flags;
	const void *rows;
	size_t row_size, row_count;
};

/* clang-format off */
#define CASE(function, flags) { #function, function, flags, NULL, 0, 0 }
#define TABLE(function, flags, rows) \
	{ #function, function, flags, rows, sizeof((rows)[0]), ARRAY_SIZE(rows) }
#define END_OF_CASES { NULL, NULL, 0, NULL, 0, 0 }
/* clang-format on */

/* Each test file defines this. */
extern const struct test_case cases[];

/* Which form of the case is running. */
extern struct form {
	bool roce;
	enum ibv_qp_type type;
	bool wr_api;
	const void *row;
} form;

/* Say what this thread is doing, for a failure's report. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);

/* Every wait ends after this long. */
#define PATIENCE_MS 20000
/* How long to watch for something that must not happen. */
#define QUIET_MS 15

double now_ms(void);
void sleep_ms(double duration);
/* Yields the CPU, and fails the case once `start` is too long ago. */
void keep_waiting(double start, const char *what);

#define WAIT_UNTIL(condition)                                                  \
	for (double wait_start = now_ms(); !(condition);)                      \
	keep_waiting(wait_start, #condition)

/* For a call that returns NULL and sets errno. */
#define assert_refused(call, error)                                            \
	do {                                                                   \
		errno = 0;                                                     \
		assert_null(call);                                             \
		assert_int_equal(errno, error);                                \
	} while (0)
#define assert_ok(call) assert_int_equal(call, 0)

bool readable_within(int fd, int milliseconds);
void set_nonblocking(int fd);
/* Run a shell command, which must succeed. Returns its output's start. */
const char *shell(const char *command);
/* Divert stderr, here and in later peers, until softhca_spoke(). */
void watch_stderr(void);
bool softhca_spoke(void);
/* The same, once a line with this text has come. */
__attribute__((format(printf, 1, 2))) void expect_line(const char *format, ...);

/* end.c: the device, memory, and connected queue pairs. */

#define PORT 1
#define ROCE_GID_INDEX 3
#define QKEY 0x11223344
#define GRH_SIZE 40
#define MAX_SGE 30
#define REMOTE_ACCESS                                                          \
	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |                    \
	 IBV_ACCESS_REMOTE_ATOMIC)
#define FULL_ACCESS (IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)
/* What memory holds until something writes to it. */
#define BLANK 0xa5

struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_port_attr port;
	int gid_index;
	union ibv_gid gid;
};

/* A new context on the form's device. */
struct ibv_context *open_context(void);
/* This process's usual one, opened on first use. */
struct device *device(void);
size_t port_mtu(void);
/* Read a counter of the port, such as "counters/port_xmit_data". */
uint64_t counter(const char *name);
/* Destroy all ends and buffers, and close the device. */
void close_everything(void);
/* In a forked child: leave the parent's objects alone. */
void forget_everything(void);

/* Blank, page-aligned and registered, with a blank page on either side. */
struct buffer {
	uint8_t *bytes;
	size_t size;
	struct ibv_mr *mr;
	struct buffer *next;
};

struct buffer *buffer_create(size_t size, unsigned int access);
void buffer_deregister(struct buffer *buffer);
/* Replace the region with a new one, which has new keys. */
void buffer_register(struct buffer *buffer, struct ibv_pd *pd,
		     unsigned int access);

/*
 * How the next end is made and connected. Cases change what they care about.
 * Objects left in here are destroyed with everything else.
 */
extern struct options {
	size_t size;
	struct ibv_qp_cap cap;
	bool signal_all;
	struct ibv_srq *srq;
	/* Instead of the device's. The case frees it. */
	struct ibv_pd *pd;
	/* By default an end makes its own CQs. */
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_comp_channel *channel;
	unsigned int access;
	enum ibv_mtu mtu;
	uint32_t psn;
	uint8_t timeout, retry_count, rnr_retry, rnr_timer, read_depth;
	/* Send a GRH on InfiniBand too. */
	bool global;
} options;

/* Make RETRY_EXC come soon. */
void be_impatient(void);

struct address {
	union ibv_gid gid;
	uint32_t lid, qpn, psn, rkey;
	uint64_t memory;
};

struct end {
	struct ibv_qp *qp;
	struct ibv_cq *send_cq, *recv_cq;
	bool owns_send_cq, owns_recv_cq;
	struct buffer *buffer;
	uint8_t *bytes;
	struct address local, remote;
	/* UD only. post_receive() scatters the GRH to `grh`. */
	struct ibv_ah *ah;
	struct buffer *grh;
	struct end *next;
};

/* An end whose QP is in RESET. */
struct end *end_create(void);
void end_destroy(struct end *end);
struct ibv_ah_attr path_to(const struct address *address);
/* Fill in every attribute, and return the mask that the step requires. */
int step_attributes(const struct end *end, enum ibv_qp_state state,
		    struct ibv_qp_attr *attr);
/* Take the step to INIT, RTR or RTS. */
void end_step(struct end *end, enum ibv_qp_state state);
/* A transition that needs no attribute. */
void end_move(struct end *end, enum ibv_qp_state state);
enum ibv_qp_state end_state(const struct end *end);
/* From RESET to RTS. */
void end_connect(struct end *end, const struct address *remote);
void connect_pair(struct end *a, struct end *b);
void create_pair(struct end **a, struct end **b);

/* request.c: work requests. */

struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sge[MAX_SGE];
};

bool is_atomic(enum ibv_wr_opcode opcode);
bool is_send(enum ibv_wr_opcode opcode);
bool has_immediate(enum ibv_wr_opcode opcode);
bool takes_receive(enum ibv_wr_opcode opcode);
/* The immediate data that a request with this id carries. */
__be32 immediate_for(uint64_t id);
struct ibv_sge sge_in(const struct buffer *buffer, size_t offset,
		      size_t length);

/*
 * A signalled request for the same range of both ends' buffers. A fetch-and-add
 * adds 1, and a compare-and-swap replaces a blank word with 1.
 */
void request_init(struct request *request, const struct end *end,
		  enum ibv_wr_opcode opcode, uint64_t id, size_t offset,
		  size_t length);
/* Point an RDMA or atomic request elsewhere. */
void request_aim(struct request *request, uint64_t address, uint32_t rkey);
/* Post a chain through the form's API. Returns an errno value. */
int try_post(const struct end *end, struct request *request);
void post_request(const struct end *end, struct request *request);
void post(const struct end *end, enum ibv_wr_opcode opcode, uint64_t id,
	  size_t offset, size_t length);
/* To the end's SRQ, if it has one. */
void post_scatter(const struct end *end, uint64_t id, struct ibv_sge *sge,
		  int count);
void post_receive(const struct end *end, uint64_t id, size_t offset,
		  size_t length);
/* Send one new message at offset 0, and check all that follows from it. */
void exchange(const struct end *from, const struct end *to, size_t length);

/* expect.c: completions, events and bytes. */

#define ANY_VENDOR_ERROR UINT32_MAX
#define VENDOR_FLUSH_AFTER_ERROR 0xf9
#define VENDOR_RETRY_EXCEEDED 0x81
#define VENDOR_REMOTE_ACCESS 0x88

struct ibv_wc next_completion(struct ibv_cq *cq);
struct ibv_wc expect_completion(struct ibv_cq *cq, uint64_t id,
				enum ibv_wc_status status);
void expect_failure(struct ibv_cq *cq, uint64_t id, enum ibv_wc_status status,
		    uint32_t vendor_error);
struct ibv_wc expect_done(const struct end *end, uint64_t id);
/* `length` leaves out the GRH. */
struct ibv_wc expect_received(const struct end *end, uint64_t id,
			      size_t length);
void expect_no_completion(struct ibv_cq *cq);
/* `object` is the QP, CQ or SRQ, or NULL for the device. */
void expect_event(enum ibv_event_type type, const void *object);
void expect_no_event(void);

/* A reproducible sequence. */
uint64_t next_random(uint64_t *state);
/* Bytes that depend on the seed and on their position. */
void fill(uint8_t *bytes, size_t length, uint64_t seed);
void wipe(uint8_t *bytes, size_t length);
void expect_same(const uint8_t *bytes, const uint8_t *expected, size_t length);
void expect_filled(const uint8_t *bytes, size_t length, uint64_t seed);
void expect_blank(const uint8_t *bytes, size_t length);
/* expect_filled(), with blank bytes on either side. */
void expect_payload(const uint8_t *bytes, size_t length, uint64_t seed);

/* peer.c: other processes. */

#define SAME_HOST NULL
#define OTHER_HOST "other"

struct peer {
	pid_t pid;
	int socket;
};

/*
 * Fork a process that calls `run` and exits. It inherits `options`. It can be
 * on another host only if this process has not touched the device yet.
 */
struct peer peer_start(const char *host, void (*run)(struct peer *parent));
void peer_finish(struct peer *peer);
void peer_kill(struct peer *peer);
/* Returns once all its threads have stopped. */
void peer_stop(const struct peer *peer);
void peer_continue(const struct peer *peer);
void tell(const struct peer *peer, const void *data, size_t size);
void hear(const struct peer *peer, void *data, size_t size);
/* Wait until the peer calls this too. It calls no verb. */
void meet(const struct peer *peer);
/* Both sides call this, and get ends that are connected to each other. */
struct end *connect_to(const struct peer *peer);
