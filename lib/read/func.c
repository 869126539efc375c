// SPDX-License-Identifier: MIT
#include "func.h"
#include "common/function_rules.h"

/* False if no whole symbol starts at @offset. */
static bool unpack(const struct ktrace_buffer *blob, size_t offset, struct ktrace_blob_symbol *head,
		   struct ktrace_symbol *symbol)
{
	const char *end;

	if (offset > blob->length || blob->length - offset < sizeof(*head))
		return false;
	memcpy(head, blob->data + offset, sizeof(*head));
	if (head->size <= sizeof(*head) || head->size > blob->length - offset)
		return false;
	end = (const char *)blob->data + offset + head->size;
	if (end[-1])
		return false;
	symbol->name = (const char *)blob->data + offset + sizeof(*head);
	symbol->file = strchr(symbol->name, '\0') + 1;
	symbol->line = head->line;
	return symbol->file < end;
}

static bool find_carried(struct ktrace_functions *functions, __u64 word,
			 struct ktrace_symbol *symbol)
{
	const struct ktrace_buffer *blob = &functions->blobs[KTRACE_BLOB_SYMBOLS];
	struct ktrace_blob_symbol head;
	uintptr_t place;

	while (unpack(blob, functions->indexed, &head, symbol) &&
	       !ktrace_map_set(&functions->symbols, head.word, (void *)(functions->indexed + 1)))
		functions->indexed += head.size;
	place = (uintptr_t)ktrace_map_get(&functions->symbols, word);
	return place && unpack(blob, place - 1, &head, symbol);
}

static const struct ktrace_read_type *name_function(struct ktrace_functions *functions,
						    struct ktrace_catalog *catalog,
						    const struct ktrace_function_record *record)
{
	struct ktrace_read_type model = *record->site;
	struct ktrace_symbol symbol;

	if (!find_carried(functions, record->address, &symbol))
		symbol = *ktrace_namer_find(&functions->namer,
					    &functions->blobs[KTRACE_BLOB_OBJECTS], 0,
					    record->address);
	model.category = KTRACE_FUNCTION_CATEGORY;
	model.name = symbol.name;
	model.file = symbol.file;
	model.line = symbol.line;
	model.nr_fields = 0;
	/* KTRACE_SCHEMA_ENTRY_ONLY */
	if (model.flags & KTRACE_READ_TYPE_ASYNC) {
		model.kind = KTRACE_READ_INSTANT;
		model.flags = 0;
	}
	return ktrace_catalog_type(catalog, &model);
}

const struct ktrace_read_type *ktrace_functions_type(struct ktrace_functions *functions,
						     struct ktrace_catalog *catalog,
						     const struct ktrace_function_record *record)
{
	struct ktrace_map *types = &functions->types[record->site->kind == KTRACE_READ_END];
	const struct ktrace_read_type *type = ktrace_map_get(types, record->address);

	if (type)
		return type;
	type = name_function(functions, catalog, record);
	return type && !ktrace_map_set(types, record->address, (void *)type) ? type : NULL;
}

void ktrace_functions_clear(struct ktrace_functions *functions)
{
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(functions->blobs); i++)
		ktrace_buffer_clear(&functions->blobs[i]);
	for (i = 0; i < KTRACE_ARRAY_SIZE(functions->types); i++)
		ktrace_map_clear(&functions->types[i], NULL);
	ktrace_map_clear(&functions->symbols, NULL);
	ktrace_namer_clear(&functions->namer);
}
