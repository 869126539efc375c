/* SPDX-License-Identifier: MIT */
/* What fuzz targets share. */
#ifndef KTRACE_FUZZ_H
#define KTRACE_FUZZ_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <ktrace/read.h>

#define FUZZ_ASSERT(condition)   \
	((condition) ? (void)0 : \
		       (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A path at which @data can be opened, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* Reads all events, touches all that they point to, and returns how many are named @name. */
size_t fuzz_drain(struct ktrace_reader *reader, const char *name);

/* Both of the above, for an input that needs no settings. */
void fuzz_read(const uint8_t *data, size_t size);

#endif
