// SPDX-License-Identifier: MIT
#include "vms.h"

struct timing {
	const struct analysis_name *name;
	struct analysis_latency latency;
};

struct report_writer {
	const struct ktrace_read_producer *producer;
	__u32 pid;
	__u64 events;
	__u64 exits;
	bool has_own_events; /* the kernel's alone also name VMs that only shared the host */
	bool has_flows; /* so its spans are not its requests */
	struct ktrace_map timings; /* by their names' indexes */
};

struct vm {
	const char *name;
	__u64 events;
	__u64 lost;
	__u64 exits;
	__u64 nr_vcpus;
	__u64 vcpu_time;
	__u64 layers[ANALYSIS_NO_LAYER];
	int rank; /* of the names that are its requests */
	struct analysis_latency requests;
	__u64 p99;
};

static struct report_writer *get_writer(struct report_vms *vms,
					const struct ktrace_read_producer *producer, __u32 pid)
{
	__u64 key = producer ? 1ULL << 32 | producer->index : pid;
	struct report_writer *writer = ktrace_map_get(&vms->writers, key);

	if (!writer) {
		writer = analysis_new(struct report_writer);
		writer->producer = producer;
		writer->pid = pid;
		analysis_map_set(&vms->writers, key, writer);
	}
	return writer;
}

static void end_run(struct report_vms *vms, __u64 next_ordinal)
{
	if (vms->writer)
		vms->writer->events += next_ordinal - vms->ordinal;
	vms->writer = NULL;
	vms->ordinal = next_ordinal;
}

void report_vms_run(struct report_vms *vms, const struct ktrace_read_event *event)
{
	struct report_writer *writer;

	end_run(vms, vms->totals->ordinal);
	if (event->type->kind == KTRACE_READ_LOST || event->flags & KTRACE_READ_OTHER_VM)
		return;
	writer = get_writer(vms, event->producer, event->pid);
	if ((!writer->events || (!event->producer && event->pid == event->tid)) &&
	    ktrace_instances_observe(&vms->instances, event))
		cli_need(NULL);
	if (analysis_is_background(event))
		return;
	vms->writer = writer;
	writer->has_own_events |= event->type->source != KTRACE_READ_KERNEL;
}

static void add_timing(struct report_writer *writer, const struct analysis_name *name,
		       __u64 duration)
{
	struct timing *timing = ktrace_map_get(&writer->timings, name->index);

	if (!timing) {
		timing = analysis_new(struct timing);
		timing->name = name;
		analysis_map_set(&writer->timings, name->index, timing);
	}
	analysis_latency_add(&timing->latency, duration);
}

void report_vms_span(struct report_vms *vms, const struct analysis_span *span)
{
	struct report_writer *writer = get_writer(vms, span->begin.producer, span->begin.pid);

	if (!writer->has_flows || vms->totals->config.request_name)
		add_timing(writer, span->name, span->duration);
}

void report_vms_request(struct report_vms *vms, const struct analysis_request *request)
{
	struct report_writer *writer = get_writer(vms, analysis_request_producer(request),
						  analysis_request_owner(request));

	writer->has_flows = true;
	add_timing(writer, request->name, request->duration);
}

void report_vms_exit(struct report_vms *vms, const struct analysis_thread *thread)
{
	get_writer(vms, thread->producer, thread->tid)->exits++;
}

/* Until a source knows a thread's process, it gives the thread's own number. */
static __u32 process_of(const struct report_vms *vms, __u32 tid)
{
	const struct analysis_thread *thread = ktrace_map_get(&vms->totals->threads.by_key, tid);

	return thread && thread->pid ? thread->pid : tid;
}

const char *report_vms_name(const struct report_vms *vms,
			    const struct ktrace_read_producer *producer, __u32 pid)
{
	if (producer && *producer->instance)
		return producer->instance;
	pid = process_of(vms, producer ? producer->pid : pid);
	return cli_need((void *)ktrace_instances_name(&vms->instances, pid));
}

const char *report_vms_name_of(const struct report_vms *vms, const struct analysis_request *request)
{
	if (*request->instance)
		return request->instance;
	return report_vms_name(vms, analysis_request_producer(request),
			       analysis_request_owner(request));
}

