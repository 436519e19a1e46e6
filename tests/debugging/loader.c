/*
 * Load a plug-in and call its main(). It has no rdma-core of its own.
 * usage: loader PLUG-IN deep|lazy|plain
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* A plug-in that is bound deeply calls its own. */
__attribute__((visibility("default"))) const char *whose(void);
const char *whose(void)
{
	return "the loader's";
}

int main(int argc, char **argv)
{
	int flags = argc > 2 && !strcmp(argv[2], "lazy") ? RTLD_LAZY : RTLD_NOW;
	int (*run)(int argc, char **argv);
	const char *(*ask)(void);
	void *plugin;

	if (argc < 3)
		return 2;
	if (strcmp(argv[2], "plain") != 0)
		flags |= RTLD_DEEPBIND;
	plugin = dlopen(argv[1], flags);
	if (!plugin || dlerror()) {
		fprintf(stderr, "cannot load: %s\n", dlerror());
		return 1;
	}
	ask = dlsym(plugin, "ask_whose");
	run = dlsym(plugin, "main");
	printf("%s function\n", ask());
	fflush(stdout);
	return run(1, argv);
}
