// SPDX-License-Identifier: MIT
/* What the report cannot know: records lost, requests unfinished, and events never recorded. */
#include <stdarg.h>

#include "analysis/disk/disk.h"
#include "document.h"

#define MAX_LOSS_NOTES 5

void report_add_note(json_t *document, const char *format, ...)
{
	va_list arguments;
	char note[2048];

	va_start(arguments, format);
	vsnprintf(note, sizeof(note), format, arguments);
	va_end(arguments);
	cli_append(json_object_get(document, "notes"), cli_json_escaped(note));
}

static json_t *loss_json(const struct analysis_loss *loss)
{
	static const char *const sources[] = { "user", "kernel", "guest" };
	json_t *row = json_pack("{ss}", "source", sources[loss->source]);

	if (loss->producer) {
		cli_set_number(row, "pid", loss->producer->pid);
		cli_set(row, "comm", cli_json_escaped(loss->producer->comm));
		cli_set_instance(row, loss->producer->instance);
	}
	cli_set_number(row, "count", loss->count);
	cli_set_number(row, "first", loss->first);
	cli_set_number(row, "last", loss->last);
	return row;
}

static void note_loss(json_t *document, const struct analysis *totals,
		      const struct analysis_loss *loss)
{
	char who[KTRACE_MAX_NAME + 32] = "The kernel";

	if (loss->producer)
		snprintf(who, sizeof(who), "%s (pid %u)", loss->producer->comm,
			 loss->producer->pid);
	else if (loss->source != KTRACE_READ_KERNEL)
		snprintf(who, sizeof(who), "An input");
	report_add_note(document,
			"%s lost %s record%s, first %s into the trace. The counts lack them.", who,
			cli_count(loss->count).text, cli_plural(loss->count),
			cli_duration(analysis_elapsed(totals->first, loss->first)).text);
	if (loss->capped)
		report_add_note(document, "A rate cap held back %s of them.",
				cli_count(loss->capped).text);
}

static void add_losses(json_t *document, const struct analysis *totals)
{
	json_t *table = json_array();
	size_t i;

	cli_set(document, "losses", table);
	for (i = 0; i < totals->losses.count; i++) {
		const struct analysis_loss *loss = totals->losses.items[i];

		if (!loss)
			continue;
		cli_append(table, loss_json(loss));
		if (json_array_size(table) <= MAX_LOSS_NOTES)
			note_loss(document, totals, loss);
	}
	if (json_array_size(table) > MAX_LOSS_NOTES)
		report_add_note(document, "%zu more lost records; --format json lists them.",
				json_array_size(table) - MAX_LOSS_NOTES);
}

static void add_unfinished(json_t *document, const struct analysis *totals,
			   const struct analysis_links *links)
{
	unsigned int i;

	for (i = 0; i < links->nr_oldest; i++) {
		const struct analysis_unfinished *open = &links->oldest[i];
		json_t *row = report_name_json(open->name, &totals->config);
		__u64 age = analysis_elapsed(open->began, totals->last);

		cli_set_number(row, "number", open->number);
		cli_set_number(row, "ts", open->began);
		cli_set_number(row, "age", age);
		cli_set(row, "last", cli_json_escaped(open->last.type->name));
		cli_set_number(row, "tid", (__u32)open->last.thread_key);
		cli_append(json_object_get(document, "unfinished"), row);
		report_add_note(
			document,
			"The %s %s:%s was unfinished after %s, when the trace ended. It had reached %s, on thread %u.",
			cli_ordinal(open->number).text, open->name->type->category,
			open->name->type->name, cli_duration(age).text, open->last.type->name,
			(__u32)open->last.thread_key);
	}
}

static void note_count(json_t *document, __u64 count, const char *noun, const char *what)
{
	if (count)
		report_add_note(document, "%s %s%s %s.", cli_count(count).text, noun,
				cli_plural(count), what);
}

