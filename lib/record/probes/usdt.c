// SPDX-License-Identifier: MIT
/*
 * A USDT site is a nop, and a note in the section .note.stapsdt. The note holds three addresses (the
 * site, the section .stapsdt.base as it was linked, and a semaphore or 0), and three strings (the
 * provider, the name and the arguments). Each argument is SIZE@OPERAND, in the assembler's syntax,
 * and a negative size means that it is signed. An inlined function gives one name several sites.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "probe.h"

#define NOTE_TYPE 3
#define NOTE_OWNER "stapsdt"
#define ALL_ARGUMENTS "arg1,arg2,arg3,arg4,arg5,arg6,arg7,arg8,arg9,arg10,arg11,arg12"

struct note {
	__u64 addresses[3];
	const char *provider;
	const char *name;
	const char *arguments;
};

#ifdef __aarch64__
/* x1, w1, 42, [x1] or [sp, 96]. */
static void translate(char *fetch, size_t room, const char *operand)
{
	long long number = 0;
	char base[8];
	int end = 0;

	if (sscanf(operand, "[%7[a-z0-9]]%n", base, &end) == 1 && end)
		snprintf(fetch, room, "+0(%%%s)", base);
	else if (sscanf(operand, "[%7[a-z0-9], %lli]%n", base, &number, &end) == 2 && end)
		snprintf(fetch, room, "%+lld(%%%s)", number, base);
	else if (*operand == 'x' || *operand == 'w')
		snprintf(fetch, room, "%%x%ld", strtol(operand + 1, NULL, 10));
	else if (isdigit(*operand) || *operand == '-')
		snprintf(fetch, room, "\\%lld", strtoll(operand, NULL, 0));
}
#else
/* The kernel knows only whole registers, and the older ones without their r: %eax is %ax. */
static bool whole_register(char whole[8], const char *name)
{
	static const char *const parts[][2] = {
		{ "ax", "al" },	 { "bx", "bl" },  { "cx", "cl" },  { "dx", "dl" },
		{ "si", "sil" }, { "di", "dil" }, { "bp", "bpl" }, { "sp", "spl" },
	};
	size_t i;

	if (name[0] == 'r' && isdigit(name[1]))
		return snprintf(whole, 8, "%%r%d", (int)strtol(name + 1, NULL, 10) % 100);
	name += name[0] == 'r' || name[0] == 'e';
	for (i = 0; i < KTRACE_ARRAY_SIZE(parts); i++) {
		if (!strcmp(name, parts[i][0]) || !strcmp(name, parts[i][1]))
			return snprintf(whole, 8, "%%%s", parts[i][0]);
	}
	return false;
}

/* %eax, $42 or -20(%rbp). The kernel cannot scale an index, and a global would need its symbol. */
static void translate(char *fetch, size_t room, const char *operand)
{
	char name[8], whole[8], *rest;
	long long number = strtoll(operand + (*operand == '$'), &rest, 0);
	int end = 0;

	if (*operand == '$' && rest > operand + 1)
		snprintf(fetch, room, "\\%lld", number);
	else if (sscanf(operand, "%%%7[a-z0-9]", name) == 1 && whole_register(whole, name))
		snprintf(fetch, room, "%s", whole);
	else if (sscanf(rest, "(%%%7[a-z0-9])%n", name, &end) == 1 && end &&
		 whole_register(whole, name))
		snprintf(fetch, room, "%+lld(%s)", number, whole);
}
#endif

static void parse_arguments(struct ktrace_probe_place *place, const char *text)
{
	while (*text && place->nr_arguments < KTRACE_PROBE_MAX_ARGUMENTS) {
		typeof(*place->arguments) *argument = &place->arguments[place->nr_arguments++];
		char *operand;
		long size = strtol(text, &operand, 10);

		if (*operand == '@' && labs(size) <= 8) {
			translate(argument->fetch, sizeof(argument->fetch), operand + 1);
			snprintf(argument->type, sizeof(argument->type), "%c%u",
				 size < 0 ? 's' : 'u', (unsigned int)labs(size) * 8 % 100);
		}
		/* An operand may hold a blank, after a comma. */
		for (text = operand; *text && (*text != ' ' || text[-1] == ',');)
			text++;
		text += *text == ' ';
	}
}

static bool parse_note(struct note *note, const char *data, size_t size)
{
	const char **strings[] = { &note->provider, &note->name, &note->arguments };
	size_t at = sizeof(note->addresses), i;

	if (size < at)
		return false;
	memcpy(note->addresses, data, at);
	for (i = 0; i < KTRACE_ARRAY_SIZE(strings); i++) {
		*strings[i] = data + at;
		at += strnlen(data + at, size - at) + 1;
		if (at > size)
			return false;
	}
	return true;
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	while (!elf_getshdrstrndx(elf, &names) && (section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, header) &&
		    !strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name))
			break;
	}
	return section;
}

static int add_site(struct ktrace_array *probes, const struct ktrace_image *image, const char *path,
		    const struct ktrace_probe_spec *spec, const struct note *note)
{
	struct ktrace_probe_place place = { .category = note->provider };
	struct ktrace_probe_spec named = *spec;
	char all[] = ALL_ARGUMENTS, *end = all;
	GElf_Shdr base;
	/* Prelinking moves a file, and not the addresses in its notes. */
	__u64 moved = find_section(image->elf, ".stapsdt.base", &base) ?
			      base.sh_addr - note->addresses[1] :
			      0;
	unsigned int i;

	place.address = note->addresses[0] + moved;
	place.semaphore = note->addresses[2] ? note->addresses[2] + moved : 0;
	parse_arguments(&place, note->arguments);
	if (spec->nr_arguments && spec->nr_arguments != place.nr_arguments)
		return 0;
	for (i = 0; i < place.nr_arguments; i++)
		end = strchrnul(end + 1, ',');
	*end = '\0';
	named.arguments = spec->arguments ?: all;
	return ktrace_probes_add(probes, image, path, &named, &place);
}

int ktrace_probes_find_usdt(struct ktrace_array *probes, const struct ktrace_image *image,
			    const char *path, const struct ktrace_probe_spec *spec)
{
	GElf_Shdr section;
	Elf_Data *data = elf_getdata(find_section(image->elf, ".note.stapsdt", &section), NULL);
	size_t at = 0, owner, description;
	int count = 0, result;
	struct note note;
	GElf_Nhdr header;

	while (data && (at = gelf_getnote(data, at, &header, &owner, &description))) {
		const char *bytes = data->d_buf;

		if (header.n_type != NOTE_TYPE || header.n_namesz != sizeof(NOTE_OWNER) ||
		    memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)) != 0 ||
		    !parse_note(&note, bytes + description, header.n_descsz) ||
		    strcmp(note.name, spec->symbol) != 0 ||
		    (spec->provider && strcmp(note.provider, spec->provider) != 0))
			continue;
		result = add_site(probes, image, path, spec, &note);
		if (result < 0)
			return result;
		count += result;
	}
	return count;
}
