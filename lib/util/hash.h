/* SPDX-License-Identifier: MIT */
/* Hashes of short keys. */
#ifndef KTRACE_UTIL_HASH_H
#define KTRACE_UTIL_HASH_H

#include "common/abi/base.h"

#define KTRACE_HASH_START 0xcbf29ce484222325

static inline __u64 ktrace_hash_word(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* FNV-1a. */
static inline __u64 ktrace_hash_bytes(__u64 hash, const void *data, size_t length)
{
	const __u8 *bytes = data;

	while (length--)
		hash = (hash ^ *bytes++) * 0x100000001b3;
	return hash;
}

#endif
