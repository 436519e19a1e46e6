/*
 * An open umad device's connection to the daemon: see REQUEST_OPEN_MAD.
 *
 * Both ends send `struct mad_message` with base/message.h. The daemon keeps the
 * agents, the requests that wait for responses, and their timers. After each
 * MAD_RECEIVED it adds 1 to the channel's eventfd.
 */
#pragma once

#include "wire/mad.h"

#define MAD_CHANNEL_AGENTS 32
/* The longest message. Linux has no limit but its memory. */
#define MAD_MAX_LENGTH (1024 * MIB)
/* Linux's limit on a descriptor's unread MADs. */
#define MAD_MAX_UNREAD 200000
/* More reads than a program will ever make. Each end may add it once. */
#define MAD_ENDLESS_ARRIVALS (1ULL << 62)

/* Positions in the struct message_fds of REQUEST_OPEN_MAD. */
enum {
	FD_CHANNEL,
	FD_ARRIVALS,
};

enum mad_message_type {
	/* To the daemon. */
	MAD_REGISTER,
	MAD_UNREGISTER,
	MAD_SEND,
	/* Like MAD_SEND, but the first try has been made, and was lost. */
	MAD_AWAIT,

	/* From the daemon: a MAD or a timeout, as read(2) will give it. */
	MAD_RECEIVED,
	/* `address.status` is 0 or a positive errno. */
	MAD_VERDICT,
};

struct mad_registration {
	/* The requests that it serves: bit n is method n. */
	uint64_t methods[2];
	uint32_t oui;
	uint8_t qpn;
	uint8_t class;
	uint8_t class_version;
	/* Its messages are cut into RMPP segments, and put together, for it. */
	uint8_t whole_messages;
};

struct mad_message {
	uint32_t type;
	/*
	 * To the daemon: one more than that of the last message. From it: that
	 * of the last message that it has taken up.
	 */
	uint32_t sequence;
	uint8_t wants_verdict;
	/* `id` is the agent, and `length` counts the MAD's bytes alone. */
	struct ib_user_mad_hdr address;
	/* A longer MAD than fits here also comes whole, in a memfd. */
	union {
		struct umad_packet mad;
		struct umad_rmpp_packet rmpp;
		struct mad_registration registration;
		/* The verdict on MAD_REGISTER: the top half of its TIDs. */
		uint32_t tid_prefix;
	};
};

/* These two handle the memfd. Errors are -errno, and neither is cancelled. */

/*
 * `mad` has `message->address.length` bytes, or is NULL if they are in place.
 */
int mad_message_send(int socket, struct mad_message *message, const void *mad);
/* `*whole` is NULL, or a longer MAD for the caller to free. */
int mad_message_receive(int socket, struct mad_message *message, void **whole);
