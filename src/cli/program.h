/* Whether the loader will preload the library into a program. */
#pragma once

/* Say so if `name`, which is looked for in PATH, is going to see no device. */
void program_warn_if_unreachable(const char *name);
