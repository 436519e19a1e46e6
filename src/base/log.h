/*
 * One-line messages on standard error, each starting "softhca: ", and in the
 * file of `--log`. Control characters become '?'. Any thread may call these,
 * with any lock held. They keep errno, and are not cancellation points.
 */
#pragma once

/* A flag: explain() prints nothing on standard error. */
#define ENV_QUIET "SOFTHCA_QUIET"
/* The absolute path of the file of JSON lines. */
#define ENV_LOG "SOFTHCA_LOG"

#define LOG_FUNCTION __attribute__((format(printf, 1, 2), cold, noinline))

/* Trouble of softhca's own. It is always printed. */
LOG_FUNCTION void log_line(const char *format, ...);

/* For what a program can cause in a loop: see log_limit.h. */
LOG_FUNCTION void explain(const char *format, ...);

/* Say why, and give `err`. */
#define refuse(err, ...) (explain(__VA_ARGS__), (err))

/* What `--check` has found. It is limited, but `--quiet` does not hide it. */
LOG_FUNCTION void log_finding(const char *format, ...);

/* Name the process's host in the file. `name` must stay valid. */
void log_set_host(const char *name);
/* For the command, whose errors no enclosing `run` may hide or divert. */
void log_ignore_environment(void);
/* Say how many lines were left out, if that is due. Cheap when it is not. */
void log_catch_up(void);
/* Say so now. This also runs at exit. */
void log_flush(void);