static struct vm *find_vm(const struct report_vms *vms, const struct ktrace_read_producer *producer,
			  __u32 pid)
{
	return ktrace_map_get(&vms->vms, (uintptr_t)report_vms_name(vms, producer, pid));
}

static struct vm *get_vm(struct report_vms *vms, const struct ktrace_read_producer *producer,
			 __u32 pid)
{
	struct vm *vm = find_vm(vms, producer, pid);

	if (!vm) {
		vm = analysis_new(struct vm);
		vm->name = report_vms_name(vms, producer, pid);
		analysis_map_set(&vms->vms, (uintptr_t)vm->name, vm);
	}
	return vm;
}

const char *report_vms_label(const struct report_vms *vms, const struct analysis_request *request)
{
	const struct ktrace_read_producer *producer = analysis_request_producer(request);
	const char *name = report_vms_name_of(vms, request);

	if (request->name->instance)
		return request->name->instance;
	if (*request->instance || (producer && *producer->instance))
		return name;
	return vms->vms.count > 1 && ktrace_map_get(&vms->vms, (uintptr_t)name) ? name : "";
}

/* A VM is what has its own events and an instance name, a vCPU, or requests that a follower has found. */
static void find_named_vms(struct report_vms *vms)
{
	static const struct ktrace_read_type type = { .source = KTRACE_READ_GUEST };
	size_t i;

	for (i = 0; i < vms->writers.room; i++) {
		const struct report_writer *writer = vms->writers.slots[i].value;
		struct ktrace_read_event event = { .type = &type };

		if (!writer || !writer->producer || !*writer->producer->instance)
			continue;
		event.producer = writer->producer;
		if (ktrace_instances_observe(&vms->instances, &event))
			cli_need(NULL);
		if (writer->has_own_events)
			get_vm(vms, writer->producer, 0);
	}
}

static void add_vcpus(struct report_vms *vms)
{
	const struct ktrace_array *vcpus = &vms->totals->threads.vcpus;
	size_t i, layer;

	for (i = 0; i < vcpus->count; i++) {
		const struct analysis_thread *thread = vcpus->items[i];
		struct vm *vm = get_vm(vms, thread->producer, thread->pid);

		vm->nr_vcpus++;
		vm->vcpu_time += analysis_elapsed(thread->vcpu->first, thread->since);
		for (layer = 0; layer < ANALYSIS_NO_LAYER; layer++)
			vm->layers[layer] += thread->times.layers[layer];
	}
}

/* A QEMU's log alone does not even tell its process, and so leaves it without a name. */
static void name_found_requests(struct report_vms *vms)
{
	const struct ktrace_array *names = &vms->totals->names.all;
	size_t i;

	for (i = 0; i < names->count; i++) {
		struct analysis_name *name = names->items[i];

		if (name->pid && name->begun && vms->totals->threads.last_kernel)
			name->instance = get_vm(vms, NULL, name->pid)->name;
	}
}

static void add_writer(struct report_vms *vms, struct vm *vm, const struct report_writer *writer)
{
	size_t i;

	vm->events += writer->events;
	vm->exits += writer->exits;
	for (i = 0; i < writer->timings.room; i++) {
		struct timing *timing = writer->timings.slots[i].value;
		int rank = timing ? analysis_request_rank(vms->totals, timing->name) : 0;

		if (rank > vm->rank) {
			analysis_latency_clear(&vm->requests);
			vm->requests = (struct analysis_latency){ 0 };
			vm->rank = rank;
		}
		if (rank && rank == vm->rank)
			analysis_latency_merge(&vm->requests, &timing->latency);
	}
}

void report_vms_settle(struct report_vms *vms)
{
	const struct ktrace_array *losses = &vms->totals->losses;
	struct vm *vm;
	size_t i;

	end_run(vms, vms->totals->ordinal + 1);
	find_named_vms(vms);
	add_vcpus(vms);
	name_found_requests(vms);
	for (i = 0; vms->vms.count && i < vms->writers.room; i++) {
		const struct report_writer *writer = vms->writers.slots[i].value;

		vm = writer ? find_vm(vms, writer->producer, writer->pid) : NULL;
		if (vm)
			add_writer(vms, vm, writer);
	}
	for (i = 0; i < losses->count; i++) {
		const struct analysis_loss *loss = losses->items[i];

		vm = loss && loss->producer ? find_vm(vms, loss->producer, 0) : NULL;
		if (vm)
			vm->lost += loss->count;
	}
}

