/* SPDX-License-Identifier: MIT */
/* Names and values as the text that formats without such types, or with strict names, need. */
#ifndef KTRACE_EXPORT_WORDS_H
#define KTRACE_EXPORT_WORDS_H

#include "export.h"

static inline bool export_type_is_signed(__u32 type)
{
	return type == KTRACE_TYPE_SIGNED || type == KTRACE_TYPE_ERRNO;
}

static inline bool export_type_is_hex(__u32 type)
{
	return type == KTRACE_TYPE_HEX || type == KTRACE_TYPE_POINTER;
}

static inline bool export_type_is_double(__u32 type)
{
	return type == KTRACE_TYPE_DOUBLE || type == KTRACE_TYPE_FLOAT;
}

static inline bool export_is_function(const struct ktrace_read_type *type)
{
	return !strcmp(type->category, "func");
}

static inline void export_add_escaped(struct ktrace_text *out, const char *string)
{
	ktrace_text_escaped(out, string, strlen(string));
}

/* UTF-8 with no control characters: a string without quotes, bytes as hex digits, or "(null)". */
void export_add_value(struct ktrace_text *out, __u32 type, const struct ktrace_read_value *value);
/* "a=1 b=\"text\"", from field @first on; as safe. */
void export_add_fields(struct ktrace_text *out, const struct ktrace_read_event *event, __u32 first);
/* "category:name", or a function's name alone; escaped. */
void export_add_title(struct ktrace_text *out, const struct ktrace_read_type *type);
/* What tells the events of one name apart where there are no kinds: "_begin", "_flow_end", "". */
const char *export_kind_suffix(const struct ktrace_read_type *type);
/* What stands beside the fields: "span", "flow", "count" or NULL; and its value. */
const char *export_kind_key(const struct ktrace_read_type *type);
__u64 export_kind_value(const struct ktrace_read_event *event);

/*
 * A C identifier like @name that is not in @taken, and then is. The first that would clash gets
 * "_2". Equal results have equal addresses.
 */
const char *export_identifier(const struct export_job *job, struct ktrace_map *taken,
			      const char *name);

#endif
