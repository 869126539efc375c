/* SPDX-License-Identifier: MIT */
/* The names that a kernel event's own format gives to a number, such as an exit's reason. */
#ifndef KTRACE_READ_KERNEL_SYMBOLIC_H
#define KTRACE_READ_KERNEL_SYMBOLIC_H

#include <event-parse.h>

#include "common/base.h"

/* One event as the kernel wrote it. */
struct ktrace_kernel_record {
	const __u8 *data;
	__u32 size;
	__s32 cpu;
	__u64 ts;
};

#define KTRACE_SYMBOLIC_SPARE sizeof("0xffffffffffffffff")

/* An integer field, sign-extended; 0 if it is no integer, or does not lie inside the record. */
__u64 ktrace_kernel_number(const struct tep_format_field *field,
			   const struct ktrace_kernel_record *record);

/* The first argument of @format's print format that looks a name up in a table, or NULL. */
const struct tep_print_arg *ktrace_symbolic_find(const struct tep_event *format);

/* What @argument prints for @record. A number without a name is put in @spare, in hex. */
const char *ktrace_symbolic_name(struct tep_event *format, const struct tep_print_arg *argument,
				 const struct ktrace_kernel_record *record,
				 char spare[KTRACE_SYMBOLIC_SPARE]);

#endif