bool report_vms_is_request(const struct report_vms *vms, const struct analysis_name *name,
			   const struct ktrace_read_producer *producer, __u32 pid)
{
	const struct vm *vm = vms->vms.count ? find_vm(vms, producer, pid) : NULL;

	return analysis_is_request_in_vm(vms->totals, name, vm ? vm->rank : 0);
}

void report_vms_visit(const struct report_vms *vms,
		      void (*take)(void *context, const char *instance,
				   const struct analysis_name *name,
				   struct analysis_latency *latency),
		      void *context)
{
	size_t i, j;

	for (i = 0; vms->vms.count && i < vms->writers.room; i++) {
		const struct report_writer *writer = vms->writers.slots[i].value;
		const struct vm *vm = writer ? find_vm(vms, writer->producer, writer->pid) : NULL;

		for (j = 0; vm && j < writer->timings.room; j++) {
			struct timing *timing = writer->timings.slots[j].value;

			if (timing &&
			    analysis_is_request_in_vm(vms->totals, timing->name, vm->rank))
				take(context, vm->name, timing->name, &timing->latency);
		}
	}
}

static json_t *vm_json(struct vm *vm, const struct report_detail *detail)
{
	json_t *row = cli_need(json_object()), *times = cli_need(json_object());

	cli_set(row, "instance", cli_json_escaped(vm->name));
	cli_set_number(row, "events", vm->events);
	cli_set_number(row, "lost", vm->lost);
	report_put_latency(row, &vm->requests, detail);
	cli_set_number(row, "vcpus", vm->nr_vcpus);
	cli_set_number(row, "exits", vm->exits);
	cli_set_number(times, "total", vm->vcpu_time);
	cli_set_times(times, analysis_layer_names, vm->layers, ANALYSIS_NO_LAYER, vm->vcpu_time);
	cli_set(row, "vcpu_time", times);
	return row;
}

static int compare_vms(const void *left, const void *right)
{
	const struct vm *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(a->p99, b->p99) ?: strverscmp(a->name, b->name);
}

static void name_vcpus(json_t *document, const struct report_vms *vms)
{
	json_t *row;
	size_t i;

	json_array_foreach(json_object_get(document, "vcpus"), i, row) {
		if (!json_object_get(row, "instance"))
			cli_set_instance(row,
					 report_vms_name(vms, NULL, cli_get_number(row, "pid")));
	}
}

/* No VM is left out, whatever --top says: its row is where a reader looks for it. */
void report_add_vms(json_t *document, struct report_vms *vms, const struct report_detail *detail)
{
	json_t *table = cli_need(json_array());
	struct ktrace_array sorted = { 0 };
	size_t i;

	for (i = 0; i < vms->vms.room; i++) {
		struct vm *vm = vms->vms.slots[i].value;

		if (!vm)
			continue;
		vm->p99 = analysis_latency_percentile(&vm->requests, 99);
		analysis_array_add(&sorted, vm);
	}
	analysis_array_sort(&sorted, compare_vms);
	for (i = 0; i < sorted.count; i++)
		cli_append(table, vm_json(sorted.items[i], detail));
	cli_set(document, "instances", table);
	name_vcpus(document, vms);
	ktrace_array_clear(&sorted, NULL);
}

static void free_timing(void *item)
{
	struct timing *timing = item;

	analysis_latency_clear(&timing->latency);
	free(timing);
}

static void free_writer(void *item)
{
	struct report_writer *writer = item;

	ktrace_map_clear(&writer->timings, free_timing);
	free(writer);
}

static void free_vm(void *item)
{
	struct vm *vm = item;

	analysis_latency_clear(&vm->requests);
	free(vm);
}

void report_vms_clear(struct report_vms *vms)
{
	ktrace_map_clear(&vms->writers, free_writer);
	ktrace_map_clear(&vms->vms, free_vm);
	ktrace_instances_clear(&vms->instances);
}
