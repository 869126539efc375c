// SPDX-License-Identifier: MIT
/* The layout is that of trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5). */
#include <stdlib.h>
#include <unistd.h>

#include "dat_header.h"
#include "import.h"

#define MAX_BUFFERS 256
#define MAX_SECTIONS 1024
#define SECTION_COMPRESSED 1
#define MIN_PAGE_SIZE 64
#define SHIFT_INTERPOLATES 1
#define LABEL_SIZE sizeof("flyrecord")

enum option {
	OPTION_DONE = 0,
	OPTION_DATE = 1,
	OPTION_BUFFER = 3,
	OPTION_CLOCK = 4,
	OPTION_OFFSET = 7,
	OPTION_TRACE_ID = 11,
	OPTION_TIME_SHIFT = 12,
	OPTION_GUEST = 13,
	OPTION_TSC_RATE = 14,
	/* In version 7, each of these has the offset of a section. Version 6 has them in this order. */
	OPTION_PAGE_FORMAT = 16,
	OPTION_FTRACE_FORMATS = 17,
	OPTION_EVENT_FORMATS = 18,
	OPTION_FUNCTIONS = 19,
	OPTION_CONSTANTS = 20,
	OPTION_THREAD_NAMES = 21,
	OPTION_TEXT_BUFFER = 22,
};

/* After the first error, reads give zeros. */
struct cursor {
	int fd;
	const __u8 *memory; /* read instead of the file, while a compressed section is */
	int error;
	bool big_endian;
	__u64 at;
	__u64 size;
	struct ktrace_dat_header *header;
	struct ktrace_dat_contents *contents; /* or NULL */
	__u32 page_size;
	struct ktrace_buffer text; /* the last one */
	__u64 sections[OPTION_THREAD_NAMES + 1]; /* by option */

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
	if (!is_inside(cursor, cursor->at, length))
		return;
	if (cursor->memory)
		memcpy(to, cursor->memory + cursor->at, length);
	else if (pread(cursor->fd, to, length, (off_t)cursor->at) != (ssize_t)length)
		fail(cursor, -ENODATA);
	cursor->at += length;
}

static __u64 get_number(struct cursor *cursor, size_t size)
{
	__u8 bytes[8];

	get_bytes(cursor, bytes, size);
	return ktrace_kernel_word(bytes, size, cursor->big_endian);
}

/* Reads a text that follows its length, unless only the header is wanted. Returns whether it did. */
static bool get_text(struct cursor *cursor, size_t length_size, struct ktrace_slice *text)
{
	__u64 length = get_number(cursor, length_size);
	char *to;

	if (!cursor->contents || !length || !is_inside(cursor, cursor->at, length)) {
		skip(cursor, length);
		return false;
	}
	to = ktrace_buffer_reserve(&cursor->text, length);
	if (!to) {
		fail(cursor, -ENOMEM);
		return false;
	}
	get_bytes(cursor, to, length);
	*text = (struct ktrace_slice){ to, to + length };
	return !cursor->error;
}

/* Keeps as much of it as fits. */
static void get_string(struct cursor *cursor, char to[KTRACE_DAT_NAME_SIZE])
{
	size_t length = 0;
	char c;

	for (; (c = (char)get_number(cursor, 1)); length++) {
		if (length < KTRACE_DAT_NAME_SIZE - 1)
			to[length] = c;
		if (length > KTRACE_MAX_NAME)
			fail(cursor, -EBADMSG);
	}
	to[ktrace_min(length, KTRACE_DAT_NAME_SIZE - 1)] = '\0';
}

/* The chosen one in "local global [mono] boot", after its length. */
static void get_clock(struct cursor *cursor, char clock[KTRACE_DAT_NAME_SIZE])
{
	char text[256] = "", *open;
	__u64 length = get_number(cursor, 8);

	get_bytes(cursor, text, ktrace_min(length, sizeof(text) - 1));
	open = strchr(text, '[');
	if (open) {
		length = ktrace_min(strcspn(open + 1, "]"), KTRACE_DAT_NAME_SIZE - 1);
		*(char *)mempcpy(clock, open + 1, length) = '\0';
	}
}

