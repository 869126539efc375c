/* SPDX-License-Identifier: MIT */
/* Where in the source a function starts. */
#ifndef KTRACE_READ_SYMBOLS_LINES_H
#define KTRACE_READ_SYMBOLS_LINES_H

#include <elfutils/libdw.h>

#include "elf_file.h"
#include "util/map.h"

/* Zeroed, it knows nothing. */
struct ktrace_source_lines {
	Dwarf *dwarf;
	struct ktrace_buffer ranges;
};

bool ktrace_source_lines_open(struct ktrace_source_lines *lines, Elf *elf);
void ktrace_source_lines_close(struct ktrace_source_lines *lines);
/* Sets @symbol's file and line, if they are known. */
void ktrace_source_lines_locate(const struct ktrace_source_lines *lines,
				struct ktrace_symbol *symbol);

#endif
