// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "buffers.h"

/* Of a 64-bit kernel: a word for the time, and one for the length. */
#define PAGE_HEAD 16

static int open_cpu(struct ktrace_kernel_buffers *buffers, struct ktrace_kernel_cpu *cpu)
{
	char path[64];

	snprintf(path, sizeof(path), "per_cpu/cpu%d/trace_pipe_raw", cpu->number);
	cpu->fd = tracefs_instance_file_open(buffers->instance->tracefs, path,
					     O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (cpu->fd < 0)
		return errno == ENOENT || errno == ENODEV ? 0 : -errno;
	cpu->page = malloc(buffers->page_size);
	return cpu->page ? 0 : -ENOMEM;
}

int ktrace_kernel_buffers_open(struct ktrace_kernel_buffers *buffers,
			       struct ktrace_instance *instance)
{
	int count = (int)sysconf(_SC_NPROCESSORS_CONF), error = 0;

	buffers->instance = instance;
	buffers->page_size = sysconf(_SC_PAGESIZE);
	buffers->cpus = calloc(count, sizeof(*buffers->cpus));
	if (!buffers->cpus)
		return -ENOMEM;
	while (!error && buffers->nr_cpus < count) {
		struct ktrace_kernel_cpu *cpu = &buffers->cpus[buffers->nr_cpus];

		cpu->number = buffers->nr_cpus++;
		error = open_cpu(buffers, cpu);
	}
	return error;
}

void ktrace_kernel_buffers_close(struct ktrace_kernel_buffers *buffers)
{
	int i;

	for (i = 0; i < buffers->nr_cpus; i++) {
		if (buffers->cpus[i].fd >= 0)
			close(buffers->cpus[i].fd);
		free(buffers->cpus[i].page);
	}
	free(buffers->cpus);
	ktrace_heap_clear(&buffers->heap, NULL);
	memset(buffers, 0, sizeof(*buffers));
}

/* A page says that events were lost, but how many only if it has room. The statistics know. */
static void count_loss(struct ktrace_kernel_buffers *buffers, struct ktrace_kernel_cpu *cpu)
{
	char path[64], *stats;
	const char *line;
	__u64 overrun;

	snprintf(path, sizeof(path), "per_cpu/cpu%d/stats", cpu->number);
	stats = tracefs_instance_file_read(buffers->instance->tracefs, path, NULL);
	line = stats ? strstr(stats, "\noverrun:") : NULL;
	overrun = line ? strtoull(strchr(line, ':') + 1, NULL, 10) : cpu->overrun + 1;
	free(stats);
	cpu->lost += overrun - ktrace_min(cpu->overrun, overrun);
	cpu->overrun = overrun;
}

/*
 * An empty buffer must not be read. If this CPU stalls in the kernel's rb_get_reader_page() while
 * the writer fills the page that we had caught up on, the rest of that page is dropped uncounted.
 */
static bool has_data(const struct ktrace_kernel_cpu *cpu)
{
	struct pollfd wanted = { .fd = cpu->fd, .events = POLLIN };

	return cpu->fd >= 0 && poll(&wanted, 1, 0) && !(wanted.revents & POLLERR);
}

/* Returns 1, 0 if the buffer is empty, or a negative errno. */
static int read_page(struct ktrace_kernel_buffers *buffers, struct ktrace_kernel_cpu *cpu)
{
	ssize_t count = has_data(cpu) ? read(cpu->fd, cpu->page, buffers->page_size) : 0;
	const __u8 *start = (const __u8 *)cpu->page + PAGE_HEAD;
	size_t length;

	if (count <= 0)
		return !count || errno == EAGAIN || errno == EINTR || errno == ENODEV ? 0 : -errno;
	length = cpu->page[1] & KTRACE_PAGE_LENGTH_MASK;
	if (PAGE_HEAD + length > (size_t)count)
		return -EBADMSG;
	if (cpu->page[1] & KTRACE_PAGE_LOST)
		count_loss(buffers, cpu);
	cpu->entries = (struct ktrace_kernel_entries){ start, start + length, cpu->page[0] };
	cpu->bytes += length;
	buffers->busiest = ktrace_max(buffers->busiest, cpu->bytes);
	return 1;
}

/* Gives @cpu a place in the heap, if it has a record. */
static int line_up(struct ktrace_kernel_buffers *buffers, struct ktrace_kernel_cpu *cpu)
{
	struct ktrace_kernel_entries rest = cpu->entries;
	struct ktrace_kernel_record record;
	int result;

	cpu->is_in_line = false;
	while (!(result = ktrace_kernel_next_record(&rest, false, &record))) {
		result = read_page(buffers, cpu);
		if (result <= 0)
			return result;
		rest = cpu->entries;
	}
	if (result < 0)
		return result;
	cpu->is_in_line = true;
	cpu->next_time = record.ts;
	return ktrace_heap_push(&buffers->heap, record.ts, cpu);
}

int ktrace_kernel_buffers_poll(struct ktrace_kernel_buffers *buffers)
{
	int error = 0, i;

	buffers->busiest = 0;
	for (i = 0; !error && i < buffers->nr_cpus; i++) {
		buffers->cpus[i].bytes = 0;
		if (!buffers->cpus[i].is_in_line)
			error = line_up(buffers, &buffers->cpus[i]);
	}
	return error;
}

int ktrace_kernel_buffers_next(struct ktrace_kernel_buffers *buffers, __u64 horizon)
{
	int error = buffers->turn ? line_up(buffers, buffers->turn) : 0;
	struct ktrace_heap *heap = &buffers->heap;

	buffers->turn = NULL;
	if (error || !heap->count || heap->entries[0].time > horizon)
		return error;
	buffers->turn = ktrace_heap_pop(heap);
	buffers->until = heap->count ? ktrace_min(heap->entries[0].time, horizon) : horizon;
	return 1;
}
