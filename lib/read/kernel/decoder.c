// SPDX-License-Identifier: MIT
#include <sched.h>

#include "decoder.h"

/* Every kernel starts a record with a 16-bit ID, two bytes of flags and a 32-bit tid. */
#define COMMON_SIZE 8
#define COMMON_TID_OFFSET 4
#define MAX_COMM 16

enum role {
	ROLE_NONE,
	ROLE_KVM,
	ROLE_KVM_SWITCH, /* only a vCPU's own thread emits it */
	ROLE_SCHED_SWITCH,
	ROLE_NEW_TASK,
	ROLE_RENAME,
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
};

struct layout {
	struct tep_event *format;
	const struct ktrace_read_type *type;
	const struct tep_print_arg *reason; /* if set, the type has one more field */
	const struct tep_format_field *vcpu;
	enum role role;
	__u32 nr_fields;
	const struct tep_format_field *fields[KTRACE_READ_MAX_FIELDS];
};

static __u32 type_of(const struct tep_format_field *field)
{
	const char *type = field->type ? field->type : "";
	int size = field->size;

	/* libtraceevent takes arrays of u8 for strings too. */
	if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) ||
	    (size != 1 && size != 2 && size != 4 && size != 8))
		return strstr(type, "char") && !strstr(type, "unsigned") && !strchr(type, '*') ?
			       KTRACE_TYPE_STRING :
			       KTRACE_TYPE_BYTES;
	if (field->flags & TEP_FIELD_IS_POINTER)
		return KTRACE_TYPE_POINTER;
	if (field->flags & TEP_FIELD_IS_SIGNED)
		return KTRACE_TYPE_SIGNED;
	return KTRACE_TYPE_UNSIGNED;
}

/* Whether the format prints @field in hex. It gives up at the first conversion that is not plain. */
static bool prints_in_hex(const struct tep_event *format, const struct tep_format_field *field)
{
	const struct tep_print_arg *argument = format->print_fmt.args;
	const char *at = format->print_fmt.format;

	if (format->flags & TEP_EVENT_FL_FAILED || !at)
		return false;
	while (argument && (at = strchr(at, '%'))) {
		at += 1 + strspn(at + 1, "#-+ .0123456789hlLz");
		if (!*at || *at == '*')
			return false;
		if (*at++ == '%')
			continue;
		if (argument->type == TEP_PRINT_FIELD && argument->field.name &&
		    !strcmp(argument->field.name, field->name))
			return at[-1] == 'x' || at[-1] == 'X';
		argument = argument->next;
	}
	return false;
}

static void assign_role(struct layout *layout)
{
	struct tep_event *format = layout->format;
	size_t i;

	if (!strcmp(format->system, "kvm")) {
		layout->role = ROLE_KVM;
		layout->vcpu = tep_find_field(format, "vcpu_id");
	}
	for (i = 0; i < KTRACE_ARRAY_SIZE(known_events); i++) {
		if (strcmp(format->system, known_events[i].system) != 0 ||
		    strcmp(format->name, known_events[i].name) != 0)
			continue;
		layout->role = known_events[i].role;
		if (known_events[i].has_reason)
			layout->reason = ktrace_symbolic_find(format);
	}
}

static int describe(struct ktrace_catalog *catalog, struct layout *layout)
{
	struct ktrace_read_field fields[KTRACE_READ_MAX_FIELDS] = { 0 };
	struct ktrace_read_type model = {
		.source = KTRACE_READ_KERNEL,
		.category = layout->format->system,
		.name = layout->format->name,
		.fields = fields,
	};
	const struct tep_format_field *field = layout->format->format.fields;

	for (; field && model.nr_fields < KTRACE_READ_MAX_FIELDS - 1; field = field->next) {
		__u32 type = type_of(field);

		if (!field->name)
			continue;
		if (type == KTRACE_TYPE_UNSIGNED && prints_in_hex(layout->format, field))
			type = KTRACE_TYPE_HEX;
		layout->fields[layout->nr_fields++] = field;
		fields[model.nr_fields++] = (struct ktrace_read_field){ field->name, type, 0 };
	}
	if (layout->reason)
		fields[model.nr_fields++] = (struct ktrace_read_field){ "reason_name",
									KTRACE_TYPE_STRING, 0 };
	layout->type = ktrace_catalog_type(catalog, &model);
	return layout->type ? 0 : -ENOMEM;
}

