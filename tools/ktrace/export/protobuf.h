/* SPDX-License-Identifier: MIT */
/* The protobuf wire format, written forwards. */
#ifndef KTRACE_EXPORT_PROTOBUF_H
#define KTRACE_EXPORT_PROTOBUF_H

#include <endian.h>

#include "common/format/text.h"

#define PROTOBUF_VARINT_MAX 10

enum protobuf_wire {
	PROTOBUF_VARINT = 0,
	PROTOBUF_FIXED64 = 1,
	PROTOBUF_SIZED = 2,
};

static inline size_t protobuf_put_varint(char *at, __u64 n)
{
	size_t length = 0;

	for (; n >= 0x80; n >>= 7)
		at[length++] = (char)(n | 0x80);
	at[length] = (char)n;
	return length + 1;
}

static inline void protobuf_varint(struct ktrace_text *out, __u64 n)
{
	if (ktrace_text_left(out) >= PROTOBUF_VARINT_MAX)
		out->length += protobuf_put_varint(out->data + out->length, n);
	else
		out->cut = true;
}

static inline void protobuf_number(struct ktrace_text *out, __u32 field, __u64 n)
{
	protobuf_varint(out, field << 3 | PROTOBUF_VARINT);
	protobuf_varint(out, n);
}

static inline void protobuf_fixed64(struct ktrace_text *out, __u32 field, __u64 bits)
{
	bits = htole64(bits);
	protobuf_varint(out, field << 3 | PROTOBUF_FIXED64);
	ktrace_text_add(out, &bits, sizeof(bits));
}

/* Starts a message or a string, with one byte for its size. Returns what protobuf_end() takes. */
static inline size_t protobuf_begin(struct ktrace_text *out, __u32 field)
{
	protobuf_varint(out, field << 3 | PROTOBUF_SIZED);
	ktrace_text_char(out, 0);
	return out->length;
}

static inline void protobuf_end(struct ktrace_text *out, size_t start)
{
	char size[PROTOBUF_VARINT_MAX];
	size_t length = protobuf_put_varint(size, out->length - start);

	out->data[start - 1] = size[0];
	if (length > 1)
		ktrace_text_insert(out, start, size + 1, length - 1, 1);
}

#endif
