/* SPDX-License-Identifier: MIT */
/* Private, checked copies of one producer's schemas, by event ID. */
#ifndef KTRACE_STORE_SCHEMAS_H
#define KTRACE_STORE_SCHEMAS_H

#include "common/abi/schema.h"
#include "stores.h"

/* It never moves or changes until ktrace_schemas_free(). */
struct ktrace_schema_copy {
	struct ktrace_desc desc; /* points into .schema */
	__u32 offset; /* in KTRACE_AREA_SCHEMAS */
	__u32 size;
	__u64 schema[];
};

/* Zeroed, it is empty. */
struct ktrace_schemas {
	struct ktrace_schema_copy **events;
	__u32 end; /* one past the last ID that may have a schema */
	__u32 damaged; /* IDs whose schema failed its check; they are not tried again */

	/* Private. */
	__u32 settled;
	size_t bytes;
};

/* Loads the schemas that have appeared since the last call. Returns how many, or -errno. */
int ktrace_schemas_update(struct ktrace_schemas *schemas, const struct ktrace_view *view);

/* Copies a schema from the start of @room bytes. Returns its size; -EEXIST, -EINVAL or -ENOMEM. */
int ktrace_schemas_add(struct ktrace_schemas *schemas, __u32 id, const void *schema, size_t room);

/* NULL if @id, which may be anything, has no schema so far. */
const struct ktrace_schema_copy *ktrace_schemas_get(const struct ktrace_schemas *schemas, __u32 id);
void ktrace_schemas_free(struct ktrace_schemas *schemas);

#endif
