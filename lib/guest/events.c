// SPDX-License-Identifier: MIT
/* KTRACE_GUEST_EVENT(). A site puts its schema in the buffer the first time that it is reached. */
#include "recorder.h"

#define ID_REFUSED 0xffff
#define MAX_FILE 255

/* With no .to, it only measures. */
struct writer {
	volatile char *to;
	__u32 size;
};

static const char *next_string(const char *text)
{
	while (*text++) {
	}
	return text;
}

static void put(struct writer *writer, const char *text, size_t length)
{
	for (size_t i = 0; writer->to && i < length; i++)
		writer->to[writer->size + i] = text[i];
	writer->size += length + 1;
}

static void put_name(struct writer *writer, const char *text, const char *end)
{
	put(writer, text, end - text < KTRACE_MAX_NAME ? end - text : KTRACE_MAX_NAME);
}

/* Where the preprocessor ended the argument that starts at @text. */
static const char *argument_end(const char *text)
{
	char quote = 0;
	int depth = 0;

	for (; *text && (*text != ',' || depth || quote); text++) {
		if (quote && *text == '\\' && text[1])
			text++;
		else if (*text == quote)
			quote = 0;
		else if (!quote && (*text == '"' || *text == '\''))
			quote = *text;
		else if (!quote)
			depth += (*text == '(') - (*text == ')');
	}
	return text;
}

static void put_fields(struct writer *writer, const char *source, __u32 count)
{
	const char *label = next_string(source);

	for (; count; count--, label = next_string(label)) {
		const char *end = argument_end(source);

		if (*label)
			put_name(writer, label, next_string(label) - 1);
		else
			put_name(writer, source, end);
		source = end;
		while (*source == ',' || *source == ' ')
			source++;
	}
}

/* The area is zeroed, so NULs and padding are there already. Returns the schema's size. */
static __u32 put_strings(volatile void *schema, const struct ktrace_guest_site *site)
{
	struct writer writer = { schema, sizeof(struct ktrace_schema) };
	const char *name = next_string(site->text), *file = next_string(name);
	const char *source = next_string(file);

	put_name(&writer, site->text, name - 1);
	put_name(&writer, name, file - 1);
	if (source - 1 - file > MAX_FILE)
		file = source - 1 - MAX_FILE;
	put(&writer, file, source - 1 - file);
	put(&writer, "", 0);
	put_fields(&writer, source, site->count);
	return (writer.size + 7) & ~7U;
}

/* Two CPUs may do this at once for one site. It then has two IDs, and both are good. */
static __u16 add_schema(struct recorder *recorder, const struct ktrace_guest_site *site,
			uint64_t types)
{
	const struct ktrace_guest_header *header = recorder->header;
	__u32 *index = (void *)recorder->header + ktrace_guest_index_offset(header);
	__u32 size = put_strings(NULL, site), number;
	__u64 at = __atomic_fetch_add(&recorder->schema_bytes_used, size, __ATOMIC_RELAXED);
	volatile struct ktrace_schema *schema;

	if (at + size > header->schema_bytes)
		return ID_REFUSED;
	schema = (void *)recorder->header + ktrace_guest_schemas_offset(header) + at;
	schema->size = size;
	schema->kind = KTRACE_KIND_INSTANT;
	schema->nr_fields = site->count;
	schema->flags = KTRACE_SCHEMA_DEFAULT_ON;
	schema->line = site->line;
	for (__u32 i = 0; i < site->count; i++)
		schema->types[i] = types >> 4 * i & 15;
	put_strings(schema, site);
	number = __atomic_fetch_add(&recorder->ids_used, 1, __ATOMIC_RELAXED);
	/* Readers copy the rings, then the index, then the schemas. */
	__atomic_store_n(&index[number], at + 1, __ATOMIC_RELEASE);
	return KTRACE_ID_FIRST + number;
}

void ktrace_guest_emit_(struct ktrace_guest_site *site, uint64_t types, const uint64_t *values)
{
	__u16 id = __atomic_load_n(&site->id, __ATOMIC_ACQUIRE);

	if (!id) {
		id = add_schema(&ktrace_guest_recorder, site, types);
		__atomic_store_n(&site->id, id, __ATOMIC_RELEASE);
	}
	if (id == ID_REFUSED)
		ktrace_guest_count_lost(1);
	else
		ktrace_guest_write(id, values, site->count);
}
