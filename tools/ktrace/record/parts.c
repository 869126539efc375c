// SPDX-License-Identifier: MIT
/*
 * The files of a rotated recording: FILE.001, FILE.002 and so on. A recorder that is started again
 * numbers on from the parts that it finds, and counts them for --keep, so that the disk stays bounded.
 */
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#include "read/file/file_set.h"
#include "record.h"

/* Parts from the first release do not know their number, so only such names pass for theirs. */
#define MAX_UNNUMBERED 999

static char *part_path(const char *path, uint64_t part)
{
	return cli_format("%s.%03llu", path, (unsigned long long)part);
}

static uint64_t *parts_on_disk(const struct record *record, size_t *count)
{
	*count = record->on_disk.length / sizeof(uint64_t);
	return (uint64_t *)record->on_disk.data;
}

static void add_part(struct record *record, uint64_t part)
{
	if (ktrace_buffer_add(&record->on_disk, &part, sizeof(part)))
		cli_need(NULL);
}

/* A full disk can leave an empty one. */
static bool is_trace(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	char magic[sizeof(KTRACE_FILE_MAGIC) - 1];
	ssize_t length;

	if (fd < 0)
		return false;
	length = pread(fd, magic, sizeof(magic), 0);
	close(fd);
	return length >= 0 && !memcmp(magic, KTRACE_FILE_MAGIC, length);
}

/* Zeros if the trace does not say. */
static struct ktrace_item_recording recording_of(const char *path)
{
	const struct ktrace_read_options options = { .size = sizeof(options) };
	struct ktrace_item_recording recording = { 0 };
	const struct ktrace_set_member *member = NULL;
	struct ktrace_reader *reader;

	if (!ktrace_reader_new(&reader, &options) && !ktrace_reader_add(reader, path))
		member = ktrace_array_get(&ktrace_reader_catalog(reader)->files, 0);
	if (member)
		recording = member->recording;
	ktrace_reader_free(reader);
	return recording;
}

/* Nothing else is ever removed, such as a copy that was saved under a date. */
static bool is_part(const char *path, uint64_t part)
{
	struct ktrace_item_recording recording;

	if (!is_trace(path))
		return false;
	recording = recording_of(path);
	if (recording.part || recording.first_merged)
		return recording.part == part;
	return part <= MAX_UNNUMBERED;
}

static int rising(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void find_old_parts(struct record *record)
{
	const char *slash = strrchr(record->path, '/');
	size_t skipped = slash ? slash + 1 - record->path : 0, count;
	char *first = part_path(record->path, 1);
	DIR *folder = opendir(dirname(first));
	const struct dirent *entry;
	uint64_t *parts;

	free(first);
	if (!folder)
		return;
	while ((entry = readdir(folder))) {
		const char *dot = strrchr(entry->d_name, '.');
		uint64_t part = dot ? strtoull(dot + 1, NULL, 10) : 0;
		char *path = part_path(record->path, part);

		if (part && part < INT64_MAX && !strcmp(path + skipped, entry->d_name) &&
		    is_part(path, part))
			add_part(record, part);
		free(path);
	}
	closedir(folder);
	parts = parts_on_disk(record, &count);
	if (count)
		qsort(parts, count, sizeof(*parts), rising);
}

/* The part that is being written stays, even if an older one had its number. */
static void remove_all_but(struct record *record, uint64_t kept)
{
	size_t count, gone, i;
	uint64_t *parts = parts_on_disk(record, &count);

	if (count <= kept)
		return;
	gone = count - kept;
	for (i = 0; i < gone; i++) {
		char *path = part_path(record->path, parts[i]);

		if (parts[i] != record->part && unlink(path) && errno != ENOENT)
			cli_warn("cannot remove %s: %s", path, strerror(errno));
		free(path);
	}
	memmove(parts, parts + gone, kept * sizeof(*parts));
	record->on_disk.length = kept * sizeof(*parts);
}

static void count_part(struct record *record)
{
	record->parts++;
	if (!record->keep)
		return;
	add_part(record, record->part);
	remove_all_but(record, record->keep);
}

static int open_part(struct record *record, struct cli_output *output)
{
	char *path = part_path(record->path, ++record->part);
	int error = cli_output_open(output, path, NULL, record->force);

	free(path);
	return error;
}

int record_open_first_part(struct record *record)
{
	const uint64_t *parts;
	size_t count;

	find_old_parts(record);
	parts = parts_on_disk(record, &count);
	if (count && !record->force)
		record->part = parts[count - 1];
	record->config.writer.parts_before = record->part;
	return open_part(record, &record->file) ? EXIT_FAILURE : 0;
}

void record_settle_parts(struct record *record)
{
	if (record->force)
		remove_all_but(record, 0);
	else if (record->on_disk.length)
		cli_note(
			"an earlier recording's parts are there already, so this one starts at %s%s",
			record->file.name, record->keep ? "; --keep counts them too" : "");
	count_part(record);
}

int record_open_next_part(void *context)
{
	struct record *record = context;
	struct cli_output next;
	int error = open_part(record, &next) ?: cli_output_commit(&next);

	if (error) {
		cli_output_close(&next);
		return error;
	}
	error = cli_output_close(&record->file);
	record->file = next;
	count_part(record);
	return error ?: next.fd;
}
