// SPDX-License-Identifier: MIT
/* Maps an object's file, and finds the sections that name its functions. */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/format/text.h"
#include "names.h"

static struct ktrace_slice part(const struct ktrace_slice *file, __u64 offset, __u64 size)
{
	if (!file->data || offset > file->size || size > file->size - offset)
		return (struct ktrace_slice){ NULL, 0 };
	return (struct ktrace_slice){ file->data + offset, size };
}

const char *ktrace_slice_string(const struct ktrace_slice *slice, __u64 offset)
{
	if (offset >= slice->size || !memchr(slice->data + offset, 0, slice->size - offset))
		return NULL;
	return (const char *)slice->data + offset;
}

static void unmap(struct ktrace_slice *file)
{
	if (file->data && !ktrace_load(&ktrace_quiet))
		munmap((void *)file->data, file->size);
	*file = (struct ktrace_slice){ NULL, 0 };
}

static bool map(struct ktrace_slice *file, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	void *data = MAP_FAILED;
	struct stat st;

	if (fd < 0)
		return false;
	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && st.st_size >= (off_t)sizeof(Elf64_Ehdr))
		data = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (data == MAP_FAILED)
		return false;
	*file = (struct ktrace_slice){ data, st.st_size };
	if (memcmp(data, ELFMAG, SELFMAG) != 0 || file->data[EI_CLASS] != ELFCLASS64)
		unmap(file);
	return file->data;
}

/* Empty if there is none, or it is compressed. */
static struct ktrace_slice section(const struct ktrace_slice *file, const char *name)
{
	const Elf64_Ehdr *header = (const void *)file->data;
	struct ktrace_slice none = { NULL, 0 }, labels;
	const Elf64_Shdr *all;
	size_t i;

	if (!header || header->e_shoff % 8 || header->e_shstrndx >= header->e_shnum)
		return none;
	all = (const void *)part(file, header->e_shoff, header->e_shnum * sizeof(*all)).data;
	if (!all)
		return none;
	labels = part(file, all[header->e_shstrndx].sh_offset, all[header->e_shstrndx].sh_size);
	for (i = 0; i < header->e_shnum; i++) {
		const char *label = ktrace_slice_string(&labels, all[i].sh_name);

		if (label && !strcmp(label, name) && all[i].sh_type != SHT_NOBITS &&
		    !(all[i].sh_flags & SHF_COMPRESSED))
			return part(file, all[i].sh_offset, all[i].sh_size);
	}
	return none;
}

static bool map_debug(struct ktrace_slice *debug, struct ktrace_text *path,
		      const struct ktrace_build_id *id)
{
	struct ktrace_slice note;

	ktrace_text_char(path, '\0');
	path->length = 0;
	if (path->cut || !map(debug, path->data))
		return false;
	note = section(debug, ".note.gnu.build-id");
	if (id->length &&
	    (note.size < id->length || !memmem(note.data, note.size, id->bytes, id->length)))
		unmap(debug);
	return debug->data;
}

/* Looks where readers do. */
static void find_debug(struct ktrace_names *names, const char *object,
		       const struct ktrace_build_id *id)
{
	const char *root = secure_getenv("KTRACE_DEBUG_DIR") ?: "", *slash = strrchr(object, '/');
	const char *const places[][2] = { { "", "" },
					  { "", ".debug/" },
					  { *root ? root : "/usr/lib/debug", "" } };
	struct ktrace_slice link = section(&names->files[0], ".gnu_debuglink");
	static char buffer[PATH_MAX];
	struct ktrace_text path = { .data = buffer, .room = sizeof(buffer) };
	size_t i;

	ktrace_text_string(&path, places[2][0]);
	ktrace_text_string(&path, "/.build-id/");
	for (i = 0; i < id->length; i++) {
		ktrace_text_char(&path, "0123456789abcdef"[id->bytes[i] >> 4]);
		ktrace_text_char(&path, "0123456789abcdef"[id->bytes[i] & 15]);
		ktrace_text_string(&path, i ? "" : "/");
	}
	ktrace_text_string(&path, ".debug");
	if (map_debug(&names->files[1], &path, id) || !ktrace_slice_string(&link, 0))
		return;
	for (i = 0; slash && i < KTRACE_ARRAY_SIZE(places); i++) {
		ktrace_text_string(&path, places[i][0]);
		ktrace_text_add(&path, object, slash + 1 - object);
		ktrace_text_string(&path, places[i][1]);
		ktrace_text_string(&path, (const char *)link.data);
		if (map_debug(&names->files[1], &path, id))
			return;
	}
}

static bool take_symbols(struct ktrace_names *names, int file, const char *table,
			 const char *strings)
{
	names->symbols = section(&names->files[file], table);
	names->strings = section(&names->files[file], strings);
	if ((uintptr_t)names->symbols.data % 8)
		names->symbols.size = 0;
	return names->symbols.size;
}

static bool take_lines(struct ktrace_names *names, int file)
{
	names->lines = section(&names->files[file], ".debug_line");
	names->line_strings = section(&names->files[file], ".debug_line_str");
	names->debug_strings = section(&names->files[file], ".debug_str");
	return names->lines.size;
}

static size_t table_bytes(const struct ktrace_names *names)
{
	return names->symbols.size / sizeof(Elf64_Sym) * sizeof(*names->table);
}

void ktrace_names_open(struct ktrace_names *names, const char *path,
		       const struct ktrace_build_id *id)
{
	struct ktrace_slice on_disk;
	void *table;

	if (!map(&names->files[0], path))
		return;
	on_disk = part(&names->files[0], id->offset, id->length);
	if (id->length && (!on_disk.data || memcmp(on_disk.data, id->bytes, id->length) != 0)) {
		unmap(&names->files[0]);
		return;
	}
	if (!take_lines(names, 0)) {
		find_debug(names, path, id);
		take_lines(names, 1);
	}
	if (!take_symbols(names, 0, ".symtab", ".strtab") &&
	    !take_symbols(names, 1, ".symtab", ".strtab") &&
	    !take_symbols(names, 0, ".dynsym", ".dynstr"))
		return;
	table = mmap(NULL, table_bytes(names), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	names->table = table == MAP_FAILED ? NULL : table;
}

void ktrace_names_close(struct ktrace_names *names)
{
	struct ktrace_slice table = { (const __u8 *)names->table, table_bytes(names) };

	unmap(&table);
	unmap(&names->files[0]);
	unmap(&names->files[1]);
	memset(names, 0, sizeof(*names));
}
