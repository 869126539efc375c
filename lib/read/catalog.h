/* SPDX-License-Identifier: MIT */
/* The strings, types and producers that events point to. All last as long as their catalog. */
#ifndef KTRACE_READ_CATALOG_H
#define KTRACE_READ_CATALOG_H

#include <ktrace/read.h>

#include "common/abi/schema.h"
#include "common/format/value.h"
#include "util/map.h"

#define KTRACE_READ_MAX_FIELDS 255
#define KTRACE_READ_MAX_NOTE 1024

struct ktrace_catalog {
	struct ktrace_map strings;
	struct ktrace_map names;
	struct ktrace_map types_by_content;
	struct ktrace_array types; /* by index */
	struct ktrace_array producers; /* by index */
	struct ktrace_map births; /* producers that several files may hold, by a key of each */
	struct ktrace_array notes; /* in the order of their coming */
	struct ktrace_map notes_by_content;
	struct ktrace_array files; /* struct ktrace_set_member */
	__u64 file_bytes; /* that have been read of them */
	__u64 charged; /* bytes of memory that their items take */
};

/* A zeroed catalog is empty. The calls that add to one return NULL when memory runs out. */
void ktrace_catalog_clear(struct ktrace_catalog *catalog);

/* The one copy of @text, cut at @length or at a NUL. Equal strings have equal addresses. */
const char *ktrace_catalog_string(struct ktrace_catalog *catalog, const char *text, size_t length);

/* The one type like @model, whose indexes are ignored and whose strings may be NULL. */
const struct ktrace_read_type *ktrace_catalog_type(struct ktrace_catalog *catalog,
						   const struct ktrace_read_type *model);

/* The type of a schema's records. Calls and returns get KTRACE_READ_TYPE_NESTED. */
const struct ktrace_read_type *ktrace_catalog_schema(struct ktrace_catalog *catalog, __u32 source,
						     const struct ktrace_desc *desc);

/* The type of @source's KTRACE_READ_LOST events. */
const struct ktrace_read_type *ktrace_catalog_lost(struct ktrace_catalog *catalog, __u32 source);

/* A new producer like @model, whose index is ignored and whose strings may be NULL. */
struct ktrace_read_producer *ktrace_catalog_producer(struct ktrace_catalog *catalog,
						     const struct ktrace_read_producer *model);

/* The one note like @model. An encoder of this catalog writes it to its trace. */
const struct ktrace_read_note *ktrace_catalog_note(struct ktrace_catalog *catalog,
						   const struct ktrace_read_note *model);

/* Makes @event a break at @ts, for one of the KTRACE_READ_BREAK_ reasons. 0 or -ENOMEM. */
int ktrace_catalog_break(struct ktrace_catalog *catalog, struct ktrace_read_event *event, __u64 ts,
			 __u32 reason);

/* A catalog's type as the formatter takes it: with its first KTRACE_MAX_FIELDS fields. */
const struct ktrace_desc *ktrace_type_desc(const struct ktrace_read_type *type);

/* A value as the formatter takes it, which is at most 64 KiB. */
static inline struct ktrace_datum ktrace_value_datum(__u32 type,
						     const struct ktrace_read_value *value)
{
	__u64 word = ktrace_min(value->length, 0xffff);

	if (!ktrace_type_is_variable(type))
		return (struct ktrace_datum){ value->u, NULL };
	if (value->flags & KTRACE_READ_VALUE_TRUNCATED || word < value->length)
		word |= KTRACE_VAR_TRUNCATED;
	if (value->flags & KTRACE_READ_VALUE_NULL)
		word |= KTRACE_VAR_NULL;
	return (struct ktrace_datum){ word, value->data };
}

/* The values that go with ktrace_type_desc(). */
static inline void ktrace_event_data(const struct ktrace_read_event *event,
				     struct ktrace_datum data[KTRACE_MAX_FIELDS])
{
	__u32 i;

	for (i = 0; i < event->type->nr_fields && i < KTRACE_MAX_FIELDS; i++)
		data[i] = ktrace_value_datum(event->type->fields[i].type, &event->values[i]);
}

/* Streams are in the order of this key, which puts earlier boots first. */
#define KTRACE_ORDER_THIS_BOOT (1ULL << 63)

static inline __u64 ktrace_event_order(const struct ktrace_read_event *event)
{
	return ktrace_min(event->ts, INT64_MAX) |
	       (event->flags & KTRACE_READ_OTHER_BOOT ? 0 : KTRACE_ORDER_THIS_BOOT);
}

#endif
