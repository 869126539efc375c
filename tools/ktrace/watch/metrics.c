// SPDX-License-Identifier: MIT
/*
 * --metrics: counts by VM, in Prometheus's text format. Every label has a bounded set of values. The
 * VM's is called "vm", since Prometheus sets "instance" itself.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/format/text.h"
#include "common/host.h"
#include "watch.h"

#define MAX_VMS 256
#define MAX_REASONS 24
#define OTHER "(other)"
#define US 1000ULL
#define MS 1000000ULL

/* The buckets' upper bounds, with their labels. */
static const struct {
	__u64 ns;
	const char *label;
} bounds[] = {
	{ 10 * US, "1e-05" },	{ 25 * US, "2.5e-05" },	 { 50 * US, "5e-05" },
	{ 100 * US, "0.0001" }, { 250 * US, "0.00025" }, { 500 * US, "0.0005" },
	{ MS, "0.001" },	{ 2500 * US, "0.0025" }, { 5 * MS, "0.005" },
	{ 10 * MS, "0.01" },	{ 25 * MS, "0.025" },	 { 50 * MS, "0.05" },
	{ 100 * MS, "0.1" },	{ 250 * MS, "0.25" },	 { 500 * MS, "0.5" },
	{ 1000 * MS, "1" },	{ 2500 * MS, "2.5" },	 { 5000 * MS, "5" },
	{ 10000 * MS, "10" },
};
#define NR_BOUNDS KTRACE_ARRAY_SIZE(bounds)

static const char *const kind_names[WATCH_NR_KINDS] = { "slow", "event", "death" };

struct watch_counts {
	char label[5 * KTRACE_MAX_NAME + 1];
	__u64 events;
	__u64 lost;
	__u64 buckets[NR_BOUNDS + 1];
	struct analysis_profile requests;
	__u64 layers[ANALYSIS_NO_LAYER];
	char reasons[MAX_REASONS][ANALYSIS_REASON_SIZE];
	__u64 exits[MAX_REASONS];
	__u64 incidents[WATCH_NR_KINDS];
	__u64 suppressed[WATCH_NR_KINDS];
};

/* One byte that is not UTF-8 would make the collector refuse the whole file. */
static struct watch_counts *new_counts(const char *name)
{
	struct watch_counts *counts = analysis_new(struct watch_counts);
	char *at = counts->label;

	while (*name) {
		__u32 code;
		unsigned int step = ktrace_utf8_decode(name, strlen(name), &code);

		if (!step || code < ' ') {
			at += sprintf(at, "\\\\x%02x", (unsigned char)*name++);
			continue;
		}
		if (code == '"' || code == '\\')
			*at++ = '\\';
		at = mempcpy(at, name, step);
		name += step;
	}
	return counts;
}

void watch_start_counts(struct watch *watch, struct watch_vm *vm)
{
	if (!watch->options.metrics)
		return;
	if (watch->nr_counted < MAX_VMS && strcmp(vm->name, OTHER) != 0) {
		watch->nr_counted++;
		vm->counts = new_counts(vm->name);
		return;
	}
	if (!watch->others)
		watch->others = new_counts(OTHER);
	vm->counts = watch->others;
}

void watch_end_counts(struct watch *watch, struct watch_vm *vm)
{
	if (!vm->counts || vm->counts == watch->others)
		return;
	watch->nr_counted--;
	free(vm->counts);
}

void watch_count_event(struct watch_vm *vm, const struct ktrace_read_event *event)
{
	if (vm->counts && event->type->kind == KTRACE_READ_LOST)
		vm->counts->lost += event->count;
	else if (vm->counts)
		vm->counts->events++;
}

void watch_count_request(struct watch_vm *vm, const struct analysis_profile *time)
{
	size_t bucket = 0;

	if (!vm->counts)
		return;
	while (bucket < NR_BOUNDS && time->duration > bounds[bucket].ns)
		bucket++;
	vm->counts->buckets[bucket]++;
	analysis_profile_add(&vm->counts->requests, time);
}

void watch_count_incident(struct watch_vm *vm, enum watch_kind kind, bool is_saved)
{
	if (vm->counts)
		(is_saved ? vm->counts->incidents : vm->counts->suppressed)[kind]++;
}

