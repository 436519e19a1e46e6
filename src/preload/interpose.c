#include "preload/interpose.h"

#include <dlfcn.h>

void next_symbol_bind(struct next_symbol *symbol)
{
	int saved_errno = errno;
	void *address = NULL;

	if (symbol->version)
		address = dlvsym(RTLD_NEXT, symbol->name, symbol->version);
	if (!address)
		address = dlsym(RTLD_NEXT, symbol->name);
	/* The program must not find this failure as if it were its own. */
	if (!address)
		dlerror();
	store_relaxed(&symbol->address, address);
	store_release(&symbol->is_bound, true);
	errno = saved_errno;
}

/*
 * A shared AddressSanitizer aborts unless it is the first library. It asks this
 * before it is ready. A program's own definition still comes first.
 */
EXPORT const char *asan_options(void) __asm__("__asan_default_options");
__attribute__((no_sanitize_address)) const char *asan_options(void)
{
	return "verify_asan_link_order=0";
}
