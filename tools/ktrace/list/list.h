/* SPDX-License-Identifier: MIT */
/* What the two halves of ktrace list share: list.c shows live programs, and file.c traces. */
#ifndef KTRACE_LIST_H
#define KTRACE_LIST_H

#include "cli/reading.h"

const char *list_type_name(__u32 type);

/* Whether an argument is a trace's path, and not a rule. */
bool list_is_trace(const char *argument);
/* Returns an exit status. */
int list_files(struct cli_reading *reading, int count, char *const *paths, bool is_json);

#endif
