// SPDX-License-Identifier: MIT
/* What the report cannot know: records lost, requests unfinished, and events never recorded. */
#include <stdarg.h>

#include "document.h"

#define MAX_LOSS_NOTES 5

CLI_PRINTF(2) static void add_note(json_t *document, const char *format, ...)
{
	va_list arguments;
	char note[2048];

	va_start(arguments, format);
	vsnprintf(note, sizeof(note), format, arguments);
	va_end(arguments);
	report_append(json_object_get(document, "notes"), report_text(note));
}

static json_t *loss_json(const struct report_loss *loss)
{
	static const char *const sources[] = { "user", "kernel", "guest" };
	json_t *row = json_pack("{ss}", "source", sources[loss->source]);

	if (loss->producer) {
		report_set_number(row, "pid", loss->producer->pid);
		report_set(row, "comm", report_text(loss->producer->comm));
	}
	report_set_number(row, "count", loss->count);
	report_set_number(row, "first", loss->first);
	report_set_number(row, "last", loss->last);
	return row;
}

static void note_loss(json_t *document, const struct report_survey *survey,
		      const struct report_loss *loss)
{
	char who[KTRACE_MAX_NAME + 32] = "The kernel";

	if (loss->producer)
		snprintf(who, sizeof(who), "%s (pid %u)", loss->producer->comm,
			 loss->producer->pid);
	else if (loss->source != KTRACE_READ_KERNEL)
		snprintf(who, sizeof(who), "An input");
	add_note(document, "%s lost %s record%s, first %s into the trace. The counts lack them.",
		 who, report_count(loss->count).text, report_plural(loss->count),
		 report_duration(report_elapsed(survey->first, loss->first)).text);
}

static void add_losses(json_t *document, const struct report_survey *survey)
{
	json_t *table = json_array();
	size_t i;

	report_set(document, "losses", table);
	for (i = 0; i < survey->losses.count; i++) {
		const struct report_loss *loss = survey->losses.items[i];

		if (!loss)
			continue;
		report_append(table, loss_json(loss));
		if (json_array_size(table) <= MAX_LOSS_NOTES)
			note_loss(document, survey, loss);
	}
	if (json_array_size(table) > MAX_LOSS_NOTES)
		add_note(document, "%zu more lost records; --format json lists them.",
			 json_array_size(table) - MAX_LOSS_NOTES);
}

static void add_unfinished(json_t *document, const struct report_survey *survey,
			   const struct report_links *links)
{
	unsigned int i;

	for (i = 0; i < links->nr_oldest; i++) {
		const struct report_unfinished *open = &links->oldest[i];
		json_t *row = report_name_json(open->name, survey->question);
		__u64 age = report_elapsed(open->began, survey->last);

		report_set_number(row, "number", open->number);
		report_set_number(row, "ts", open->began);
		report_set_number(row, "age", age);
		report_set(row, "last", report_text(open->last.type->name));
		report_set_number(row, "tid", (__u32)open->last.thread_key);
		report_append(json_object_get(document, "unfinished"), row);
		add_note(
			document,
			"The %s %s:%s was unfinished after %s, when the trace ended. It had reached %s, on thread %u.",
			report_ordinal(open->number).text, open->name->type->category,
			open->name->type->name, report_duration(age).text, open->last.type->name,
			(__u32)open->last.thread_key);
	}
}

static void note_count(json_t *document, __u64 count, const char *noun, const char *what)
{
	if (count)
		add_note(document, "%s %s%s %s.", report_count(count).text, noun,
			 report_plural(count), what);
}

static void note_links(json_t *document, const struct report_survey *survey,
		       const struct report_links *links)
{
	const char *noun = links->kind == REPORT_FLOW ? "flow" : "request";

	add_unfinished(document, survey, links);
	note_count(document, links->restarted, noun,
		   links->kind == REPORT_FLOW ?
			   "had no end before the same ID began again" :
			   "had no end before the same key began again; is --key unique?");
	note_count(document, links->unbegun, noun, "ended with no begin in the trace");
	note_count(document, links->forgotten, noun,
		   "stayed open among too many, and went unfollowed");
}

static void note_spans(json_t *document, const struct report_survey *survey)
{
	__u64 unfinished = 0, unbegun = 0;
	size_t i;

	for (i = 0; i < survey->names.by_index.count; i++) {
		const struct report_name *name = survey->names.by_index.items[i];

		if (name && name->kind < REPORT_FLOW) {
			unfinished += report_name_unfinished(name);
			unbegun += name->unbegun;
		}
	}
	note_count(document, unfinished, "span", "had no end in the trace, and went untimed");
	note_count(document, unbegun, "span", "had no begin in the trace, and went untimed");
	note_count(document, survey->walk.spans.forgotten, "span",
		   "stayed open among too many, and lost track of their children");
}

static void note_missing(json_t *document, const char *event, const char *consequence)
{
	report_append(json_object_get(document, "not_recorded"), json_string(event));
	add_note(document, "The trace has no %s events, so %s.", event, consequence);
}

static void note_kvm(json_t *document, const struct report_kernel *kernel)
{
	if (!report_kernel_has(kernel, REPORT_ENTRY))
		note_missing(document, "kvm:kvm_entry", "time in guests is unattributed");
	if (!report_kernel_has(kernel, REPORT_EXIT))
		note_missing(document, "kvm:kvm_exit", "time in guests is unattributed");
	if (!report_kernel_has(kernel, REPORT_USER_EXIT))
		note_missing(document, "kvm:kvm_userspace_exit",
			     "any time in the VMM counts as KVM's");
	if (!report_kernel_has(kernel, REPORT_PIO) && !report_kernel_has(kernel, REPORT_MMIO))
		note_missing(document, "kvm:kvm_pio", "exits are not told by port or address");
}

static void note_kernel(json_t *document, const struct report_survey *survey)
{
	const struct report_kernel *kernel = &survey->walk.kernel;
	bool has_vcpus = survey->walk.threads.vcpus.count;

	if (has_vcpus)
		note_kvm(document, kernel);
	else
		note_missing(document, "kvm", "nothing is known of vCPUs or exits");
	if (!report_kernel_has(kernel, REPORT_SWITCH))
		note_missing(document, "sched:sched_switch",
			     "running, waiting for a CPU and sleeping are not told apart");
	else if (!report_kernel_has(kernel, REPORT_WAKE))
		note_missing(document, "sched:sched_waking",
			     "the wait for a CPU after a sleep counts as sleep");
	if (!report_kernel_has(kernel, REPORT_SWITCH))
		add_note(document, "'ktrace record --vm' records the kernel's events as well.");
	if (report_survey_goes_blind(survey))
		add_note(
			document,
			"The kernel's events end %s before the trace does. That time is unattributed.",
			report_duration(survey->last - survey->last_kernel).text);
}

void report_add_caveats(json_t *document, const struct report_survey *survey)
{
	report_set(document, "unfinished", json_array());
	report_set(document, "not_recorded", json_array());
	add_losses(document, survey);
	note_links(document, survey, &survey->pairs.links);
	note_links(document, survey, &survey->flows);
	note_spans(document, survey);
	note_count(document, survey->restamped, "event",
		   "came out of order, and took a later time");
	note_count(document, survey->exits.unlisted, "exit", "found no room in the tables");
	if (survey->question->slowest && !survey->slowest.count)
		add_note(
			document,
			"No request both began and ended. Requests are flows, spans, or pairs of events: see --from, --to and --key.");
	note_kernel(document, survey);
}
