// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "names.h"

/* The word that follows a record's header and time: a span, or a function. */
#define LINK 2

struct name {
	__u32 file; /* the last that got it */
	__u32 kind; /* of a schema */
	struct ktrace_item item; /* with its head and tail after it */
};

struct producer {
	struct name *name;
	struct ktrace_array schemas; /* by event ID */
	struct ktrace_array identities;
	struct ktrace_map symbols; /* by function word */
	struct ktrace_buffer objects;

	/* What the current file has of it. */
	size_t nr_symbols;
	__u64 symbol_bytes;
	size_t object_bytes;
};

int ktrace_item_add(struct ktrace_buffer *bytes, const struct ktrace_item *item, const void *head,
		    const void *tail)
{
	void *to = ktrace_buffer_reserve(bytes, ktrace_item_size(item));

	if (!to)
		return -ENOMEM;
	ktrace_item_write(to, item, head, tail);
	bytes->length += ktrace_item_size(item);
	return 0;
}

static struct name *new_name(const struct ktrace_item *item, const void *head, const void *tail)
{
	struct name *name = calloc(1, offsetof(struct name, item) + ktrace_item_size(item));

	if (name)
		ktrace_item_write(&name->item, item, head, tail);
	return name;
}

static bool is_wanting(const struct ktrace_names *names, const struct name *name)
{
	return name && name->file != names->file;
}

static int need(struct ktrace_names *names, struct name *name)
{
	if (!is_wanting(names, name))
		return 0;
	name->file = names->file;
	return ktrace_buffer_add(&names->due, &name->item, ktrace_item_size(&name->item));
}

/* Frees @old. A file that has it gets the new name at once, as when a program renames itself. */
static int succeed(struct ktrace_names *names, struct name *old, struct name *name)
{
	bool is_in_file = old && old->file == names->file;

	free(old);
	return is_in_file ? need(names, name) : 0;
}

static int set_in_map(struct ktrace_names *names, struct ktrace_map *map, __u64 key,
		      struct name *name)
{
	struct name *old = ktrace_map_get(map, key);

	if (name && !ktrace_map_set(map, key, name))
		return succeed(names, old, name);
	free(name);
	return -ENOMEM;
}

static int set_in_array(struct ktrace_names *names, struct ktrace_array *array, __u32 index,
			struct name *name)
{
	struct name *old = ktrace_array_get(array, index);

	if (name && !ktrace_array_set(array, index, name))
		return succeed(names, old, name);
	free(name);
	return -ENOMEM;
}

static int add_producer(struct ktrace_names *names, __u32 number, struct name *name)
{
	struct producer *producer = ktrace_map_get(&names->producers, number);
	struct name *old;

	if (!name)
		return -ENOMEM;
	if (!producer) {
		producer = calloc(1, sizeof(*producer));
		if (!producer || ktrace_map_set(&names->producers, number, producer)) {
			free(producer);
			free(name);
			return -ENOMEM;
		}
	}
	old = producer->name;
	producer->name = name;
	return succeed(names, old, name);
}

/* A collector sends the objects in order, and each symbol as an item of its own. */
static int add_to_producer(struct ktrace_names *names, const struct ktrace_item *item,
			   const void *head, const void *tail)
{
	struct producer *producer = ktrace_map_get(&names->producers, *(const __u32 *)head);
	const struct ktrace_item_identity *identity = head;
	const struct ktrace_item_schema *schema = head;
	const struct ktrace_item_blob *blob = head;
	struct name *name;

	if (!producer)
		return 0;
	if (item->tag == KTRACE_ITEM_BLOB && blob->kind == KTRACE_BLOB_OBJECTS)
		return ktrace_buffer_add(&producer->objects, tail, item->tail);
	name = new_name(item, head, tail);
	if (item->tag == KTRACE_ITEM_BLOB)
		return set_in_map(names, &producer->symbols,
				  ((const struct ktrace_blob_symbol *)tail)->word, name);
	if (item->tag == KTRACE_ITEM_IDENTITY)
		return set_in_array(names, &producer->identities, identity->index, name);
	if (name)
		name->kind = ((const struct ktrace_schema *)tail)->kind;
	return set_in_array(names, &producer->schemas, schema->id, name);
}

int ktrace_names_add(struct ktrace_names *names, const struct ktrace_item *item, const void *head,
		     const void *tail)
{
	__u32 number = *(const __u32 *)head;

	switch (item->tag) {
	case KTRACE_ITEM_PRODUCER:
		return add_producer(names, number, new_name(item, head, tail));
	case KTRACE_ITEM_SCHEMA:
	case KTRACE_ITEM_IDENTITY:
	case KTRACE_ITEM_BLOB:
		return add_to_producer(names, item, head, tail);
	case KTRACE_ITEM_ORIGIN:
		return set_in_map(names, &names->decoded, KTRACE_USES_ORIGIN(number),
				  new_name(item, head, tail));
	case KTRACE_ITEM_TYPE:
		return set_in_map(names, &names->decoded, KTRACE_USES_TYPE(number),
				  new_name(item, head, tail));
	case KTRACE_ITEM_FORMAT:
		return set_in_map(names, &names->decoded, KTRACE_USES_FORMAT(number),
				  new_name(item, head, tail));
	default:
		if (ktrace_item_add(&names->common, item, head, tail))
			return -ENOMEM;
		return ktrace_item_add(&names->due, item, head, tail);
	}
}

