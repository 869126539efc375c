// SPDX-License-Identifier: MIT
/*
 * Cuts one VM's window out of the histories: its own events, what the kernel did for it and to it, and
 * a ktrace:trigger event where the trigger fired.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "cli/values.h"
#include "read/file/encoder.h"
#include "read/kernel/event.h"
#include "read/vm_filter.h"
#include "record/writer.h"
#include "watch.h"

#define MAX_FILE (32U << 20)
#define FILES_AT_LEAST 8

struct window {
	struct watch *watch;
	const struct watch_vm *vm;
	const struct watch_firing *firing;
	__u64 before; /* the firing */
	__u64 after;
	__u32 holder; /* the process that had the CPU which the request waited for, or 0 */
	struct ktrace_buffer pids;
	struct ktrace_vm_filter kernel;
	struct ktrace_map earlier_switches; /* by their times; see note_switch() */
	struct ktrace_encoder *encoder;
	bool is_marked;
	const char *cut; /* why events are missing, or NULL */
};

static int mark(struct window *window)
{
	static const struct ktrace_read_field fields[] = { { "trigger", KTRACE_TYPE_STRING, 0 },
							   { "duration", KTRACE_TYPE_UNSIGNED,
							     0 } };
	const struct watch_firing *firing = window->firing;
	const struct ktrace_read_type model = {
		.category = "ktrace",
		.name = "trigger",
		.fields = fields,
		.nr_fields = firing->kind == WATCH_SLOW ? 2 : 1,
	};
	const struct ktrace_read_value values[] = {
		{ .data = firing->trigger->text, .length = strlen(firing->trigger->text) },
		{ .u = firing->duration },
	};
	const struct ktrace_read_event event = {
		.ts = firing->ts,
		.realtime = firing->ts + window->watch->realtime_ahead,
		.type = ktrace_catalog_type(window->watch->catalog, &model),
		.values = values,
		.producer = firing->producer,
		.comm = "",
		.pid = firing->pid,
		.tid = firing->tid,
		.cpu = -1,
		.vcpu = -1,
	};

	window->is_marked = true;
	return event.type ? ktrace_encoder_append(window->encoder, &event) : -ENOMEM;
}

/*
 * Whoever has a CPU when a wait begins got it by a switch that did not concern the VM. So each switch
 * that does brings the one before it along. @last_times is by CPU.
 */
static void note_switch(struct window *window, struct ktrace_map *last_times,
			const struct ktrace_read_event *event, bool passes)
{
	__u64 *last = ktrace_map_get(last_times, (__u32)event->cpu);

	if (!last) {
		last = analysis_new(__u64);
		analysis_map_set(last_times, (__u32)event->cpu, last);
	}
	if (passes)
		analysis_map_set(&window->earlier_switches, *last, window);
	*last = event->ts;
}

/* A first pass learns the VM's threads, since each is woken before it writes anything. */
static int learn_threads(struct window *window, __u64 since, __u64 until)
{
	struct ktrace_history_cursor host = { .history = &window->watch->history,
					      .since = since,
					      .until = until };
	struct ktrace_map last_times = { 0 };
	int result = 0;

	while (result >= 0 && (result = ktrace_history_next(&host)) > 0) {
		result = ktrace_vm_filter_judge(&window->kernel, &host.event);
		if (ktrace_event_is(&host.event, "sched", "sched_switch"))
			note_switch(window, &last_times, &host.event, result > 0);
	}
	ktrace_map_clear(&last_times, free);
	ktrace_history_end(&host);
	ktrace_map_clear(&window->kernel.waiting, NULL);
	window->kernel.sectors.count = 0;
	return result;
}

/* Of the other VMs, the file names only the one that the verdict does. */
static bool is_named_by_kernel_events(const struct window *window,
				      const struct watch_process *process)
{
	if (process->vm == window->vm)
		return !process->has_producer;
	return process->pid == window->holder;
}

/* As ktrace_history_next(), for the kernel's events that concern the VM. */
static int next_of_host(struct window *window, struct ktrace_history_cursor *host)
{
	struct ktrace_read_event *event = &host->event;
	const struct watch_process *process;
	int result;

	do {
		result = ktrace_history_next(host);
		if (result <= 0 || ktrace_event_is(event, "ktrace", "block_device"))
			return result;
		result = ktrace_vm_filter_judge(&window->kernel, event);
		if (!result && ktrace_map_get(&window->earlier_switches, event->ts))
			result = 1;
	} while (!result);
	process = ktrace_map_get(&window->watch->pids, event->pid);
	if (process && is_named_by_kernel_events(window, process))
		event->producer = process->producer;
	return result;
}

static int append(struct window *window, const struct ktrace_read_event *event)
{
	int error = !window->is_marked && event->ts > window->firing->ts ? mark(window) : 0;

	return error ?: ktrace_encoder_append(window->encoder, event);
}

