// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "func.h"

static const struct ktrace_read_type *name_function(struct ktrace_catalog *catalog,
						    const struct ktrace_function_record *record)
{
	struct ktrace_read_type model = *record->site;
	char name[24];

	snprintf(name, sizeof(name), "%#llx", record->address);
	model.category = "func";
	model.name = name;
	model.file = "";
	model.line = 0;
	model.nr_fields = 0;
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
	type = name_function(catalog, record);
	return type && !ktrace_map_set(types, record->address, (void *)type) ? type : NULL;
}

void ktrace_functions_clear(struct ktrace_functions *functions)
{
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(functions->blobs); i++)
		ktrace_bytes_clear(&functions->blobs[i]);
	for (i = 0; i < KTRACE_ARRAY_SIZE(functions->types); i++)
		ktrace_map_clear(&functions->types[i], NULL);
}
