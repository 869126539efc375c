// SPDX-License-Identifier: MIT
#include <elf.h>

#include "common/format/text.h"
#include "names.h"

/* Of one address's names, the one that readers show comes first. */
static bool precedes(const struct ktrace_name *a, const struct ktrace_name *b)
{
	if (a->address != b->address)
		return a->address < b->address;
	if (a->is_local != b->is_local)
		return b->is_local;
	return strcmp(a->symbol, b->symbol) < 0;
}

static void swap(struct ktrace_name *a, struct ktrace_name *b)
{
	struct ktrace_name held = *a;

	*a = *b;
	*b = held;
}

static void sift(struct ktrace_name *heap, size_t at, size_t count)
{
	size_t child;

	for (; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(&heap[child], &heap[child + 1]);
		if (!precedes(&heap[at], &heap[child]))
			break;
		swap(&heap[at], &heap[child]);
	}
}

/* Not qsort(), which allocates. */
static void sort(struct ktrace_name *table, size_t count)
{
	size_t i;

	for (i = count / 2; i--;)
		sift(table, i, count);
	for (i = count; i-- > 1;) {
		swap(&table[0], &table[i]);
		sift(table, 0, i);
	}
}

static void read_symbols(struct ktrace_names *names)
{
	const Elf64_Sym *symbols = (const void *)names->symbols.data;
	size_t i, count = 0;

	for (i = 0; i < names->symbols.size / sizeof(*symbols); i++) {
		const char *symbol = ktrace_slice_string(&names->strings, symbols[i].st_name);

		if (ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC ||
		    symbols[i].st_shndx == SHN_UNDEF || !symbol || !*symbol)
			continue;
		names->table[count++] = (struct ktrace_name){
			.address = symbols[i].st_value,
			.size = symbols[i].st_size,
			.is_local = ELF64_ST_BIND(symbols[i].st_info) == STB_LOCAL,
			.symbol = symbol,
		};
	}
	sort(names->table, count);
	names->count = 0;
	for (i = 0; i < count; i++) {
		if (!i || names->table[i].address != names->table[names->count - 1].address)
			names->table[names->count++] = names->table[i];
	}
}

void ktrace_names_prepare(struct ktrace_names *names, bool with_paths)
{
	if (!names->is_prepared && names->table)
		read_symbols(names);
	/* Pairs with ktrace_names_are_prepared(). */
	__atomic_store_n(&names->is_prepared, true, __ATOMIC_RELEASE);
	if (with_paths && !names->has_paths && names->count) {
		ktrace_names_read_lines(names);
		names->has_paths = true;
	}
}

struct ktrace_name *ktrace_names_from(const struct ktrace_names *names, __u64 address)
{
	size_t low = 0, high = names->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (names->table[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return names->table + low;
}

const struct ktrace_name *ktrace_names_find(const struct ktrace_names *names, __u64 address)
{
	const struct ktrace_name *name;

	if (!names->count)
		return NULL;
	name = ktrace_names_from(names, address + 1);
	if (name-- == names->table)
		return NULL;
	return address - name->address < ktrace_max(name->size, 1) ? name : NULL;
}

void ktrace_name_path(char *path, size_t room, const struct ktrace_name *name)
{
	struct ktrace_text text = { .data = path, .room = room - 1 };
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(name->path); i++) {
		const char *part = name->path[i];

		if (!part)
			continue;
		while (part[0] == '.' && part[1] == '/')
			part += 2;
		if (*part == '/')
			text.length = 0;
		else if (!*part || !strcmp(part, "."))
			continue;
		else if (text.length)
			ktrace_text_char(&text, '/');
		ktrace_text_string(&text, part);
	}
	path[text.length] = '\0';
}
