/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracepoints. They all have the same fields, so that one filter fits the whole system. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ktrace

#if !defined(KTRACE_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define KTRACE_EVENTS_H

#include <linux/tracepoint.h>

#include "listen.h"
#include "tracefs.h"

/* clang-format off */
DECLARE_EVENT_CLASS(ktrace_event,
	TP_PROTO(const struct ktrace_call_text *call, const struct ktrace_text *strings, char type),
	TP_ARGS(call, strings, type),

	TP_STRUCT__entry(
		__field(u64, producer)
		__field(u64, id)
		__field(u64, arg0)
		__field(u64, arg1)
		__field(u64, arg2)
		__field(u64, arg3)
		__dynamic_array(char, category, strings->category.size)
		__dynamic_array(char, slice_name, strings->name.size)
		__dynamic_array(char, text, strings->body.size)
		__field(char, track_event_type)
		__field(u8, kind)
	),

	TP_fast_assign(
		__entry->producer = call->call.producer;
		__entry->id = call->id;
		__entry->arg0 = call->values[0];
		__entry->arg1 = call->values[1];
		__entry->arg2 = call->values[2];
		__entry->arg3 = call->values[3];
		memcpy(__get_str(category), strings->category.data, strings->category.size);
		memcpy(__get_str(slice_name), strings->name.data, strings->name.size);
		memcpy(__get_str(text), strings->body.data, strings->body.size);
		__entry->track_event_type = type;
		__entry->kind = call->kind;
	),

	TP_printk("producer=%llu id=%llu %s:%s %s", __entry->producer, __entry->id,
		  __get_str(category), __get_str(slice_name), __get_str(text))
);

#define KTRACE_DEFINE_EVENT(name)							\
	DEFINE_EVENT_FN(ktrace_event, name,						\
		TP_PROTO(const struct ktrace_call_text *call,				\
			 const struct ktrace_text *strings, char type),			\
		TP_ARGS(call, strings, type),						\
		ktrace_listen_tracepoint_on, ktrace_listen_tracepoint_off)
/* clang-format on */

KTRACE_DEFINE_EVENT(ktrace_begin);
KTRACE_DEFINE_EVENT(ktrace_end);
KTRACE_DEFINE_EVENT(ktrace_instant);
KTRACE_DEFINE_EVENT(ktrace_print);
KTRACE_DEFINE_EVENT(ktrace_counter);
KTRACE_DEFINE_EVENT(ktrace_flow);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
