// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <kbuffer.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "buffers.h"

/* In a page's second word. kbuffer_missed_events() overlooks it if a time extension comes first. */
#define PAGE_FOLLOWS_LOSS (1ULL << 31)

struct ktrace_kernel_cpu {
	int fd; /* -1 for a CPU that has no buffer */
	void *page;
	struct kbuffer *parser;
	struct ktrace_kernel_record record; /* .data is NULL if there is none */
	__u64 overrun; /* the kernel's count, as of the last loss */
	__u64 lost; /* before .record */
	__u64 bytes; /* since the last poll */
};

static int open_cpu(struct ktrace_kernel_buffers *buffers, struct ktrace_kernel_cpu *cpu)
{
	char path[64];

	snprintf(path, sizeof(path), "per_cpu/cpu%d/trace_pipe_raw", cpu->record.cpu);
	cpu->fd = tracefs_instance_file_open(buffers->instance->tracefs, path,
					     O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (cpu->fd < 0)
		return errno == ENOENT || errno == ENODEV ? 0 : -errno;
	cpu->page = malloc(buffers->page_size);
	cpu->parser = kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE);
	return cpu->page && cpu->parser ? 0 : -ENOMEM;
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

		cpu->record.cpu = buffers->nr_cpus++;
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
		if (buffers->cpus[i].parser)
			kbuffer_free(buffers->cpus[i].parser);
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

	snprintf(path, sizeof(path), "per_cpu/cpu%d/stats", cpu->record.cpu);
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

/* Gives @cpu a record, and a place in the heap, if its buffer has one. */
static int advance(struct ktrace_kernel_buffers *buffers, struct ktrace_kernel_cpu *cpu)
{
	struct ktrace_kernel_record *record = &cpu->record;

	if (record->data)
		record->data = kbuffer_next_event(cpu->parser, &record->ts);
	while (!record->data) {
		ssize_t count = has_data(cpu) ? read(cpu->fd, cpu->page, buffers->page_size) : 0;

		if (count <= 0)
			return !count || errno == EAGAIN || errno == EINTR || errno == ENODEV ?
				       0 :
				       -errno;
		if (kbuffer_load_subbuffer(cpu->parser, cpu->page))
			return -EBADMSG;
		if (((const __u64 *)cpu->page)[1] & PAGE_FOLLOWS_LOSS)
			count_loss(buffers, cpu);
		cpu->bytes += kbuffer_subbuffer_size(cpu->parser);
		buffers->busiest = ktrace_max(buffers->busiest, cpu->bytes);
		record->data = kbuffer_read_event(cpu->parser, &record->ts);
	}
	record->size = kbuffer_event_size(cpu->parser);
	return ktrace_heap_push(&buffers->heap, record->ts, cpu);
}

int ktrace_kernel_buffers_poll(struct ktrace_kernel_buffers *buffers)
{
	int error = 0, i;

	buffers->busiest = 0;
	for (i = 0; !error && i < buffers->nr_cpus; i++) {
		buffers->cpus[i].bytes = 0;
		if (!buffers->cpus[i].record.data)
			error = advance(buffers, &buffers->cpus[i]);
	}
	return error;
}

int ktrace_kernel_buffers_next(struct ktrace_kernel_buffers *buffers, __u64 horizon,
			       struct ktrace_kernel_record *record, __u64 *lost)
{
	int error = buffers->used ? advance(buffers, buffers->used) : 0;

	buffers->used = NULL;
	if (error || !buffers->heap.count || buffers->heap.entries[0].time > horizon)
		return error;
	buffers->used = ktrace_heap_pop(&buffers->heap);
	*record = buffers->used->record;
	*lost = buffers->used->lost;
	buffers->used->lost = 0;
	return 1;
}
