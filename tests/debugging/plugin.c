/* With traffic.c, the plug-in for loader.c. */
#pragma GCC visibility push(default)

const char *whose(void);
const char *ask_whose(void);

const char *whose(void)
{
	return "the plug-in's";
}

const char *ask_whose(void)
{
	return whose();
}
