/* SPDX-License-Identifier: MIT */
/* Building and reading the views' JSON, and numbers in words. */
#ifndef KTRACE_CLI_VALUES_H
#define KTRACE_CLI_VALUES_H

#include "cli/json.h"
#include "analysis/analysis.h"
#include "cli/cli.h"

/* Traced text, escaped as ktrace-dump prints it. */
json_t *report_text(const char *text);
/* pid, tid, comm, and where they apply vcpu and guest. */
json_t *report_thread_json(const struct analysis_thread *thread);
json_t *report_who_json(const struct analysis_who *who);
json_t *report_cause_json(struct analysis_cause cause);
json_t *report_value_json(__u32 type, const struct ktrace_read_value *value);
/* An object of values by name. */
json_t *report_args_json(struct analysis_args args);
/* category and name. */
json_t *report_type_json(const struct ktrace_read_type *type);

/* These take over @value. */
void report_set(json_t *object, const char *key, json_t *value);
void report_append(json_t *array, json_t *value);
void report_set_number(json_t *object, const char *key, __u64 number);
/* Sets "instance", unless there is none. */
void report_set_instance(json_t *object, const char *instance);
/* Sets @count of @times by their @names, and the name after those to what they leave of @total. */
void report_set_times(json_t *object, const char *const *names, const __u64 *times, size_t count,
		      __u64 total);

/* 0, or an empty string, for what is not there. */
__u64 report_number(const json_t *object, const char *key);
const char *report_string(const json_t *object, const char *key);

/* Short texts, by value, so that several can stand in one printf(). */
struct report_word {
	char text[48];
};

struct report_word report_count(__u64 count); /* "1,234" */
struct report_word report_ordinal(__u64 number); /* "18th" */
struct report_word report_micros(__u64 ns); /* "127,888" or "1.25" */
struct report_word report_duration(__u64 ns); /* "128 ms" */
struct report_word report_fine_duration(__u64 ns, int more_digits); /* "127.9 ms" */
struct report_word report_percent(__u64 part, __u64 whole); /* "99.1%" */

static inline const char *report_plural(__u64 count)
{
	return count == 1 ? "" : "s";
}

#endif
