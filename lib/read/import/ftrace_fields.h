/* SPDX-License-Identifier: MIT */
/* Recovers what ftrace's text leaves out of an event: its system, and its fields' own names. */
#ifndef KTRACE_READ_IMPORT_FTRACE_FIELDS_H
#define KTRACE_READ_IMPORT_FTRACE_FIELDS_H

#include "fields.h"

/* The system that has events named like @name; "ftrace" if none is known. */
const char *ktrace_ftrace_system(const char *name);

/*
 * Sets @fields from what the kernel or trace-cmd printed for the event @name. The events that ktrace
 * interprets get the fields that they have in a recording, and others the pairs in their @text.
 */
void ktrace_ftrace_fields(struct ktrace_fields *fields, const char *name, struct ktrace_slice text);

#endif
