// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "escape.h"

#define CREATE_TRACE_POINTS
#include "events.h"

/* tracefs puts this function's name before the line. Were it static, the compiler might add to it. */
void ktrace_line(const char *line, size_t length)
{
	ktrace_trace_puts((unsigned long)ktrace_line, line, length);
}

static void fire(const struct ktrace_call_text *call, const struct ktrace_event *event,
		 const struct ktrace_text *text)
{
	const struct ktrace_text function = { text->category, text->body, { "", 1 } };

	if (call->kind >= KTRACE_KIND_CALL && *text->body.data)
		text = &function;
	ktrace_perfetto_emit(call, event, text);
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

struct escaping {
	char given[KTRACE_MAX_TEXT];
	char escaped[KTRACE_MAX_TEXT + 1];
	char category[KTRACE_MAX_NAME + 1];
	char name[KTRACE_MAX_NAME + 1];
};

static struct ktrace_string escaped(char *to, size_t room, const char *from, size_t length)
{
	return (struct ktrace_string){ to, ktrace_escape(to, room, from, length) + 1 };
}

static void escape_and_emit(const struct ktrace_call_text *call, const struct ktrace_event *event,
			    struct escaping *room)
{
	const char *category = event->category->text;
	struct ktrace_text text;

	if (ktrace_listen_wants_print())
		ktrace_line(room->escaped, ktrace_escape(room->escaped, sizeof(room->escaped),
							 room->given, call->length));
	if (!ktrace_listen_wants_tracepoints())
		return;
	text.category = escaped(room->category, sizeof(room->category), category, strlen(category));
	text.name = escaped(room->name, sizeof(room->name), event->name->text,
			    event->name->entry.key.size);
	text.body = escaped(room->escaped, sizeof(room->escaped), room->given + call->body,
			    call->length - call->body);
	fire(call, event, &text);
}

static int emit_any(const struct ktrace_call_text *call, const struct ktrace_event *event)
{
	struct escaping *room = kmalloc(sizeof(*room), GFP_KERNEL);
	int error = 0;

	if (!room)
		return -ENOMEM;
	if (copy_from_user(room->given, u64_to_user_ptr(call->text), call->length))
		error = -EFAULT;
	else
		escape_and_emit(call, event, room);
	kfree(room);
	return error;
}

/* Nearly all lines are short and plain, and need neither memory nor a second copy. */
static bool emit_plain(const struct ktrace_call_text *call, const struct ktrace_event *event)
{
	char line[256];
	const struct ktrace_text text = {
		{ event->category->text, event->category->entry.key.size + 1 },
		{ event->name->text, event->name->entry.key.size + 1 },
		{ line + call->body, call->length - call->body + 1 },
	};

	if (!event->plain || call->length >= sizeof(line) ||
	    copy_from_user(line, u64_to_user_ptr(call->text), call->length) ||
	    !ktrace_is_plain(line, call->length))
		return false;
	line[call->length] = '\0';
	if (ktrace_listen_wants_print())
		ktrace_line(line, call->length);
	fire(call, event, &text);
	return true;
}

int ktrace_tracefs_emit(struct ktrace_producer *producer, struct ktrace_call_text *call)
{
	const struct ktrace_event *event;

	if (!call->length || call->body > call->length || !call->kind ||
	    call->kind >= KTRACE_KIND_COUNT_ || call->kind == KTRACE_KIND_GATE)
		return -EINVAL;
	event = xa_load(&producer->registry.events, call->event);
	if (!event)
		return -ENOENT;
	call->length = min_t(u32, call->length, KTRACE_MAX_TEXT);
	call->body = min(call->body, call->length);
	return emit_plain(call, event) ? 0 : emit_any(call, event);
}
