#include "cli/capture/pcapng.h"

#include <endian.h>
#include <errno.h>
#include <pcap/dlt.h>
#include <unistd.h>

#include "base/clock.h"

#define BLOCK_SECTION 0x0a0d0d0a
#define BLOCK_INTERFACE 1
#define BLOCK_STATISTICS 5
#define BLOCK_PACKET 6
#define BYTE_ORDER_MAGIC 0x1a2b3c4d
#define OPTION_END 0
#define OPTION_INTERFACE_NAME 2
#define OPTION_TIME_DIGITS 9
#define OPTION_PACKET_FLAGS 2
#define OPTION_DROPPED 5
#define FLAG_BAD_CRC (1U << 24)
/* A block's type and length, the interface, the time and two more lengths. */
#define PACKET_HEADER_SIZE 28
/* More than a block has besides its packet, and an interface's block too. */
#define SPARE_ROOM 256

/* Wireshark takes InfiniBand only inside one of these, as ibdump writes it. */
struct erf_header {
	/* Little-endian seconds, with 32 bits of fraction. The rest is big. */
	uint64_t time;
	uint8_t type;
	uint8_t flags;
	uint16_t record_length;
	uint16_t losses;
	uint16_t wire_length;
};

#define ERF_INFINIBAND 21
#define ERF_VARYING_LENGTH 0x04

static uint32_t wrapping_of(enum medium medium)
{
	return medium == MEDIUM_INFINIBAND ? sizeof(struct erf_header) : 0;
}

static void put(struct pcapng *file, const void *bytes, size_t size)
{
	memcpy(file->buffer + file->size, bytes, size);
	file->size += size;
}

static void put32(struct pcapng *file, uint32_t value)
{
	put(file, &value, sizeof(value));
}

static void put_pair(struct pcapng *file, uint16_t first, uint16_t second)
{
	put(file, (uint16_t[]){ first, second }, 2 * sizeof(uint16_t));
}

static void pad(struct pcapng *file)
{
	put(file, "\0\0\0", -file->size % 4);
}

static void put_option(struct pcapng *file, uint16_t code, const void *value,
		       uint16_t size)
{
	put_pair(file, code, size);
	put(file, value, size);
	pad(file);
}

static void put_time(struct pcapng *file, uint64_t time)
{
	put32(file, time >> 32);
	put32(file, time);
}

/* Returns where it starts, for close_block(). */
static size_t open_block(struct pcapng *file, uint32_t type)
{
	size_t start = file->size;

	put32(file, type);
	put32(file, 0);
	return start;
}

static void close_block(struct pcapng *file, size_t start)
{
	uint32_t length = file->size + sizeof(length) - start;

	put32(file, length);
	memcpy(file->buffer + start + sizeof(uint32_t), &length,
	       sizeof(length));
}

void pcapng_start(struct pcapng *file, int fd)
{
	const int64_t unknown_length = -1;
	size_t start = open_block(file, BLOCK_SECTION);

	file->fd = fd;
	put32(file, BYTE_ORDER_MAGIC);
	put_pair(file, 1, 0);
	put(file, &unknown_length, sizeof(unknown_length));
	close_block(file, start);
}

static void describe(struct pcapng *file, enum medium medium)
{
	bool ethernet = medium == MEDIUM_ETHERNET;
	const char *name = ethernet ? "softhca-ethernet" : "softhca-infiniband";
	size_t start = open_block(file, BLOCK_INTERFACE);

	put_pair(file, ethernet ? DLT_EN10MB : DLT_ERF, 0);
	put32(file, PCAPNG_PACKET_MAX);
	put_option(file, OPTION_INTERFACE_NAME, name, strlen(name));
	put_option(file, OPTION_TIME_DIGITS, &(uint8_t){ 9 }, 1);
	put_pair(file, OPTION_END, 0);
	close_block(file, start);
	file->interfaces[medium] = ++file->interface_count;
}

uint8_t *pcapng_reserve(struct pcapng *file, enum medium medium)
{
	if (file->size + PCAPNG_PACKET_MAX + SPARE_ROOM > sizeof(file->buffer))
		pcapng_flush(file);
	if (!file->interfaces[medium])
		describe(file, medium);
	return file->buffer + file->size + PACKET_HEADER_SIZE +
	       wrapping_of(medium);
}

void pcapng_commit(struct pcapng *file, enum medium medium, uint64_t time,
		   uint32_t length, bool bad_crc)
{
	size_t start = open_block(file, BLOCK_PACKET);
	uint32_t wrapped = wrapping_of(medium) + length;
	struct erf_header erf = {
		.time = htole64(time / SECOND << 32 |
				(time % SECOND << 32) / SECOND),
		.type = ERF_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
		.record_length = htobe16(wrapped),
		.wire_length = htobe16(length),
	};

	put32(file, file->interfaces[medium] - 1);
	put_time(file, time);
	put32(file, wrapped);
	put32(file, wrapped);
	put(file, &erf, wrapping_of(medium));
	file->size += length;
	pad(file);
	if (bad_crc) {
		put_option(file, OPTION_PACKET_FLAGS,
			   &(uint32_t){ FLAG_BAD_CRC }, sizeof(uint32_t));
		put_pair(file, OPTION_END, 0);
	}
	close_block(file, start);
}

void pcapng_flush(struct pcapng *file)
{
	for (size_t done = 0; done < file->size && !file->error;) {
		ssize_t size =
			write(file->fd, file->buffer + done, file->size - done);

		if (size >= 0)
			done += size;
		else if (errno != EINTR)
			file->error = errno;
	}
	file->size = 0;
}

void pcapng_finish(struct pcapng *file, uint64_t time, uint64_t dropped)
{
	size_t start;

	pcapng_flush(file);
	/* libpcap reads no file without an interface. */
	if (!file->interface_count)
		describe(file, MEDIUM_ETHERNET);
	start = open_block(file, BLOCK_STATISTICS);
	put32(file, 0);
	put_time(file, time);
	put_option(file, OPTION_DROPPED, &dropped, sizeof(dropped));
	put_pair(file, OPTION_END, 0);
	close_block(file, start);
	pcapng_flush(file);
}
