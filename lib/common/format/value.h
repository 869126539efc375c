/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A field's value, as both the writer and the readers hand it to the formatter. */
#ifndef KTRACE_COMMON_FORMAT_VALUE_H
#define KTRACE_COMMON_FORMAT_VALUE_H

#include "common/abi/base.h"

/* Its type is in the event's struct ktrace_desc. */
struct ktrace_datum {
	__u64 word; /* as in the record: for a variable field, KTRACE_VAR_* */
	const void *data; /* a variable field's bytes; not NUL-terminated, and not aligned */
};

#endif
