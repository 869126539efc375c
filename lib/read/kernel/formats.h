/* SPDX-License-Identifier: MIT */
/*
 * The kernel describes each kind of record in a text, its format: the record's fields, and then a C
 * printf call that would print it. This folder turns records into events by those texts.
 *
 * A text may come from a damaged file. libtraceevent's parser trusts it, and keeps its state in
 * globals, so the little that is needed is parsed here, with every length checked.
 */
#ifndef KTRACE_READ_KERNEL_FORMATS_H
#define KTRACE_READ_KERNEL_FORMATS_H

#include "read/slice.h"

/* One event as the kernel wrote it. */
struct ktrace_kernel_record {
	const __u8 *data;
	__u32 size;
	__s32 cpu;
	__u64 ts;
};

struct ktrace_kernel_field {
	struct ktrace_slice name;
	__u32 offset;
	__u32 size;
	__u32 type; /* KTRACE_TYPE_* */
	bool is_dynamic; /* the field is a word that holds the value's length and offset */
	bool is_relative; /* and that offset counts from the word's end */
	bool big_endian;
	__u32 word_end; /* of the 8 bytes whose top a little-endian integer is; else UINT32_MAX */
};

struct ktrace_kernel_format {
	const char *system;
	struct ktrace_slice text; /* all of it */
	struct ktrace_slice name;
	struct ktrace_slice print; /* the printf call's arguments, with its format first */
	__u32 nr_fields;
	struct ktrace_kernel_field fields[]; /* without the common ones */
};

/* Zeroed, it is empty, and for a little-endian kernel. */
struct ktrace_kernel_formats {
	struct ktrace_map by_id;
	bool big_endian;
};

/* Copies what it needs. Returns 0, -EBADMSG for a text without a name or an ID, or -ENOMEM. */
int ktrace_kernel_formats_add(struct ktrace_kernel_formats *formats, const char *system,
			      const char *text, size_t length);
void ktrace_kernel_formats_clear(struct ktrace_kernel_formats *formats);

/* NULL if there is none. */
const struct ktrace_kernel_field *ktrace_kernel_field(const struct ktrace_kernel_format *format,
						      struct ktrace_slice name);

/* An unsigned number of @size bytes, at most 8. */
static inline __u64 ktrace_kernel_word(const __u8 *data, size_t size, bool big_endian)
{
	__u64 number = 0;

	if (size == 8)
		memcpy(&number, data, 8);
	else if (size == 4)
		memcpy(&number, data, 4);
	else
		memcpy(&number, data, size);
	return big_endian ? __builtin_bswap64(number) >> (64 - 8 * size) : number;
}

__u64 ktrace_kernel_any_number(const struct ktrace_kernel_field *field,
			       const struct ktrace_kernel_record *record);

/* An integer field, sign-extended; 0 if it is no integer, or does not lie inside the record. */
static inline __u64 ktrace_kernel_number(const struct ktrace_kernel_field *field,
					 const struct ktrace_kernel_record *record)
{
	unsigned int below = 64 - 8 * field->size;
	__u64 word;

	if (field->word_end > record->size)
		return ktrace_kernel_any_number(field, record);
	word = ktrace_kernel_word(record->data + field->word_end - 8, 8, false);
	return field->type == KTRACE_TYPE_SIGNED ? (__u64)((__s64)word >> below) : word >> below;
}

/* Takes one argument of a C call off @arguments, with its comma. Returns false if none is left. */
bool ktrace_kernel_next_argument(struct ktrace_slice *arguments, struct ktrace_slice *argument);

/* How the printf call prints @field as it is: 'd', 'x', 's' and so on, 'F' for a function, or 0. */
char ktrace_kernel_conversion(const struct ktrace_kernel_format *format,
			      const struct ktrace_kernel_field *field);

#endif
