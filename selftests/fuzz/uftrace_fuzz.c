// SPDX-License-Identifier: MIT
/* The files of a uftrace directory, with a line of four equals signs between each two. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"

#define SEPARATOR "====\n"
#define NR_NAMES (sizeof(names) / sizeof(*names))

static const char *const names[] = {
	"info", "task.txt", "sid-0000000000000001.map", "app.sym", "events.txt", "1.dat", "2.dat",
};
static char folder[] = "/dev/shm/ktrace-fuzz.XXXXXX";
static int dir = -1;

static void remove_folder(void)
{
	for (size_t i = 0; i < NR_NAMES; i++)
		unlinkat(dir, names[i], 0);
	rmdir(folder);
}

static void write_files(const uint8_t *data, const uint8_t *end)
{
	for (size_t i = 0; i < NR_NAMES; i++) {
		const uint8_t *stop = memmem(data, end - data, SEPARATOR, strlen(SEPARATOR)) ?: end;
		int fd = openat(dir, names[i], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

		FUZZ_ASSERT(write(fd, data, stop - data) == stop - data && !close(fd));
		data = stop < end ? stop + strlen(SEPARATOR) : end;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ktrace_reader *reader;

	if (dir < 0) {
		FUZZ_ASSERT(mkdtemp(folder));
		dir = open(folder, O_DIRECTORY | O_CLOEXEC);
		atexit(remove_folder);
	}
	write_files(data, data + size);
	FUZZ_ASSERT(!ktrace_reader_new(&reader, NULL));
	if (!ktrace_reader_add(reader, folder))
		fuzz_drain(reader, NULL);
	ktrace_reader_free(reader);
	return 0;
}
