/* SPDX-License-Identifier: MIT */
/* Driving tracefs and trace-cmd in a guest, and reading their text. */
#ifndef KTRACE_SELFTEST_TRACEFS_H
#define KTRACE_SELFTEST_TRACEFS_H

#include "selftest.h"

#define TRACEFS "/sys/kernel/tracing"

/*
 * Each event's line as an object, so that kt_select() and its kin apply: "instance" (empty for the
 * top one), "comm", "tid", "time" (as printed, less its point), "event" and "text".
 */
json_t *trace_parse(const char *text);
/* The lines of "trace-cmd report", after "trace-cmd record ARGUMENTS" has run in a new folder. */
json_t *trace_record(const char *arguments);
/* Those of trace.dat in the current folder. */
json_t *trace_report(void);
/* The lines whose text contains @part. */
json_t *trace_grep(const json_t *lines, const char *part);

/* Leaves no event enabled, and returns once the module has seen that. Only in a guest. */
void tracefs_reset(void);
/* Waits until the module tells programs of exactly these KTRACE_LISTEN_* listeners. */
bool tracefs_wait_for_listeners(uint32_t listen);

#endif /* KTRACE_SELFTEST_TRACEFS_H */
