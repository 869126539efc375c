// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "probe.h"

#ifdef __aarch64__
static const char *const argument_registers[] = { "%x0", "%x1", "%x2", "%x3", "%x4", "%x5" };
#else
static const char *const argument_registers[] = { "%di", "%si", "%dx", "%cx", "%r8", "%r9" };
#endif

/* uprobe_events takes offsets in the file. Returns 0 for an address that has none. */
static __u64 file_offset(const struct ktrace_image *image, __u64 address)
{
	GElf_Phdr segment;
	int i;

	for (i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	}
	return 0;
}

static int print_fetch(FILE *out, const char *text, const struct ktrace_probe_place *place)
{
	fputc(' ', out);
	for (; *text; text++) {
		unsigned int index = text[1] - '1';

		if (*text != '$' || !isdigit(text[1])) {
			fputc(*text, out);
		} else if (index < place->nr_arguments) {
			fputs(place->arguments[index].fetch, out);
			text++;
		} else {
			return -EINVAL;
		}
	}
	return 0;
}

/* @type may be NULL. */
static int print_argument(FILE *out, const char *name, const char *type,
			  const struct ktrace_probe_place *place, unsigned int index)
{
	if (index >= place->nr_arguments)
		return -EINVAL;
	if (!strcmp(name, "_") || !*place->arguments[index].fetch)
		return 0;
	if (type && !strcmp(type, "string"))
		fprintf(out, " %s=+0(%s):string", name, place->arguments[index].fetch);
	else
		fprintf(out, " %s=%s:%s", name, place->arguments[index].fetch,
			type ?: place->arguments[index].type);
	return 0;
}

static int print_arguments(FILE *out, const char *list, const struct ktrace_probe_place *place)
{
	char *copy = strdup(list), *rest, *item;
	unsigned int index = 0;
	int error = copy ? 0 : -ENOMEM;

	for (rest = copy; !error && (item = strtok_r(rest, ", \t\n", &rest));) {
		const char *name = strchr(item, '=') ? NULL : strsep(&item, ":");

		if (name)
			error = print_argument(out, name, item, place, index++);
		else
			error = print_fetch(out, item, place);
	}
	free(copy);
	return error;
}

static void free_probe(void *item)
{
	struct ktrace_probe *probe = item;

	free(probe->category);
	free(probe->name);
	free(probe->definition);
	free(probe);
}

/* The kernel takes only C's names for its events, and a compiler's clones have dots. */
static char *event_name(const char *symbol)
{
	char *name = strdup(symbol), *at;

	for (at = name; at && *at; at++) {
		if (!isalnum(*at))
			*at = '_';
	}
	return name;
}

int ktrace_probes_add(struct ktrace_array *probes, const struct ktrace_image *image,
		      const char *path, const struct ktrace_probe_spec *spec,
		      const struct ktrace_probe_place *place)
{
	__u64 offset = file_offset(image, place->address);
	struct ktrace_probe *probe;
	size_t length;
	FILE *out;
	int error;

	if (!offset)
		return 0;
	probe = calloc(1, sizeof(*probe));
	out = probe ? open_memstream(&probe->definition, &length) : NULL;
	if (!out) {
		free(probe);
		return -ENOMEM;
	}
	fprintf(out, "%s:%#llx", path, offset);
	if (place->semaphore && file_offset(image, place->semaphore))
		fprintf(out, "(%#llx)", file_offset(image, place->semaphore));
	error = print_arguments(out, spec->arguments ?: "", place);
	probe->category = strdup(spec->category ?: place->category);
	probe->name = event_name(spec->name ?: spec->symbol);
	probe->filter = spec->filter;
	probe->is_return = spec->is_return;
	if (fclose(out) || !probe->category || !probe->name)
		error = -ENOMEM;
	error = error ?: ktrace_array_add(probes, probe);
	if (error)
		free_probe(probe);
	return error ?: 1;
}

/* The address of the function @name in the table of type @type, or 0. */
static __u64 find_symbol(Elf *elf, unsigned int type, const char *name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;
	int i;

	while ((section = elf_nextscn(elf, section))) {
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == type ?
					 elf_getdata(section, NULL) :
					 NULL;

		for (i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
			    symbol.st_shndx != SHN_UNDEF &&
			    !strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", name))
				return symbol.st_value;
		}
	}
	return 0;
}

int ktrace_probes_find_function(struct ktrace_array *probes, const struct ktrace_image *image,
				const char *path, const struct ktrace_probe_spec *spec)
{
	struct ktrace_probe_place place = { .category = "probe" };
	size_t i;

	place.address = find_symbol(image->elf, SHT_DYNSYM, spec->symbol) ?:
				find_symbol(image->elf, SHT_SYMTAB, spec->symbol);
	if (!place.address)
		return 0;
	/* At a return, the registers no longer hold the arguments. */
	for (i = 0; !spec->is_return && i < KTRACE_ARRAY_SIZE(argument_registers); i++) {
		snprintf(place.arguments[i].fetch, sizeof(place.arguments[i].fetch), "%s",
			 argument_registers[i]);
		strcpy(place.arguments[i].type, "x64");
		place.nr_arguments++;
	}
	return ktrace_probes_add(probes, image, path, spec, &place);
}

void ktrace_probes_clear(struct ktrace_array *probes)
{
	ktrace_array_clear(probes, free_probe);
}
