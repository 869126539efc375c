/* SPDX-License-Identifier: MIT */
/* The report as one JSON document. The text and the page are drawn from it, and so agree. */
#ifndef KTRACE_REPORT_DOCUMENT_H
#define KTRACE_REPORT_DOCUMENT_H

#include "inquiry.h"
#include "values.h"

struct report_detail {
	size_t rows; /* in each table; 0 for all */
	bool has_pictures; /* histograms, the flame graph and timelines */
};

/* tables.c */
void report_add_tables(json_t *document, struct report_survey *survey,
		       const struct report_detail *detail);
const char *report_kind_name(enum report_kind kind);
/* The category and name of what @name counts, and for a pair its events. */
json_t *report_name_json(const struct report_name *name, const struct report_question *question);

/* caveats.c: what was lost, unfinished or not recorded. Adds to the document's "notes". */
void report_add_caveats(json_t *document, const struct report_survey *survey);

/* slowest.c */
json_t *report_slowest_json(const struct report_inquiry *inquiry);

/* verdict.c: sentences about one of the slowest. */
json_t *report_headline(const json_t *request);
json_t *report_verdict(const json_t *request);

/* pictures.c */
json_t *report_histogram_json(struct report_latency *latency);
json_t *report_flame_json(const struct report_stacks *stacks);

/* text.c and page.c */
void report_write_text(FILE *out, const json_t *document);
void report_write_page(FILE *out, const json_t *document);

#endif
