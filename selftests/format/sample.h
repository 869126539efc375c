/* SPDX-License-Identifier: MIT */
/* Events made by hand, for the formatter's tests. */
#ifndef KTRACE_FORMAT_SAMPLE_H
#define KTRACE_FORMAT_SAMPLE_H

#include <stdlib.h>

#include "common/format/format.h"

struct field {
	__u8 type;
	struct ktrace_datum datum;
};

struct sample {
	struct ktrace_desc desc;
	struct ktrace_datum data[KTRACE_MAX_FIELDS];
};

static inline __u64 bits_of(double value)
{
	__u64 bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

#define FIELD(type, word, data) ((struct field){ KTRACE_TYPE_##type, { (word), (data) } })
#define U(n) FIELD(UNSIGNED, n, NULL)
#define I(n) FIELD(SIGNED, (__s64)(n), NULL)
#define D(x) FIELD(DOUBLE, bits_of(x), NULL)
#define F(x) FIELD(FLOAT, bits_of((float)(x)), NULL)
#define S(literal) FIELD(STRING, sizeof(literal) - 1, literal)
#define B(literal) FIELD(BYTES, sizeof(literal) - 1, literal)
#define CUT(literal) FIELD(STRING, (sizeof(literal) - 1) | KTRACE_VAR_TRUNCATED, literal)
/* A list that a field of type 0 ends. */
#define FIELDS(...) ((const struct field[]){ { 0 }, ##__VA_ARGS__, { 0 } } + 1)

/* Its fields are named a, b, c and so on. */
static inline struct sample sample_make(const char *format, __u32 flags, const struct field *fields)
{
	static const char names[] = "a\0b\0c\0d\0e\0f\0g\0h\0i\0j\0k\0l\0m\0n\0o\0p";
	struct sample sample = { .desc = { "Fs", "read", "fs.c", format, .flags = flags,
					   .kind = KTRACE_KIND_INSTANT } };
	size_t i;

	for (i = 0; fields[i].type; i++) {
		sample.desc.fields[i] = &names[2 * i];
		sample.desc.types[i] = fields[i].type;
		sample.data[i] = fields[i].datum;
	}
	sample.desc.nr_fields = i;
	return sample;
}

/* There is one such text at a time. */
static inline struct ktrace_text *text_start(size_t room)
{
	static struct ktrace_text text;
	static char buffer[32768];

	text = (struct ktrace_text){ .data = buffer, .room = ktrace_min(room, sizeof(buffer) - 1) };
	return &text;
}

static inline const char *text_end(struct ktrace_text *text)
{
	text->data[text->length] = '\0';
	return text->data;
}

static inline const char *message(const char *format, __u32 flags, const struct field *fields)
{
	struct sample sample = sample_make(format, flags, fields);
	struct ktrace_text *text = text_start(SIZE_MAX);

	ktrace_format_message(text, &sample.desc, sample.data);
	return text_end(text);
}

/* SplitMix64. KTRACE_TEST_SEED picks another sequence. */
static inline __u64 random_word(void)
{
	static __u64 state;
	__u64 z;

	if (!state && getenv("KTRACE_TEST_SEED"))
		state = strtoull(getenv("KTRACE_TEST_SEED"), NULL, 0);
	z = state += 0x9e3779b97f4a7c15ULL;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return z ^ z >> 31;
}

static inline int random_below(size_t limit)
{
	return (int)(random_word() % limit);
}

#define RANDOM_ELEMENT(array) ((array)[random_below(KTRACE_ARRAY_SIZE(array))])

#endif
