/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Schemas, between their packed form and one that code can use. */
#ifndef KTRACE_COMMON_ABI_SCHEMA_H
#define KTRACE_COMMON_ABI_SCHEMA_H

#include "base.h"

/* No string is NULL, and none is owned. */
struct ktrace_desc {
	const char *category;
	const char *name;
	const char *file;
	const char *format;
	const char *fields[KTRACE_MAX_FIELDS];
	__u8 types[KTRACE_MAX_FIELDS];
	__u32 nr_fields;
	__u32 kind;
	__u32 flags;
	__u32 line;
};

int ktrace_schema_unpack(struct ktrace_desc *desc, const void *schema, size_t room);
bool ktrace_schema_peek(struct ktrace_desc *desc, const void *schema, size_t room);
int ktrace_schema_pack(void *schema, size_t room, const struct ktrace_desc *desc);
__u32 ktrace_schema_hash(const void *schema, size_t size);

/* Bytes that a schema takes in KTRACE_AREA_SCHEMAS. */
static inline __u32 ktrace_schema_footprint(__u32 size, __u32 flags)
{
	return size + (flags & KTRACE_SCHEMA_VCPU ? KTRACE_VCPU_MAP_BYTES : 0);
}

static inline bool ktrace_type_is_variable(__u32 type)
{
	return type >= KTRACE_TYPE_STRING;
}

/* Whether a word stands between a record's time and its fields. */
static inline bool ktrace_kind_adds_word(__u32 kind)
{
	return kind >= KTRACE_KIND_BEGIN && kind != KTRACE_KIND_GATE;
}

/* Whether users see this as an event, to list and to switch. */
static inline bool ktrace_kind_is_listed(__u32 kind)
{
	return kind != KTRACE_KIND_END && kind != KTRACE_KIND_GATE && kind != KTRACE_KIND_RETURN;
}

#endif
