// SPDX-License-Identifier: MIT
#include <sched.h>
#include <stdio.h>

#include "decoder.h"
#include "entries.h"
#include "symbolic.h"

#define MAX_COMM 16
#define MAX_NAMED 4 /* addresses in one event */
#define MAX_OWN_FIELDS (KTRACE_READ_MAX_FIELDS - MAX_NAMED - 1)

/* The kernel's enum trace_flag_type. */
#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10
#define FLAG_NMI 0x40

enum role {
	ROLE_NONE,
	ROLE_KVM,
	ROLE_KVM_SWITCH, /* only a vCPU's own thread emits it */
	ROLE_SCHED_SWITCH,
	ROLE_NEW_TASK,
	ROLE_RENAME,
	ROLE_REQUEST, /* it names its thread, which may have called exec since the last switch */
	ROLE_PRINTK,
	ROLE_PUTS,
};

static const struct {
	const char *system;
	const char *name;
	enum role role;
	bool has_reason;
} known_events[] = {
	{ "kvm", "kvm_entry", ROLE_KVM_SWITCH, false },
	{ "kvm", "kvm_exit", ROLE_KVM_SWITCH, true },
	{ "kvm", "kvm_userspace_exit", ROLE_KVM, true },
	{ "kvm", "kvm_nested_vmexit", ROLE_KVM, true },
	{ "sched", "sched_switch", ROLE_SCHED_SWITCH, false },
	{ "task", "task_newtask", ROLE_NEW_TASK, false },
	{ "task", "task_rename", ROLE_RENAME, false },
	{ "block", "block_rq_issue", ROLE_REQUEST, false },
	{ "ftrace", "bprint", ROLE_PRINTK, false },
	{ "ftrace", "bputs", ROLE_PUTS, false },
};

/* An event's values are its record's fields, then the names of addresses, and then its reason's. */
struct layout {
	const struct ktrace_kernel_format *format;
	const struct ktrace_read_type *type;
	const struct ktrace_kernel_field *vcpu;
	enum role role;
	__u32 nr_fields;
	const struct ktrace_kernel_field *fields[MAX_OWN_FIELDS];
	__u32 nr_named;
	struct {
		const struct ktrace_kernel_field *field;
		const char *(*find)(const struct ktrace_kernel_addresses *addresses, __u64 address);
	} named[MAX_NAMED];
	bool has_reason;
	struct ktrace_symbolic reason;
};

static void assign_role(struct layout *layout, const char *name)
{
	const struct ktrace_kernel_format *format = layout->format;
	size_t i;

	if (!strcmp(format->system, "kvm")) {
		layout->role = ROLE_KVM;
		layout->vcpu = ktrace_kernel_field(format, ktrace_slice_of("vcpu_id"));
	}
	for (i = 0; i < KTRACE_ARRAY_SIZE(known_events); i++) {
		if (strcmp(format->system, known_events[i].system) != 0 ||
		    strcmp(name, known_events[i].name) != 0)
			continue;
		layout->role = known_events[i].role;
		if (known_events[i].has_reason)
			layout->has_reason = ktrace_symbolic_init(&layout->reason, format);
	}
}

/* NULL when memory runs out. */
static const char *name_of(struct ktrace_catalog *catalog, struct ktrace_slice name,
			   const char *suffix)
{
	char text[KTRACE_MAX_NAME + 1];

	snprintf(text, sizeof(text), "%.*s%s", (int)ktrace_slice_length(name), name.at, suffix);
	return ktrace_catalog_string(catalog, text, sizeof(text));
}

/* The kernel would print the function or the constant string that this field points to. */
static void note_address(const struct ktrace_kernel_addresses *addresses, struct layout *layout,
			 const struct ktrace_kernel_field *field, char conversion)
{
	bool is_message = layout->role == ROLE_PRINTK || layout->role == ROLE_PUTS;

	if (!addresses || layout->nr_named == MAX_NAMED || ktrace_type_is_variable(field->type))
		return;
	if (conversion == 'F' && addresses->functions.entries.length)
		layout->named[layout->nr_named].find = ktrace_kernel_function;
	else if (conversion == 's' && addresses->constants.entries.length && !is_message)
		layout->named[layout->nr_named].find = ktrace_kernel_constant;
	else
		return;
	layout->named[layout->nr_named++].field = field;
}

