/* SPDX-License-Identifier: MIT */
/* Names a producer's function words from the files that it had loaded, if they are still the same. */
#ifndef KTRACE_READ_SYMBOLS_NAMER_H
#define KTRACE_READ_SYMBOLS_NAMER_H

#include "elf_file.h"
#include "util/map.h"

/* Zeroed, it is empty. It may serve many producers. */
struct ktrace_namer {
	struct ktrace_array files;
	struct ktrace_symbol unknown;
	char text[320];
};

/*
 * @objects is a copy of KTRACE_AREA_OBJECTS, and is not trusted. @pid, unless 0, is a process in
 * whose root directory to look too. A function that has no name is called FILE+ADDRESS. The result
 * lasts until the next call.
 */
const struct ktrace_symbol *ktrace_namer_find(struct ktrace_namer *namer,
					      const struct ktrace_buffer *objects, __u32 pid,
					      __u64 word);
void ktrace_namer_clear(struct ktrace_namer *namer);

#endif
