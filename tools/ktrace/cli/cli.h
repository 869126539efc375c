/* SPDX-License-Identifier: MIT */
/* What every subcommand uses: registration, options, messages and safe printing. */
#ifndef KTRACE_CLI_CLI_H
#define KTRACE_CLI_CLI_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXIT_USAGE 2
#define CLI_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

struct cli_command {
	const char *name;
	const char *summary; /* one line for 'ktrace --help', with no full stop */
	const char *usage; /* what follows the name */
	const char *help; /* a description and the options, in whole lines */
	const char *examples; /* whole lines, indented by two */
	int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
};

/* CLI_COMMAND(list) = { .name = "list", ... }; is all that it takes to add a subcommand. */
#define CLI_COMMAND(id)                                                                     \
	static const struct cli_command cli_command_##id;                                   \
	static const struct cli_command *const cli_entry_##id                               \
		__attribute__((used, retain, section("cli_commands"))) = &cli_command_##id; \
	static const struct cli_command cli_command_##id

/* main.c: "ktrace list", say, or "ktrace-dump". */
const char *cli_name(void);
_Noreturn void cli_show_help(void);
_Noreturn void cli_show_version(void);
/* For a child, before exec: gives back the limit on descriptors that the tool raised. */
void cli_restore_limits(void);

/* options.c */

/* getopt_long() that deals with -h, --help, --version and mistakes by itself. */
int cli_getopt(int argc, char **argv, const char *shorts, const struct option *longs);
void cli_no_more_arguments(int argc, char **argv);

/* On bad @text these end the program with a usage error that names @option. */
uint64_t cli_parse_number(const char *option, const char *text, uint64_t min, uint64_t max);
uint64_t cli_parse_duration(const char *option, const char *text); /* 1.5ms, 2s; gives ns */
uint64_t cli_parse_size(const char *option, const char *text); /* 4096, 64K, 1.5GiB */
uint32_t cli_parse_pid(const char *option, const char *text);
/* Returns the index in @choices, which ends with NULL. */
int cli_parse_choice(const char *option, const char *text, const char *const *choices);
bool cli_parse_is_json(const char *text); /* --format text|json */

/* The same for part of a larger syntax: 0, -EINVAL or -ERANGE. */
int cli_scan_duration(const char *text, uint64_t *ns);
int cli_scan_size(const char *text, uint64_t *bytes);

/* print.c. Messages are one line on stderr, after the command's name, and are made safe. */
CLI_PRINTF(1) int cli_error(const char *format, ...); /* returns EXIT_FAILURE */
CLI_PRINTF(1) void cli_warn(const char *format, ...);
CLI_PRINTF(1) void cli_note(const char *format, ...);
CLI_PRINTF(1) _Noreturn void cli_usage_error(const char *format, ...);
void cli_warn_callback(void *context, const char *message); /* a ktrace_warn_fn */

/* Returns @pointer; if that is NULL, says that memory ran out and ends the program. */
__attribute__((returns_nonnull)) void *cli_need(void *pointer);
/* asprintf(), likewise. */
CLI_PRINTF(1) char *cli_format(const char *format, ...);

/*
 * Prints traced text escaped as by ktrace_text_escaped(), so that it can neither start a line nor
 * steer a terminal. Returns how many characters that is; @out may be NULL.
 */
size_t cli_print_safe(FILE *out, const char *text, size_t length);
/* The same for a C string, and then blanks up to @width. */
void cli_print_column(FILE *out, const char *text, size_t width);

#define CLI_SIZE_TEXT 16
const char *cli_format_size(char text[CLI_SIZE_TEXT], uint64_t bytes); /* "1.5 MiB" */

/* progress.c: one line on stderr, which messages take away by themselves. */

/* The first line is due after a second on a terminal, and after @log_delay ns elsewhere. */
void cli_progress_start(uint64_t log_delay);
bool cli_progress_is_due(void);
CLI_PRINTF(1) void cli_progress_show(const char *format, ...);
void cli_progress_hide(void);

/* stores.c */
struct ktrace_header;
struct ktrace_stores;

/*
 * ktrace_stores_open() with warnings on stderr, which also warns of a store that is there but out of
 * reach. Returns 0, or EXIT_FAILURE after an error message if a named store cannot be used.
 */
int cli_open_stores(struct ktrace_stores *stores, const char *dir);
/* Why a store is out of reach, and the cure; @error is .device or .dir. */
const char *cli_device_problem(int error);
const char *cli_dir_problem(int error);
/* Whether the module is there, and the caller may not use it. */
bool cli_device_is_denied(const struct ktrace_stores *stores);
/* "vmm (pid 42, ended)", on stdout. */
void cli_print_producer(const struct ktrace_header *header);

#endif