static int describe(const struct ktrace_kernel_decoder *decoder, struct layout *layout)
{
	const struct ktrace_kernel_format *format = layout->format;
	struct ktrace_read_field fields[KTRACE_READ_MAX_FIELDS] = { 0 }, *next = fields;
	struct ktrace_read_type model = {
		.source = KTRACE_READ_KERNEL,
		.category = format->system,
		.name = name_of(decoder->catalog, format->name, ""),
		.fields = fields,
	};
	__u32 i;

	if (!model.name)
		return -ENOMEM;
	assign_role(layout, model.name);
	for (i = 0; i < ktrace_min(format->nr_fields, MAX_OWN_FIELDS); i++) {
		const struct ktrace_kernel_field *field = &format->fields[i];
		char conversion = ktrace_kernel_conversion(format, field);
		bool is_hex = conversion == 'x' || conversion == 'X' || conversion == 'F';

		/* A probe's own address says nothing. */
		if (ktrace_slice_has(field->name, "__probe_"))
			continue;
		layout->fields[layout->nr_fields++] = field;
		next->name = name_of(decoder->catalog, field->name, "");
		next++->type = field->type == KTRACE_TYPE_UNSIGNED && is_hex ? KTRACE_TYPE_HEX :
									       field->type;
		note_address(decoder->addresses, layout, field, conversion);
	}
	for (i = 0; i < layout->nr_named; i++) {
		next->name = name_of(decoder->catalog, layout->named[i].field->name, "_name");
		next++->type = KTRACE_TYPE_STRING;
	}
	if (layout->has_reason)
		*next++ = (struct ktrace_read_field){ "reason_name", KTRACE_TYPE_STRING, 0 };
	model.nr_fields = next - fields;
	layout->type = ktrace_catalog_type(decoder->catalog, &model);
	return layout->type ? 0 : -ENOMEM;
}

static int get_layout(struct ktrace_kernel_decoder *decoder, __u16 id, struct layout **result)
{
	struct layout *layout = ktrace_map_get(&decoder->layouts, id);
	const struct ktrace_kernel_format *format;

	*result = layout;
	if (layout)
		return 0;
	format = ktrace_map_get(&decoder->formats->by_id, id);
	if (!format)
		return -ENOENT;
	layout = calloc(1, sizeof(*layout));
	if (!layout)
		return -ENOMEM;
	layout->format = format;
	if (describe(decoder, layout) || ktrace_map_set(&decoder->layouts, id, layout)) {
		free(layout);
		return -ENOMEM;
	}
	*result = layout;
	return 0;
}

const struct ktrace_read_type *ktrace_kernel_type(struct ktrace_kernel_decoder *decoder, __u16 id)
{
	struct layout *layout;

	return get_layout(decoder, id, &layout) ? NULL : layout->type;
}

/* An array of no size runs to the record's end. A dynamic one is a word: its length, its offset. */
static struct ktrace_read_value read_array(const struct ktrace_kernel_field *field,
					   const struct ktrace_kernel_record *record)
{
	__u64 offset = field->offset, length = field->size ?: record->size;

	if (field->is_dynamic) {
		__u32 word = ktrace_kernel_number(field, record);

		offset = (word & 0xffff) + (field->is_relative ? offset + 4 : 0);
		length = word >> 16;
	}
	offset = ktrace_min(offset, record->size);
	length = ktrace_min(length, record->size - offset);
	if (field->type == KTRACE_TYPE_STRING)
		length = strnlen((const char *)record->data + offset, length);
	return (struct ktrace_read_value){ .data = record->data + offset, .length = length };
}

static void read_values(struct ktrace_kernel_decoder *decoder, struct layout *layout,
			const struct ktrace_kernel_record *record)
{
	struct ktrace_read_value *value = decoder->values;
	__u32 i;

	for (i = 0; i < layout->nr_fields; i++, value++) {
		const struct ktrace_kernel_field *field = layout->fields[i];

		if (ktrace_type_is_variable(field->type))
			*value = read_array(field, record);
		else
			*value = (struct ktrace_read_value){ .u = ktrace_kernel_number(field,
										       record),
							     .data = "" };
	}
	for (i = 0; i < layout->nr_named; i++) {
		__u64 address = ktrace_kernel_number(layout->named[i].field, record);
		const char *name = layout->named[i].find(decoder->addresses, address);

		*value++ = ktrace_slice_value(ktrace_slice_of(name));
	}
	if (layout->has_reason)
		*value = ktrace_slice_value(
			ktrace_slice_of(ktrace_symbolic_name(&layout->reason, record)));
}

