/* One-line messages on standard error, each starting "softhca: ". */
#pragma once

/* Print a line. Control characters become '?', and errno is kept. */
__attribute__((format(printf, 1, 2), cold, noinline)) void
log_line(const char *format, ...);

/* The same, for what a program can cause in a loop: a few lines a second. */
__attribute__((format(printf, 1, 2), cold, noinline)) void
explain(const char *format, ...);

/* Say why, and give `err`. */
#define refuse(err, ...) (explain(__VA_ARGS__), (err))
