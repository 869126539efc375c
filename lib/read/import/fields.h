/* SPDX-License-Identifier: MIT */
/* Recovers an event's fields from text, where nothing declares them. */
#ifndef KTRACE_READ_IMPORT_FIELDS_H
#define KTRACE_READ_IMPORT_FIELDS_H

#include "read/slice.h"

/* Set .count to 0 to start an event. */
struct ktrace_fields {
	__u32 count;
	struct ktrace_read_field fields[KTRACE_MAX_FIELDS];
	struct ktrace_read_value values[KTRACE_MAX_FIELDS];
	char names[KTRACE_MAX_FIELDS][KTRACE_MAX_NAME + 1];
	char word[32]; /* room for a value that does not stand in the text */
};

/* Returns the new field's value, zeroed, or NULL if there are too many. */
struct ktrace_read_value *ktrace_fields_add(struct ktrace_fields *fields, struct ktrace_slice name,
					    __u32 type);

/* Adds @token as an integer, a bool or a real, or returns false if it is none of these. */
bool ktrace_fields_add_number(struct ktrace_fields *fields, struct ktrace_slice name,
			      struct ktrace_slice token);

/* Adds the pairs in text such as "vdev 0x10 n 3, state=idle". */
void ktrace_fields_guess(struct ktrace_fields *fields, struct ktrace_slice text);

/* The type like @model with these fields, or NULL when memory runs out. */
const struct ktrace_read_type *ktrace_fields_type_like(struct ktrace_fields *fields,
						       struct ktrace_catalog *catalog,
						       struct ktrace_read_type *model);
/* The type of user events of this @kind with these fields, or NULL when memory runs out. */
const struct ktrace_read_type *ktrace_fields_type(struct ktrace_fields *fields,
						  struct ktrace_catalog *catalog, __u32 kind,
						  struct ktrace_slice category,
						  struct ktrace_slice name);

#endif
