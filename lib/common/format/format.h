/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Messages and values as text. Formats, types and words may be anything, but a variable field's
 * .data must hold KTRACE_VAR_LENGTH(.word) bytes. All of this is async-signal-safe: it uses no
 * stdio, locale, allocation or system call, and leaves errno alone.
 */
#ifndef KTRACE_COMMON_FORMAT_FORMAT_H
#define KTRACE_COMMON_FORMAT_FORMAT_H

#include "common/abi/schema.h"
#include "text.h"
#include "value.h"

/* Follows a value of which only the start was kept. */
#define KTRACE_TRUNCATION_MARK "..."

/*
 * Appends what glibc's printf, or with KTRACE_SCHEMA_BRACES Rust's format!, makes of @desc's format
 * and @data, which has an element a field. Nothing is escaped, and a trailing newline stays.
 * A conversion with no argument stands as it was typed; one whose argument is of another sort gives
 * that argument as ktrace_format_value() does.
 */
void ktrace_format_message(struct ktrace_text *text, const struct ktrace_desc *desc,
			   const struct ktrace_datum *data);

/* One value, safe for a terminal: 42, -1, 0x2a, true, 1.5, "text", NULL, or bytes as [00 ff]. */
void ktrace_format_value(struct ktrace_text *text, __u32 type, const struct ktrace_datum *datum);

/*
 * A value of a floating type, in the fewest digits that read back as it: 1.0, 0.001, 1e16, 2.5e-7.
 * These are JSON numbers, unless it returns false for NaN, inf or -inf. Long doubles take up to 21
 * or 36 digits, which read back too.
 */
bool ktrace_format_real(struct ktrace_text *text, __u32 type, const struct ktrace_datum *datum);

static inline bool ktrace_type_is_real(__u32 type)
{
	return type == KTRACE_TYPE_DOUBLE || type == KTRACE_TYPE_FLOAT ||
	       type == KTRACE_TYPE_FLOAT80 || type == KTRACE_TYPE_FLOAT128;
}

#endif
