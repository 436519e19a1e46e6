/* Runs the seeds of the target in FUZZ_TARGET, and checks how far each gets. */
#include "fuzz.h"

const int patience_ms = 10000;

static const struct target *target;
static unsigned int seeds, failures;

void seed_use(const char *name, struct input *seed, bool accepted)
{
	seeds++;
	if (target->run(seed) == accepted)
		return;
	fprintf(stderr, "seed %u, %s, was %s\n", seeds, name,
		accepted ? "refused" : "accepted");
	failures++;
}

int main(void)
{
	target = target_start(getenv("FUZZ_TARGET"));
	target->make_seeds();
	return !seeds || failures;
}
