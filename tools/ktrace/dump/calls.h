/* SPDX-License-Identifier: MIT */
/* What the formats share that show calls and spans nested. */
#ifndef KTRACE_DUMP_CALLS_H
#define KTRACE_DUMP_CALLS_H

#include "dump.h"

/* Appends untrusted text. */
void dump_add_text(struct dump *dump, const char *text);
/* A function's name, or any other event's category and name. */
void dump_add_name(struct dump *dump, const struct ktrace_read_type *type);
/* An event's message, or else its values with commas between, or for a loss its size. */
void dump_add_values(struct dump *dump, const struct ktrace_read_event *event);
void dump_add_duration(struct dump *dump, __u64 ns);

#define DUMP_DURATION_WIDTH 12

#endif
