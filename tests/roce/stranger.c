#include "stranger.h"

#include <arpa/inet.h>
#include <libdeflate.h>

#define ROCE_PORT 4791
#define SOURCE_PORT 0xc156
#define ICRC_SIZE 4
#define PACKET_ROOM (BTH_SIZE + sizeof(((struct packet *)0)->body) + 8)
/* The most packets that the kernel makes of one datagram. */
#define RUN_MAX 64

void put(uint8_t *at, size_t size, uint64_t value)
{
	for (; size; value >>= 8)
		at[--size] = value;
}

uint64_t get(const uint8_t *at, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | *at++;
	return value;
}

void append(struct packet *packet, size_t size, uint64_t value)
{
	put(packet->body + packet->size, size, value);
	packet->size += size;
}

static uint32_t address_of(unsigned int number)
{
	return get(device()->gid.raw + 12, 4) - FABRIC + number;
}

static struct sockaddr_in socket_address(uint32_t address, uint16_t port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(address) } };
}

static int bound_socket(uint32_t address, uint16_t port)
{
	struct sockaddr_in own = socket_address(address, port);
	int fd = socket(AF_INET, SOCK_DGRAM, 0), room = MIB;

	assert_ok(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &room, sizeof(room)));
	assert_ok(bind(fd, (struct sockaddr *)&own, sizeof(own)));
	return fd;
}

struct stranger stranger_open(unsigned int number)
{
	struct stranger stranger = { .address = address_of(number),
				     .gid = device()->gid };

	stranger.listener = bound_socket(stranger.address, ROCE_PORT);
	stranger.sender = bound_socket(stranger.address, SOURCE_PORT);
	put(stranger.gid.raw + 12, 4, stranger.address);
	return stranger;
}

/* `size` includes the ICRC. */
static uint32_t icrc_of(uint32_t from, uint16_t port, uint32_t to, uint16_t id,
			const uint8_t *bytes, size_t size)
{
	uint8_t start[8 + 20 + 8 + BTH_SIZE], *ip = start + 8, *udp = ip + 20;

	memset(start, 0xff, sizeof(start));
	ip[0] = 0x45;
	put(ip + 2, 2, 28 + size);
	put(ip + 4, 4, (uint32_t)id << 16 | 0x4000);
	ip[9] = IPPROTO_UDP;
	put(ip + 12, 8, (uint64_t)from << 32 | to);
	put(udp, 4, (uint32_t)port << 16 | ROCE_PORT);
	put(udp + 4, 2, 8 + size);
	memcpy(udp + 8, bytes, BTH_SIZE);
	udp[8 + 4] = 0xff;
	return htole32(libdeflate_crc32(
		libdeflate_crc32(0, start, sizeof(start)), bytes + BTH_SIZE,
		size - BTH_SIZE - ICRC_SIZE));
}

size_t stranger_encode(const struct stranger *stranger,
		       const struct packet *packet, uint8_t *bytes)
{
	static uint16_t id;
	size_t padding = -packet->size % 4;
	size_t size = BTH_SIZE + packet->size + padding + ICRC_SIZE;
	uint32_t icrc;

	put(bytes, 4, (uint32_t)packet->opcode << 24 | padding << 20 | 0xffff);
	put(bytes + 4, 4, packet->qpn);
	put(bytes + 8, 4,
	    (uint32_t)packet->asks << 31 | (packet->psn & 0xffffff));
	memset(mempcpy(bytes + BTH_SIZE, packet->body, packet->size), 0,
	       padding);
	id += 12345;
	icrc = icrc_of(stranger->address, SOURCE_PORT, address_of(FABRIC), id,
		       bytes, size);
	memcpy(bytes + size - ICRC_SIZE, &icrc, ICRC_SIZE);
	return size;
}

void stranger_send_bytes(const struct stranger *stranger, const uint8_t *bytes,
			 size_t size)
{
	struct sockaddr_in to = socket_address(address_of(FABRIC), ROCE_PORT);

	assert_int_equal(sendto(stranger->sender, bytes, size, 0,
				(struct sockaddr *)&to, sizeof(to)),
			 size);
}

void stranger_send(const struct stranger *stranger, const struct packet *packet)
{
	uint8_t bytes[PACKET_ROOM];

	stranger_send_bytes(stranger, bytes,
			    stranger_encode(stranger, packet, bytes));
}

static bool has_right_icrc(const struct stranger *stranger,
			   const uint8_t *bytes, size_t size)
{
	for (uint16_t id = 0; id < RUN_MAX; id++) {
		uint32_t icrc = icrc_of(address_of(FABRIC), ROCE_PORT,
					stranger->address, id, bytes, size);

		if (!memcmp(&icrc, bytes + size - ICRC_SIZE, ICRC_SIZE))
			return true;
	}
	return false;
}

struct packet stranger_expect(const struct stranger *stranger, int opcode,
			      int psn)
{
	uint8_t bytes[PACKET_ROOM];
	struct packet packet;
	ssize_t size;

	assert_true(readable_within(stranger->listener, PATIENCE_MS));
	size = recv(stranger->listener, bytes, sizeof(packet.body), 0);
	assert_true(size >= BTH_SIZE + ICRC_SIZE && size % 4 == 0);
	assert_true(has_right_icrc(stranger, bytes, size));
	packet = (struct packet){ bytes[0], bytes[8] >> 7, get(bytes + 5, 3),
				  get(bytes + 9, 3),
				  size - BTH_SIZE - ICRC_SIZE -
					  (bytes[1] >> 4 & 3) };
	memcpy(packet.body, bytes + BTH_SIZE, packet.size);
	if (opcode >= 0)
		assert_int_equal(packet.opcode, opcode);
	if (psn >= 0)
		assert_int_equal(packet.psn, psn & 0xffffff);
	return packet;
}

void stranger_expect_silence(const struct stranger *stranger)
{
	assert_false(readable_within(stranger->listener, QUIET_MS));
}
