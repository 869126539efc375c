// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "catalog.h"
#include "util/hash.h"

/* The maps' keys are hashes. Where two things share one, the later takes the next free key. */

struct type {
	struct ktrace_read_type public;
	struct ktrace_desc desc;
	struct ktrace_read_field fields[];
};

struct producer {
	struct ktrace_read_producer public;
	__u32 ancestors[KTRACE_MAX_ANCESTORS];
};

const char *ktrace_catalog_string(struct ktrace_catalog *catalog, const char *text, size_t length)
{
	__u64 key = 0;
	char *string;
	size_t i;

	text = text ?: "";
	length = strnlen(text, length);
	for (i = 0; i < length; i++)
		key = ktrace_hash_word(key, (__u8)text[i]);
	for (; (string = ktrace_map_get(&catalog->strings, key)); key++) {
		if (!strncmp(string, text, length) && !string[length])
			return string;
	}
	string = strndup(text, length);
	if (string && ktrace_map_set(&catalog->strings, key, string)) {
		free(string);
		return NULL;
	}
	return string;
}

static bool intern(struct ktrace_catalog *catalog, const char **string, size_t limit)
{
	*string = ktrace_catalog_string(catalog, *string, limit);
	return *string;
}

static bool has_field(const struct type *type, __u32 count, const char *name)
{
	__u32 i;

	for (i = 0; i < count; i++) {
		if (type->fields[i].name == name)
			return true;
	}
	return false;
}

static bool intern_field(struct ktrace_catalog *catalog, struct type *type, __u32 i,
			 const struct ktrace_read_field *model)
{
	const char *first = ktrace_catalog_string(catalog, model->name, KTRACE_MAX_NAME + 4);
	const char *name = first;
	unsigned int use = 1;

	while (name && has_field(type, i, name)) {
		char numbered[KTRACE_MAX_NAME + 16];

		snprintf(numbered, sizeof(numbered), "%.*s#%u", KTRACE_MAX_NAME, first, ++use);
		name = ktrace_catalog_string(catalog, numbered, sizeof(numbered));
	}
	type->fields[i].name = name;
	type->fields[i].type = model->type;
	return name;
}

static struct type *copy_type(struct ktrace_catalog *catalog, const struct ktrace_read_type *model)
{
	__u32 count = ktrace_min(model->nr_fields, KTRACE_READ_MAX_FIELDS), i;
	struct type *type = calloc(1, sizeof(*type) + count * sizeof(type->fields[0]));
	bool ok;

	if (!type)
		return NULL;
	type->public = *model;
	type->public.nr_fields = count;
	type->public.fields = type->fields;
	ok = intern(catalog, &type->public.category, KTRACE_MAX_SCHEMA) &&
	     intern(catalog, &type->public.name, KTRACE_MAX_SCHEMA) &&
	     intern(catalog, &type->public.file, KTRACE_MAX_SCHEMA) &&
	     intern(catalog, &type->public.format, KTRACE_MAX_SCHEMA);
	for (i = 0; ok && i < count; i++)
		ok = intern_field(catalog, type, i, &model->fields[i]);
	if (ok)
		return type;
	free(type);
	return NULL;
}

static __u64 hash_name(const struct ktrace_read_type *type)
{
	return ktrace_hash_word(ktrace_hash_word(type->source, (uintptr_t)type->category),
				(uintptr_t)type->name);
}

static bool same_name(const struct ktrace_read_type *a, const struct ktrace_read_type *b)
{
	return a->source == b->source && a->category == b->category && a->name == b->name;
}

static __u64 hash_type(const struct ktrace_read_type *type)
{
	__u64 hash = ktrace_hash_word(hash_name(type),
				      (__u64)type->line << 32 | type->flags << 8 | type->kind);
	__u32 i;

	hash = ktrace_hash_word(ktrace_hash_word(hash, (uintptr_t)type->file),
				(uintptr_t)type->format);
	for (i = 0; i < type->nr_fields; i++)
		hash = ktrace_hash_word(ktrace_hash_word(hash, (uintptr_t)type->fields[i].name),
					type->fields[i].type);
	return hash;
}

