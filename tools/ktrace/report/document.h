/* SPDX-License-Identifier: MIT */
/* The report as one JSON document. The text and the page are drawn from it, and so agree. */
#ifndef KTRACE_REPORT_DOCUMENT_H
#define KTRACE_REPORT_DOCUMENT_H

#include "slowest_pass.h"
#include "cli/values.h"

struct report_detail {
	size_t rows; /* in each table; 0 for all */
	bool has_pictures; /* histograms, the flame graph and timelines */
};

/* tables.c */
void report_add_tables(json_t *document, struct analysis *totals,
		       const struct report_detail *detail);
const char *report_kind_name(const struct analysis_name *name);
/* The category and name of what @name counts, and for a pair its events. */
json_t *report_name_json(const struct analysis_name *name, const struct analysis_config *question);

/* rows.c */
void report_put_latency(json_t *row, struct analysis_latency *latency,
			const struct report_detail *detail);
/* How many of @count rows the table @key may hold. It notes how many that leaves out. */
size_t report_count_shown(json_t *document, const char *key, size_t count,
			  const struct report_detail *detail);
/* A value as a string, in the form that ktrace-dump gives it. */
json_t *report_value_text(__u32 type, const struct ktrace_read_value *value);

/* caveats.c: what was lost, unfinished or not recorded. Adds to the document's "notes". */
void report_add_caveats(json_t *document, const struct analysis *totals,
			struct ktrace_reader *reader, size_t nr_slowest);
CLI_PRINTF(2) void report_add_note(json_t *document, const char *format, ...);

/* question.c: returns 0, or EXIT_FAILURE after a message if an option names what the trace lacks. */
int report_choose_requests(struct analysis *totals);

/* slowest.c */
json_t *report_slowest_json(const struct report_slowest_pass *pass);

/* verdict.c: sentences about one of the slowest. @is_found says that it is a follower's. */
json_t *report_headline(const json_t *request, bool is_found);
json_t *report_verdict(const json_t *request, bool is_found);

/* pictures.c */
json_t *report_histogram_json(struct analysis_latency *latency);
json_t *report_flame_json(const struct analysis_stacks *stacks);

/* plain.c and page.c */
void report_write_text(FILE *out, const json_t *document);
void report_write_page(FILE *out, const json_t *document);

#endif
