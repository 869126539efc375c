// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "common/nearest.h"
#include "record.h"
#include "record/probes/vmm.h"

#define GUEST_DIR "/dev/shm/ktrace-guests.XXXXXX"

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

static void add_events(struct record_kernel *kernel, const char *list)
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

static void add_guest(struct record_kernel *kernel, const char *path)
{
	kernel->vm = true;
	add(&kernel->guests, (void *)path);
}

static void set_vmm(struct record_kernel *kernel, const char *text)
{
	if (kernel->vmm)
		cli_usage_error("--vmm takes one VMM; start a recording for each");
	kernel->vmm = cli_parse_pid("--vmm", text);
}

static bool is_wanted(const struct record_kernel *kernel)
{
	return kernel->vm || kernel->vmm || kernel->patterns.count || kernel->given_probes.count;
}

bool record_kernel_option(struct record_kernel *kernel, int option)
{
	if (option == 'e')
		add_events(kernel, optarg);
	else if (option == OPTION_VM)
		kernel->vm = true;
	else if (option == OPTION_VMM)
		set_vmm(kernel, optarg);
	else if (option == OPTION_PROBE)
		add(&kernel->given_probes, optarg);
	else if (option == OPTION_GUEST)
		add_guest(kernel, optarg);
	else if (option == OPTION_GUEST_ELF)
		kernel->config.guest_elf = optarg;
	else if (option == OPTION_KERNEL_BUFFER)
		kernel->config.cpu_bytes = cli_parse_size("--kernel-buffer", optarg) ?: 1;
	else
		return false;
	return true;
}

void record_check_kernel_options(const struct record *record)
{
	const struct record_kernel *kernel = &record->kernel;

	if (record->config.collector.once && is_wanted(kernel))
		cli_usage_error("--snapshot saves the past, which has no kernel events");
	if (kernel->config.cpu_bytes > KTRACE_MAX_BUDGET)
		cli_usage_error("--kernel-buffer must be at most 4G");
	if (kernel->config.cpu_bytes && !is_wanted(kernel))
		cli_usage_error("--kernel-buffer needs -e or --vm, --vmm or --probe");
	if (kernel->vmm && (record->command.argv || record->pids.length))
		cli_usage_error("--vmm attaches to a running VMM: it takes no command and no -p");
	if (kernel->config.guest_elf && !kernel->vm)
		cli_usage_error("--guest-elf needs --vm or --guest");
}

static int explain_no_match(const struct ktrace_kernel_events *list, const char *pattern)
{
	char text[KTRACE_NEAREST_TEXT];
	struct ktrace_nearest nearest;
	size_t i;

	if (!strncmp(pattern, "kvm", 3) && access("/sys/module/kvm", F_OK))
		return cli_error("the kernel has no kvm events: load kvm_intel or kvm_amd");
	ktrace_nearest_start(&nearest, pattern);
	for (i = 0; i < list->count; i++)
		ktrace_nearest_offer(&nearest, list->events[i].system, list->events[i].name);
	return cli_error(
		"-e: no kernel event matches '%s'%s%s a program's own events, use --enable '%s'",
		pattern, ktrace_nearest_text(&nearest, text), nearest.count ? " For" : "; for",
		pattern);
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
			return explain_no_match(&kernel->events, vm_events[i]);
	}
	for (i = 0; kernel->vmm && ktrace_vmm_kernel_events[i]; i++)
		ktrace_kernel_events_choose(&kernel->events, ktrace_vmm_kernel_events[i], true);
	for (i = 0; i < kernel->patterns.count; i++) {
		const char *pattern = kernel->patterns.items[i];
		bool chosen = *pattern != '-' && *pattern != '!';

		pattern += !chosen;
		if (is_the_modules(pattern))
			cli_note("-e %s is not needed: programs' events come from their rings",
				 pattern);
		else if (!ktrace_kernel_events_choose(
				 &kernel->events, strcmp(pattern, "all") ? pattern : "*", chosen))
			return explain_no_match(&kernel->events, pattern);
	}
	return 0;
}

static int explain_failure(const struct record_kernel *kernel, int error)
{
	const char *hint = kernel->vm || !kernel->patterns.count ?
				   "" :
				   "; a program's own events take --enable, not -e";

	if (error == -EACCES || error == -EPERM)
		return cli_error("kernel events need write access to tracefs: run as root%s", hint);
	if (error == -ESRCH)
		return cli_error(
			"--vmm and --probe must run in the host's own PID namespace, whose numbers the kernel's events have");
	if (error == -ENOENT)
		return cli_error("kernel events need tracefs, mounted at /sys/kernel/tracing%s",
				 hint);
	return cli_error("cannot record kernel events: %s%s", strerror(-error),
			 error == -ENOMEM ? "; try a smaller --kernel-buffer" : hint);
}

static void clean_up(void *context)
{
	struct record_kernel *kernel = context;

	if (kernel->guest_dir)
		cli_remove_dir(kernel->guest_dir);
	cli_remove_instance(kernel->name);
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

	if (!is_wanted(kernel))
		return 0;
	error = ktrace_kernel_events_list(&kernel->events);
	if (error)
		return explain_failure(kernel, error);
	if (choose_events(kernel) || (kernel->vmm && record_attach_vmm(record)))
		return EXIT_FAILURE;
	if (kernel->vmm || kernel->given_probes.count) {
		config->pids = (const __u32 *)record->pids.data;
		config->nr_pids = record->pids.length / sizeof(__u32);
	}
	if (record_add_probes(record))
		return EXIT_FAILURE;
	if (kernel->vm && record->command.argv)
		make_guest_dir(kernel);
	ktrace_instance_name(kernel->name);
	cli_start_janitor(&kernel->janitor, clean_up, kernel);

	config->name = kernel->name;
	config->events = &kernel->events;
	config->probes = &kernel->probes;
	config->notes = &kernel->notes;
	config->names_vms = true;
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
	cli_end_janitor(&kernel->janitor);
	ktrace_kernel_events_clear(&kernel->events);
	ktrace_array_clear(&kernel->patterns, free);
	ktrace_array_clear(&kernel->guests, NULL);
	ktrace_array_clear(&kernel->given_probes, NULL);
	ktrace_array_clear(&kernel->notes, free);
	ktrace_probes_clear(&kernel->probes);
	free(kernel->guest_dir);
}
