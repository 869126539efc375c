// SPDX-License-Identifier: MIT
/* Looking a schema up in the shared registry. All of this is async-signal-safe. */
#include "producer.h"

/* Returns how many bytes there are from the schema to the area's end, or 0 if @id has none. */
size_t ktrace_find_schema(__u32 id, const struct ktrace_schema **schema)
{
	const __u32 *index = ktrace_area(KTRACE_AREA_INDEX);
	__u64 size = ktrace_producer.layout.areas[KTRACE_AREA_SCHEMAS].size;
	__u32 offset;

	if (id < KTRACE_ID_FIRST || id >= ktrace_end_of_ids())
		return 0;
	/* Pairs with the owner's store, which comes after the schema's bytes. */
	offset = __atomic_load_n(&index[id], __ATOMIC_ACQUIRE) - 1;
	if (offset % 8 || offset > size - sizeof(**schema))
		return 0;
	*schema = (const void *)((char *)ktrace_area(KTRACE_AREA_SCHEMAS) + offset);
	return size - offset;
}

bool ktrace_describe_id(__u32 id, struct ktrace_desc *desc)
{
	const struct ktrace_schema *schema;
	size_t room = ktrace_find_schema(id, &schema);

	return room && ktrace_schema_unpack(desc, schema, room) > 0;
}

/* Quicker: it fills in only the kind, the flags, the category, the name and the file. */
bool ktrace_peek_id(__u32 id, struct ktrace_desc *desc)
{
	const struct ktrace_schema *schema;
	size_t room = ktrace_find_schema(id, &schema);

	return room && ktrace_schema_peek(desc, schema, room);
}

__u8 *ktrace_vcpu_map(__u32 id)
{
	const struct ktrace_schema *schema;
	size_t room = ktrace_find_schema(id, &schema);
	size_t size = room ? ktrace_load(&schema->size) : 0;

	return size + KTRACE_VCPU_MAP_BYTES <= room ? (__u8 *)schema + size : NULL;
}
