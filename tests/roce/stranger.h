/*
 * Another machine, played by a UDP socket on loopback. It shares no code with
 * softhca, and sends as rxe does: from any port, with an IP ID that changes.
 */
#pragma once

#include "harness.h"

/* The fabric is at SUBNET.2, and hears SUBNET.0/29. */
#define FABRIC 2
#define FRIEND 3
#define NEIGHBOUR 4
#define OUTSIDER 9

#define BTH_SIZE 12
#define RETH_SIZE 16
#define AETH_SIZE 4
#define DETH_SIZE 8

enum opcode {
	SEND_FIRST = 0x00,
	SEND_MIDDLE = 0x01,
	SEND_LAST = 0x02,
	SEND_ONLY = 0x04,
	WRITE_ONLY = 0x0a,
	READ_REQUEST = 0x0c,
	READ_FIRST = 0x0d,
	READ_MIDDLE = 0x0e,
	READ_LAST = 0x0f,
	ACKNOWLEDGE = 0x11,
	ATOMIC_ACKNOWLEDGE = 0x12,
	FETCH_ADD = 0x14,
	UD_SEND_ONLY = 0x64,
};

struct packet {
	uint8_t opcode;
	bool asks;
	uint32_t qpn, psn;
	/* What follows the BTH, without padding. */
	size_t size;
	uint8_t body[5000];
};

struct stranger {
	int listener, sender;
	uint32_t address;
	union ibv_gid gid;
};

struct stranger stranger_open(unsigned int number);
/* Returns the size. `bytes` has room for the largest. */
size_t stranger_encode(const struct stranger *stranger,
		       const struct packet *packet, uint8_t *bytes);
void stranger_send_bytes(const struct stranger *stranger, const uint8_t *bytes,
			 size_t size);
void stranger_send(const struct stranger *stranger,
		   const struct packet *packet);
/* It must have the right ICRC, opcode and PSN. -1 stands for any. */
struct packet stranger_expect(const struct stranger *stranger, int opcode,
			      int psn);
void stranger_expect_silence(const struct stranger *stranger);

/* Big-endian fields. */
void put(uint8_t *at, size_t size, uint64_t value);
uint64_t get(const uint8_t *at, size_t size);
void append(struct packet *packet, size_t size, uint64_t value);