static int merge(struct window *window, __u64 since, __u64 until)
{
	struct ktrace_history_cursor own = { .history = &window->vm->history,
					     .since = since,
					     .until = until };
	struct ktrace_history_cursor host = { .history = &window->watch->history,
					      .since = since,
					      .until = until };
	int has_own = ktrace_history_next(&own), has_host = next_of_host(window, &host);

	while (has_own >= 0 && has_host >= 0 && (has_own || has_host)) {
		if (has_own && (!has_host || own.event.ts <= host.event.ts))
			has_own = append(window, &own.event) ?: ktrace_history_next(&own);
		else
			has_host = append(window, &host.event) ?: next_of_host(window, &host);
	}
	ktrace_history_end(&own);
	ktrace_history_end(&host);
	return ktrace_min(has_own, has_host);
}

static int encode(struct window *window)
{
	__u64 since = analysis_elapsed(window->before, window->firing->ts);
	__u64 until = window->firing->ts + window->after;
	int error;

	window->is_marked = false;
	error = learn_threads(window, since, until) ?: merge(window, since, until);
	if (!error && !window->is_marked)
		error = mark(window);
	return error ?: ktrace_encoder_settle(window->encoder);
}

/* Not through the encoder, whose catalog would repeat the note in every later file. */
static int note_cut(const struct window *window, struct ktrace_sink *sink)
{
	const struct ktrace_item_note item = { KTRACE_READ_NOTE_MISSING, window->firing->pid };
	char *text;
	int error;

	if (!window->cut)
		return 0;
	text = cli_format("the window of %s is cut short: %s", window->vm->name, window->cut);
	error = ktrace_sink_put(sink, NOTE, &item, text, strlen(text) + 1);
	free(text);
	return error;
}

static int write_file(struct window *window, int fd)
{
	__u64 limit = ktrace_min(window->watch->options.max_size / FILES_AT_LEAST, MAX_FILE);
	const struct ktrace_writer_config config = {
		.fd = fd,
		.compression = 1,
		.limit = ktrace_max(limit, KTRACE_WRITER_MIN_LIMIT),
		.is_in_memory = true,
	};
	struct ktrace_writer *writer;
	int error;

	if (ftruncate(fd, 0) || lseek(fd, 0, SEEK_SET))
		return -errno;
	error = ktrace_writer_new(&writer, &config);
	if (error)
		return error;
	window->encoder =
		cli_need(ktrace_encoder_new(ktrace_writer_sink(writer), window->watch->catalog));
	error = note_cut(window, ktrace_writer_sink(writer));
	error = error ?: encode(window) ?: ktrace_writer_end(writer);
	ktrace_encoder_free(window->encoder);
	ktrace_writer_free(writer);
	return error;
}

static void choose_processes(struct window *window)
{
	const struct ktrace_map *pids = &window->watch->pids;
	/* An empty list would choose all. */
	const __u32 first = window->firing->worker ?: UINT32_MAX;
	int error = ktrace_buffer_add(&window->pids, &first, sizeof(first));
	size_t i;

	for (i = 0; !error && i < pids->room; i++) {
		const struct watch_process *process = pids->slots[i].value;

		if (process && process->vm == window->vm)
			error = ktrace_buffer_add(&window->pids, &process->pid,
						  sizeof(process->pid));
	}
	if (error)
		cli_need(NULL);
	window->kernel.processes.pids = (const __u32 *)window->pids.data;
	window->kernel.processes.nr_pids = window->pids.length / sizeof(__u32);
}

/* It shrinks towards what fired, and gives up the request itself last. */
static bool shrink(struct window *window)
{
	__u64 duration = window->firing->duration;
	__u64 margin = analysis_elapsed(duration, window->before);

	if (!window->before && !window->after)
		return false;
	if (margin > duration / 4)
		window->before = duration + margin / 4;
	else
		window->before /= 2;
	window->after /= 4;
	window->cut = "there was no room for all of it";
	return true;
}

/* The trace is made in memory first, so that the folder knows how much room it takes. */
int watch_save_window(struct watch *watch, struct watch_vm *vm, const struct watch_firing *firing,
		      json_t *line)
{
	const json_t *cause = json_object_get(firing->details, "cause");
	struct window window = {
		.watch = watch,
		.vm = vm,
		.firing = firing,
		.before = firing->duration + watch->options.before,
		.after = watch->options.after,
		.holder = cli_get_number(json_object_get(cause, "holder"), "pid"),
		.kernel = { .reader = watch->reader,
			    .instances.catalog = watch->catalog,
			    .has_read_ahead = true },
	};
	__u64 dropped = ktrace_max(vm->history.dropped, watch->history.dropped);
	int fd = memfd_create("incident", MFD_CLOEXEC), error;

	if (fd < 0)
		return -errno;
	choose_processes(&window);
	if (dropped > analysis_elapsed(window.before, firing->ts))
		window.cut = "its earliest events were no longer in memory";
	do {
		if (window.cut)
			json_object_set_new(line, "cut", json_true());
		error = write_file(&window, fd) ?: watch_folder_add(&watch->folder, fd, line);
	} while ((error == KTRACE_WRITER_FULL || watch_is_disk_full(error)) && shrink(&window));
	close(fd);
	ktrace_vm_filter_clear(&window.kernel);
	ktrace_map_clear(&window.earlier_switches, NULL);
	ktrace_buffer_clear(&window.pids);
	return error;
}
