// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/chunk.h"
#include "read/guest/guest.h"
#include "read/import/import.h"
#include "read/import/stream.h"
#include "sources.h"

/* A log's lines are found anywhere in a line of text, but inside JSON they would be misread. */
static bool json_probe(const struct ktrace_input *input)
{
	struct ktrace_slice line = { 0 };
	struct ktrace_stream stream;
	bool is_json;

	ktrace_stream_start(&stream, -1, input->head, input->head_length);
	while (line.at == line.end && ktrace_stream_line(&stream, &line))
		ktrace_slice_trim(&line);
	is_json = line.at != line.end &&
		  (ktrace_slice_skip(&line, "{\"") || ktrace_slice_skip(&line, "[{") ||
		   (ktrace_slice_length(line) == 1 && (*line.at == '{' || *line.at == '[')));
	ktrace_stream_clear(&stream);
	return is_json;
}

static int json_open(struct ktrace_reader *reader, const struct ktrace_input *input,
		     struct ktrace_source **source)
{
	(void)source;
	return ktrace_reader_fail(
		reader, -EMEDIUMTYPE,
		"%s: not a trace that ktrace can read: it is JSON text. If it wraps a log, unwrap that: 'jq -j .log' for docker's files, 'jq -r .MESSAGE' for journalctl's",
		input->name);
}

static const struct ktrace_source_kind json = { json_probe, json_open };

/* Asked in order, so kinds without a magic number come last. */
static const struct ktrace_source_kind *const kinds[] = {
	&ktrace_source_file,
	&ktrace_source_dat,
	&ktrace_source_simpletrace,
	&ktrace_source_uftrace,
	&ktrace_source_guest,
	&ktrace_source_guest_memory,
	&json,
	&ktrace_source_ftrace_text,
	&ktrace_source_qemu_log,
};

#define MAGIC(text) text, sizeof(text) - 1

/* What people may give us by mistake. */
static const struct {
	const char *magic;
	size_t length;
	const char *what;
} strangers[] = {
	{ MAGIC("PERFILE2"), "a perf.data file" },
	{ MAGIC("\177ELF"), "a program or a core dump (ELF)" },
	{ MAGIC("\x1f\x8b"), "compressed with gzip: unpack it first" },
	{ MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd: unpack it first" },
	{ MAGIC("\3757zXZ"), "compressed with xz: unpack it first" },
	{ MAGIC("PK\3\4"), "a zip archive" },
	{ MAGIC("\xc1\x1f\xfc\xc1"), "a CTF stream" },
	{ MAGIC("ktrace\n\1"), "a producer's memory: name its folder in KTRACE_DIR" },
	{ MAGIC("\x89ktrace\r\n"), "a ktrace file that was damaged by a transfer in text mode" },
	{ MAGIC("__CURSOR="), "the journal's export format: save it with 'journalctl -o cat'" },
	{ MAGIC("# tracer: "), "the text of an ftrace tracer that prints no events" },
};

static bool starts_with(const struct ktrace_input *input, const char *magic, size_t length)
{
	return input->head_length >= length && !memcmp(input->head, magic, length);
}

static const char *describe(const struct ktrace_input *input)
{
	size_t i;

	if (S_ISDIR(input->stat.st_mode))
		return "a directory (to read its producers, name it in KTRACE_DIR)";
	if (!input->head_length)
		return "empty";
	for (i = 0; i < KTRACE_ARRAY_SIZE(strangers); i++) {
		if (starts_with(input, strangers[i].magic, strangers[i].length))
			return strangers[i].what;
	}
	if (!memcmp(input->head, KTRACE_FILE_MAGIC, ktrace_min(input->head_length, 8)))
		return "cut short inside its header";
	return memchr(input->head, 0, input->head_length) ? "binary data of an unknown kind" :
							    "text";
}

int ktrace_input_refuse(struct ktrace_reader *reader, const struct ktrace_input *input)
{
	return ktrace_reader_fail(reader, -EMEDIUMTYPE,
				  "%s: not a trace that ktrace can read: it is %s", input->name,
				  describe(input));
}

/* A recorder at the far end of a pipe may be idle, so its header is enough. */
static int read_head(struct ktrace_input *input)
{
	while (input->head_length < sizeof(input->head) && !ktrace_source_file.probe(input)) {
		ssize_t n = read(input->fd, input->head + input->head_length,
				 sizeof(input->head) - input->head_length);

		if (!n)
			break;
		if (n < 0 && errno != EINTR)
			return -errno;
		input->head_length += n > 0 ? n : 0;
	}
	return 0;
}

static int open_input(struct ktrace_input *input)
{
	if (!strcmp(input->path, "-")) {
		input->name = "standard input";
		input->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
	} else {
		input->name = input->path;
		input->fd = open(input->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	}
	if (input->fd < 0 || fstat(input->fd, &input->stat))
		return -errno;
	return S_ISDIR(input->stat.st_mode) ? 0 : read_head(input);
}

/* The module's minor number is dynamic, and a jail may have the node under any name. */
bool ktrace_path_is_device(const char *path)
{
	char link[64], target[256];
	struct stat status;
	ssize_t length;

	if (stat(path, &status) || !S_ISCHR(status.st_mode))
		return false;
	snprintf(link, sizeof(link), "/sys/dev/char/%u:%u", major(status.st_rdev),
		 minor(status.st_rdev));
	length = readlink(link, target, sizeof(target) - 1);
	if (length > 0)
		target[length] = '\0';
	return !strcmp(basename(length > 0 ? target : path), "ktrace");
}

int ktrace_input_open(struct ktrace_reader *reader, struct ktrace_input *input, const char *path)
{
	int error;

	input->fd = -1;
	input->head_length = 0;
	input->path = ktrace_catalog_string(ktrace_reader_catalog(reader), path, SIZE_MAX / 2);
	if (!input->path)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	error = open_input(input);
	if (error)
		return ktrace_reader_fail(reader, error, "%s: %s", input->name, strerror(-error));
	return 0;
}

int ktrace_source_open_by_content(struct ktrace_reader *reader, const struct ktrace_input *input,
				  struct ktrace_source **source)
{
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(kinds); i++) {
		if (kinds[i]->probe(input))
			return kinds[i]->open(reader, input, source);
	}
	return ktrace_input_refuse(reader, input);
}

int ktrace_source_open(struct ktrace_reader *reader, const struct ktrace_input *input,
		       struct ktrace_source **source)
{
	bool is_marked = ktrace_reader_setting(reader, KTRACE_SETTING_GUEST_TRACE);

	/* A guest's buffer needs no mark. */
	if ((is_marked && !ktrace_source_guest.probe(input)) ||
	    ktrace_source_guest_trace.probe(input))
		return ktrace_source_guest_trace.open(reader, input, source);
	return ktrace_source_open_by_content(reader, input, source);
}
