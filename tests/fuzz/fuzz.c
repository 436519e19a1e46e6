#include "fuzz.h"

#include <endian.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

const struct target *const targets[] = {
	&topology_target, &frame_target, &mad_target,	  &daemon_target,
	&wqe_target,	  &roce_target,	 &command_target, NULL,
};

uint32_t names[NAME_COUNT];

static uint8_t seed[64 * KIB];
static size_t seed_size;

const struct target *target_start(const char *name)
{
	for (size_t i = 0; name && targets[i]; i++) {
		if (strcmp(targets[i]->name, name) != 0)
			continue;
		if (targets[i]->start)
			targets[i]->start();
		return targets[i];
	}
	fprintf(stderr, "no such fuzz target\n");
	exit(2);
}

static struct input take_span(struct input *input, size_t size)
{
	struct input span = { input->bytes, MIN(size, input->size) };

	input->bytes += span.size;
	input->size -= span.size;
	return span;
}

void take_bytes(struct input *input, void *to, size_t size)
{
	struct input span = take_span(input, size);

	memset(to, 0, size);
	memcpy(to, span.bytes, span.size);
}

struct input take_piece(struct input *input)
{
	return take_span(input, take(input, uint16_t));
}

void *input_copy(const struct input *input)
{
	/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI) */
	void *copy = malloc(input->size);

	require(copy);
	return memcpy(copy, input->bytes, input->size);
}

void names_fill_in(void *bytes, size_t size)
{
	uint32_t *words = bytes;

	for (size_t i = 0; i < size / sizeof(*words); i++) {
		uint32_t native = words[i] - NAME(0);
		uint32_t big = be32toh(words[i]) - NAME(0);

		if (native < NAME_COUNT)
			words[i] = names[native];
		else if (big < NAME_COUNT)
			words[i] = htobe32(names[big]);
	}
}

bool is_emulated(int fd)
{
	struct stat status;

	return !syscall(SYS_fstat, fd, &status) && !S_ISCHR(status.st_mode);
}

void seed_add(const void *bytes, size_t size)
{
	require(size <= sizeof(seed) - seed_size);
	memcpy(seed + seed_size, bytes, size);
	seed_size += size;
}

void seed_add_piece(const void *bytes, size_t size)
{
	seed_put(uint16_t, size);
	seed_add(bytes, size);
}

void seed_end(const char *name, bool accepted)
{
	seed_use(name, &(struct input){ seed, seed_size }, accepted);
	seed_size = 0;
}

void write_file(const char *path, const struct input *content)
{
	FILE *file = fopen(path, "we");

	require(file);
	require(fwrite(content->bytes, 1, content->size, file) ==
		content->size);
	require(!fclose(file));
}
