// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "buffer.h"
#include "names.h"
#include "read/symbols/elf_file.h"

#define ANCHOR "ktrace_guest_init"

static const struct ktrace_symbol *find_anchor(struct ktrace_elf *elf)
{
	const struct ktrace_symbol *symbol;
	size_t i = 0;

	do {
		symbol = ktrace_elf_function(elf, i++);
	} while (symbol && strcmp(symbol->name, ANCHOR));
	return symbol;
}

/* A guest is loaded by whole pages, so any other distance means that the code has changed. */
int ktrace_guest_names_use_elf(struct ktrace_guest_names *names, const char *path)
{
	const struct ktrace_symbol *anchor;
	struct ktrace_elf *elf;
	int error = ktrace_elf_open(&elf, path);

	if (error)
		return error;
	anchor = find_anchor(elf);
	if (!anchor || (names->header->anchor - anchor->address) % KTRACE_GUEST_PAGE) {
		ktrace_elf_close(elf);
		return anchor ? -ESTALE : -ENOKEY;
	}
	if (names->elf)
		ktrace_elf_close(names->elf);
	names->elf = elf;
	names->bias = names->header->anchor - anchor->address;
	return 0;
}

const char *ktrace_guest_elf_problem(int error)
{
	switch (error) {
	case -ENOEXEC:
		return "not an ELF file";
	case -ENOKEY:
		return "it has no symbol " ANCHOR ": it is stripped, or it is not the guest";
	case -ESTALE:
		return "it is not the build of the guest that was traced";
	default:
		return strerror(-error);
	}
}

void ktrace_guest_names_clear(struct ktrace_guest_names *names)
{
	if (names->elf)
		ktrace_elf_close(names->elf);
	ktrace_array_clear(&names->events, NULL);
	for (size_t i = 0; i < KTRACE_ARRAY_SIZE(names->functions); i++)
		ktrace_map_clear(&names->functions[i], NULL);
}

static bool is_simple(const struct ktrace_desc *desc)
{
	for (__u32 i = 0; i < desc->nr_fields; i++) {
		if (ktrace_type_is_variable(desc->types[i]))
			return false;
	}
	return desc->kind == KTRACE_KIND_INSTANT && !*desc->format &&
	       !(desc->flags & ~KTRACE_SCHEMA_DEFAULT_ON);
}

static int load_schema(struct ktrace_guest_names *names, __u32 id,
		       const struct ktrace_read_type **type)
{
	const struct ktrace_guest_header *header = names->header;
	__u64 schema[KTRACE_MAX_SCHEMA / 8];
	struct ktrace_desc desc;
	__u32 at, room;

	if (id - KTRACE_ID_FIRST >= ktrace_guest_ids(header))
		return -EBADMSG;
	ktrace_guest_read(names->fd, &at, sizeof(at),
			  names->offset + ktrace_guest_index_offset(header) +
				  (id - KTRACE_ID_FIRST) * sizeof(at));
	if (--at >= header->schema_bytes)
		return -EBADMSG;
	room = ktrace_min(header->schema_bytes - at, sizeof(schema));
	ktrace_guest_read(names->fd, schema, room,
			  names->offset + ktrace_guest_schemas_offset(header) + at);
	if (ktrace_schema_unpack(&desc, schema, room) < 0 || !is_simple(&desc))
		return -EBADMSG;
	*type = ktrace_catalog_schema(names->catalog, KTRACE_READ_GUEST, &desc);
	return *type ? ktrace_array_set(&names->events, id, (void *)*type) : -ENOMEM;
}

int ktrace_guest_event_type(struct ktrace_guest_names *names, __u32 id,
			    const struct ktrace_read_type **type)
{
	*type = ktrace_array_get(&names->events, id);
	return *type ? 0 : load_schema(names, id, type);
}

static const struct ktrace_read_type *name_function(struct ktrace_guest_names *names, __u64 address,
						    bool returns)
{
	const struct ktrace_symbol *symbol = NULL;
	char number[24];
	struct ktrace_read_type model = {
		.source = KTRACE_READ_GUEST,
		.kind = returns ? KTRACE_READ_END : KTRACE_READ_BEGIN,
		.flags = KTRACE_READ_TYPE_NESTED,
		.category = "func",
		.name = number,
	};

	if (names->header->flags & KTRACE_GUEST_HEADER_ENTRY_ONLY && !returns) {
		model.kind = KTRACE_READ_INSTANT;
		model.flags = 0;
	}
	snprintf(number, sizeof(number), "%#llx", address);
	if (names->elf)
		symbol = ktrace_elf_find(names->elf, address - names->bias);
	if (symbol) {
		model.name = symbol->name;
		model.file = symbol->file;
		model.line = symbol->line;
	}
	return ktrace_catalog_type(names->catalog, &model);
}

int ktrace_guest_function_type(struct ktrace_guest_names *names, __u64 address, bool returns,
			       const struct ktrace_read_type **type)
{
	*type = ktrace_map_get(&names->functions[returns], address);
	if (*type)
		return 0;
	*type = name_function(names, address, returns);
	return *type ? ktrace_map_set(&names->functions[returns], address, (void *)*type) : -ENOMEM;
}