static bool same_type(const struct ktrace_read_type *a, const struct ktrace_read_type *b)
{
	return same_name(a, b) && a->kind == b->kind && a->flags == b->flags &&
	       a->line == b->line && a->file == b->file && a->format == b->format &&
	       a->nr_fields == b->nr_fields &&
	       !memcmp(a->fields, b->fields, a->nr_fields * sizeof(a->fields[0]));
}

static int number_name(struct ktrace_catalog *catalog, struct ktrace_read_type *type)
{
	const struct ktrace_read_type *first;
	__u64 key;

	for (key = hash_name(type); (first = ktrace_map_get(&catalog->names, key)); key++) {
		if (same_name(first, type)) {
			type->name_index = first->name_index;
			return 0;
		}
	}
	type->name_index = catalog->names.count;
	return ktrace_map_set(&catalog->names, key, type);
}

/* The kinds of record, by enum ktrace_read_kind. */
static const __u8 record_kinds[] = {
	[KTRACE_READ_INSTANT] = KTRACE_KIND_INSTANT,
	[KTRACE_READ_PRINT] = KTRACE_KIND_PRINT,
	[KTRACE_READ_COUNTER] = KTRACE_KIND_COUNTER,
	[KTRACE_READ_BEGIN] = KTRACE_KIND_BEGIN,
	[KTRACE_READ_END] = KTRACE_KIND_END,
	[KTRACE_READ_FLOW_BEGIN] = KTRACE_KIND_FLOW_BEGIN,
	[KTRACE_READ_FLOW_STEP] = KTRACE_KIND_FLOW_STEP,
	[KTRACE_READ_FLOW_END] = KTRACE_KIND_FLOW_END,
	[KTRACE_READ_LOST] = KTRACE_KIND_INSTANT,
};

static const struct {
	__u32 schema;
	__u32 type;
} flag_pairs[] = {
	{ KTRACE_SCHEMA_BRACES, KTRACE_READ_TYPE_BRACES },
	{ KTRACE_SCHEMA_ASYNC, KTRACE_READ_TYPE_ASYNC },
	{ KTRACE_SCHEMA_VCPU, KTRACE_READ_TYPE_VCPU },
};

static void describe(struct ktrace_desc *desc, const struct ktrace_read_type *type)
{
	__u32 i;

	desc->category = type->category;
	desc->name = type->name;
	desc->file = type->file;
	desc->format = type->format;
	desc->line = type->line;
	desc->kind = record_kinds[type->kind];
	for (i = 0; i < KTRACE_ARRAY_SIZE(flag_pairs); i++)
		desc->flags |= type->flags & flag_pairs[i].type ? flag_pairs[i].schema : 0;
	desc->nr_fields = ktrace_min(type->nr_fields, KTRACE_MAX_FIELDS);
	for (i = 0; i < desc->nr_fields; i++) {
		desc->fields[i] = type->fields[i].name;
		desc->types[i] = type->fields[i].type;
	}
}

const struct ktrace_read_type *ktrace_catalog_type(struct ktrace_catalog *catalog,
						   const struct ktrace_read_type *model)
{
	struct type *type = copy_type(catalog, model);
	const struct ktrace_read_type *known;
	__u64 key;

	if (!type)
		return NULL;
	key = hash_type(&type->public);
	for (; (known = ktrace_map_get(&catalog->types_by_content, key)); key++) {
		if (same_type(known, &type->public)) {
			free(type);
			return known;
		}
	}
	type->public.index = catalog->types.count;
	describe(&type->desc, &type->public);
	if (ktrace_array_add(&catalog->types, type)) {
		free(type);
		return NULL;
	}
	if (number_name(catalog, &type->public) ||
	    ktrace_map_set(&catalog->types_by_content, key, type))
		return NULL;
	return &type->public;
}

