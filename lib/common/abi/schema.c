// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "schema.h"

/* The strings of a schema, in their packed order. */
#define FIXED_STRINGS 4

static const char *const *string_at(const struct ktrace_desc *desc, __u32 i)
{
	const char *const *fixed[FIXED_STRINGS] = { &desc->category, &desc->name, &desc->file,
						    &desc->format };

	return i < FIXED_STRINGS ? fixed[i] : &desc->fields[i - FIXED_STRINGS];
}

static bool string_fits(__u32 i, size_t length)
{
	return i == 2 || i == 3 || length <= KTRACE_MAX_NAME;
}

static int check_shape(const struct ktrace_desc *desc)
{
	__u32 i;

	if (!desc->kind || desc->kind >= KTRACE_KIND_COUNT_ ||
	    desc->flags & ~KTRACE_SCHEMA_FLAGS_ || desc->nr_fields > KTRACE_MAX_FIELDS)
		return -EINVAL;
	for (i = 0; i < desc->nr_fields; i++) {
		if (!desc->types[i] || desc->types[i] >= KTRACE_TYPE_COUNT_)
			return -EINVAL;
	}
	if ((desc->kind == KTRACE_KIND_COUNTER || desc->flags & KTRACE_SCHEMA_VCPU) &&
	    !desc->nr_fields)
		return -EINVAL;
	return 0;
}

/* The top bit of each byte that is zero among the eight at @text, the first byte's lowest. */
static __u64 nuls_in(const char *text)
{
	const __u64 low = 0x7f7f7f7f7f7f7f7fULL;
	__u64 word;

	memcpy(&word, text, sizeof(word));
	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		word = __builtin_bswap64(word);
	return ~(((word & low) + low) | word | low);
}

/* The strings are short, so one pass over all is quicker than a call for each. */
static int find_strings(struct ktrace_desc *desc, const char *text, size_t size)
{
	size_t start = sizeof(struct ktrace_schema), at;
	__u32 i = 0;
	__u64 nuls;

	for (at = start; at < size; at += 8) {
		for (nuls = nuls_in(text + at); nuls; nuls &= nuls - 1) {
			size_t end = at + __builtin_ctzll(nuls) / 8;

			if (!string_fits(i, end - start))
				return -ENAMETOOLONG;
			*(const char **)string_at(desc, i) = text + start;
			start = end + 1;
			if (++i == FIXED_STRINGS + desc->nr_fields)
				return 0;
		}
	}
	return -EINVAL;
}

_Static_assert(sizeof(struct ktrace_schema) % 8 == 0, "the strings are searched by whole words");

/*
 * Checks the schema at the start of @room bytes, which nobody may change from now on, and points
 * @desc into it. Returns its size, -ENAMETOOLONG or -EINVAL.
 */
int ktrace_schema_unpack(struct ktrace_desc *desc, const void *schema, size_t room)
{
	struct ktrace_schema head;

	if (room < sizeof(head))
		return -EINVAL;
	memcpy(&head, schema, sizeof(head));
	if (head.size < sizeof(head) || head.size > room || head.size > KTRACE_MAX_SCHEMA ||
	    head.size % 8 || head.reserved)
		return -EINVAL;
	desc->kind = head.kind;
	desc->flags = head.flags;
	desc->line = head.line;
	desc->nr_fields = head.nr_fields;
	memcpy(desc->types, head.types, sizeof(desc->types));
	if (check_shape(desc))
		return -EINVAL;
	return find_strings(desc, schema, head.size) ?: (int)head.size;
}

/* Only what rules look at, which is quicker: the kind, the flags, the category, name and file. */
bool ktrace_schema_peek(struct ktrace_desc *desc, const void *schema, size_t room)
{
	const char *text = schema;
	struct ktrace_schema head;
	size_t at = sizeof(head);
	__u32 i;

	if (room < sizeof(head))
		return false;
	memcpy(&head, schema, sizeof(head));
	room = ktrace_min(room, head.size);
	desc->kind = head.kind;
	desc->flags = head.flags;
	for (i = 0; i < 3 && at < room; i++) {
		*(const char **)string_at(desc, i) = text + at;
		at += strnlen(text + at, room - at) + 1;
	}
	return i == 3 && at <= room;
}

/* Returns the size; -ENOSPC if more @room would help; else -E2BIG, -ENAMETOOLONG or -EINVAL. */
int ktrace_schema_pack(void *schema, size_t room, const struct ktrace_desc *desc)
{
	struct ktrace_schema head = { 0 };
	size_t at = sizeof(head);
	char *text = schema;
	__u32 i;

	if (check_shape(desc))
		return -EINVAL;
	room &= ~(size_t)7;
	for (i = 0; i < FIXED_STRINGS + desc->nr_fields; i++) {
		const char *string = *string_at(desc, i);
		size_t length = strlen(string);

		if (!string_fits(i, length))
			return -ENAMETOOLONG;
		if (at + length + 1 > KTRACE_MAX_SCHEMA)
			return -E2BIG;
		if (at + length + 1 > room)
			return -ENOSPC;
		memcpy(text + at, string, length + 1);
		at += length + 1;
	}
	head.size = ktrace_round_up(at, 8);
	memset(text + at, 0, head.size - at);
	head.kind = desc->kind;
	head.flags = desc->flags;
	head.line = desc->line;
	head.nr_fields = desc->nr_fields;
	memcpy(head.types, desc->types, desc->nr_fields);
	memcpy(schema, &head, sizeof(head));
	return head.size;
}

/* @size is a multiple of 8. */
__u32 ktrace_schema_hash(const void *schema, size_t size)
{
	__u64 hash = 0;
	size_t at;

	for (at = 0; at < size; at += 8) {
		__u64 word;

		memcpy(&word, (const char *)schema + at, 8);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 29;
	}
	return hash >> 32;
}
