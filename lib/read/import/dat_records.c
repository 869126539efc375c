// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "dat_records.h"
#include "read/kernel/entries.h"

#define READ_AHEAD 32768

/* One CPU of one buffer. */
struct ktrace_dat_cursor {
	struct ktrace_dat_cpu cpu; /* its .offset and .size are of what is yet to be read */
	__u64 chunks; /* likewise */
	struct ktrace_buffer pages;
	size_t next_page; /* an offset in .pages */
	struct ktrace_kernel_entries entries;
	struct ktrace_dat_record record;
};

static __u64 word_at(const struct ktrace_dat_records *records, const __u8 *data, size_t size)
{
	return ktrace_kernel_word(data, size, records->contents->formats.big_endian);
}

static bool note_damage(struct ktrace_dat_records *records)
{
	records->damaged++;
	return false;
}

static bool read_bytes(struct ktrace_dat_records *records, struct ktrace_dat_cursor *cursor,
		       void *to, size_t length)
{
	if (pread(records->fd, to, length, (off_t)cursor->cpu.offset) != (ssize_t)length)
		return note_damage(records);
	cursor->cpu.offset += length;
	records->bytes_read += length;
	return true;
}

static bool make_room(struct ktrace_dat_records *records, struct ktrace_dat_cursor *cursor,
		      size_t length)
{
	records->memory += length - cursor->pages.length;
	cursor->pages.length = 0;
	cursor->next_page = 0;
	if (records->memory > KTRACE_DAT_MAX_MEMORY)
		records->error = -E2BIG;
	else if (!ktrace_buffer_reserve(&cursor->pages, length))
		records->error = -ENOMEM;
	else
		cursor->pages.length = length;
	return !records->error;
}

static bool read_chunk(struct ktrace_dat_records *records, struct ktrace_dat_cursor *cursor)
{
	__u8 sizes[8];
	__u64 stored, expanded;

	if (!cursor->chunks || !read_bytes(records, cursor, sizes, sizeof(sizes)))
		return false;
	cursor->chunks--;
	stored = word_at(records, sizes, 4);
	expanded = word_at(records, sizes + 4, 4);
	if (!expanded || expanded > KTRACE_DAT_MAX_MEMORY || stored > cursor->cpu.size)
		return note_damage(records);
	if (!make_room(records, cursor, expanded))
		return false;
	if (ktrace_dat_expand(records->contents, records->fd, cursor->cpu.offset, stored,
			      cursor->pages.data, expanded))
		return note_damage(records);
	cursor->cpu.offset += stored;
	records->bytes_read += stored;
	return true;
}

static bool read_pages(struct ktrace_dat_records *records, struct ktrace_dat_cursor *cursor)
{
	struct ktrace_dat_cpu *cpu = &cursor->cpu;
	size_t length = ktrace_min(cpu->size, (READ_AHEAD / cpu->page_size + 1) * cpu->page_size);

	if (cpu->is_compressed)
		return read_chunk(records, cursor);
	cpu->size -= length;
	return length && make_room(records, cursor, length) &&
	       read_bytes(records, cursor, cursor->pages.data, length);
}

static void start_page(struct ktrace_dat_records *records, struct ktrace_dat_cursor *cursor)
{
	size_t long_size = records->contents->addresses.long_size, head = 8 + long_size;
	size_t start = cursor->next_page;
	size_t size = ktrace_min(cursor->cpu.page_size, cursor->pages.length - start);
	const __u8 *page = cursor->pages.data + start;
	__u64 commit = size < head ? 0 : word_at(records, page + 8, long_size);
	size_t end = head + (commit & KTRACE_PAGE_LENGTH_MASK);

	cursor->next_page += size;
	if (end > size) {
		note_damage(records);
		return;
	}
	cursor->entries = (struct ktrace_kernel_entries){ page + head, page + end,
							  word_at(records, page, 8) };
	if (commit & KTRACE_PAGE_LOST && commit & KTRACE_PAGE_COUNTED && end + long_size <= size)
		cursor->record.lost = (__s64)word_at(records, page + end, long_size);
	else if (commit & KTRACE_PAGE_LOST)
		cursor->record.lost = -1;
}

static void advance(struct ktrace_dat_records *records, struct ktrace_dat_cursor *cursor)
{
	struct ktrace_kernel_record *record = &cursor->record.kernel;
	bool big_endian = records->contents->formats.big_endian;
	int result;

	cursor->record.lost = 0;
	while ((result = ktrace_kernel_next_record(&cursor->entries, big_endian, record)) <= 0) {
		if (result)
			note_damage(records);
		if (cursor->next_page == cursor->pages.length && !read_pages(records, cursor))
			return;
		start_page(records, cursor);
	}
	record->ts = ktrace_dat_time(records->contents, record->cpu, record->ts);
	if (ktrace_heap_push(&records->heap, record->ts, cursor))
		records->error = -ENOMEM;
}

void ktrace_dat_records_open(struct ktrace_dat_records *records)
{
	const struct ktrace_buffer *cpus = &records->contents->cpus;
	size_t at;

	for (at = 0; at < cpus->length && !records->error; at += sizeof(struct ktrace_dat_cpu)) {
		struct ktrace_dat_cursor *cursor = calloc(1, sizeof(*cursor));
		__u8 count[4];

		if (!cursor || ktrace_array_add(&records->cursors, cursor)) {
			free(cursor);
			records->error = -ENOMEM;
			return;
		}
		memcpy(&cursor->cpu, cpus->data + at, sizeof(cursor->cpu));
		cursor->record.kernel.cpu = (__s32)cursor->cpu.number;
		if (cursor->cpu.is_compressed && read_bytes(records, cursor, count, sizeof(count)))
			cursor->chunks = word_at(records, count, sizeof(count));
		advance(records, cursor);
	}
}

struct ktrace_dat_record *ktrace_dat_records_next(struct ktrace_dat_records *records)
{
	if (records->used)
		advance(records, records->used);
	records->used = records->error ? NULL : ktrace_heap_pop(&records->heap);
	return records->used ? &records->used->record : NULL;
}

static void free_cursor(void *cursor)
{
	ktrace_buffer_clear(&((struct ktrace_dat_cursor *)cursor)->pages);
	free(cursor);
}

void ktrace_dat_records_close(struct ktrace_dat_records *records)
{
	ktrace_heap_clear(&records->heap, NULL);
	ktrace_array_clear(&records->cursors, free_cursor);
}
