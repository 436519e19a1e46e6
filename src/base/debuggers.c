#include "base/debuggers.h"

#include <valgrind/memcheck.h>

bool valgrind_is_running(void)
{
	return RUNNING_ON_VALGRIND;
}

uint32_t valgrind_launder(uint32_t value)
{
	VALGRIND_MAKE_MEM_DEFINED(&value, sizeof(value));
	return value;
}