/* Reads a table of CPUs, whose other members are as in @model. Returns the size of their data. */
static __u64 get_cpus(struct cursor *cursor, __u64 count, const struct ktrace_dat_cpu *model)
{
	struct ktrace_dat_cpu cpu = *model;
	__u64 total = 0, i;

	if (count > KTRACE_DAT_MAX_CPUS)
		fail(cursor, -EBADMSG);
	for (i = 0; i < count && !cursor->error; i++) {
		cpu.number = cursor->header->version == 6 ? i : get_number(cursor, 4);
		cpu.offset = get_number(cursor, 8);
		cpu.size = get_number(cursor, 8);
		if (!cpu.size || !is_inside(cursor, cpu.offset, cpu.size))
			continue;
		/* No two CPUs share their data. */
		total += cpu.size;
		if (cpu.number >= KTRACE_DAT_MAX_CPUS || cpu.page_size < MIN_PAGE_SIZE ||
		    cursor->header->data_size + total > cursor->size)
			fail(cursor, -EBADMSG);
		else if (cursor->contents)
			fail(cursor, ktrace_buffer_add(&cursor->contents->cpus, &cpu, sizeof(cpu)));
	}
	return total;
}

/* Steps over the head of a section of version 7. Returns whether the section is compressed. */
static bool get_section_head(struct cursor *cursor, __u64 offset, enum option expected)
{
	__u64 flags;

	cursor->at = offset;
	if (get_number(cursor, 2) != expected)
		fail(cursor, -EBADMSG);
	flags = get_number(cursor, 2);
	skip(cursor, 4 + 8); /* its description and its size */
	return flags & SECTION_COMPRESSED;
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
	__u64 offset = get_number(cursor, 8), resume = cursor->at;
	struct ktrace_dat_cpu model = { 0 };
	char text[KTRACE_DAT_NAME_SIZE];

	if (cursor->nr_buffers == MAX_BUFFERS)
		fail(cursor, -EBADMSG);
	else
		cursor->buffers[cursor->nr_buffers++] = offset;
	if (cursor->header->version == 6)
		return;
	model.is_compressed = offset && get_section_head(cursor, offset, OPTION_BUFFER);
	cursor->at = resume;
	get_string(cursor, text); /* the instance's name */
	get_string(cursor, text);
	model.page_size = get_number(cursor, 4);
	note_buffer(cursor->header, text, get_cpus(cursor, get_number(cursor, 4), &model));
}

/* One CPU's samples come as three arrays. */
static void get_cpu_shifts(struct cursor *cursor, struct ktrace_buffer *list)
{
	__u64 count = get_number(cursor, 4), i;
	struct ktrace_dat_shift *samples;

	if (!count || !is_inside(cursor, cursor->at, count * 3 * 8))
		return;
	samples = ktrace_buffer_reserve(list, count * sizeof(*samples));
	if (!samples) {
		fail(cursor, -ENOMEM);
		return;
	}
	list->length = count * sizeof(*samples);
	for (i = 0; i < count; i++)
		samples[i] = (struct ktrace_dat_shift){ .time = get_number(cursor, 8) };
	for (i = 0; i < count; i++)
		samples[i].offset = get_number(cursor, 8);
	for (i = 0; i < count; i++)
		samples[i].ratio = get_number(cursor, 8);
}

/* Newer files add each sample's fraction bits, up to the option's @end. */
static void get_shift_option(struct cursor *cursor, __u64 end)
{
	struct ktrace_array *shifts = &cursor->contents->shifts;
	__u64 cpus;
	size_t i, at;

	skip(cursor, 8); /* the ID of the host's file */
	cursor->contents->interpolates = get_number(cursor, 4) & SHIFT_INTERPOLATES;
	for (cpus = get_number(cursor, 4); cpus && !cursor->error; cpus--) {
		struct ktrace_buffer *list = calloc(1, sizeof(*list));

		if (!list || ktrace_array_add(shifts, list)) {
			free(list);
			fail(cursor, -ENOMEM);
			return;
		}
		get_cpu_shifts(cursor, list);
	}
	for (i = 0; i < shifts->count && cursor->at < end; i++) {
		const struct ktrace_buffer *list = shifts->items[i];
		struct ktrace_dat_shift *samples = (void *)list->data;

		for (at = 0; at < list->length / sizeof(*samples); at++)
			samples[at].fraction_bits = get_number(cursor, 8);
	}
}

