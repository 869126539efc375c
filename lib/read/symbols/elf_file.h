/* SPDX-License-Identifier: MIT */
/* The functions of an ELF file, by the addresses that the linker gave them. */
#ifndef KTRACE_READ_SYMBOLS_ELF_FILE_H
#define KTRACE_READ_SYMBOLS_ELF_FILE_H

#include <sys/stat.h>

#include "common/abi/base.h"

struct ktrace_elf;

/* No string is NULL. */
struct ktrace_symbol {
	__u64 address;
	__u64 size;
	const char *name; /* demangled, without parameters */
	const char *file; /* empty without debug information */
	__u32 line;
};

/*
 * Opens an executable, a shared object or a debug file, and the separate debug file that belongs to
 * it. -ENOEXEC says that it is not ELF.
 */
int ktrace_elf_open(struct ktrace_elf **result, const char *path);
/* Opens the debug file for a build ID, where the object itself is gone. */
int ktrace_elf_open_by_id(struct ktrace_elf **result, const __u8 *id, size_t length);
void ktrace_elf_close(struct ktrace_elf *elf);

/* Returns the build ID's length, which is 0 for none. */
size_t ktrace_elf_build_id(const struct ktrace_elf *elf, const __u8 **id);
const struct stat *ktrace_elf_stat(const struct ktrace_elf *elf);

/* The function that holds @address, or NULL. It lasts until the file is closed. */
const struct ktrace_symbol *ktrace_elf_find(struct ktrace_elf *elf, __u64 address);
/* Each function in order of address, and NULL after the last. */
const struct ktrace_symbol *ktrace_elf_function(struct ktrace_elf *elf, size_t index);

#endif
