// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dat_header.h"
#include "dat_records.h"

/* A rehearsal has hung if opening, or a batch of records, takes this much processor time. */
#define STALL_SECONDS 20
#define BATCH 65536

/* One CPU of one buffer. */
struct ktrace_dat_lane {
	struct tracecmd_input *handle;
	struct tep_record *record;
	int cpu;
};

static int advance(struct ktrace_dat_records *records, struct ktrace_dat_lane *lane)
{
	tracecmd_free_record(lane->record);
	lane->record = tracecmd_read_data(lane->handle, lane->cpu);
	return lane->record ? ktrace_heap_push(&records->heap, lane->record->ts, lane) : 0;
}

static int add_handle(struct ktrace_dat_records *records, struct tracecmd_input *handle)
{
	int cpus, cpu, error = 0;

	if (!handle)
		return -EBADMSG;
	if (ktrace_array_add(&records->handles, handle)) {
		tracecmd_close(handle);
		return -ENOMEM;
	}
	cpus = ktrace_min(tep_get_cpus(tracecmd_get_tep(handle)), KTRACE_DAT_MAX_CPUS);
	for (cpu = 0; cpu < cpus && !error; cpu++) {
		struct ktrace_dat_lane *lane = calloc(1, sizeof(*lane));

		if (!lane || ktrace_array_add(&records->lanes, lane)) {
			free(lane);
			return -ENOMEM;
		}
		lane->handle = handle;
		lane->cpu = cpu;
		error = advance(records, lane);
	}
	return error;
}

int ktrace_dat_records_open(struct ktrace_dat_records *records, int fd)
{
	struct tracecmd_input *top;
	int error, i;

	/* The handle closes its descriptor. */
	fd = lseek(fd, 0, SEEK_SET) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 3);
	if (fd < 0)
		return -errno;
	tracecmd_set_loglevel(TEP_LOG_NONE);
	tep_set_loglevel(TEP_LOG_NONE);
	top = tracecmd_open_fd(fd, TRACECMD_FL_LOAD_NO_PLUGINS);
	error = add_handle(records, top);
	for (i = 0; !error && i < tracecmd_buffer_instances(top); i++)
		error = add_handle(records, tracecmd_buffer_instance_handle(top, i));
	return error;
}

const struct tep_record *ktrace_dat_records_next(struct ktrace_dat_records *records)
{
	/* This cannot fail: the lane's place in the heap is still free. */
	if (records->used)
		advance(records, records->used);
	records->used = ktrace_heap_pop(&records->heap);
	return records->used ? records->used->record : NULL;
}

static void free_lane(void *lane)
{
	tracecmd_free_record(((struct ktrace_dat_lane *)lane)->record);
	free(lane);
}

void ktrace_dat_records_close(struct ktrace_dat_records *records)
{
	ktrace_heap_clear(&records->heap, NULL);
	ktrace_array_clear(&records->lanes, free_lane);
	while (records->handles.count)
		tracecmd_close(records->handles.items[--records->handles.count]);
	ktrace_array_clear(&records->handles, NULL);
}

static void leave(int signal)
{
	_exit(128 + signal);
}

/* No output, no core dump, and none of the host program's crash handlers. */
static void go_quiet(void)
{
	static const int signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF };
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	sigset_t none;
	size_t i;

	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	for (i = 0; i < KTRACE_ARRAY_SIZE(signals); i++)
		signal(signals[i], leave);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void allow_more_time(void)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = STALL_SECONDS }, NULL);
}

/* A record must lie inside its page, which it does not if its length was damaged. */
static bool is_sound(const struct tep_record *record, int largest)
{
	if (record->size < 0 || record->size > largest)
		return false;
	if (record->size)
		(void)((const volatile char *)record->data)[record->size - 1];
	return true;
}

static void rehearse(int fd, volatile struct ktrace_dat_rehearsal *rehearsal)
{
	struct ktrace_dat_records records = { 0 };
	const struct tep_record *record;

	go_quiet();
	allow_more_time();
	if (ktrace_dat_records_open(&records, fd))
		return;
	rehearsal->opened = true;
	while ((record = ktrace_dat_records_next(&records))) {
		if (!is_sound(record, UINT16_MAX))
			return;
		if (!(++rehearsal->records % BATCH))
			allow_more_time();
	}
	ktrace_dat_records_close(&records);
	rehearsal->finished = true;
}

int ktrace_dat_rehearse(int fd, struct ktrace_dat_rehearsal *rehearsal)
{
	struct ktrace_dat_rehearsal *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
						   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int error;
	pid_t child;

	if (shared == MAP_FAILED)
		return -errno;
	child = fork();
	if (!child) {
		rehearse(fd, shared);
		_exit(0);
	}
	error = child < 0 ? -errno : 0;
	while (!error && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
	}
	*rehearsal = *shared;
	munmap(shared, sizeof(*shared));
	return error;
}