static void get_time_option(struct cursor *cursor, __u64 option, __u64 size)
{
	struct ktrace_dat_contents *contents = cursor->contents;
	char text[KTRACE_DAT_NAME_SIZE];

	if (option == OPTION_TIME_SHIFT && !contents->shifts.count) {
		get_shift_option(cursor, cursor->at + size);
	} else if (option == OPTION_TSC_RATE) {
		contents->tsc_multiplier = get_number(cursor, 4);
		contents->tsc_shift = get_number(cursor, 4);
	} else if (option == OPTION_DATE || option == OPTION_OFFSET) {
		get_string(cursor, text);
		contents->time_offset += strtoull(text, NULL, 0) *
					 (option == OPTION_DATE ? 1000 : 1);
	}
}

static void get_guest_option(struct cursor *cursor)
{
	struct ktrace_dat_header *header = cursor->header;
	struct ktrace_dat_guest *guest = &header->guests[header->nr_guests];

	if (header->nr_guests == KTRACE_DAT_MAX_GUESTS)
		return;
	header->nr_guests++;
	get_string(cursor, guest->name);
	guest->trace_id = get_number(cursor, 8);
	if (get_number(cursor, 4)) {
		skip(cursor, 4); /* the vCPU's number */
		guest->first_tid = get_number(cursor, 4);
	}
}

static void get_options(struct cursor *cursor)
{
	struct ktrace_dat_header *header = cursor->header;
	__u64 option;

	while ((option = get_number(cursor, 2)) != OPTION_DONE) {
		__u64 size = get_number(cursor, 4), start = cursor->at;

		if (option == OPTION_BUFFER)
			get_buffer_option(cursor);
		else if (option == OPTION_GUEST)
			get_guest_option(cursor);
		else if (option == OPTION_TRACE_ID)
			header->trace_id = get_number(cursor, 8);
		else if (option >= OPTION_PAGE_FORMAT && option <= OPTION_THREAD_NAMES)
			cursor->sections[option] = get_number(cursor, 8);
		else if (cursor->contents)
			get_time_option(cursor, option, size);
		header->is_from_agent |= option == OPTION_TIME_SHIFT;
		cursor->has_clock |= option == OPTION_CLOCK;
		header->has_date |= option == OPTION_DATE;
		header->has_tsc_rate |= option == OPTION_TSC_RATE;
		header->is_text |= option == OPTION_TEXT_BUFFER;
		cursor->at = start;
		skip(cursor, size);
	}
}

/* The records of a format that makes no sense are skipped, with a warning. */
static void get_formats(struct cursor *cursor, const char *system)
{
	struct ktrace_slice text;
	__u64 count;

	for (count = get_number(cursor, 4); count && !cursor->error; count--) {
		if (get_text(cursor, 8, &text) &&
		    ktrace_kernel_formats_add(&cursor->contents->formats, system, text.at,
					      ktrace_slice_length(text)) == -ENOMEM)
			fail(cursor, -ENOMEM);
	}
}

static void get_systems(struct cursor *cursor)
{
	char name[KTRACE_DAT_NAME_SIZE];
	__u64 count;

	for (count = get_number(cursor, 4); count && !cursor->error; count--) {
		get_string(cursor, name);
		get_formats(cursor, name);
	}
}

/* The size of a page's commit field is that of the kernel's long. */
static void get_page_format(struct cursor *cursor)
{
	struct ktrace_slice text;

	skip(cursor, sizeof("header_page"));
	if (get_text(cursor, 8, &text)) {
		ktrace_slice_split(&text, "commit;");
		ktrace_slice_split(&text, "size:");
		if (ktrace_slice_skip(&text, "4;"))
			cursor->contents->addresses.long_size = 4;
	}
	skip(cursor, sizeof("header_event"));
	skip(cursor, get_number(cursor, 8));
}

static void get_description(struct cursor *cursor, enum option which)
{
	struct ktrace_dat_contents *contents = cursor->contents;
	struct ktrace_slice text;

	if (which == OPTION_PAGE_FORMAT)
		get_page_format(cursor);
	else if (which == OPTION_FTRACE_FORMATS)
		get_formats(cursor, "ftrace");
	else if (which == OPTION_EVENT_FORMATS)
		get_systems(cursor);
	else if (which == OPTION_FUNCTIONS && get_text(cursor, 4, &text))
		fail(cursor, ktrace_kernel_addresses_add_functions(&contents->addresses, text));
	else if (which == OPTION_CONSTANTS && get_text(cursor, 4, &text))
		fail(cursor, ktrace_kernel_addresses_add_constants(&contents->addresses, text));
	else if (which == OPTION_THREAD_NAMES && get_text(cursor, 8, &text))
		fail(cursor, ktrace_dat_add_thread_names(contents, text));
}

