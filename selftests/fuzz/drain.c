// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

const char *fuzz_file(const uint8_t *data, size_t size)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0)
		fd = memfd_create("input", MFD_CLOEXEC);
	FUZZ_ASSERT(fd >= 0 && !ftruncate(fd, 0) && pwrite(fd, data, size, 0) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

static volatile size_t sink;

static void touch(const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	uint32_t i, at;

	sink += strlen(type->category) + strlen(type->name) + strlen(type->file) +
		strlen(event->comm);
	for (i = 0; i < type->nr_fields; i++) {
		const char *bytes = event->values[i].data;

		sink += strlen(type->fields[i].name);
		for (at = 0;
		     type->fields[i].type >= KTRACE_TYPE_STRING && at < event->values[i].length;
		     at++)
			sink += bytes[at];
	}
}

size_t fuzz_drain(struct ktrace_reader *reader, const char *name)
{
	const struct ktrace_read_event *event;
	size_t found = 0;

	while (ktrace_reader_next(reader, &event) > 0) {
		touch(event);
		ktrace_reader_text(reader, event, NULL);
		found += name && !strcmp(event->type->name, name);
	}
	return found;
}

void fuzz_read(const uint8_t *data, size_t size)
{
	struct ktrace_reader *reader;

	FUZZ_ASSERT(!ktrace_reader_new(&reader, NULL));
	if (ktrace_reader_add(reader, fuzz_file(data, size)))
		FUZZ_ASSERT(*ktrace_reader_error(reader));
	else
		fuzz_drain(reader, NULL);
	ktrace_reader_free(reader);
}
