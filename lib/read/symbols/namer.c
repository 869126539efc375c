// SPDX-License-Identifier: MIT
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "namer.h"

/* Each holds up to two descriptors. */
#define MAX_FILES 128

struct file {
	struct ktrace_elf *elf; /* NULL if it is gone, or has changed */
	struct ktrace_loaded_object entry;
	char path[];
};

static const char *path_of(const struct ktrace_loaded_object *entry)
{
	return (const char *)(entry + 1);
}

static const struct ktrace_loaded_object *find_entry(const struct ktrace_buffer *objects,
						     __u32 number)
{
	__u64 offset = KTRACE_OBJECT_OFFSET(number);
	const struct ktrace_loaded_object *entry;

	if (!number || offset + sizeof(*entry) > objects->length)
		return NULL;
	entry = (const void *)(objects->data + offset);
	if (entry->size <= sizeof(*entry) || entry->size > objects->length - offset ||
	    entry->size > 2 * PATH_MAX || entry->id_length > KTRACE_MAX_BUILD_ID ||
	    !memchr(path_of(entry), 0, entry->size - sizeof(*entry)))
		return NULL;
	return entry;
}

/* No name is better than another build's. */
static bool is_loaded_file(const struct ktrace_elf *elf, const struct ktrace_loaded_object *entry)
{
	const struct stat *st = ktrace_elf_stat(elf);
	const __u8 *id;

	if (entry->id_length)
		return ktrace_elf_build_id(elf, &id) == entry->id_length &&
		       !memcmp(id, entry->id, entry->id_length);
	return (__u64)st->st_size == entry->file_size &&
	       st->st_mtim.tv_sec * 1000000000ULL + st->st_mtim.tv_nsec == entry->file_time;
}

static struct ktrace_elf *try_path(const char *path, const struct ktrace_loaded_object *entry)
{
	struct ktrace_elf *elf;

	if (ktrace_elf_open(&elf, path))
		return NULL;
	if (is_loaded_file(elf, entry))
		return elf;
	ktrace_elf_close(elf);
	return NULL;
}

/* A process that still runs may be in a jail, or may have outlived its file. */
static struct ktrace_elf *open_object(const struct ktrace_loaded_object *entry, __u32 pid)
{
	struct ktrace_elf *elf = try_path(path_of(entry), entry);
	char path[PATH_MAX];

	if (!elf && pid) {
		snprintf(path, sizeof(path), "/proc/%u/root%s", pid, path_of(entry));
		elf = try_path(path, entry);
	}
	if (!elf && pid) {
		snprintf(path, sizeof(path), "/proc/%u/exe", pid);
		elf = try_path(path, entry);
	}
	if (!elf)
		ktrace_elf_open_by_id(&elf, entry->id, entry->id_length);
	return elf;
}

static void free_file(void *item)
{
	struct file *file = item;

	ktrace_elf_close(file->elf);
	free(file);
}

static struct ktrace_elf *get_elf(struct ktrace_namer *namer,
				  const struct ktrace_loaded_object *entry, __u32 pid)
{
	struct file *file;
	size_t i;

	for (i = 0; i < namer->files.count; i++) {
		file = namer->files.items[i];
		if (!memcmp(&file->entry, entry, sizeof(*entry)) &&
		    !strcmp(file->path, path_of(entry)))
			return file->elf;
	}
	if (namer->files.count == MAX_FILES)
		ktrace_namer_clear(namer);
	file = calloc(1, sizeof(*file) + entry->size);
	if (!file || ktrace_array_add(&namer->files, file)) {
		free(file);
		return NULL;
	}
	file->entry = *entry;
	memcpy(file->path, path_of(entry), entry->size - sizeof(*entry));
	file->elf = open_object(entry, pid);
	return file->elf;
}

const struct ktrace_symbol *ktrace_namer_find(struct ktrace_namer *namer,
					      const struct ktrace_buffer *objects, __u32 pid,
					      __u64 word)
{
	const struct ktrace_loaded_object *entry = find_entry(objects,
							      KTRACE_FUNCTION_OBJECT(word));
	struct ktrace_elf *elf = entry ? get_elf(namer, entry, pid) : NULL;
	__u64 address = entry ? KTRACE_FUNCTION_ADDRESS(word) : word;
	const struct ktrace_symbol *symbol = elf ? ktrace_elf_find(elf, address) : NULL;

	if (symbol)
		return symbol;
	snprintf(namer->text, sizeof(namer->text), "%.255s%s%#llx",
		 entry ? basename(path_of(entry)) : "", entry ? "+" : "", address);
	namer->unknown = (struct ktrace_symbol){ address, 0, namer->text, "", 0 };
	return &namer->unknown;
}

void ktrace_namer_clear(struct ktrace_namer *namer)
{
	ktrace_array_clear(&namer->files, free_file);
}
