// SPDX-License-Identifier: MIT
#include "vm.h"

#define NR_SLOWEST 5

/* The spans or requests of one name, or the exits for one reason. */
struct tally {
	const struct analysis_name *name;
	const char *reason;
	struct analysis_latency latency;
	struct ktrace_array slowest; /* of JSON objects, the slowest first */
};

static struct tally *get_tally(struct ktrace_map *tallies, const void *key)
{
	struct tally *tally = ktrace_map_get(tallies, (uintptr_t)key);

	if (!tally) {
		tally = analysis_new(struct tally);
		analysis_map_set(tallies, (uintptr_t)key, tally);
	}
	return tally;
}

static struct tally *tally_of_name(struct top_vm *vm, struct analysis_name *name)
{
	struct tally *tally = get_tally(&vm->tallies, name);

	if (!tally->name)
		analysis_array_add(&vm->names, name);
	tally->name = name;
	return tally;
}

void top_vm_add_span(struct top_vm *vm, const struct analysis_span *span)
{
	analysis_latency_add(&tally_of_name(vm, span->name)->latency, span->duration);
}

void top_vm_add_exit(struct top_vm *vm, const char *reason, __u64 duration)
{
	struct tally *tally = get_tally(&vm->exits, reason);

	tally->reason = reason;
	analysis_latency_add(&tally->latency, duration);
}

static json_t *name_json(const struct analysis_name *name)
{
	return cli_need(json_pack("{so so}", "category", cli_json_text(name->type->category),
				  "name", cli_json_text(name->type->name)));
}

static json_t *request_json(const struct analysis_request *request)
{
	const struct analysis_cause *cause = &request->cause;
	json_t *object = name_json(request->name), *why;

	cli_set_number(object, "ts", request->began);
	cli_set_number(object, "duration", request->duration);
	if (cause->is_ordinary)
		return object;
	why = cli_need(json_pack("{ss}", "kind", analysis_cause_names[cause->kind]));
	cli_set_number(why, "duration", cause->duration);
	if (cause->stage && cause->stage->thread.comm && analysis_cause_has_thread(cause->kind))
		cli_set(why, "thread", cli_who_json(&cause->stage->thread));
	cli_set(object, "cause", why);
	return object;
}

static int compare_durations(const void *left, const void *right)
{
	return analysis_descending(cli_get_number(*(json_t *const *)left, "duration"),
				   cli_get_number(*(json_t *const *)right, "duration"));
}

void top_vm_add_request(struct top_vm *vm, const struct analysis_request *request)
{
	struct tally *tally = tally_of_name(vm, request->name);
	struct ktrace_array *slowest = &tally->slowest;
	enum analysis_kind kind = request->name->kind;

	/* A span has been counted as a span. */
	if (kind != ANALYSIS_SPAN && kind != ANALYSIS_FUNCTION)
		analysis_latency_add(&tally->latency, request->duration);
	if (slowest->count == NR_SLOWEST) {
		if (request->duration <= cli_get_number(slowest->items[NR_SLOWEST - 1], "duration"))
			return;
		json_decref(slowest->items[--slowest->count]);
	}
	analysis_array_add(slowest, request_json(request));
	analysis_array_sort(slowest, compare_durations);
}

static void set_percentiles(json_t *object, struct analysis_latency *latency)
{
	if (!latency->count)
		return;
	cli_set_number(object, "p50", analysis_latency_percentile(latency, 50));
	cli_set_number(object, "p99", analysis_latency_percentile(latency, 99));
}

static int compare_totals(const void *left, const void *right)
{
	const struct tally *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(a->latency.total, b->latency.total);
}

/* Returns the rows that are not empty, with most time first, and adds their counts to @count. */
static json_t *tallies_json(const struct ktrace_map *tallies, __u64 *count)
{
	struct ktrace_array used = { 0 };
	json_t *rows = cli_need(json_array());
	size_t i;

	for (i = 0; i < tallies->room; i++) {
		struct tally *tally = tallies->slots[i].value;

		if (tally && tally->latency.count)
			analysis_array_add(&used, tally);
	}
	analysis_array_sort(&used, compare_totals);
	for (i = 0; i < used.count; i++) {
		struct tally *tally = used.items[i];
		json_t *row = tally->name ?
				      name_json(tally->name) :
				      json_pack("{so}", "reason", cli_json_text(tally->reason));

		cli_set_number(row, "count", tally->latency.count);
		cli_set_number(row, "total", tally->latency.total);
		set_percentiles(row, &tally->latency);
		cli_set_number(row, "max", tally->latency.max);
		cli_append(rows, row);
		*count += tally->latency.count;
	}
	ktrace_array_clear(&used, NULL);
	return rows;
}

