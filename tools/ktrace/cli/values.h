/* SPDX-License-Identifier: MIT */
/* Building and reading the views' JSON, and numbers in words. */
#ifndef KTRACE_CLI_VALUES_H
#define KTRACE_CLI_VALUES_H

#include "cli/json.h"
#include "analysis/analysis.h"
#include "cli/cli.h"

/* Traced text, escaped as ktrace-dump prints it. */
json_t *cli_json_escaped(const char *text);
/* pid, tid, comm, and where they apply vcpu and guest. */
json_t *cli_thread_json(const struct analysis_thread *thread);
json_t *cli_who_json(const struct analysis_who *who);
json_t *cli_cause_json(struct analysis_cause cause);
json_t *cli_value_json(__u32 type, const struct ktrace_read_value *value);
/* An object of values by name. */
json_t *cli_args_json(struct analysis_args args);
/* category and name. */
json_t *cli_type_json(const struct ktrace_read_type *type);

/* These take over @value. */
void cli_set(json_t *object, const char *key, json_t *value);
void cli_append(json_t *array, json_t *value);
void cli_set_number(json_t *object, const char *key, __u64 number);
/* Sets "instance", unless there is none. */
void cli_set_instance(json_t *object, const char *instance);
/* Sets @count of @times by their @names, and the name after those to what they leave of @total. */
void cli_set_times(json_t *object, const char *const *names, const __u64 *times, size_t count,
		   __u64 total);

/* 0, or an empty string, for what is not there. */
__u64 cli_get_number(const json_t *object, const char *key);
const char *cli_get_string(const json_t *object, const char *key);

/* Short texts, by value, so that several can stand in one printf(). */
struct cli_word {
	char text[48];
};

struct cli_word cli_count(__u64 count); /* "1,234" */
struct cli_word cli_ordinal(__u64 number); /* "18th" */
struct cli_word cli_micros(__u64 ns); /* "127,888" or "1.25" */
struct cli_word cli_duration(__u64 ns); /* "128 ms" */
struct cli_word cli_fine_duration(__u64 ns, int more_digits); /* "127.9 ms" */
struct cli_word cli_percent(__u64 part, __u64 whole); /* "99.1%" */

static inline const char *cli_plural(__u64 count)
{
	return count == 1 ? "" : "s";
}

#endif
