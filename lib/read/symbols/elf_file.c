// SPDX-License-Identifier: MIT
#include <stdlib.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "image.h"
#include "lines.h"
#include "plt.h"
#include "util/map.h"

struct function {
	struct ktrace_symbol symbol; /* .file is NULL until somebody has asked for it */
	char *demangled;
	unsigned int rank; /* among the names of one address, the lowest wins */
};

struct ktrace_elf {
	struct ktrace_image image;
	struct ktrace_image debug;
	struct ktrace_source_lines lines;
	bool has_tried_lines;
	struct function *functions;
	size_t count;
	struct ktrace_map stubs; /* the functions that were found in the PLT, by address */
};

static Elf_Scn *find_table(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	}
	return section;
}

static int by_address(const void *a, const void *b)
{
	const struct function *x = a, *y = b;

	if (x->symbol.address != y->symbol.address)
		return x->symbol.address < y->symbol.address ? -1 : 1;
	if (x->rank != y->rank)
		return x->rank < y->rank ? -1 : 1;
	return strcmp(x->symbol.name, y->symbol.name);
}

static void sort_and_drop_aliases(struct ktrace_elf *elf)
{
	size_t i, kept = 0;

	qsort(elf->functions, elf->count, sizeof(*elf->functions), by_address);
	for (i = 0; i < elf->count; i++) {
		if (!kept ||
		    elf->functions[i].symbol.address != elf->functions[kept - 1].symbol.address)
			elf->functions[kept++] = elf->functions[i];
	}
	elf->count = kept;
}

/* Returns -ENOENT if @from has no such table. */
static int read_table(struct ktrace_elf *elf, Elf *from, GElf_Word type)
{
	GElf_Shdr header;
	Elf_Scn *section = find_table(from, type, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;
	int i;

	if (!data)
		return -ENOENT;
	elf->functions = calloc(data->d_size / sizeof(Elf32_Sym) + 1, sizeof(*elf->functions));
	if (!elf->functions)
		return -ENOMEM;
	for (i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(from, header.sh_link, symbol.st_name);

		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
		    !name || !*name)
			continue;
		elf->functions[elf->count++] = (struct function){
			.symbol = { symbol.st_value, symbol.st_size, name, NULL, 0 },
			.rank = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
		};
	}
	sort_and_drop_aliases(elf);
	return 0;
}

static int finish_open(struct ktrace_elf **result, struct ktrace_elf *elf, int err)
{
	if (!err) {
		err = read_table(elf, elf->image.elf, SHT_SYMTAB);
		if (err == -ENOENT)
			err = read_table(elf, elf->debug.elf, SHT_SYMTAB);
		if (err == -ENOENT)
			err = read_table(elf, elf->image.elf, SHT_DYNSYM);
		if (err != -ENOMEM) {
			*result = elf;
			return 0;
		}
	}
	ktrace_elf_close(elf);
	return err;
}

int ktrace_elf_open(struct ktrace_elf **result, const char *path)
{
	struct ktrace_elf *elf = calloc(1, sizeof(*elf));
	int err;

	if (!elf)
		return -ENOMEM;
	err = ktrace_image_open(&elf->image, path);
	if (!err)
		ktrace_image_open_debug(&elf->debug, &elf->image, path);
	return finish_open(result, elf, err);
}

int ktrace_elf_open_by_id(struct ktrace_elf **result, const __u8 *id, size_t length)
{
	struct ktrace_elf *elf = calloc(1, sizeof(*elf));

	if (!elf)
		return -ENOMEM;
	return finish_open(result, elf, ktrace_image_open_by_id(&elf->image, id, length));
}

static void free_stub(void *stub)
{
	free(((struct function *)stub)->demangled);
	free(stub);
}

void ktrace_elf_close(struct ktrace_elf *elf)
{
	size_t i;

	if (!elf)
		return;
	for (i = 0; i < elf->count; i++)
		free(elf->functions[i].demangled);
	free(elf->functions);
	ktrace_map_clear(&elf->stubs, free_stub);
	ktrace_source_lines_close(&elf->lines);
	ktrace_image_close(&elf->debug);
	ktrace_image_close(&elf->image);
	free(elf);
}

size_t ktrace_elf_build_id(const struct ktrace_elf *elf, const __u8 **id)
{
	*id = elf->image.id;
	return elf->image.id_length;
}

const struct stat *ktrace_elf_stat(const struct ktrace_elf *elf)
{
	return &elf->image.stat;
}

/* No name in the source has a dot: it starts a compiler's suffix, such as .constprop.0. */
static char *demangle(const char *name)
{
	char *plain = name[0] == '_' ? cplus_demangle(name, DMGL_AUTO) : NULL;
	const char *dot = strchr(name + 1, '.');

	return plain || !dot ? plain : strndup(name, dot - name);
}

const struct ktrace_symbol *ktrace_elf_function(struct ktrace_elf *elf, size_t index)
{
	struct function *function;

	if (index >= elf->count)
		return NULL;
	function = &elf->functions[index];
	if (function->symbol.file)
		return &function->symbol;
	if (!elf->has_tried_lines && !ktrace_source_lines_open(&elf->lines, elf->image.elf))
		ktrace_source_lines_open(&elf->lines, elf->debug.elf);
	elf->has_tried_lines = true;
	function->demangled = demangle(function->symbol.name);
	if (function->demangled)
		function->symbol.name = function->demangled;
	function->symbol.file = "";
	ktrace_source_lines_locate(&elf->lines, &function->symbol);
	return &function->symbol;
}

static const struct ktrace_symbol *find_stub(struct ktrace_elf *elf, __u64 address)
{
	struct function *stub = ktrace_map_get(&elf->stubs, address);
	const char *name;

	if (stub)
		return &stub->symbol;
	name = ktrace_plt_name(elf->image.elf, elf->debug.elf, address);
	stub = name && *name ? calloc(1, sizeof(*stub)) : NULL;
	if (!stub || ktrace_map_set(&elf->stubs, address, stub)) {
		free(stub);
		return NULL;
	}
	stub->demangled = demangle(name);
	stub->symbol = (struct ktrace_symbol){ address, 0, stub->demangled ?: name, "", 0 };
	return &stub->symbol;
}

const struct ktrace_symbol *ktrace_elf_find(struct ktrace_elf *elf, __u64 address)
{
	size_t low = 0, high = elf->count;
	const struct ktrace_symbol *symbol;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (elf->functions[middle].symbol.address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return find_stub(elf, address);
	symbol = &elf->functions[low - 1].symbol;
	if (address - symbol->address >= ktrace_max(symbol->size, 1))
		return find_stub(elf, address);
	return ktrace_elf_function(elf, low - 1);
}