static void add_durations(void *latency, __u64 ns, __u64 count)
{
	while (count--)
		analysis_latency_add(latency, ns);
}

/* The choice is among this VM's names alone, so that a neighbour's flows do not hide its spans. */
static void set_requests(json_t *object, struct top_vm *vm)
{
	struct analysis own = { .names.all = vm->names };
	struct analysis_latency all = { 0 };
	struct ktrace_array slowest = { 0 };
	json_t *rows = cli_need(json_array());
	size_t i, j;

	analysis_choose_requests(&own);
	for (i = 0; i < vm->names.count; i++) {
		struct tally *tally = get_tally(&vm->tallies, vm->names.items[i]);

		if (!tally->name->is_request || !tally->latency.count)
			continue;
		analysis_latency_visit(&tally->latency, add_durations, &all);
		for (j = 0; j < tally->slowest.count; j++)
			analysis_array_add(&slowest, tally->slowest.items[j]);
	}
	analysis_array_sort(&slowest, compare_durations);
	for (i = 0; i < slowest.count && i < NR_SLOWEST; i++)
		cli_append(rows, json_incref(slowest.items[i]));
	cli_set_number(object, "requests", all.count);
	set_percentiles(object, &all);
	cli_set(object, "slowest", rows);
	analysis_latency_clear(&all);
	ktrace_array_clear(&slowest, NULL);
}

/* Without KVM's events there are no such keys, since zero exits would be a wrong answer. */
static void set_vcpus(json_t *object, const struct top_vm *vm)
{
	__u64 total = 0, exits = 0;
	json_t *times;
	size_t i;

	for (i = 0; i <= ANALYSIS_NO_LAYER; i++)
		total += vm->layers[i];
	if (!total)
		return;
	cli_set(object, "exit_reasons", tallies_json(&vm->exits, &exits));
	cli_set_number(object, "exits", exits);
	times = cli_need(json_object());
	cli_set_number(times, "total", total);
	cli_set_times(times, analysis_layer_names, vm->layers, ANALYSIS_NO_LAYER, total);
	cli_set(object, "vcpu_time", times);
}

json_t *top_vm_json(struct top_vm *vm)
{
	json_t *object = cli_need(json_pack("{so}", "instance", cli_json_text(vm->instance)));
	__u64 spans = 0;

	cli_set_number(object, "pid", vm->pid);
	cli_set_number(object, "events", vm->events);
	cli_set_number(object, "lost", vm->lost);
	cli_set_number(object, "capped", vm->capped);
	set_requests(object, vm);
	cli_set(object, "spans", tallies_json(&vm->tallies, &spans));
	set_vcpus(object, vm);
	return object;
}

static void release_json(void *value)
{
	json_decref(value);
}

static void empty_tallies(struct ktrace_map *tallies)
{
	size_t i;

	for (i = 0; i < tallies->room; i++) {
		struct tally *tally = tallies->slots[i].value;

		if (!tally)
			continue;
		analysis_latency_clear(&tally->latency);
		ktrace_array_clear(&tally->slowest, release_json);
		*tally = (struct tally){ .name = tally->name };
	}
}

void top_vm_reset(struct top_vm *vm)
{
	vm->events = 0;
	vm->lost = 0;
	vm->capped = 0;
	memset(vm->layers, 0, sizeof(vm->layers));
	empty_tallies(&vm->tallies);
	empty_tallies(&vm->exits);
}

void top_vm_free(void *item)
{
	struct top_vm *vm = item;

	top_vm_reset(vm);
	ktrace_map_clear(&vm->tallies, free);
	ktrace_map_clear(&vm->exits, free);
	ktrace_array_clear(&vm->names, NULL);
	free(vm->instance);
	free(vm);
}