static struct watch_counts *counts_of(struct watch *watch, const struct analysis_thread *thread)
{
	struct watch_vm *vm = watch_pid_vm(watch, thread->pid);

	return vm ? vm->counts : NULL;
}

void watch_count_exit(void *context, const struct analysis_thread *thread, const char *reason,
		      __u64 duration)
{
	struct watch_counts *counts = counts_of(context, thread);
	size_t i = 0;

	(void)duration;
	if (!counts)
		return;
	while (i < MAX_REASONS - 1 && counts->exits[i] && strcmp(counts->reasons[i], reason) != 0)
		i++;
	if (!counts->exits[i]++)
		snprintf(counts->reasons[i], ANALYSIS_REASON_SIZE, "%s",
			 i < MAX_REASONS - 1 ? reason : OTHER);
}

void watch_count_period(void *context, const struct analysis_thread *thread,
			const struct analysis_vcpu_period *period)
{
	struct watch_counts *counts = counts_of(context, thread);

	if (counts && period->layer < ANALYSIS_NO_LAYER)
		counts->layers[period->layer] += period->ended - period->began;
}

static double seconds(__u64 ns)
{
	return (double)ns / WATCH_SECOND;
}

static void print_durations(FILE *out, const char *name, const struct watch_counts *counts)
{
	__u64 sum = 0;
	size_t i;

	for (i = 0; i < NR_BOUNDS; i++) {
		sum += counts->buckets[i];
		fprintf(out, "%s_bucket{vm=\"%s\",le=\"%s\"} %llu\n", name, counts->label,
			bounds[i].label, sum);
	}
	sum += counts->buckets[NR_BOUNDS];
	fprintf(out, "%s_bucket{vm=\"%s\",le=\"+Inf\"} %llu\n", name, counts->label, sum);
	fprintf(out, "%s_sum{vm=\"%s\"} %.9f\n", name, counts->label,
		seconds(counts->requests.duration));
	fprintf(out, "%s_count{vm=\"%s\"} %llu\n", name, counts->label, sum);
}

static void print_causes(FILE *out, const char *name, const struct watch_counts *counts)
{
	__u64 left = counts->requests.duration;
	int kind;

	for (kind = ANALYSIS_NR_CAUSES; kind--;) {
		__u64 time = kind == ANALYSIS_CAUSE_UNKNOWN ? left : counts->requests.causes[kind];

		left = analysis_elapsed(time, left);
		fprintf(out, "%s{vm=\"%s\",cause=\"%s\"} %.9f\n", name, counts->label,
			analysis_cause_names[kind], seconds(time));
	}
}

static void print_exits(FILE *out, const char *name, const struct watch_counts *counts)
{
	size_t i;

	for (i = 0; i < MAX_REASONS && counts->exits[i]; i++)
		fprintf(out, "%s{vm=\"%s\",reason=\"%s\"} %llu\n", name, counts->label,
			counts->reasons[i], counts->exits[i]);
}

static void print_layers(FILE *out, const char *name, const struct watch_counts *counts)
{
	size_t i;

	for (i = 0; counts->exits[0] && i < ANALYSIS_NO_LAYER; i++)
		fprintf(out, "%s{vm=\"%s\",layer=\"%s\"} %.9f\n", name, counts->label,
			analysis_layer_names[i], seconds(counts->layers[i]));
}

static void print_events(FILE *out, const char *name, const struct watch_counts *counts)
{
	fprintf(out, "%s{vm=\"%s\"} %llu\n", name, counts->label, counts->events);
}

static void print_lost(FILE *out, const char *name, const struct watch_counts *counts)
{
	fprintf(out, "%s{vm=\"%s\"} %llu\n", name, counts->label, counts->lost);
}

static void print_kinds(FILE *out, const char *name, const char *label, const __u64 *numbers)
{
	size_t i;

	for (i = 0; i < WATCH_NR_KINDS; i++)
		fprintf(out, "%s{vm=\"%s\",kind=\"%s\"} %llu\n", name, label, kind_names[i],
			numbers[i]);
}