static int get_layout(struct ktrace_kernel_decoder *decoder, __u16 id, struct layout **result)
{
	struct layout *layout = ktrace_map_get(&decoder->layouts, id);
	struct tep_event *format;

	*result = layout;
	if (layout)
		return 0;
	format = tep_find_event(decoder->tep, id);
	if (!format || !format->system || !format->name)
		return -ENOENT;
	layout = calloc(1, sizeof(*layout));
	if (!layout)
		return -ENOMEM;
	layout->format = format;
	assign_role(layout);
	if (describe(decoder->catalog, layout) || ktrace_map_set(&decoder->layouts, id, layout)) {
		free(layout);
		return -ENOMEM;
	}
	*result = layout;
	return 0;
}

/* An array of no size runs to the record's end. A dynamic one is a word: its length, its offset. */
static void read_array(const struct tep_format_field *field,
		       const struct ktrace_kernel_record *record, struct ktrace_read_value *value)
{
	__u64 offset = (__u32)field->offset;
	__u64 length = field->size ? (__u32)field->size : record->size;

	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		__u32 word = ktrace_kernel_number(field, record);

		offset = (word & 0xffff) + (field->flags & TEP_FIELD_IS_RELATIVE ? offset + 4 : 0);
		length = word >> 16;
	}
	offset = ktrace_min(offset, record->size);
	value->data = record->data + offset;
	value->length = ktrace_min(length, record->size - offset);
}

static void read_values(struct ktrace_kernel_decoder *decoder, const struct layout *layout,
			const struct ktrace_kernel_record *record)
{
	struct ktrace_read_value *value = decoder->values;
	__u32 i;

	for (i = 0; i < layout->nr_fields; i++, value++) {
		__u32 type = layout->type->fields[i].type;

		*value = (struct ktrace_read_value){ .data = "" };
		if (ktrace_type_is_variable(type))
			read_array(layout->fields[i], record, value);
		else
			value->u = ktrace_kernel_number(layout->fields[i], record);
		if (type == KTRACE_TYPE_STRING)
			value->length = strnlen(value->data, value->length);
	}
	if (layout->reason) {
		const char *name = ktrace_symbolic_name(layout->format, layout->reason, record,
							decoder->spare);

		*value = (struct ktrace_read_value){ .data = name, .length = strlen(name) };
	}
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

static void learn(struct ktrace_kernel_decoder *decoder, const struct layout *layout,
		  const struct ktrace_kernel_record *record, struct ktrace_known_thread *thread)
{
	struct ktrace_read_event *event = &decoder->event;
	__u64 named;

	switch (layout->role) {
	case ROLE_KVM:
	case ROLE_KVM_SWITCH:
		named = layout->vcpu ? ktrace_kernel_number(layout->vcpu, record) : UINT64_MAX;
		event->vcpu = named <= INT32_MAX ? (__s32)named : thread->vcpu;
		if (layout->role == ROLE_KVM_SWITCH)
			thread->vcpu = event->vcpu;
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

int ktrace_kernel_decode(struct ktrace_kernel_decoder *decoder,
			 const struct ktrace_kernel_record *record)
{
	struct ktrace_read_event *event = &decoder->event;
	struct ktrace_known_thread *thread;
	struct layout *layout;
	int error;

	if (record->size < COMMON_SIZE)
		return -ENOENT;
	error = get_layout(decoder, tep_read_number(decoder->tep, record->data, 2), &layout);
	if (error)
		return error;
	start_event(decoder, layout->type, record);
	read_values(decoder, layout, record);

	event->tid = tep_read_number(decoder->tep, record->data + COMMON_TID_OFFSET, 4);
	thread = ktrace_threads_get(&decoder->threads, event->tid);
	if (!thread)
		return -ENOMEM;
	if (!thread->looked_up && event->tid)
		decoder->look_up(decoder, event->tid, thread);
	thread->looked_up = true;
	learn(decoder, layout, record, thread);
	event->pid = thread->pid ? thread->pid : event->tid;
	if (!event->tid)
		event->comm = "<idle>";
	else if (thread->comm)
		event->comm = thread->comm;
	return 0;
}

int ktrace_kernel_decode_loss(struct ktrace_kernel_decoder *decoder,
			      const struct ktrace_kernel_record *record, __s64 count)
{
	start_event(decoder, ktrace_catalog_lost(decoder->catalog, KTRACE_READ_KERNEL), record);
	decoder->event.count = count < 0 ? 1 : count;
	return decoder->event.type ? 0 : -ENOMEM;
}

void ktrace_kernel_decoder_clear(struct ktrace_kernel_decoder *decoder)
{
	ktrace_map_clear(&decoder->layouts, free);
	ktrace_map_clear(&decoder->threads, free);
}
