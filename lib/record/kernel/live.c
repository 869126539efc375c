// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/host.h"
#include "ended.h"
#include "live_state.h"
#include "record/probes/uprobes.h"

#define DEFAULT_CPU_BYTES (8U << 20)
#define DEFAULT_TOTAL_BYTES (256U << 20)
#define MIN_DEFAULT_CPU_BYTES (1U << 20)
/* PROC_PID_INIT_INO */
#define FIRST_PID_NAMESPACE 0xeffffffcU

/* For threads that are older than the recording: task_newtask tells of the others. */
static void look_up(struct ktrace_kernel_decoder *decoder, __u32 tid,
		    struct ktrace_known_thread *thread)
{
	const struct ktrace_kernel_live *live =
		(void *)((char *)decoder - offsetof(struct ktrace_kernel_live, decoder));
	char path[32], text[512];
	const char *line;

	if (!live->trusts_proc)
		return;
	snprintf(path, sizeof(path), "/proc/%u/status", tid);
	line = !thread->pid && ktrace_host_read(AT_FDCWD, path, text, sizeof(text)) > 0 ?
		       strstr(text, "\nTgid:") :
		       NULL;
	if (line)
		thread->pid = strtoul(strchr(line, ':') + 1, NULL, 10);
	snprintf(path, sizeof(path), "/proc/%u/comm", tid);
	if (!thread->comm && ktrace_host_read(AT_FDCWD, path, text, sizeof(text)) > 0)
		thread->comm = ktrace_catalog_string(decoder->catalog, text, strlen(text) - 1);
}

__u32 ktrace_kernel_pid_of(struct ktrace_kernel_live *live, __u32 tid)
{
	struct ktrace_known_thread *thread = ktrace_threads_get(&live->decoder.threads, tid);

	if (thread && !thread->pid)
		look_up(&live->decoder, tid, thread);
	return thread && thread->pid ? thread->pid : tid;
}

int ktrace_kernel_put_own(struct ktrace_kernel_live *live, __u32 stream,
			  struct ktrace_read_event *event, const char *name,
			  const struct ktrace_read_field *fields, __u32 nr_fields)
{
	const struct ktrace_read_type model = {
		.source = KTRACE_READ_KERNEL,
		.category = KTRACE_CLOCK_CATEGORY,
		.name = name,
		.fields = fields,
		.nr_fields = nr_fields,
	};

	event->type = ktrace_catalog_type(live->decoder.catalog, &model);
	event->comm = "";
	event->cpu = -1;
	if (!event->type)
		return -ENOMEM;
	return ktrace_encoder_put(live->encoder, stream, event);
}

/* A guest's buffer is there before its vCPUs run, so one that is not found has no record yet. */
static int take_records(struct ktrace_kernel_live *live)
{
	__u64 horizon = ktrace_kernel_sample(live);
	int error = live->follows_vcpus ? ktrace_kernel_find_guests(live) : 0;

	return error ?: ktrace_kernel_catch_up(live, horizon);
}

static int collect(struct ktrace_extra *extra, struct ktrace_encoder *encoder, __u64 *watermark,
		   double *fill)
{
	struct ktrace_kernel_live *live = (struct ktrace_kernel_live *)extra;
	double own_fill;
	bool is_first = !live->encoder;
	int error;

	live->encoder = encoder;
	live->decoder.catalog = ktrace_encoder_catalog(encoder);
	error = is_first ? ktrace_kernel_note_setup(live) : 0;
	error = error ?: ktrace_kernel_note_vcpu_clocks(live) ?: take_records(live);
	own_fill = (double)live->buffers.busiest / (double)live->config.cpu_bytes;
	*fill = own_fill > *fill ? own_fill : *fill;
	error = error ?: ktrace_kernel_note_host_clock(live);
	error = error ?: ktrace_kernel_collect_guests(live, fill);
	error = error ?: ktrace_kernel_send_records(live);
	if (live->trusts_proc)
		ktrace_threads_forget_ended(&live->decoder.threads, &live->threads_due);
	*watermark = ktrace_min(*watermark, ktrace_kernel_guests_hold(live));
	live->watermark = ktrace_max(live->watermark, *watermark);
	return error;
}

static void close_live(struct ktrace_extra *extra)
{
	struct ktrace_kernel_live *live = (struct ktrace_kernel_live *)extra;

	ktrace_kernel_end_records(live);
	ktrace_kernel_buffers_close(&live->buffers);
	ktrace_instance_remove(&live->instance);
	ktrace_kernel_close_guests(live);
	ktrace_map_clear(&live->producers, NULL);
	ktrace_map_clear(&live->vmms, NULL);
	ktrace_map_clear(&live->vms, NULL);
	ktrace_map_clear(&live->devices, free);
	ktrace_vcpus_clear(&live->vcpus);
	ktrace_kernel_decoder_clear(&live->decoder);
	free(live);
}