int ktrace_names_start_file(struct ktrace_names *names)
{
	names->file++;
	names->due.length = 0;
	if (!names->common.length)
		return 0;
	return ktrace_buffer_add(&names->due, names->common.data, names->common.length);
}

static int need_objects(struct ktrace_names *names, struct producer *producer, __u32 number)
{
	while (producer->object_bytes < producer->objects.length) {
		const struct ktrace_item_blob blob = { number, KTRACE_BLOB_OBJECTS,
						       producer->object_bytes };
		const struct ktrace_item item = { KTRACE_ITEM_BLOB, sizeof(blob),
						  ktrace_min(producer->objects.length - blob.offset,
							     KTRACE_BLOB_MAX_PART) };

		if (ktrace_item_add(&names->due, &item, &blob,
				    producer->objects.data + blob.offset))
			return -ENOMEM;
		producer->object_bytes += item.tail;
	}
	return 0;
}

/* Each file has a blob of its own, with the symbols in the order of their first use. */
static int need_symbol(struct ktrace_names *names, struct producer *producer, __u64 word)
{
	struct name *symbol = ktrace_map_get(&producer->symbols, word);

	if (!is_wanting(names, symbol))
		return 0;
	((struct ktrace_item_blob *)(symbol + 1))->offset = producer->symbol_bytes;
	producer->symbol_bytes += symbol->item.tail;
	producer->nr_symbols++;
	return need(names, symbol);
}

/* Returns the KTRACE_KIND_ of the records that have this header, or -ENOMEM. */
static int need_header(struct ktrace_names *names, struct producer *producer, __u32 number,
		       __u64 header)
{
	struct name *schema = ktrace_array_get(&producer->schemas, KTRACE_RECORD_EVENT(header));
	struct name *thread = ktrace_array_get(&producer->identities,
					       KTRACE_RECORD_IDENTITY(header));
	int kind = schema ? (int)schema->kind : KTRACE_KIND_INSTANT;

	if (need(names, schema) || need(names, thread))
		return -ENOMEM;
	if (KTRACE_RECORD_WORDS(header) <= LINK)
		return KTRACE_KIND_INSTANT;
	if (kind == KTRACE_KIND_CALL || kind == KTRACE_KIND_RETURN)
		return need_objects(names, producer, number) ?: KTRACE_KIND_CALL;
	return KTRACE_RECORD_EVENT(header) == KTRACE_ID_END ? KTRACE_KIND_END : kind;
}

/* This runs for every record of a recording, so what a header needs is looked up once a piece. */
static int need_records(struct ktrace_names *names, struct producer *producer,
			const struct ktrace_item_piece *piece, const __u64 *record)
{
	const __u64 *end = record + piece->words;
	__u64 headers[16] = { 0 };
	int kinds[KTRACE_ARRAY_SIZE(headers)] = { 0 };
	int error = 0;

	while (!error && record < end) {
		__u32 slot = KTRACE_RECORD_EVENT(*record) % KTRACE_ARRAY_SIZE(headers);
		__u32 size = KTRACE_RECORD_WORDS(*record);

		if (size < 2 || size > end - record)
			break;
		if (headers[slot] != *record) {
			headers[slot] = *record;
			kinds[slot] = need_header(names, producer, piece->producer, *record);
			if (kinds[slot] < 0)
				return kinds[slot];
		}
		if (kinds[slot] == KTRACE_KIND_END)
			error = need(names, ktrace_array_get(&producer->schemas,
							     KTRACE_SPAN_EVENT(record[LINK])));
		else if (kinds[slot] == KTRACE_KIND_CALL &&
			 producer->nr_symbols < producer->symbols.count)
			error = need_symbol(names, producer, record[LINK]);
		else if (kinds[slot] != KTRACE_KIND_CALL)
			while (end - record > size && record[size] == *record)
				record += size;
		record += size;
	}
	return error;
}

int ktrace_names_need_piece(struct ktrace_names *names, const struct ktrace_item_piece *piece,
			    const __u64 *words)
{
	struct producer *producer = ktrace_map_get(&names->producers, piece->producer);

	if (!producer)
		return 0;
	if (is_wanting(names, producer->name)) {
		producer->nr_symbols = 0;
		producer->symbol_bytes = 0;
		producer->object_bytes = 0;
	}
	if (need(names, producer->name))
		return -ENOMEM;
	return piece->words ? need_records(names, producer, piece, words) : 0;
}

int ktrace_names_need_decoded(struct ktrace_names *names, const struct ktrace_buffer *uses)
{
	const __u32 *numbers = (const __u32 *)uses->data;
	size_t i;

	for (i = 0; i < uses->length / sizeof(*numbers); i++) {
		if (need(names, ktrace_map_get(&names->decoded, numbers[i])))
			return -ENOMEM;
	}
	return 0;
}

static void free_producer(void *item)
{
	struct producer *producer = item;

	if (!producer)
		return;
	ktrace_array_clear(&producer->schemas, free);
	ktrace_array_clear(&producer->identities, free);
	ktrace_map_clear(&producer->symbols, free);
	ktrace_buffer_clear(&producer->objects);
	free(producer->name);
	free(producer);
}

void ktrace_names_forget(struct ktrace_names *names, __u32 producer)
{
	free_producer(ktrace_map_remove(&names->producers, producer));
}

void ktrace_names_clear(struct ktrace_names *names)
{
	ktrace_map_clear(&names->producers, free_producer);
	ktrace_map_clear(&names->decoded, free);
	ktrace_buffer_clear(&names->common);
	ktrace_buffer_clear(&names->due);
}
