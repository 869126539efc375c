// SPDX-License-Identifier: MIT
/* The layout is that of trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5). */
#include <stdlib.h>
#include <unistd.h>

#include "dat_header.h"

#define MAX_BUFFERS 256
#define MAX_SECTIONS 1024
#define SECTION_COMPRESSED 1
#define LABEL_SIZE sizeof("flyrecord")

enum option {
	OPTION_DONE = 0,
	OPTION_DATE = 1,
	OPTION_BUFFER = 3,
	OPTION_CLOCK = 4,
	OPTION_TSC_RATE = 14,
	OPTION_TEXT_BUFFER = 22,
};

/* After the first error, reads give zeros. */
struct cursor {
	int fd;
	int error;
	bool big_endian;
	__u64 at;
	__u64 size;
	struct ktrace_dat_header *header;

	/* Version 6 lists these in its options, for later. */
	bool has_clock;
	unsigned int nr_buffers;
	__u64 buffers[MAX_BUFFERS];
};

static void fail(struct cursor *cursor, int error)
{
	cursor->error = cursor->error ?: error;
}

static bool is_inside(struct cursor *cursor, __u64 offset, __u64 length)
{
	if (offset > cursor->size || length > cursor->size - offset)
		fail(cursor, -ENODATA);
	return !cursor->error;
}

static void skip(struct cursor *cursor, __u64 length)
{
	if (is_inside(cursor, cursor->at, length))
		cursor->at += length;
}

static void get_bytes(struct cursor *cursor, void *to, size_t length)
{
	memset(to, 0, length);
	if (is_inside(cursor, cursor->at, length) &&
	    pread(cursor->fd, to, length, cursor->at) != (ssize_t)length)
		fail(cursor, -ENODATA);
	skip(cursor, length);
}

static __u64 get_number(struct cursor *cursor, size_t size)
{
	__u8 bytes[8];
	__u64 number = 0;
	size_t i;

	get_bytes(cursor, bytes, size);
	for (i = 0; i < size; i++)
		number = number << 8 | bytes[cursor->big_endian ? i : size - 1 - i];
	return number;
}

/* Keeps as much of it as fits. */
static void get_string(struct cursor *cursor, char to[KTRACE_DAT_CLOCK_SIZE])
{
	size_t length = 0;
	char c;

	for (; (c = (char)get_number(cursor, 1)); length++) {
		if (length < KTRACE_DAT_CLOCK_SIZE - 1)
			to[length] = c;
		if (length > KTRACE_MAX_NAME)
			fail(cursor, -EBADMSG);
	}
	to[ktrace_min(length, KTRACE_DAT_CLOCK_SIZE - 1)] = '\0';
}

/* The chosen one in "local global [mono] boot", after its length. */
static void get_clock(struct cursor *cursor, char clock[KTRACE_DAT_CLOCK_SIZE])
{
	char text[256] = "", *open;
	__u64 length = get_number(cursor, 8);

	get_bytes(cursor, text, ktrace_min(length, sizeof(text) - 1));
	open = strchr(text, '[');
	if (open) {
		length = ktrace_min(strcspn(open + 1, "]"), KTRACE_DAT_CLOCK_SIZE - 1);
		*(char *)mempcpy(clock, open + 1, length) = '\0';
	}
}

/* Returns the size of the data that a table of CPUs points to. */
static __u64 get_cpus(struct cursor *cursor, __u64 count, bool numbered)
{
	__u64 total = 0;

	if (count > KTRACE_DAT_MAX_CPUS)
		fail(cursor, -EBADMSG);
	for (; count && !cursor->error; count--) {
		__u64 cpu = numbered ? get_number(cursor, 4) : 0;
		__u64 offset = get_number(cursor, 8), size = get_number(cursor, 8);

		if (cpu >= KTRACE_DAT_MAX_CPUS)
			fail(cursor, -EBADMSG);
		if (size && is_inside(cursor, offset, size))
			total += size;
	}
	return total;
}

static void note_buffer(struct ktrace_dat_header *header, const char *clock, __u64 size)
{
	if (!header->data_size)
		strcpy(header->clock, clock);
	else if (size && strcmp(header->clock, clock))
		strcpy(header->other_clock, clock);
	header->data_size += size;
}

static void get_buffer_option(struct cursor *cursor)
{
	__u64 offset = get_number(cursor, 8);
	char text[KTRACE_DAT_CLOCK_SIZE];

	if (cursor->nr_buffers == MAX_BUFFERS)
		fail(cursor, -EBADMSG);
	else
		cursor->buffers[cursor->nr_buffers++] = offset;
	if (cursor->header->version == 6)
		return;
	get_string(cursor, text); /* the instance's name */
	get_string(cursor, text);
	skip(cursor, 4); /* the page size */
	note_buffer(cursor->header, text, get_cpus(cursor, get_number(cursor, 4), true));
}

