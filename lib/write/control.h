/* SPDX-License-Identifier: MIT */
/* What the calls of <ktrace/control.h> share, and their hooks in the rest of the library. */
#ifndef KTRACE_WRITE_CONTROL_H
#define KTRACE_WRITE_CONTROL_H

#include <ktrace/control.h>

#include "common/format/line.h"
#include "producer.h"

/* Where a call's messages go. The program's code never runs with the lock held. */
struct ktrace_reporter {
	ktrace_report_fn *report;
	void *context;
};

/* control.c */

/* Returns @error. */
__attribute__((format(printf, 3, 4))) int ktrace_report(const struct ktrace_reporter *reporter,
							int error, const char *format, ...);
int ktrace_need_producer(void);
int ktrace_add_own_rules(const struct ktrace_rules *rules);
void ktrace_fill_event_info(struct ktrace_event_info *info, const struct ktrace_desc *desc,
			    bool enabled);

static inline bool ktrace_is_sealed(void)
{
	return ktrace_load(&ktrace_quiet) & KTRACE_QUIET_SEALED;
}

/* output.c */
__u32 ktrace_tracefs_listeners(void);
/* Ends a line that did not fit with dots. */
void ktrace_mark_cut_line(struct ktrace_text *text);

/* open_spans.c */
extern unsigned int ktrace_counted_categories KTRACE_HIDDEN;

/* The lock is held, and the sites are not registered yet. */
void ktrace_spans_notice_sites(const struct ktrace_site *first, const struct ktrace_site *end);
__u64 ktrace_spans_mark(__u32 event);
void ktrace_spans_count(__u64 span, bool opens);

/* The span word of a begin of @event, before it has its serial number. */
static inline __u64 ktrace_span_stem(__u32 event)
{
	__u64 stem = (__u64)event << KTRACE_SPAN_SERIAL_BITS;

	if (ktrace_unlikely(ktrace_load(&ktrace_counted_categories)))
		stem |= ktrace_spans_mark(event);
	return stem;
}

/* backends/backends.c. The lock is held. */
void ktrace_backends_start(void);
void ktrace_backends_reroute(void);
/* Adds to the @count descriptors of a jail's list, and returns the new count. */
int ktrace_backends_fds(int *fds, size_t room, int count);
void ktrace_backends_seal(void);

/* backends/lines.c */
enum ktrace_line_backend {
	KTRACE_BACKEND_LOG,
	KTRACE_BACKEND_SYSLOG,
	KTRACE_BACKEND_MARKER,
	KTRACE_LINE_BACKENDS,
};

typedef size_t ktrace_line_fn(struct ktrace_text *text, const struct ktrace_occurrence *occurrence);

struct ktrace_line_style {
	ktrace_line_fn *format;
	bool timed;
};

/* A bit for each that is chosen. */
extern unsigned int ktrace_line_backends KTRACE_HIDDEN;

/* These three need the lock. @path may be NULL. */
int ktrace_lines_open(int backend, const char *path, const struct ktrace_line_style *style);
void ktrace_lines_close(int backend);
int ktrace_lines_fd(int backend);
void ktrace_lines_write(const struct ktrace_occurrence *occurrence);

/* backends/trace_file.c. All but ktrace_file_pace() need the lock. */
extern bool ktrace_file_is_on KTRACE_HIDDEN;

int ktrace_file_name(const char *path);
int ktrace_file_switch(bool on);
void ktrace_file_leave(void);
int ktrace_file_fd(void);
const char *ktrace_file_strerror(int error);
/* Around a change of producer. */
void ktrace_file_drain(void);
void ktrace_file_follow(void);
/* Told of each record's size, it empties the rings in time. Async-signal-safe. */
void ktrace_file_pace(__u32 words);

#endif
