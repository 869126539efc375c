// SPDX-License-Identifier: MIT
/* QEMU's declarations, a NUL, and then its log or a simpletrace file. */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "read/import/declarations.h"

static void declare(struct ktrace_reader *reader, const uint8_t *data, size_t size)
{
	static int fd = -1;
	char path[32];

	if (fd < 0)
		fd = memfd_create("declarations", MFD_CLOEXEC);
	FUZZ_ASSERT(!ftruncate(fd, 0) && pwrite(fd, data, size, 0) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	FUZZ_ASSERT(!ktrace_reader_set(reader, KTRACE_SETTING_EVENTS, size ? path : NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = memchr(data, 0, size);
	struct ktrace_reader *reader;

	if (!end)
		return -1;
	FUZZ_ASSERT(!ktrace_reader_new(&reader, NULL));
	declare(reader, data, end - data);
	if (!ktrace_reader_add(reader, fuzz_file(end + 1, data + size - end - 1)))
		fuzz_drain(reader, NULL);
	ktrace_reader_free(reader);
	return 0;
}
