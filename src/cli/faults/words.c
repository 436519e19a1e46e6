#include "cli/faults/words.h"

#include <ctype.h>
#include <errno.h>
#include <rdma/ib_user_verbs.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/options.h"

#define WORDS(...) ((const struct word[]){ __VA_ARGS__, { NULL, 0 } })

const struct vocabulary kind_words = {
	"a kind of fault", "",
	WORDS({ "drop", FAULT_DROP }, { "corrupt", FAULT_CORRUPT },
	      { "duplicate", FAULT_DUPLICATE }, { "reorder", FAULT_REORDER },
	      { "delay", FAULT_DELAY }, { "rate", FAULT_RATE },
	      { "completion", FAULT_COMPLETION }, { "event", FAULT_EVENT },
	      { "fatal", FAULT_FATAL }, { "verb", FAULT_VERB })
};

const struct vocabulary opcode_words = {
	"an opcode", "",
	WORDS({ "send", OPCODES(SEND) }, { "write", OPCODES(WRITE) },
	      { "read", OPCODES(READ) }, { "atomic", OPCODES_OF_ATOMICS },
	      { "compare_swap", OPCODES(COMPARE_SWAP) },
	      { "fetch_add", OPCODES(FETCH_ADD) },
	      { "read_response", OPCODES(READ_RESPONSE) },
	      { "atomic_response", OPCODES(ATOMIC_RESPONSE) },
	      { "ack", OPCODES(ACK) }, { "nak", OPCODES(NAK) },
	      { "frame", OPCODES(FRAME) }, { "mad", OPCODES(MAD) },
	      { "recv", OPCODES(RECEIVE) })
};

/* clang-format off */
#define STATUS(name) { #name, IBV_WC_##name }
#define EVENT(name) { #name, IBV_EVENT_##name }
#define VERB(name, command) { #name, IB_USER_VERBS_##command }
#define ERRNO(name) { #name, name }
/* clang-format on */

const struct vocabulary status_words = {
	"a completion status", "IBV_WC_",
	WORDS(STATUS(LOC_LEN_ERR), STATUS(LOC_QP_OP_ERR), STATUS(LOC_PROT_ERR),
	      STATUS(WR_FLUSH_ERR), STATUS(MW_BIND_ERR), STATUS(BAD_RESP_ERR),
	      STATUS(LOC_ACCESS_ERR), STATUS(REM_INV_REQ_ERR),
	      STATUS(REM_ACCESS_ERR), STATUS(REM_OP_ERR), STATUS(RETRY_EXC_ERR),
	      STATUS(RNR_RETRY_EXC_ERR), STATUS(REM_ABORT_ERR),
	      STATUS(GENERAL_ERR))
};

const struct vocabulary event_words = {
	"an event", "IBV_EVENT_",
	WORDS(EVENT(CQ_ERR), EVENT(QP_FATAL), EVENT(QP_REQ_ERR),
	      EVENT(QP_ACCESS_ERR), EVENT(COMM_EST), EVENT(SQ_DRAINED),
	      EVENT(PATH_MIG), EVENT(PATH_MIG_ERR), EVENT(DEVICE_FATAL),
	      EVENT(PORT_ACTIVE), EVENT(PORT_ERR), EVENT(LID_CHANGE),
	      EVENT(PKEY_CHANGE), EVENT(SM_CHANGE), EVENT(SRQ_ERR),
	      EVENT(SRQ_LIMIT_REACHED), EVENT(QP_LAST_WQE_REACHED),
	      EVENT(CLIENT_REREGISTER), EVENT(GID_CHANGE), EVENT(WQ_FATAL))
};

