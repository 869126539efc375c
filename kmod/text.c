// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "args.h"
#include "escape.h"

#define CREATE_TRACE_POINTS
#include "events.h"

/* tracefs puts this function's name before the line. Were it static, the compiler might add to it. */
void ktrace_line(const char *line, size_t length)
{
	__trace_puts((unsigned long)ktrace_line, line, length);
}

static void fire(const struct ktrace_call_text *call, const struct ktrace_text *text)
{
	switch (call->kind) {
	case KTRACE_KIND_BEGIN:
	case KTRACE_KIND_CALL:
		trace_ktrace_begin(call, text, 'B');
		break;
	case KTRACE_KIND_END:
	case KTRACE_KIND_RETURN:
		trace_ktrace_end(call, text, 'E');
		break;
	case KTRACE_KIND_INSTANT:
		trace_ktrace_instant(call, text, 'I');
		break;
	case KTRACE_KIND_PRINT:
		trace_ktrace_print(call, text, 'I');
		break;
	case KTRACE_KIND_COUNTER:
		trace_ktrace_counter(call, text, 'C');
		break;
	default:
		trace_ktrace_flow(call, text, 'I');
	}
}

static void emit(const struct ktrace_call_text *call, const struct ktrace_event *event,
		 struct ktrace_text *text)
{
	const char *category = event->category->name;

	if (ktrace_listen_wants_print())
		ktrace_line(text->escaped, ktrace_escape(text->escaped, sizeof(text->escaped),
							 text->given, call->length));
	if (!ktrace_listen_wants_tracepoints())
		return;
	ktrace_escape(text->category, sizeof(text->category), category, strlen(category));
	ktrace_escape(text->name, sizeof(text->name), event->name, strlen(event->name));
	ktrace_escape(text->escaped, sizeof(text->escaped), text->given + call->body,
		      call->length - call->body);
	fire(call, text);
}

int ktrace_text_emit(struct ktrace_producer *producer, const void __user *user)
{
	const struct ktrace_event *event;
	struct ktrace_call_text call;
	struct ktrace_text *text;
	int error;

	error = ktrace_args_get(&call, sizeof(call), user);
	if (error)
		return error;
	if (!call.length || call.body > call.length || !call.kind ||
	    call.kind >= KTRACE_KIND_COUNT_ || call.kind == KTRACE_KIND_GATE)
		return -EINVAL;
	event = xa_load(&producer->registry.events, call.event);
	if (!event)
		return -ENOENT;
	/* It was copied twice, and only the first copy was checked. */
	call.call.producer = producer->info.id;
	call.length = min_t(u32, call.length, KTRACE_MAX_TEXT);
	call.body = min(call.body, call.length);

	text = kmalloc(sizeof(*text), GFP_KERNEL);
	if (!text)
		return -ENOMEM;
	if (copy_from_user(text->given, u64_to_user_ptr(call.text), call.length))
		error = -EFAULT;
	else
		emit(&call, event, text);
	kfree(text);
	return error;
}
