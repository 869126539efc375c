/* SPDX-License-Identifier: MIT */
/* The strings, types and producers that events point to. All last as long as their catalog. */
#ifndef KTRACE_READ_CATALOG_H
#define KTRACE_READ_CATALOG_H

#include <ktrace/read.h>

#include "../common/schema.h"
#include "map.h"

#define KTRACE_READ_MAX_FIELDS 255

struct ktrace_catalog {
	struct ktrace_map strings;
	struct ktrace_map names;
	struct ktrace_map types_by_content;
	struct ktrace_array types; /* by index */
	struct ktrace_array producers; /* by index */
};

/* A zeroed catalog is empty. The calls that add to one return NULL when memory runs out. */
void ktrace_catalog_clear(struct ktrace_catalog *catalog);

/* The one copy of @text, cut at @length or at a NUL. Equal strings have equal addresses. */
const char *ktrace_catalog_string(struct ktrace_catalog *catalog, const char *text, size_t length);

/* The one type like @model, whose indexes are ignored and whose strings may be NULL. */
const struct ktrace_read_type *ktrace_catalog_type(struct ktrace_catalog *catalog,
						   const struct ktrace_read_type *model);

/* The type of @source's KTRACE_READ_LOST events. */
const struct ktrace_read_type *ktrace_catalog_lost(struct ktrace_catalog *catalog, __u32 source);

/* A new producer like @model, whose index is ignored and whose strings may be NULL. */
struct ktrace_read_producer *ktrace_catalog_producer(struct ktrace_catalog *catalog,
						     const struct ktrace_read_producer *model);

/* A catalog's type as the formatter takes it: with its first KTRACE_MAX_FIELDS fields. */
const struct ktrace_desc *ktrace_type_desc(const struct ktrace_read_type *type);

#endif
