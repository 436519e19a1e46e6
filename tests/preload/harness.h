/* What the C cases here share. */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* It needs the headers above. */
#include <cmocka.h>

#define assert_fails(call, err)                                                \
	do {                                                                   \
		errno = 0;                                                     \
		assert_int_equal(call, -1);                                    \
		assert_int_equal(errno, err);                                  \
	} while (0)
