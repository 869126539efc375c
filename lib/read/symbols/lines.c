// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "lines.h"

/* clang writes no .debug_aranges, so the units are indexed here. */
struct range {
	Dwarf_Addr start;
	Dwarf_Addr end;
	Dwarf_Die unit;
};

static int by_start(const void *a, const void *b)
{
	const struct range *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

static int holds(const void *key, const void *item)
{
	const struct range *range = item;
	const __u64 *address = key;

	return (*address >= range->end) - (*address < range->start);
}

bool ktrace_source_lines_open(struct ktrace_source_lines *lines, Elf *elf)
{
	struct range range;
	Dwarf_CU *unit = NULL;
	Dwarf_Addr base;

	lines->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	if (!lines->dwarf)
		return false;
	while (!dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &range.unit, NULL)) {
		ptrdiff_t at = 0;

		/* The linker leaves code that it dropped at address 0. */
		while ((at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0) {
			if (range.start && ktrace_buffer_add(&lines->ranges, &range, sizeof(range)))
				break;
		}
	}
	if (lines->ranges.length)
		qsort(lines->ranges.data, lines->ranges.length / sizeof(range), sizeof(range),
		      by_start);
	return true;
}

void ktrace_source_lines_close(struct ktrace_source_lines *lines)
{
	dwarf_end(lines->dwarf);
	ktrace_buffer_clear(&lines->ranges);
}

/* Of an address's rows, the first is the function's own; later ones are of inlined code. */
static Dwarf_Line *first_row(Dwarf_Lines *rows, size_t count, __u64 address)
{
	size_t low = 0, high = count;
	Dwarf_Addr found = 0;
	bool ends = false;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		Dwarf_Line *row = dwarf_onesrcline(rows, middle);

		dwarf_lineaddr(row, &found);
		dwarf_lineendsequence(row, &ends);
		if (found < address || (found == address && ends))
			low = middle + 1;
		else
			high = middle;
	}
	return dwarf_onesrcline(rows, low);
}

void ktrace_source_lines_locate(const struct ktrace_source_lines *lines,
				struct ktrace_symbol *symbol)
{
	struct range *range = NULL;
	Dwarf_Lines *rows;
	const char *file;
	Dwarf_Line *row;
	size_t count;
	int line;

	if (lines->ranges.length)
		range = bsearch(&symbol->address, lines->ranges.data,
				lines->ranges.length / sizeof(*range), sizeof(*range), holds);
	if (!range || dwarf_getsrclines(&range->unit, &rows, &count))
		return;
	row = first_row(rows, count, symbol->address);
	file = dwarf_linesrc(row, NULL, NULL);
	if (!file || dwarf_lineno(row, &line))
		return;
	symbol->file = file;
	symbol->line = line;
}
