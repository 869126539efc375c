/* SPDX-License-Identifier: MIT */
/*
 * What test programs share. Each test case is a process of its own, so nothing returned here
 * needs freeing, and a helper that cannot do its job says why and aborts the case.
 */
#ifndef KTRACE_SELFTEST_H
#define KTRACE_SELFTEST_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KT_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

/* Long enough for an emulated guest on a loaded host: only a failing test waits this long. */
#define KT_WAIT_SECONDS 120

/* Polls until @condition holds, and is false if it never did. */
#define KT_WAIT_FOR(condition)                                           \
	({                                                               \
		uint64_t kt_began = kt_now_ns();                         \
		bool kt_held;                                            \
		while (!(kt_held = (condition)) && kt_pause(kt_began)) { \
		}                                                        \
		kt_held;                                                 \
	})

uint64_t kt_now_ns(void);
bool kt_pause(uint64_t began_ns);
char *kt_format(const char *format, ...) KT_PRINTF(1);
void kt_die(const char *format, ...) KT_PRINTF(1) __attribute__((noreturn));
bool kt_in_guest(void);

/* Absolute paths: kt_build_path("ktrace-dump"), kt_source_path("include"). */
char *kt_build_path(const char *name);
char *kt_source_path(const char *name);
/* A new, empty 0700 folder, which the test runner removes. */
char *kt_temp_dir(void);
/* The whole file, with a NUL after it; @size may be NULL. */
char *kt_read_file(const char *path, size_t *size);
void kt_write_file(const char *path, const char *text);

struct kt_result {
	int status; /* as the shell gives it: 128 + N after signal N */
	char *out;
	char *err;
	size_t out_size;
};

struct kt_process {
	pid_t pid;
	int input; /* a pipe to its standard input */
	int out;
	int err;
};

/*
 * Commands are shell lines, with the build folder first in PATH. A command to kt_start() that
 * begins with "exec" keeps the pid.
 */
struct kt_result kt_run(const char *format, ...) KT_PRINTF(1);
struct kt_process kt_start(const char *format, ...) KT_PRINTF(1);
/* The standard output of a command that must succeed. */
char *kt_must_run(const char *format, ...) KT_PRINTF(1);
/* Its standard output so far. */
char *kt_output(const struct kt_process *process);
/* False if it ended, or took too long, without printing @text. */
bool kt_wait_output(const struct kt_process *process, const char *text);
void kt_send(const struct kt_process *process, const char *text);
/* Closes its input, and waits for it to end. */
struct kt_result kt_finish(struct kt_process *process);

/*
 * JSON lines as an array of objects. Jansson's integers end at INT64_MAX, so a greater one becomes
 * a string of its digits; kt_u64() reads both.
 */
json_t *kt_parse_events(const char *lines);
/* The events of "ktrace-dump --format json ARGUMENTS". */
json_t *kt_dump(const char *format, ...) KT_PRINTF(1);
/* The events whose @key is the string @value. A key may have dots: "args.queue". */
json_t *kt_select(const json_t *events, const char *key, const char *value);
/* NULL if it is not there. */
json_t *kt_get(const json_t *event, const char *key);
/* These must be there, and of that type. */
const char *kt_string(const json_t *event, const char *key);
int64_t kt_int(const json_t *event, const char *key);
uint64_t kt_u64(const json_t *event, const char *key);

#ifdef __cplusplus
}
#endif

#endif /* KTRACE_SELFTEST_H */