const struct vocabulary verb_words = {
	"a verb that can fail", "ibv_",
	WORDS(VERB(open_device, CMD_GET_CONTEXT),
	      VERB(query_device, CMD_QUERY_DEVICE),
	      VERB(query_port, CMD_QUERY_PORT), VERB(alloc_pd, CMD_ALLOC_PD),
	      VERB(dealloc_pd, CMD_DEALLOC_PD), VERB(reg_mr, CMD_REG_MR),
	      VERB(rereg_mr, CMD_REREG_MR), VERB(dereg_mr, CMD_DEREG_MR),
	      VERB(alloc_mw, CMD_ALLOC_MW), VERB(dealloc_mw, CMD_DEALLOC_MW),
	      VERB(create_ah, CMD_CREATE_AH), VERB(destroy_ah, CMD_DESTROY_AH),
	      VERB(create_comp_channel, CMD_CREATE_COMP_CHANNEL),
	      VERB(create_cq, CMD_CREATE_CQ), VERB(resize_cq, CMD_RESIZE_CQ),
	      VERB(destroy_cq, CMD_DESTROY_CQ), VERB(create_qp, CMD_CREATE_QP),
	      VERB(query_qp, CMD_QUERY_QP), VERB(modify_qp, CMD_MODIFY_QP),
	      VERB(destroy_qp, CMD_DESTROY_QP),
	      VERB(create_srq, CMD_CREATE_SRQ),
	      VERB(modify_srq, CMD_MODIFY_SRQ), VERB(query_srq, CMD_QUERY_SRQ),
	      VERB(destroy_srq, CMD_DESTROY_SRQ),
	      VERB(open_xrcd, CMD_OPEN_XRCD), VERB(close_xrcd, CMD_CLOSE_XRCD),
	      VERB(attach_mcast, CMD_ATTACH_MCAST),
	      VERB(detach_mcast, CMD_DETACH_MCAST),
	      VERB(create_flow, EX_CMD_CREATE_FLOW),
	      VERB(destroy_flow, EX_CMD_DESTROY_FLOW),
	      VERB(create_wq, EX_CMD_CREATE_WQ),
	      VERB(modify_wq, EX_CMD_MODIFY_WQ),
	      VERB(destroy_wq, EX_CMD_DESTROY_WQ),
	      VERB(post_send, CMD_POST_SEND), VERB(post_recv, CMD_POST_RECV))
};

/* Not those that libibverbs takes as a call for another way of asking. */
const struct vocabulary errno_words = {
	"an error that a verb can give", "",
	WORDS(ERRNO(ENOMEM), ERRNO(EINVAL), ERRNO(EAGAIN), ERRNO(EBUSY),
	      ERRNO(EFAULT), ERRNO(EPERM), ERRNO(EACCES), ERRNO(EIO),
	      ERRNO(ENODEV), ERRNO(ENOENT), ERRNO(ENOSPC), ERRNO(EOPNOTSUPP),
	      ERRNO(ETIMEDOUT), ERRNO(ENETUNREACH), ERRNO(EREMOTEIO))
};

const struct vocabulary time_units = { "a unit of time", "",
				       WORDS({ "ns", 1 }, { "us", MICROSECOND },
					     { "ms", MILLISECOND },
					     { "s", SECOND }) };

const struct vocabulary rate_units = { "a unit of rate", "",
				       WORDS({ "bit", 1 }, { "kbit", 1000 },
					     { "mbit", 1000000 },
					     { "gbit", 1000000000 }) };

static bool spells(const char *text, const char *name)
{
	for (; *name; text++, name++)
		if (tolower((unsigned char)(*text == '-' ? '_' : *text)) !=
		    tolower((unsigned char)*name))
			return false;
	return !*text;
}

const struct word *word_find(const struct vocabulary *vocabulary,
			     const char *text)
{
	size_t skip = strlen(vocabulary->prefix);
	char list[CHOICES_SIZE] = "";

	if (text && strncasecmp(text, vocabulary->prefix, skip) != 0)
		skip = 0;
	for (const struct word *word = vocabulary->words; word->name; word++) {
		if (text && spells(text + skip, word->name))
			return word;
		choices_add(list, "", word->name);
	}
	if (!text)
		return refuse(NULL, "this needs %s: choose from %s",
			      vocabulary->noun, list);
	return refuse(NULL, "'%s' is not %s: choose from %s", text,
		      vocabulary->noun, list);
}

const char *word_name(const struct vocabulary *vocabulary, uint64_t value)
{
	for (const struct word *word = vocabulary->words; word->name; word++)
		if (word->value == value)
			return word->name;
	return "?";
}
