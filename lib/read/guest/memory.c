// SPDX-License-Identifier: MIT
/* Finding the recorder's buffer in a guest's memory, where it starts on a page. */
#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "buffer.h"
#include "header.h"

#define MAX_SEGMENTS 4096

static bool is_buffer(int fd, __u64 offset)
{
	struct ktrace_guest_header header;

	return !ktrace_guest_header_read(&header, fd, offset) &&
	       !(header.flags & KTRACE_GUEST_HEADER_DUMP);
}

/* Most of a large guest's memory may be holes. */
static int search(int fd, __u64 start, __u64 end, __u64 *offset)
{
	for (__u64 at = start; at < end;) {
		off_t data = lseek(fd, (off_t)at, SEEK_DATA), hole;

		if (data < 0 && errno == ENXIO)
			break;
		hole = data < 0 ? -1 : lseek(fd, data, SEEK_HOLE);
		if (data > (off_t)at)
			at += ktrace_round_up(data - at, KTRACE_GUEST_PAGE);
		for (; at < ktrace_min(hole, end); at += KTRACE_GUEST_PAGE) {
			if (is_buffer(fd, at)) {
				*offset = at;
				return 0;
			}
		}
	}
	return -ENOENT;
}

static int search_core(int fd, const Elf64_Ehdr *core, __u64 size, __u64 *offset)
{
	/* Segments that overlap must not multiply the work. */
	__u64 budget = size;

	for (__u32 i = 0; i < ktrace_min(core->e_phnum, MAX_SEGMENTS); i++) {
		Elf64_Phdr segment;
		__u64 length;

		ktrace_guest_read(fd, &segment, sizeof(segment),
				  core->e_phoff + i * sizeof(segment));
		if (segment.p_type != PT_LOAD || segment.p_offset >= size)
			continue;
		length = ktrace_min(ktrace_min(segment.p_filesz, size - segment.p_offset), budget);
		budget -= length;
		if (!search(fd, segment.p_offset, segment.p_offset + length, offset))
			return 0;
	}
	return -ENOENT;
}

int ktrace_guest_memory_find(int fd, __u64 *offset)
{
	off_t position = lseek(fd, 0, SEEK_CUR);
	int error = -ENOENT;
	struct stat status;
	Elf64_Ehdr elf;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return -ENOENT;
	ktrace_guest_read(fd, &elf, sizeof(elf), 0);
	if (!memcmp(elf.e_ident, ELFMAG, SELFMAG)) {
		if (elf.e_ident[EI_CLASS] == ELFCLASS64 && elf.e_type == ET_CORE)
			error = search_core(fd, &elf, status.st_size, offset);
	} else if (status.st_size % KTRACE_GUEST_PAGE == 0) {
		error = search(fd, 0, status.st_size, offset);
	}
	lseek(fd, position, SEEK_SET);
	return error;
}