static void get_compressed_description(struct cursor *cursor, enum option which)
{
	__u64 stored = get_number(cursor, 4), length = get_number(cursor, 4), size = cursor->size;
	__u8 *memory;

	if (length > KTRACE_DAT_MAX_MEMORY)
		fail(cursor, -E2BIG);
	if (!length || !is_inside(cursor, cursor->at, stored))
		return;
	memory = malloc(length);
	fail(cursor, memory ? ktrace_dat_expand(cursor->contents, cursor->fd, cursor->at, stored,
						memory, length) :
			      -ENOMEM);
	cursor->memory = memory;
	cursor->at = 0;
	cursor->size = length;
	get_description(cursor, which);
	cursor->memory = NULL;
	cursor->size = size;
	free(memory);
}

static void get_flyrecord(struct cursor *cursor, __u64 cpus)
{
	char label[LABEL_SIZE], clock[KTRACE_DAT_NAME_SIZE] = "local";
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
	size = get_cpus(cursor, cpus, &(struct ktrace_dat_cpu){ .page_size = cursor->page_size });
	if (cursor->has_clock)
		get_clock(cursor, clock);
	note_buffer(cursor->header, clock, size);
}

static void get_version_6(struct cursor *cursor)
{
	unsigned int i;
	__u64 cpus;

	for (i = OPTION_PAGE_FORMAT; i <= OPTION_THREAD_NAMES; i++)
		get_description(cursor, i);
	cpus = get_number(cursor, 4);
	get_flyrecord(cursor, cpus);
	for (i = 0; i < cursor->nr_buffers && !cursor->error; i++) {
		cursor->at = cursor->buffers[i];
		get_flyrecord(cursor, cpus);
	}
}

static void get_version_7(struct cursor *cursor)
{
	char compression[KTRACE_DAT_NAME_SIZE], text[KTRACE_DAT_NAME_SIZE];
	unsigned int sections = 0, i;
	__u64 offset;

	get_string(cursor, compression);
	get_string(cursor, text); /* its version */
	if (strcmp(compression, "none") && strcmp(compression, "zstd") &&
	    strcmp(compression, "zlib"))
		fail(cursor, -ENOTSUP);
	while ((offset = get_number(cursor, 8))) {
		/* trace-cmd never compresses its options. */
		if (get_section_head(cursor, offset, OPTION_DONE) || ++sections > MAX_SECTIONS)
			fail(cursor, -EBADMSG);
		get_options(cursor);
		skip(cursor, 4); /* the size of the last option, which leads to the next section */
	}
	/* The buffers are described last, so a recording that was killed has none. */
	if (!cursor->nr_buffers && !cursor->header->is_text)
		fail(cursor, -ENODATA);
	if (!cursor->contents)
		return;
	strcpy(cursor->contents->compression, compression);
	for (i = OPTION_PAGE_FORMAT; i <= OPTION_THREAD_NAMES; i++) {
		if (!cursor->sections[i])
			continue;
		if (get_section_head(cursor, cursor->sections[i], i))
			get_compressed_description(cursor, i);
		else
			get_description(cursor, i);
	}
}

int ktrace_dat_read_header(int fd, __u64 size, struct ktrace_dat_header *header,
			   struct ktrace_dat_contents *contents)
{
	struct cursor cursor = { .fd = fd, .size = size, .header = header, .contents = contents };
	char version[KTRACE_DAT_NAME_SIZE];

	memset(header, 0, sizeof(*header));
	skip(&cursor, strlen(KTRACE_DAT_MAGIC));
	get_string(&cursor, version);
	header->version = strtoull(version, NULL, 10);
	cursor.big_endian = get_number(&cursor, 1);
	skip(&cursor, 1); /* the size of trace-cmd's own long */
	cursor.page_size = get_number(&cursor, 4);
	if (contents) {
		contents->formats.big_endian = cursor.big_endian;
		contents->addresses.big_endian = cursor.big_endian;
		contents->addresses.long_size = 8;
	}
	if (header->version == 6)
		get_version_6(&cursor);
	else if (header->version == 7)
		get_version_7(&cursor);
	else
		fail(&cursor, -EPROTONOSUPPORT);
	ktrace_buffer_clear(&cursor.text);
	return cursor.error;
}

bool ktrace_dat_peek(const struct ktrace_input *input, struct ktrace_dat_header *header)
{
	return ktrace_source_dat.probe(input) &&
	       !ktrace_dat_read_header(input->fd, input->stat.st_size, header, NULL);
}
