/* SPDX-License-Identifier: MIT */
/* Recovers an event's fields from text, where nothing declares them. */
#ifndef KTRACE_READ_FOREIGN_FIELDS_H
#define KTRACE_READ_FOREIGN_FIELDS_H

#include "read/catalog.h"

/* Text that has no NUL after it. */
struct ktrace_slice {
	const char *at;
	const char *end;
};

static inline size_t ktrace_slice_length(struct ktrace_slice slice)
{
	return slice.end - slice.at;
}

static inline struct ktrace_read_value ktrace_slice_value(struct ktrace_slice slice)
{
	return (struct ktrace_read_value){ .data = slice.at, .length = ktrace_slice_length(slice) };
}

/* Each of these steps over what it finds at the start, or returns false and changes nothing. */
bool ktrace_slice_skip(struct ktrace_slice *slice, const char *text);
bool ktrace_slice_number(struct ktrace_slice *slice, unsigned int base, __u64 *number);
bool ktrace_slice_word(struct ktrace_slice *slice, struct ktrace_slice *word); /* as in C */
/* Such as 1.5, -2e-7 or inf, whatever the locale. */
bool ktrace_slice_real(struct ktrace_slice *slice, double *real);
void ktrace_slice_trim(struct ktrace_slice *slice);

/* Set .count to 0 to start an event. */
struct ktrace_fields {
	__u32 count;
	struct ktrace_read_field fields[KTRACE_MAX_FIELDS];
	struct ktrace_read_value values[KTRACE_MAX_FIELDS];
	char names[KTRACE_MAX_FIELDS][KTRACE_MAX_NAME + 1];
};

/* Returns the new field's value, zeroed, or NULL if there are too many. */
struct ktrace_read_value *ktrace_fields_add(struct ktrace_fields *fields, struct ktrace_slice name,
					    __u32 type);

/* Adds @token as an integer, a bool or a real, or returns false if it is none of these. */
bool ktrace_fields_add_number(struct ktrace_fields *fields, struct ktrace_slice name,
			      struct ktrace_slice token);

/* Adds the pairs in text such as "vdev 0x10 n 3, state=idle". */
void ktrace_fields_guess(struct ktrace_fields *fields, struct ktrace_slice text);

/* The type of user events of this @kind with these fields, or NULL when memory runs out. */
const struct ktrace_read_type *ktrace_fields_type(struct ktrace_fields *fields,
						  struct ktrace_catalog *catalog, __u32 kind,
						  struct ktrace_slice category,
						  struct ktrace_slice name);

#endif
