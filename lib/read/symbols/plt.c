// SPDX-License-Identifier: MIT
#include "common/abi/base.h"
#include "plt.h"

#define STUB_SIZE 16

#define X86_ENDBR64 "\xf3\x0f\x1e\xfa"
#define X86_BND_PREFIX 0xf2
#define X86_JUMP_INDIRECT "\xff\x25"
#define ARM64_BTI_C 0xd503245f

/* Copies the code at @address, if that is in a section such as .plt, .plt.sec or .iplt. */
static bool read_stub(Elf *elf, GElf_Addr address, __u8 code[STUB_SIZE])
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	while ((section = elf_nextscn(elf, section))) {
		const Elf_Data *data;
		const char *name;
		GElf_Shdr header;
		GElf_Addr offset;

		if (!gelf_getshdr(section, &header) || address - header.sh_addr >= header.sh_size)
			continue;
		name = elf_strptr(elf, names, header.sh_name);
		data = name && strstr(name, "plt") ? elf_getdata(section, NULL) : NULL;
		offset = address - header.sh_addr;
		if (!data || !data->d_buf || offset >= data->d_size)
			continue;
		memcpy(code, (const __u8 *)data->d_buf + offset,
		       ktrace_min(data->d_size - offset, STUB_SIZE));
		return true;
	}
	return false;
}

/* jmp *slot(%rip) */
static GElf_Addr x86_slot(const __u8 *code, GElf_Addr address)
{
	size_t at = memcmp(code, X86_ENDBR64, 4) ? 0 : 4;
	__s32 distance;

	at += code[at] == X86_BND_PREFIX;
	if (memcmp(code + at, X86_JUMP_INDIRECT, 2))
		return 0;
	memcpy(&distance, code + at + 2, sizeof(distance));
	return address + at + 2 + sizeof(distance) + distance;
}

/* adrp x16, page; ldr x17, [x16, offset] */
static GElf_Addr arm64_slot(const __u8 *code, GElf_Addr address)
{
	__u32 words[STUB_SIZE / 4], adrp, ldr;
	size_t at;
	__s64 pages;

	memcpy(words, code, sizeof(words));
	at = words[0] == ARM64_BTI_C;
	adrp = words[at];
	ldr = words[at + 1];
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	pages = (__s64)((__s32)(adrp << 8) >> 13) * 4 + (adrp >> 29 & 3);
	return (address + 4 * at) / 4096 * 4096 + pages * 4096 + (GElf_Addr)(ldr >> 10 & 0xfff) * 8;
}

/* The function with several versions whose resolver is at @resolver. */
static const char *indirect_name(Elf *elf, GElf_Addr resolver)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section))) {
		GElf_Shdr header;
		GElf_Sym symbol;
		int i;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		for (i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC &&
			    symbol.st_value == resolver)
				return elf_strptr(elf, header.sh_link, symbol.st_name);
		}
	}
	return NULL;
}

static const char *symbol_name(Elf *elf, size_t table, int index)
{
	Elf_Scn *section = elf_getscn(elf, table);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) ||
	    !gelf_getsym(elf_getdata(section, NULL), index, &symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static const char *slot_name(Elf *elf, Elf *debug, GElf_Addr slot)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section))) {
		GElf_Rela relocation;
		GElf_Shdr header;
		int i;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
			continue;
		for (i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++) {
			if (relocation.r_offset != slot)
				continue;
			if (GELF_R_SYM(relocation.r_info))
				return symbol_name(elf, header.sh_link,
						   (int)GELF_R_SYM(relocation.r_info));
			return indirect_name(elf, relocation.r_addend) ?:
				       indirect_name(debug, relocation.r_addend);
		}
	}
	return NULL;
}

const char *ktrace_plt_name(Elf *elf, Elf *debug, GElf_Addr address)
{
	__u8 code[STUB_SIZE] = { 0 };
	GElf_Ehdr header;
	GElf_Addr slot;

	if (!gelf_getehdr(elf, &header) || !read_stub(elf, address, code))
		return NULL;
	slot = header.e_machine == EM_AARCH64 ? arm64_slot(code, address) : x86_slot(code, address);
	return slot ? slot_name(elf, debug, slot) : NULL;
}
