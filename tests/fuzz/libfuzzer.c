/* Runs the target in FUZZ_TARGET under libFuzzer, with its seeds in seeds/. */
#include <limits.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

const int patience_ms = 0;

static const struct target *target;

void seed_use(const char *name, struct input *seed, bool accepted)
{
	static unsigned int count;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "seeds/%u-%s", count++, name);
	write_file(path, seed);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	/* The symbolizer could not load an instrumented library. */
	unsetenv("LD_PRELOAD");
	target = target_start(getenv("FUZZ_TARGET"));
	target->make_seeds();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	target->run(&(struct input){ bytes, size });
	return 0;
}
