/* SPDX-License-Identifier: MIT */
/*
 * Traces whose answers are known, written from lines such as
 *
 *	"12.5 101 begin blk:read #7 sector=8 path=/x"
 *
 * That is the time in µs, the thread, the kind, the name, a span's or a flow's ID or a loss's count,
 * and values. Thread 101 is "t101" of process 100, and each process is a producer. The kinds are
 * event, counter, begin, end, call, return, start, step, finish (a flow's), lost, kernel and
 * dropped.
 */
#ifndef KTRACE_TEST_SCRIPT_H
#define KTRACE_TEST_SCRIPT_H

#include <ktrace/read.h>

#include "selftest.h"

#define US 1000LL

/* Adds lines, in any order, with @base µs added to their times. */
void script(double base, const char *format, ...) KT_PRINTF(2);
void script_switch(double time, int from, int state, int to);
void script_break(double time, enum ktrace_read_reason reason);
void script_wake(double time, int waker, int tid);
/* An exit at @time, and the next entry @length later. */
void script_exit(double time, int tid, const char *reason, double length);
void script_instance(int pid, const char *name);
/* The same, for a VMM that is not built on ktrace: its kernel events carry the name. */
void script_plain_vm(int pid, const char *name);
/* Writes out and closes the trace, and returns its path. The next line starts another. */
const char *script_file(void);

/* For large traces: the event that a line stands for, and writing one at once, in time order. */
struct ktrace_read_event *script_parse(const char *text);
void script_write(const struct ktrace_read_event *event);

/* The document of "ktrace report --format json ARGUMENTS". */
json_t *report(const char *format, ...) KT_PRINTF(1);
/* A value by steps such as "slowest.0.stages.1.name". A step "name=x" picks a row. */
json_t *find(const json_t *value, const char *steps);
/* These must be there, and of that type. */
int64_t number(const json_t *value, const char *steps);
const char *string(const json_t *value, const char *steps);
const json_t *culprit(const json_t *request);
/* All of the document's notes, a line each. */
const char *notes(const json_t *document);
/* Ends the case unless each slow request's stages, and each stage's times, add up. */
void check_sums(const json_t *document);

#endif
