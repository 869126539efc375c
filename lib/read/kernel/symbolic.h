/* SPDX-License-Identifier: MIT */
/*
 * The names that a kernel event's own format gives to a number, such as an exit's reason. The format
 * holds a C expression over the record's fields, which is worked out once for each set of values.
 */
#ifndef KTRACE_READ_KERNEL_SYMBOLIC_H
#define KTRACE_READ_KERNEL_SYMBOLIC_H

#include "formats.h"

#define KTRACE_SYMBOLIC_FIELDS 8

struct ktrace_symbolic {
	const struct ktrace_kernel_format *format;
	struct ktrace_slice expressions[2]; /* the arguments that look a name up */
	const struct ktrace_kernel_field *fields[KTRACE_SYMBOLIC_FIELDS]; /* which they read */
	__u32 nr_fields;
	struct ktrace_map names; /* by a hash of those fields' values */
};

/* @symbolic is zeroed. Returns whether @format looks a name up in a table. */
bool ktrace_symbolic_init(struct ktrace_symbolic *symbolic,
			  const struct ktrace_kernel_format *format);
void ktrace_symbolic_clear(struct ktrace_symbolic *symbolic);

/* The name for @record, or else its number in hex, until the next call. Empty if it is unknown. */
const char *ktrace_symbolic_name(struct ktrace_symbolic *symbolic,
				 const struct ktrace_kernel_record *record);

#endif