static void get_options(struct cursor *cursor)
{
	struct ktrace_dat_header *header = cursor->header;
	__u64 option;

	while ((option = get_number(cursor, 2)) != OPTION_DONE) {
		__u64 size = get_number(cursor, 4), start = cursor->at;

		if (option == OPTION_BUFFER)
			get_buffer_option(cursor);
		cursor->has_clock |= option == OPTION_CLOCK;
		header->has_date |= option == OPTION_DATE;
		header->has_tsc_rate |= option == OPTION_TSC_RATE;
		header->is_text |= option == OPTION_TEXT_BUFFER;
		cursor->at = start;
		skip(cursor, size);
	}
}

static void skip_formats(struct cursor *cursor)
{
	__u64 count;

	for (count = get_number(cursor, 4); count && !cursor->error; count--)
		skip(cursor, get_number(cursor, 8));
}

static void skip_descriptions(struct cursor *cursor)
{
	char name[KTRACE_DAT_CLOCK_SIZE];
	__u64 count;

	skip(cursor, sizeof("header_page"));
	skip(cursor, get_number(cursor, 8));
	skip(cursor, sizeof("header_event"));
	skip(cursor, get_number(cursor, 8));
	skip_formats(cursor);
	for (count = get_number(cursor, 4); count && !cursor->error; count--) {
		get_string(cursor, name);
		skip_formats(cursor);
	}
	skip(cursor, get_number(cursor, 4)); /* symbols */
	skip(cursor, get_number(cursor, 4)); /* printk formats */
	skip(cursor, get_number(cursor, 8)); /* thread names */
}

static void get_flyrecord(struct cursor *cursor, __u64 cpus)
{
	char label[LABEL_SIZE], clock[KTRACE_DAT_CLOCK_SIZE] = "local";
	__u64 size;

	get_bytes(cursor, label, LABEL_SIZE);
	if (!memcmp(label, "options  ", LABEL_SIZE)) {
		get_options(cursor);
		get_bytes(cursor, label, LABEL_SIZE);
	}
	if (!memcmp(label, "latency  ", LABEL_SIZE)) {
		cursor->header->is_text = true;
		return;
	}
	if (memcmp(label, "flyrecord", LABEL_SIZE))
		fail(cursor, -EBADMSG);
	size = get_cpus(cursor, cpus, false);
	if (cursor->has_clock)
		get_clock(cursor, clock);
	note_buffer(cursor->header, clock, size);
}

static void get_version_6(struct cursor *cursor)
{
	unsigned int i;
	__u64 cpus;

	skip_descriptions(cursor);
	cpus = get_number(cursor, 4);
	get_flyrecord(cursor, cpus);
	for (i = 0; i < cursor->nr_buffers && !cursor->error; i++) {
		cursor->at = cursor->buffers[i];
		get_flyrecord(cursor, cpus);
	}
}

static void get_version_7(struct cursor *cursor)
{
	char text[KTRACE_DAT_CLOCK_SIZE];
	unsigned int sections = 0;

	get_string(cursor, text); /* the compression's name */
	get_string(cursor, text); /* and its version */
	while ((cursor->at = get_number(cursor, 8))) {
		/* trace-cmd never compresses its options. */
		if (get_number(cursor, 2) != OPTION_DONE ||
		    get_number(cursor, 2) & SECTION_COMPRESSED || ++sections > MAX_SECTIONS)
			fail(cursor, -EBADMSG);
		skip(cursor, 4 + 8); /* its description and its size */
		get_options(cursor);
		skip(cursor, 4); /* the size of the last option, which leads to the next section */
	}
	/* The buffers are described last, so a recording that was killed has none. */
	if (!cursor->nr_buffers && !cursor->header->is_text)
		fail(cursor, -ENODATA);
}

int ktrace_dat_read_header(int fd, __u64 size, struct ktrace_dat_header *header)
{
	struct cursor cursor = { .fd = fd, .size = size, .header = header };
	char version[KTRACE_DAT_CLOCK_SIZE];

	memset(header, 0, sizeof(*header));
	skip(&cursor, strlen(KTRACE_DAT_MAGIC));
	get_string(&cursor, version);
	header->version = strtoull(version, NULL, 10);
	cursor.big_endian = get_number(&cursor, 1);
	skip(&cursor, 1 + 4); /* the sizes of a long and of a page */
	if (header->version == 6)
		get_version_6(&cursor);
	else if (header->version == 7)
		get_version_7(&cursor);
	else
		fail(&cursor, -EPROTONOSUPPORT);
	return cursor.error;
}
