/* SPDX-License-Identifier: MIT */
/* Names the functions that one producer's calls and returns give by address. */
#ifndef KTRACE_READ_FUNC_H
#define KTRACE_READ_FUNC_H

#include "catalog.h"
#include "common/chunk.h"
#include "symbols/namer.h"

/* Zeroed, it is empty. */
struct ktrace_functions {
	struct ktrace_buffer blobs[KTRACE_BLOB_KINDS_]; /* as the trace gave them: untrusted */
	struct ktrace_map types[2]; /* of calls and of returns, by function word */
	struct ktrace_map symbols; /* 1 + an offset in their blob, by function word */
	size_t indexed; /* bytes of that blob */
	struct ktrace_namer namer; /* for traces that carry no symbols */
};

/* A call or a return. */
struct ktrace_function_record {
	const struct ktrace_read_type *site; /* its schema's type */
	__u64 address;
	__u64 time; /* on the producer's clock */
	__u32 pid;
};

/* The site's type, named after the function. NULL when memory runs out. */
const struct ktrace_read_type *ktrace_functions_type(struct ktrace_functions *functions,
						     struct ktrace_catalog *catalog,
						     const struct ktrace_function_record *record);
void ktrace_functions_clear(struct ktrace_functions *functions);

/* The types that have been made for @site so far, by function word. */
static inline const struct ktrace_map *ktrace_functions_types(
	const struct ktrace_functions *functions, const struct ktrace_read_type *site)
{
	return &functions->types[site->kind == KTRACE_READ_END];
}

#endif