/* A trace_printk() records the address of its format, and its arguments if it has any. */
static void read_message(struct ktrace_kernel_decoder *decoder, bool has_arguments)
{
	struct ktrace_text text = { .data = decoder->message, .room = sizeof(decoder->message) };
	struct ktrace_read_event *event = &decoder->event;
	__u64 address = ktrace_event_value(event, has_arguments ? "fmt" : "str")->u;
	const char *format;

	if (!decoder->addresses)
		return;
	format = ktrace_kernel_constant(decoder->addresses, address);
	if (has_arguments)
		ktrace_kernel_printk(decoder->addresses, format, ktrace_event_value(event, "buf"),
				     &text);
	else
		ktrace_text_string(&text, format);
	if (!text.length)
		return;
	event->text = text.data;
	event->text_length = text.length - (text.data[text.length - 1] == '\n');
}

/* Gives the thread in one field of the event the name in another. */
static struct ktrace_known_thread *name_thread(struct ktrace_kernel_decoder *decoder, __u32 tid,
					       const char *field)
{
	const struct ktrace_read_value *comm = ktrace_event_value(&decoder->event, field);
	struct ktrace_known_thread *thread = ktrace_threads_get(&decoder->threads, tid);
	size_t length = ktrace_min(comm->length, MAX_COMM);

	if (thread && (!thread->comm || strlen(thread->comm) != length ||
		       memcmp(thread->comm, comm->data, length) != 0))
		thread->comm = ktrace_catalog_string(decoder->catalog, comm->data, length);
	return thread;
}

static void learn_new_task(struct ktrace_kernel_decoder *decoder,
			   const struct ktrace_known_thread *parent)
{
	__u32 tid = ktrace_event_value(&decoder->event, "pid")->u;
	struct ktrace_known_thread *child = name_thread(decoder, tid, "comm");

	if (!child)
		return;
	child->pid = ktrace_event_value(&decoder->event, "clone_flags")->u & CLONE_THREAD ?
			     parent->pid :
			     tid;
	child->vcpu = -1;
	child->looked_up = false;
}

static __s32 vcpu_of(const struct layout *layout, const struct ktrace_kernel_record *record,
		     const struct ktrace_known_thread *thread)
{
	__u64 named = layout->vcpu ? ktrace_kernel_number(layout->vcpu, record) : UINT64_MAX;

	return named <= INT32_MAX ? (__s32)named : thread->vcpu;
}

static void learn(struct ktrace_kernel_decoder *decoder, const struct layout *layout,
		  const struct ktrace_kernel_record *record, struct ktrace_known_thread *thread)
{
	struct ktrace_read_event *event = &decoder->event;
	__u64 named;

	switch (layout->role) {
	case ROLE_KVM_SWITCH:
		thread->vcpu = vcpu_of(layout, record, thread);
		break;
	case ROLE_SCHED_SWITCH:
		name_thread(decoder, event->tid, "prev_comm");
		name_thread(decoder, ktrace_event_value(event, "next_pid")->u, "next_comm");
		break;
	case ROLE_NEW_TASK:
		learn_new_task(decoder, thread);
		break;
	case ROLE_RENAME:
		/* Since Linux 6.14 the event has no pid. */
		named = ktrace_event_value(event, "pid")->u;
		name_thread(decoder, named ? named : event->tid, "newcomm");
		break;
	case ROLE_REQUEST:
		if (ktrace_event_value(event, "comm")->length)
			name_thread(decoder, event->tid, "comm");
		break;
	case ROLE_PRINTK:
	case ROLE_PUTS:
		read_message(decoder, layout->role == ROLE_PRINTK);
		break;
	default:
		break;
	}
}

