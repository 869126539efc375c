// SPDX-License-Identifier: MIT
/* The options that add the kernel's and guests' events to a recording. */
#include <unistd.h>

#include "record.h"

#define GUEST_DIR "/dev/shm/ktrace-guests.XXXXXX"
/* A killed recorder's files close a moment after its janitor's pipe. */
#define REMOVE_TRIES 200
#define REMOVE_PAUSE_US 50000

static const char *const vm_events[] = {
	"kvm:*",
	"sched:sched_switch",
	"sched:sched_waking",
	"sched:sched_wakeup",
	"sched:sched_wakeup_new",
};

static void add(struct ktrace_array *array, void *item)
{
	if (ktrace_array_add(array, item))
		cli_need(NULL);
}

void record_add_kernel_events(struct record_kernel *kernel, const char *list)
{
	size_t before = kernel->patterns.count;

	for (list += strspn(list, ", "); *list; list += strspn(list, ", ")) {
		size_t length = strcspn(list, ", ");
		char *pattern = cli_need(strndup(list, length)), *slash = strchr(pattern, '/');

		/* As tracefs and trace-cmd also spell it. */
		if (slash)
			*slash = ':';
		add(&kernel->patterns, pattern);
		list += length;
	}
	if (kernel->patterns.count == before)
		cli_usage_error("-e takes a kernel event, such as kvm or sched:sched_switch");
}

void record_add_guest(struct record_kernel *kernel, const char *path)
{
	kernel->vm = true;
	add(&kernel->guests, (void *)path);
}

static int explain_no_match(const char *pattern)
{
	if (!strncmp(pattern, "kvm", 3) && access("/sys/module/kvm", F_OK))
		return cli_error("the kernel has no kvm events: load kvm_intel or kvm_amd");
	return cli_error(
		"-e: no kernel event matches '%s'; for a program's own events, use --enable '%s'",
		pattern, pattern);
}

static bool is_the_modules(const char *pattern)
{
	return !strcmp(pattern, "ktrace") || !strncmp(pattern, "ktrace:", strlen("ktrace:"));
}

static int choose_events(struct record_kernel *kernel)
{
	size_t i;

	for (i = 0; kernel->vm && i < KTRACE_ARRAY_SIZE(vm_events); i++) {
		if (!ktrace_kernel_events_choose(&kernel->events, vm_events[i], true))
			return explain_no_match(vm_events[i]);
	}
	for (i = 0; i < kernel->patterns.count; i++) {
		const char *pattern = kernel->patterns.items[i];
		bool chosen = *pattern != '-' && *pattern != '!';

		pattern += !chosen;
		if (is_the_modules(pattern))
			cli_note("-e %s is not needed: programs' events come from their rings",
				 pattern);
		else if (!ktrace_kernel_events_choose(
				 &kernel->events, strcmp(pattern, "all") ? pattern : "*", chosen))
			return explain_no_match(pattern);
	}
	return 0;
}

static int explain_failure(const struct record_kernel *kernel, int error)
{
	const char *hint = kernel->vm ? "" : "; a program's own events take --enable, not -e";

	if (error == -EACCES || error == -EPERM)
		return cli_error("kernel events need write access to tracefs: run as root%s", hint);
	if (error == -ENOENT)
		return cli_error("kernel events need tracefs, mounted at /sys/kernel/tracing%s",
				 hint);
	return cli_error("cannot record kernel events: %s%s", strerror(-error),
			 error == -ENOMEM ? "; try a smaller --kernel-buffer" : hint);
}

static void clean_up(void *context)
{
	const struct record_kernel *kernel = context;
	int tries = REMOVE_TRIES;

	if (kernel->guest_dir)
		record_remove_dir(kernel->guest_dir);
	while (ktrace_instance_remove_named(kernel->name) == -EBUSY && tries--)
		usleep(REMOVE_PAUSE_US);
}

static void make_guest_dir(struct record_kernel *kernel)
{
	kernel->guest_dir = cli_need(strdup(GUEST_DIR));
	if (mkdtemp(kernel->guest_dir) && !setenv("KTRACE_GUEST_DIR", kernel->guest_dir, 1))
		return;
	cli_warn("guests' own events are not recorded: cannot make %s: %m", GUEST_DIR);
	free(kernel->guest_dir);
	kernel->guest_dir = NULL;
}

int record_prepare_kernel(struct record *record)
{
	struct record_kernel *kernel = &record->kernel;
	struct ktrace_kernel_config *config = &kernel->config;
	int error;

	if (!kernel->vm && !kernel->patterns.count)
		return 0;
	error = ktrace_kernel_events_list(&kernel->events);
	if (error)
		return explain_failure(kernel, error);
	if (choose_events(kernel))
		return EXIT_FAILURE;
	if (kernel->vm && record->command.argv)
		make_guest_dir(kernel);
	ktrace_instance_name(kernel->name);
	record_start_janitor(&kernel->janitor, clean_up, kernel);

	config->name = kernel->name;
	config->events = &kernel->events;
	config->guest_dir = kernel->guest_dir;
	config->guests = (const char *const *)kernel->guests.items;
	config->nr_guests = kernel->guests.count;
	config->warn = cli_warn_callback;
	error = ktrace_kernel_extra_new(&kernel->extra, config);
	if (error)
		return explain_failure(kernel, error);
	kernel->extra->next = record->config.collector.extras;
	record->config.collector.extras = kernel->extra;
	return 0;
}

int record_start_kernel(const struct record_kernel *kernel)
{
	int error = kernel->extra ? ktrace_kernel_extra_start(kernel->extra) : 0;

	return error ? explain_failure(kernel, error) : 0;
}

void record_end_kernel(struct record_kernel *kernel)
{
	record_end_janitor(&kernel->janitor);
	ktrace_kernel_events_clear(&kernel->events);
	ktrace_array_clear(&kernel->patterns, free);
	ktrace_array_clear(&kernel->guests, NULL);
	free(kernel->guest_dir);
}