static void note_links(json_t *document, const struct analysis *totals,
		       const struct analysis_links *links)
{
	const char *noun = links->kind == ANALYSIS_FLOW ? "flow" : "request";

	add_unfinished(document, totals, links);
	note_count(document, links->restarted, noun,
		   links->kind == ANALYSIS_FLOW ?
			   "had no end before the same ID began again" :
			   "had no end before the same key began again; is --key unique?");
	note_count(document, links->cut, noun, "had no end before a break in the trace");
	note_count(document, links->unbegun, noun, "ended with no begin in the trace");
	note_count(document, links->forgotten, noun,
		   "stayed open among too many, and went unfollowed");
}

/* A request that hangs is missing from every table, and may be the one that matters. */
static void note_open_disk_request(json_t *document, const struct analysis *totals)
{
	const struct analysis_untimed *open = analysis_disks_untimed(totals->disks);
	const char *when = open->met_loss ? "records went missing" : "the trace ended";

	if (!open->name || !open->name->begun)
		return;
	if (open->number)
		report_add_note(
			document,
			"The oldest disk request in flight when %s was the %s %s, of sector %llu. It had taken %s, and reached %s.",
			when, cli_ordinal(open->number).text, open->name->type->name, open->sector,
			cli_duration(open->age).text, open->last->name);
	else
		report_add_note(
			document,
			"When %s, a disk's doorbell had gone unanswered for %s: the thread that answers it was stopped, or had no CPU.",
			when, cli_duration(open->age).text);
}

static void note_spans(json_t *document, const struct analysis *totals)
{
	__u64 unfinished = 0, unbegun = 0;
	size_t i;

	for (i = 0; i < totals->names.all.count; i++) {
		const struct analysis_name *name = totals->names.all.items[i];

		if (name->kind < ANALYSIS_FLOW) {
			unfinished += analysis_name_unfinished(name);
			unbegun += name->unbegun;
		}
	}
	note_count(document, unfinished, "span", "had no end in the trace, and went untimed");
	note_count(document, unbegun, "span", "had no begin in the trace, and went untimed");
	note_count(document, totals->spans.forgotten, "span",
		   "stayed open among too many, and lost track of their children");
}

static void note_missing(json_t *document, const char *event, const char *consequence)
{
	cli_append(json_object_get(document, "not_recorded"), json_string(event));
	report_add_note(document, "The trace has no %s events, so %s.", event, consequence);
}

/* An event that was switched on and never came is not missing. */
static bool was_enabled(struct ktrace_reader *reader, const char *event)
{
	const struct ktrace_read_note *note;
	size_t i;

	for (i = 0; (note = ktrace_reader_note(reader, i)); i++) {
		if (note->kind == KTRACE_READ_NOTE_ENABLED && !strcmp(note->text, event))
			return true;
	}
	return false;
}

static void note_kvm(json_t *document, const struct analysis_kernel *kernel,
		     struct ktrace_reader *reader)
{
	if (!analysis_kernel_has(kernel, ANALYSIS_ENTRY))
		note_missing(document, "kvm:kvm_entry", "time in guests is unattributed");
	if (!analysis_kernel_has(kernel, ANALYSIS_EXIT))
		note_missing(document, "kvm:kvm_exit", "time in guests is unattributed");
	if (!analysis_kernel_has(kernel, ANALYSIS_USER_EXIT) &&
	    !was_enabled(reader, "kvm:kvm_userspace_exit"))
		note_missing(document, "kvm:kvm_userspace_exit",
			     "either no exit reached the VMM, or the time there counts as KVM's");
	if (!analysis_kernel_has(kernel, ANALYSIS_PIO) &&
	    !analysis_kernel_has(kernel, ANALYSIS_MMIO) && !was_enabled(reader, "kvm:kvm_pio"))
		note_missing(document, "kvm:kvm_pio", "exits are not told by port or address");
}