/* Returns whether it is on for the recorder's sake alone. */
static bool enable_hidden(struct ktrace_kernel_live *live, const char *system, const char *name)
{
	const struct ktrace_kernel_event *event = ktrace_kernel_events_find(live->config.events,
									    system, name);

	return event && !event->chosen &&
	       !ktrace_instance_enable(&live->instance, event, system, NULL);
}

/* Some events refuse to be enabled, and '*' takes those in too. */
static int enable_events(struct ktrace_kernel_live *live, const char *threads)
{
	const struct ktrace_kernel_events *list = live->config.events;
	const struct ktrace_kernel_event *event;
	int error = 0, enabled = 0;
	char message[512];

	for (event = list->events; event < list->events + list->count; event++) {
		if (!event->chosen)
			continue;
		error = ktrace_instance_enable(&live->instance, event, event->system,
					       ktrace_kernel_is_scoped(live, event->system) ?
						       threads :
						       NULL);
		enabled += !error;
		if (!error)
			continue;
		snprintf(message, sizeof(message), "cannot enable %s:%s: %s", event->system,
			 event->name, strerror(-error));
		live->config.warn(live->config.context, message);
	}
	live->hides_new_tasks = enable_hidden(live, "task", "task_newtask");
	live->hides_renames = enable_hidden(live, "task", "task_rename");
	return enabled ? 0 : error;
}

static int enable_probe(struct ktrace_kernel_live *live, size_t index, const char *threads)
{
	const struct ktrace_probe *probe = live->config.probes->items[index];
	char group[KTRACE_UPROBE_GROUP_SIZE], filter[4096], message[1024];
	const struct ktrace_kernel_event event = { group, probe->name, true };
	int error = ktrace_uprobe_define(probe, live->config.name, index, group);

	snprintf(filter, sizeof(filter), "(%s) && (%s)", probe->filter, threads);
	error = error ?:
			ktrace_instance_enable(&live->instance, &event, probe->category,
					       probe->filter && threads ? filter :
					       probe->filter		?:
									  threads);
	if (error) {
		snprintf(message, sizeof(message),
			 "the kernel refuses the probe %s at %s; tracefs's error_log may say why",
			 probe->name, probe->definition);
		live->config.warn(live->config.context, message);
	}
	return error;
}

static int enable_all(struct ktrace_kernel_live *live)
{
	char *threads = live->config.nr_pids ? ktrace_kernel_thread_filter(live) : NULL;
	int error = enable_events(live, threads);
	size_t i;

	for (i = 0; !error && i < live->config.probes->count; i++)
		error = enable_probe(live, i, threads);
	free(threads);
	return error;
}

void ktrace_kernel_extra_add_probes(struct ktrace_extra *extra, size_t first)
{
	struct ktrace_kernel_live *live = (struct ktrace_kernel_live *)extra;
	size_t i;

	/* The last come first, so that no request is seen to begin whose end would be missed. */
	for (i = live->config.probes->count; i > first; i--) {
		if (enable_probe(live, i - 1, NULL))
			return;
	}
}

static __u64 default_cpu_bytes(void)
{
	__u64 share = DEFAULT_TOTAL_BYTES / sysconf(_SC_NPROCESSORS_CONF);

	return ktrace_max(ktrace_min(share, DEFAULT_CPU_BYTES), MIN_DEFAULT_CPU_BYTES);
}

int ktrace_kernel_extra_new(struct ktrace_extra **extra, const struct ktrace_kernel_config *config)
{
	struct ktrace_kernel_live *live = calloc(1, sizeof(*live));
	struct stat namespace;
	int error;

	if (!live)
		return -ENOMEM;
	live->extra.collect = collect;
	live->extra.close = close_live;
	live->config = *config;
	live->config.cpu_bytes = config->cpu_bytes ?: default_cpu_bytes();
	live->trusts_proc = !stat("/proc/self/ns/pid", &namespace) &&
			    namespace.st_ino == FIRST_PID_NAMESPACE;
	if ((config->nr_pids || config->needs_proc) && !live->trusts_proc) {
		free(live);
		return -ESRCH;
	}
	ktrace_kernel_start_clocks(live);
	ktrace_instance_sweep();
	ktrace_uprobes_sweep();
	error = ktrace_instance_create(&live->instance, config->name, live->config.cpu_bytes);
	error = error ?: ktrace_kernel_buffers_open(&live->buffers, &live->instance);
	error = error ?: ktrace_kernel_start_records(live);
	error = error ?: enable_all(live);
	if (error) {
		close_live(&live->extra);
		return error;
	}
	live->decoder.formats = &live->instance.formats;
	live->decoder.look_up = look_up;
	*extra = &live->extra;
	return 0;
}

int ktrace_kernel_extra_start(struct ktrace_extra *extra)
{
	struct ktrace_kernel_live *live = (struct ktrace_kernel_live *)extra;

	if (tracefs_trace_on(live->instance.tracefs))
		return -errno;
	live->began = live->now = ktrace_kernel_sample(live);
	return 0;
}
