/* Topology files and generators' names, through to a routed fabric. */
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/topology/assemble.h"
#include "daemon/topology/generate.h"
#include "daemon/topology/net_file.h"
#include "fuzz.h"

/* Routing a larger fabric would take the fuzzer's time. */
#define MOST_PORTS_ROUTED 1000

static bool assemble(const struct topology *topology, bool builtin_sm)
{
	struct fabric *fabric;
	struct stat status;
	int fd = topology_assemble(topology, builtin_sm, &fabric);

	if (fd < 0)
		return false;
	require(!fstat(fd, &status));
	munmap(fabric, status.st_size);
	close(fd);
	return true;
}

static void check_cables(const struct topology *topology)
{
	for (uint32_t i = 0; i < topology->port_count; i++) {
		uint32_t peer = topology->ports[i].peer;

		require(topology->ports[i].node < topology->node_count);
		require(peer == FABRIC_NONE ||
			(peer < topology->port_count &&
			 topology->ports[peer].peer == i));
	}
}

/* The input is the file "top", and after a NUL the file "rack.net". */
static int read_topology(struct topology *topology, const struct input *input)
{
	char *text = strndup((const char *)input->bytes, input->size);
	size_t size = strlen(text), rest = MIN(size + 1, input->size);
	int err;

	if (topology_is_generated(text)) {
		err = topology_generate(topology, text, 1 + input->size % 4);
	} else {
		write_file("top", &(struct input){ input->bytes, size });
		write_file("rack.net", &(struct input){ input->bytes + rest,
							input->size - rest });
		err = net_file_read(topology, "top");
		unlink("top");
		unlink("rack.net");
	}
	free(text);
	return err;
}

static bool run(struct input *input)
{
	struct topology *topology;
	bool accepted;
	int fd;

	/* No `include` may leave this directory. */
	if (memchr(input->bytes, '/', input->size))
		return false;
	fd = topology_create(&topology);
	require(fd >= 0);
	accepted = !read_topology(topology, input);
	if (accepted)
		check_cables(topology);
	if (accepted && topology->port_count <= MOST_PORTS_ROUTED)
		accepted = assemble(topology, input->size % 8);
	topology_unmap(topology);
	close(fd);
	return accepted;
}

static void add_example(const char *name)
{
	static char text[16 * KIB];
	char *path;
	FILE *file;
	size_t size;

	require(asprintf(&path, "%s/tests/topology/files/%s", getenv("ROOT"),
			 name) > 0);
	file = fopen(path, "re");
	require(file);
	size = fread(text, 1, sizeof(text), file);
	for (char *slash; (slash = memchr(text, '/', size));)
		*slash = '-';
	seed_add(text, size);
	fclose(file);
	free(path);
}

static void add_text(const char *name, const char *text, bool accepted)
{
	seed_add(text, strlen(text));
	seed_end(name, accepted);
}

static void make_seeds(void)
{
	add_example("new.topo");
	seed_end("new", true);
	add_example("old.topo");
	seed_end("old", true);
	add_example("hand.net");
	seed_put(char, 0);
	add_example("rack.net");
	seed_end("modules", true);
	add_text("tree", "fat-tree:40", true);
	add_text("torus", "torus:2x3x2", true);
	add_text("loop", "include \"top\"\n", false);
}

const struct target topology_target = { "topology", NULL, run, make_seeds };
