/* SPDX-License-Identifier: MIT */
/*
 * Names for the stubs in a PLT. Where a program takes the address of a library's function or of one
 * with several versions, it may get a stub's. A stub jumps through a slot, and the relocation that
 * fills the slot names the function.
 */
#ifndef KTRACE_READ_SYMBOLS_PLT_H
#define KTRACE_READ_SYMBOLS_PLT_H

#include <gelf.h>

/* The mangled name for the stub at @address, or NULL. @debug, its debug file, may be NULL. */
const char *ktrace_plt_name(Elf *elf, Elf *debug, GElf_Addr address);

#endif