static void start_event(struct ktrace_kernel_decoder *decoder, const struct ktrace_read_type *type,
			const struct ktrace_kernel_record *record)
{
	decoder->event = (struct ktrace_read_event){
		.ts = record->ts,
		.type = type,
		.values = decoder->values,
		.comm = "",
		.cpu = record->cpu,
		.vcpu = -1,
	};
}

/* A hard interrupt that comes during a soft one has both flags. */
static __u32 context_of(__u8 flags)
{
	if (flags & (FLAG_HARDIRQ | FLAG_NMI))
		return KTRACE_READ_CONTEXT_KNOWN | KTRACE_READ_HARDIRQ;
	return KTRACE_READ_CONTEXT_KNOWN | (flags & FLAG_SOFTIRQ ? KTRACE_READ_SOFTIRQ : 0);
}

/* Fills in what the record itself says. */
static int read_record(struct ktrace_kernel_decoder *decoder,
		       const struct ktrace_kernel_record *record, struct layout **layout)
{
	struct ktrace_read_event *event = &decoder->event;
	bool big_endian = decoder->formats->big_endian;
	int error;

	if (record->size < KTRACE_KERNEL_COMMON_SIZE)
		return -ENOENT;
	error = get_layout(decoder, ktrace_kernel_word(record->data, 2, big_endian), layout);
	if (error)
		return error;
	start_event(decoder, (*layout)->type, record);
	read_values(decoder, *layout, record);
	event->flags = context_of(record->data[KTRACE_KERNEL_FLAGS_OFFSET]);
	event->tid = ktrace_kernel_word(record->data + KTRACE_KERNEL_TID_OFFSET, 4, big_endian);
	return 0;
}

static void add_thread(struct ktrace_read_event *event, const struct layout *layout,
		       const struct ktrace_kernel_record *record,
		       const struct ktrace_known_thread *thread)
{
	if (layout->role == ROLE_KVM || layout->role == ROLE_KVM_SWITCH)
		event->vcpu = vcpu_of(layout, record, thread);
	event->pid = thread->pid ? thread->pid : event->tid;
	if (!event->tid)
		event->comm = "<idle>";
	else if (thread->comm)
		event->comm = thread->comm;
}

struct ktrace_known_thread *ktrace_kernel_thread(struct ktrace_kernel_decoder *decoder, __u32 tid)
{
	struct ktrace_known_thread *thread = ktrace_threads_get(&decoder->threads, tid);

	if (!thread)
		return NULL;
	if (!thread->looked_up && tid)
		decoder->look_up(decoder, tid, thread);
	thread->looked_up = true;
	return thread;
}

int ktrace_kernel_decode(struct ktrace_kernel_decoder *decoder,
			 const struct ktrace_kernel_record *record)
{
	struct ktrace_known_thread *thread;
	struct layout *layout;
	int error = read_record(decoder, record, &layout);

	if (error)
		return error;
	thread = ktrace_kernel_thread(decoder, decoder->event.tid);
	if (!thread)
		return -ENOMEM;
	learn(decoder, layout, record, thread);
	add_thread(&decoder->event, layout, record, thread);
	return 0;
}

int ktrace_kernel_decode_for(struct ktrace_kernel_decoder *decoder,
			     const struct ktrace_kernel_record *record,
			     const struct ktrace_known_thread *thread)
{
	struct layout *layout;
	int error = read_record(decoder, record, &layout);

	if (!error)
		add_thread(&decoder->event, layout, record, thread);
	return error;
}

int ktrace_kernel_decode_loss(struct ktrace_kernel_decoder *decoder,
			      const struct ktrace_kernel_record *record, __s64 count)
{
	start_event(decoder, ktrace_catalog_lost(decoder->catalog, KTRACE_READ_KERNEL), record);
	decoder->event.count = count < 0 ? 1 : count;
	return decoder->event.type ? 0 : -ENOMEM;
}

static void free_layout(void *layout)
{
	ktrace_symbolic_clear(&((struct layout *)layout)->reason);
	free(layout);
}

void ktrace_kernel_decoder_clear(struct ktrace_kernel_decoder *decoder)
{
	ktrace_map_clear(&decoder->layouts, free_layout);
	ktrace_map_clear(&decoder->threads, free);
}
