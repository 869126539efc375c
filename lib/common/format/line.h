/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One record as a line of text. All of this is async-signal-safe, and takes little stack. */
#ifndef KTRACE_COMMON_FORMAT_LINE_H
#define KTRACE_COMMON_FORMAT_LINE_H

#include "common/abi/schema.h"
#include "text.h"
#include "value.h"

struct ktrace_occurrence {
	/* For an end: the end's kind and fields, with its begin's category, name and flags. */
	const struct ktrace_desc *desc;
	const struct ktrace_datum *data; /* one a field */
	__u64 id; /* the span's serial number, or the flow's ID */
};

/*
 * Each of these appends a line that is never empty, has no newline and is escaped as by
 * ktrace_text_escaped(). It returns where its values or its message start.
 */
size_t ktrace_line_crosvm(struct ktrace_text *text, const struct ktrace_occurrence *occurrence);
size_t ktrace_line_qemu(struct ktrace_text *text, const struct ktrace_occurrence *occurrence);
size_t ktrace_line_stratovirt(struct ktrace_text *text, const struct ktrace_occurrence *occurrence);

/* Appends, escaped, the message less its trailing newline; with no format, "a=1 b=2". */
void ktrace_line_body(struct ktrace_text *text, const struct ktrace_desc *desc,
		      const struct ktrace_datum *data);

#endif