static void note_kernel(json_t *document, const struct analysis *totals,
			struct ktrace_reader *reader)
{
	const struct analysis_kernel *kernel = &totals->kernel;
	bool has_vcpus = totals->threads.vcpus.count;

	if (has_vcpus)
		note_kvm(document, kernel, reader);
	else if (!analysis_kernel_has(kernel, ANALYSIS_EXIT) &&
		 !was_enabled(reader, "kvm:kvm_exit"))
		note_missing(document, "kvm", "nothing is known of vCPUs or exits");
	if (!analysis_kernel_has(kernel, ANALYSIS_SWITCH))
		note_missing(document, "sched:sched_switch",
			     "running, waiting for a CPU and sleeping are not told apart");
	else if (!analysis_kernel_has(kernel, ANALYSIS_WAKE))
		note_missing(document, "sched:sched_waking",
			     "the wait for a CPU after a sleep counts as sleep");
	if (!analysis_kernel_has(kernel, ANALYSIS_SWITCH))
		report_add_note(document,
				"'ktrace record --vm' records the kernel's events as well.");
	if (analysis_threads_are_blind(&totals->threads, totals->last))
		report_add_note(
			document,
			"The kernel's events end %s before the trace does. That time is unattributed.",
			cli_duration(totals->last - totals->threads.last_kernel).text);
}

static void add_breaks(json_t *document, const struct analysis *totals)
{
	static const char *const breaks[ANALYSIS_NR_BREAKS][2] = {
		{ "window", "between trigger windows" },
		{ "part", "where a part of the recording is missing" },
		{ "run", "between separate recordings, whose figures are pooled here" },
		{ "boot", "between separate boots or machines, whose figures are pooled here" },
		{ "suspend", "where the machine was suspended" },
	};
	json_t *counts = json_object();
	size_t i;

	cli_set(document, "breaks", counts);
	for (i = 0; i < ANALYSIS_NR_BREAKS; i++) {
		__u32 count = totals->breaks[i];

		if (!count)
			continue;
		cli_set_number(counts, breaks[i][0], count);
		report_add_note(document, "The trace has %s break%s %s.", cli_count(count).text,
				cli_plural(count), breaks[i][1]);
	}
}

/* A program that is missing has come as a warning already, and so is among the notes. */
static void add_own_notes(json_t *document, const struct analysis *totals,
			  struct ktrace_reader *reader)
{
	bool is_whole = !totals->breaks[KTRACE_READ_BREAK_PART - KTRACE_READ_BREAK_WINDOW];
	json_t *about = cli_need(json_array());
	const struct ktrace_read_note *note;
	size_t i;

	cli_set(document, "about", about);
	for (i = 0; (note = ktrace_reader_note(reader, i)); i++) {
		if (note->kind == KTRACE_READ_NOTE_INFO)
			cli_append(about, cli_json_escaped(note->text));
		else if (note->kind == KTRACE_READ_NOTE_MISSING)
			is_whole = false;
	}
	cli_set(document, "parts_missing", json_boolean(!is_whole));
}

void report_add_caveats(json_t *document, const struct analysis *totals,
			struct ktrace_reader *reader, size_t nr_slowest)
{
	cli_set(document, "unfinished", json_array());
	cli_set(document, "not_recorded", json_array());
	add_losses(document, totals);
	add_breaks(document, totals);
	add_own_notes(document, totals, reader);
	note_links(document, totals, &totals->pairs.links);
	note_links(document, totals, &totals->flows);
	if (totals->disks)
		note_open_disk_request(document, totals);
	note_spans(document, totals);
	note_count(document, totals->restamped, "event",
		   "came out of order, and took a later time");
	note_count(document, totals->exits.unlisted, "exit", "found no room in the tables");
	if (totals->config.slowest && !nr_slowest)
		report_add_note(
			document,
			"No request both began and ended. Requests are flows, spans, or pairs of events: see --from, --to and --key.");
	note_kernel(document, totals, reader);
}
