// SPDX-License-Identifier: MIT
/*
 * Finds the function that one of our wrappers stands in for. dlsym() would do, but it is wrapped
 * itself, it allocates, and it clears the program's dlerror(). This calls nothing, so it also works
 * for a sanitizer that is still starting up.
 */
#include <link.h>

#include "func.h"

#define VERSION_HIDDEN 0x8000

#ifdef __GLIBC__

#pragma weak _DYNAMIC

struct gnu_hash {
	__u32 buckets;
	__u32 first_symbol;
	__u32 bloom_words;
	__u32 bloom_shift;
	ElfW(Addr) bloom[];
};

/* The loader has relocated these addresses in most objects, but not in all. */
static const void *table_of(const struct link_map *map, long tag)
{
	const ElfW(Dyn) *entry = map->l_ld;

	while (entry && entry->d_tag && entry->d_tag != tag)
		entry++;
	if (!entry || !entry->d_tag)
		return NULL;
	return (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
}

static bool is_equal(const char *a, const char *b)
{
	while (*a && *a == *b) {
		a++;
		b++;
	}
	return *a == *b;
}

static void *find_in(const struct link_map *map, const char *name)
{
	const struct gnu_hash *table = table_of(map, DT_GNU_HASH);
	const ElfW(Half) *versions = table_of(map, DT_VERSYM);
	const ElfW(Sym) *symbols = table_of(map, DT_SYMTAB);
	const char *strings = table_of(map, DT_STRTAB), *at;
	const __u32 *buckets, *chains;
	__u32 hash = 5381, i;

	if (!table || !table->buckets)
		return NULL;
	for (at = name; *at; at++)
		hash = hash * 33 + *at;
	buckets = (const __u32 *)(table->bloom + table->bloom_words);
	chains = buckets + table->buckets;
	/* An odd entry ends its chain. */
	for (i = buckets[hash % table->buckets]; i;
	     i = chains[i - table->first_symbol] & 1 ? 0 : i + 1) {
		if (symbols[i].st_shndx != SHN_UNDEF &&
		    ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
		    !(versions && versions[i] & VERSION_HIDDEN) &&
		    is_equal(strings + symbols[i].st_name, name))
			return (void *)(map->l_addr + symbols[i].st_value);
	}
	return NULL;
}

static void *find_next(const char *name)
{
	const struct link_map *map;
	bool is_behind_us = false;

	/* The walk needs no lock: it ends among the objects that came with the program, which stay. */
	for (map = _r_debug.r_map; map && _DYNAMIC; map = map->l_next) {
		void *found = map->l_ld == _DYNAMIC ? NULL : find_in(map, name);

		/* If dlopen() loaded us, libc comes before us. */
		if (found && (is_behind_us || find_in(map, "gnu_get_libc_version")))
			return found;
		is_behind_us |= map->l_ld == _DYNAMIC;
	}
	return NULL;
}

#else

static void *find_next(const char *name)
{
	(void)name;
	return NULL;
}

#endif

void *ktrace_next_symbol(void **cache, const char *name)
{
	if (!ktrace_load(cache))
		ktrace_store(cache, find_next(name));
	return ktrace_load(cache);
}