const struct ktrace_read_type *ktrace_catalog_schema(struct ktrace_catalog *catalog, __u32 source,
						     const struct ktrace_desc *desc)
{
	struct ktrace_read_field fields[KTRACE_MAX_FIELDS];
	struct ktrace_read_type model = {
		.source = source,
		.line = desc->line,
		.category = desc->category,
		.name = desc->name,
		.file = desc->file,
		.format = desc->format,
		.fields = fields,
		.nr_fields = desc->nr_fields,
	};
	__u32 i;

	for (i = 0; i < KTRACE_READ_LOST; i++) {
		if (record_kinds[i] == desc->kind)
			model.kind = i;
	}
	if (desc->kind == KTRACE_KIND_CALL || desc->kind == KTRACE_KIND_RETURN) {
		model.kind = desc->kind == KTRACE_KIND_CALL ? KTRACE_READ_BEGIN : KTRACE_READ_END;
		model.flags = KTRACE_READ_TYPE_NESTED;
	}
	for (i = 0; i < KTRACE_ARRAY_SIZE(flag_pairs); i++)
		model.flags |= desc->flags & flag_pairs[i].schema ? flag_pairs[i].type : 0;
	for (i = 0; i < desc->nr_fields; i++)
		fields[i] = (struct ktrace_read_field){ desc->fields[i], desc->types[i], 0 };
	return ktrace_catalog_type(catalog, &model);
}

const struct ktrace_read_type *ktrace_catalog_lost(struct ktrace_catalog *catalog, __u32 source)
{
	const struct ktrace_read_type model = {
		.source = source,
		.kind = KTRACE_READ_LOST,
		.category = "ktrace",
		.name = "lost",
	};

	return ktrace_catalog_type(catalog, &model);
}

struct ktrace_read_producer *ktrace_catalog_producer(struct ktrace_catalog *catalog,
						     const struct ktrace_read_producer *model)
{
	struct producer *producer = calloc(1, sizeof(*producer));
	__u32 i;

	if (!producer)
		return NULL;
	producer->public = *model;
	producer->public.index = catalog->producers.count;
	producer->public.nr_ancestors = ktrace_min(model->nr_ancestors, KTRACE_MAX_ANCESTORS);
	producer->public.ancestors = producer->ancestors;
	for (i = 0; i < producer->public.nr_ancestors; i++)
		producer->ancestors[i] = model->ancestors[i];
	if (intern(catalog, &producer->public.comm, KTRACE_MAX_NAME) &&
	    intern(catalog, &producer->public.instance, KTRACE_MAX_NAME) &&
	    !ktrace_array_add(&catalog->producers, producer))
		return &producer->public;
	free(producer);
	return NULL;
}

const struct ktrace_read_note *ktrace_catalog_note(struct ktrace_catalog *catalog,
						   const struct ktrace_read_note *model)
{
	const char *text = ktrace_catalog_string(catalog, model->text, KTRACE_READ_MAX_NOTE);
	__u64 key = ktrace_hash_word((uintptr_t)text, (__u64)model->kind << 32 | model->pid);
	struct ktrace_read_note *note;

	for (; (note = ktrace_map_get(&catalog->notes_by_content, key)); key++) {
		if (note->text == text && note->kind == model->kind && note->pid == model->pid)
			return note;
	}
	note = malloc(sizeof(*note));
	if (!text || !note || ktrace_array_add(&catalog->notes, note)) {
		free(note);
		return NULL;
	}
	*note = (struct ktrace_read_note){ model->kind, model->pid, text };
	return ktrace_map_set(&catalog->notes_by_content, key, note) ? NULL : note;
}

int ktrace_catalog_break(struct ktrace_catalog *catalog, struct ktrace_read_event *event, __u64 ts,
			 __u32 reason)
{
	static const struct ktrace_read_value none;

	*event = (struct ktrace_read_event){
		.ts = ts,
		.type = ktrace_catalog_lost(catalog, KTRACE_READ_USER),
		.values = &none,
		.comm = "",
		.cpu = -1,
		.vcpu = -1,
		.reason = reason,
	};
	return event->type ? 0 : -ENOMEM;
}

void ktrace_catalog_clear(struct ktrace_catalog *catalog)
{
	ktrace_map_clear(&catalog->notes_by_content, NULL);
	ktrace_array_clear(&catalog->notes, free);
	ktrace_array_clear(&catalog->files, free);
	ktrace_map_clear(&catalog->strings, free);
	ktrace_map_clear(&catalog->names, NULL);
	ktrace_map_clear(&catalog->births, NULL);
	ktrace_map_clear(&catalog->types_by_content, NULL);
	ktrace_array_clear(&catalog->types, free);
	ktrace_array_clear(&catalog->producers, free);
}

const struct ktrace_desc *ktrace_type_desc(const struct ktrace_read_type *type)
{
	return &((const struct type *)type)->desc;
}
