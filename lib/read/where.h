/* SPDX-License-Identifier: MIT */
/*
 * A condition on an event's values, written as tracefs's filters are:
 *
 *   queue == 3 && (op ~ "read*" || bytes >= 0x1000)
 *
 * A name is a field of the event, or else its pid, tid, cpu, vcpu or comm. A comparison is false if
 * the event has no such value, or has a string where a number is given, or the other way round.
 */
#ifndef KTRACE_READ_WHERE_H
#define KTRACE_READ_WHERE_H

#include "catalog.h"

#define KTRACE_WHERE_PROBLEM 160

struct ktrace_where;

/* Returns 0, -ENOMEM, or -EINVAL with what is wrong, and where, in @problem. */
int ktrace_where_parse(struct ktrace_where **result, const char *text,
		       char problem[KTRACE_WHERE_PROBLEM]);
void ktrace_where_free(struct ktrace_where *where);

bool ktrace_where_matches(const struct ktrace_where *where, const struct ktrace_read_event *event);

/* For a type that is in no catalog. */
void ktrace_where_learn_names(struct ktrace_where *where, const struct ktrace_read_type *type);
/* The first name in the condition that no learnt type has, and none of @catalog's; or NULL. */
const char *ktrace_where_unknown_name(const struct ktrace_where *where,
				      const struct ktrace_catalog *catalog);

#endif