static void print_incidents(FILE *out, const char *name, const struct watch_counts *counts)
{
	print_kinds(out, name, counts->label, counts->incidents);
}

static void print_suppressed(FILE *out, const char *name, const struct watch_counts *counts)
{
	print_kinds(out, name, counts->label, counts->suppressed);
}

static const struct family {
	const char *name;
	const char *type;
	const char *help;
	void (*print)(FILE *out, const char *name, const struct watch_counts *counts);
} families[] = {
	{ "ktrace_request_duration_seconds", "histogram", "How long requests took.",
	  print_durations },
	{ "ktrace_request_cause_seconds_total", "counter", "Where requests spent their time.",
	  print_causes },
	{ "ktrace_exits_total", "counter", "Exits from the guest.", print_exits },
	{ "ktrace_vcpu_seconds_total", "counter", "Where vCPUs spent their time.", print_layers },
	{ "ktrace_events_total", "counter", "Events that were read.", print_events },
	{ "ktrace_lost_events_total", "counter", "Events that were lost or held back.",
	  print_lost },
	{ "ktrace_incidents_total", "counter", "Incidents that were saved.", print_incidents },
	{ "ktrace_suppressed_triggers_total", "counter", "Triggers past the limit on incidents.",
	  print_suppressed },
};

static void print_head(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_single(FILE *out, const char *name, const char *type, const char *help,
			 __u64 value)
{
	print_head(out, name, type, help);
	fprintf(out, "%s %llu\n", name, value);
}

static void print_all(FILE *out, const struct watch *watch)
{
	const struct family *family;
	size_t i;

	for (family = families; family < families + KTRACE_ARRAY_SIZE(families); family++) {
		print_head(out, family->name, family->type, family->help);
		for (i = 0; i < watch->vms.room; i++) {
			const struct watch_vm *vm = watch->vms.slots[i].value;

			if (vm && vm->counts != watch->others)
				family->print(out, family->name, vm->counts);
		}
		if (watch->others)
			family->print(out, family->name, watch->others);
	}
	print_single(out, "ktrace_watch_lost_kernel_events_total", "counter",
		     "The kernel's events that were lost.", watch->kernel_lost);
	print_single(out, "ktrace_watch_failed_incidents_total", "counter",
		     "Incidents that could not be saved.", watch->failed);
	print_single(out, "ktrace_watch_unpushed_incidents", "gauge",
		     "Incidents that wait to be pushed.", watch->folder.nr_unsent);
	print_single(out, "ktrace_watch_folder_bytes", "gauge", "The size of all incidents.",
		     watch->folder.size);
	print_single(out, "ktrace_watch_update_timestamp_seconds", "gauge",
		     "When these metrics were written.",
		     ktrace_host_time(CLOCK_REALTIME) / WATCH_SECOND);
}

/* The collector runs as another user, and reads only names that end in .prom. */
static int replace_file(const struct watch *watch, const char *temporary)
{
	int fd, error = 0;
	FILE *out;

	unlink(temporary);
	fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (fd < 0)
		return -errno;
	fchmod(fd, 0644);
	out = cli_need(fdopen(fd, "w"));
	print_all(out, watch);
	if (fflush(out) || ferror(out) || rename(temporary, watch->options.metrics)) {
		error = -errno;
		unlink(temporary);
	}
	fclose(out);
	return error;
}

int watch_write_metrics(struct watch *watch)
{
	const char *path = watch->options.metrics;
	struct stat status;
	char *temporary;
	int error;

	if (!path)
		return 0;
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return cli_error("cannot write the metrics to %s: it is not a regular file", path);
	temporary = cli_format("%s.new", path);
	error = replace_file(watch, temporary);
	free(temporary);
	if (watch_is_disk_full(error) && !watch->metrics_failed)
		cli_warn("cannot write the metrics to %s for now: %s", path, strerror(-error));
	else if (error && !watch->metrics_failed)
		cli_error("cannot write the metrics to %s: %s", path, strerror(-error));
	watch->metrics_failed = error;
	return error && !watch_is_disk_full(error) ? EXIT_FAILURE : 0;
}
