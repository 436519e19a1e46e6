/*
 * Fault rules. The daemon writes them; whoever applies one counts in it.
 * A rule can be replaced while it is read, so every field is checked at use.
 */
#pragma once

#include <infiniband/verbs.h>

#include "base/util.h"

#define FAULTS_MAX 64
#define FAULT_TEXT_SIZE 48
#define FAULT_ANNOUNCEMENTS 64
#define FAULT_ERROR_LIMIT 4096
#define FAULT_ANY_QP UINT32_MAX
#define FAULT_NO_LIMIT UINT64_MAX
/* Probabilities are out of this. */
#define DROP_CERTAIN (1ULL << 32)

struct fabric;
struct passage;

/* Each says what `value` is. */
enum fault_kind {
	FAULT_DROP,
	FAULT_CORRUPT,
	FAULT_DUPLICATE,
	/* How many packets overtake the one that is hit. */
	FAULT_REORDER,
	/* Nanoseconds. */
	FAULT_DELAY,
	/* Bits a second. */
	FAULT_RATE,
	/* An enum ibv_wc_status. */
	FAULT_COMPLETION,
	/* An enum ibv_event_type. */
	FAULT_EVENT,
	/* As IBV_EVENT_DEVICE_FATAL. */
	FAULT_FATAL,
	/* An IB_USER_VERBS_CMD_*, extended or not. */
	FAULT_VERB,
	FAULT_KIND_COUNT,
};

/* Sets of kinds. */
#define KINDS(name) (1U << FAULT_##name)
#define KINDS_THAT_HOLD (KINDS(REORDER) | KINDS(DELAY) | KINDS(RATE))
#define KINDS_FOR_PACKETS                                                      \
	(KINDS(DROP) | KINDS(CORRUPT) | KINDS(DUPLICATE) | KINDS_THAT_HOLD)
#define KINDS_OF_EVENT (KINDS(EVENT) | KINDS(FATAL))

/* What --opcode chooses from. */
enum fault_opcode {
	ON_SEND,
	ON_WRITE,
	ON_READ,
	ON_COMPARE_SWAP,
	ON_FETCH_ADD,
	ON_READ_RESPONSE,
	ON_ATOMIC_RESPONSE,
	ON_ACK,
	ON_NAK,
	ON_FRAME,
	ON_MAD,
	ON_RECEIVE,
	ON_CALL,
	FAULT_OPCODE_COUNT,
};

struct fault {
	uint32_t kind;
	/*
	 * A bit for each enum fault_opcode. An event with none comes at once.
	 */
	uint32_t opcodes;
	/* FABRIC_NONE for any. */
	uint32_t port;
	uint32_t qpn;
	uint64_t value;
	/* What a verb returns. */
	uint32_t error;
	uint64_t after;
	uint64_t count;
	uint64_t probability;
	uint64_t seed;
	/* `value` in words. Print it with a precision. */
	char text[FAULT_TEXT_SIZE];
};

struct fault_rule {
	/* Never used twice. */
	OWN_LINE uint32_t id;
	struct fault fault;

	/* What matched, and how much of that was hit. */
	OWN_LINE uint64_t seen;
	uint64_t hits;
	/* For a rate: when all that it has let through will have gone. */
	uint64_t busy_until;
	/* The last events for a whole port that requests have set off. */
	uint32_t announcements;
	union announcement {
		struct {
			uint32_t port;
			/* What `announcements` became with it. */
			uint32_t count;
		};
		uint64_t word;
	} announced[FAULT_ANNOUNCEMENTS];
};

/* A bit for each rule. */
typedef uint64_t fault_set;

struct fault_table {
	OWN_LINE fault_set used;
	/* The KINDS() of those. */
	uint32_t kinds;
	struct fault_rule rules[FAULTS_MAX];
};

/*
 * One process's chances. Whether its Nth packet with some opcode is hit depends
 * on the seed and the salt alone, so it can look ahead.
 */
struct fault_dice {
	uint32_t salt;
	uint32_t ids[FAULTS_MAX];
	uint64_t rolls[FAULTS_MAX][FAULT_OPCODE_COUNT];
};

/* What is about to meet the rules. */
struct fault_trial {
	struct fault_table *table;
	struct fault_dice *dice;
	fault_set rules;
	enum fault_opcode opcode;
};

/* What the rules do to one packet. */
struct fate {
	bool dropped;
	bool corrupted;
	bool duplicated;
	/* How many later packets are to pass it. */
	uint32_t overtakers;
	/* When a rate lets it leave, and when it arrives. 0 is now. */
	uint64_t leaves;
	uint64_t arrives;
};

bool fault_is_valid(const struct fault *fault);

static inline bool fault_is_of(const struct fault *fault, uint32_t kinds)
{
	return kinds >> fault->kind % FAULT_KIND_COUNT & 1;
}

/* Every context on a port gets such an event. The others concern a QP. */
static inline bool event_is_port_wide(uint64_t event)
{
	return (event >= IBV_EVENT_DEVICE_FATAL &&
		event <= IBV_EVENT_SM_CHANGE) ||
	       event == IBV_EVENT_CLIENT_REREGISTER ||
	       event == IBV_EVENT_GID_CHANGE;
}

/* The rules of those kinds whose port, if they name one, is on the way. */
fault_set faults_along(const struct fabric *fabric, uint32_t kinds,
		       const struct passage *passage);
/* Keep the trial's rules that want its opcode and either QP, and can hit. */
void faults_narrow(struct fault_trial *trial, uint32_t qpn, uint32_t other_qpn);

/* How many of the next `packets` come before the first hit. It counts none. */
uint32_t faults_spare(const struct fault_trial *trial, uint32_t packets);
/* Count that many as having passed. */
void faults_pass(const struct fault_trial *trial, uint32_t packets);
/* Count one packet, request or call. Returns the rules that hit it. */
fault_set faults_strike(const struct fault_trial *trial);
/* The same for a packet that has `bytes` on the wire. */
struct fate faults_decide(const struct fault_trial *trial, uint32_t bytes);

/* Count a hit, unless the rule has had all of its own. */
bool fault_claim_hit(struct fault_rule *rule);
