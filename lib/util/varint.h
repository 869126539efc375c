/* SPDX-License-Identifier: MIT */
/* LEB128 numbers, and the zigzag code that keeps small negative ones short. */
#ifndef KTRACE_UTIL_VARINT_H
#define KTRACE_UTIL_VARINT_H

#include "common/abi/base.h"

#define KTRACE_VARINT_MAX 10

/* Untrusted bytes. Reading past their end gives zeros and sets .failed. */
struct ktrace_scan {
	const __u8 *at;
	const __u8 *end;
	bool failed;
};

static inline __u8 *ktrace_varint_put(__u8 *at, __u64 n)
{
	for (; n >= 0x80; n >>= 7)
		*at++ = n | 0x80;
	*at = n;
	return at + 1;
}

static inline __u8 *ktrace_zigzag_put(__u8 *at, __u64 n)
{
	return ktrace_varint_put(at, n << 1 ^ -(n >> 63));
}

static inline __u64 ktrace_varint_get(struct ktrace_scan *scan)
{
	unsigned int shift;
	__u64 n = 0;

	if (__builtin_expect(scan->at < scan->end && *scan->at < 0x80, 1))
		return *scan->at++;
	for (shift = 0; shift < 64 && scan->at < scan->end; shift += 7) {
		n |= (__u64)(*scan->at & 0x7f) << shift;
		if (*scan->at++ < 0x80)
			return n;
	}
	scan->failed = true;
	return 0;
}

static inline __u64 ktrace_zigzag_get(struct ktrace_scan *scan)
{
	__u64 n = ktrace_varint_get(scan);

	return n >> 1 ^ -(n & 1);
}

/* NULL if there are not so many. */
static inline const void *ktrace_scan_bytes(struct ktrace_scan *scan, __u64 length)
{
	if (length > (size_t)(scan->end - scan->at)) {
		scan->failed = true;
		return NULL;
	}
	scan->at += length;
	return scan->at - length;
}

/* Text and its NUL; empty if there is none. */
static inline const char *ktrace_scan_string(struct ktrace_scan *scan)
{
	size_t length = strnlen((const char *)scan->at, scan->end - scan->at);

	return ktrace_scan_bytes(scan, length + 1) ?: "";
}

#endif
