/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tracepoints in the shape that Perfetto draws. It pairs a begin only with an end from the same
 * tracepoint, and takes a counter only from one without the fields of a slice. They have a system
 * of their own, so that whoever enables "ktrace" gets each event once.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ktrace_perfetto

#if !defined(KTRACE_PERFETTO_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define KTRACE_PERFETTO_EVENTS_H

#include <linux/tracepoint.h>

#include "listen.h"
#include "tracefs.h"

/* clang-format off */
TRACE_EVENT_FN(ktrace_slice,
	TP_PROTO(const struct ktrace_text *strings, char type),
	TP_ARGS(strings, type),

	TP_STRUCT__entry(
		__dynamic_array(char, category, strings->category.size)
		__dynamic_array(char, slice_name, strings->name.size)
		__dynamic_array(char, text, strings->body.size)
		__field(char, track_event_type)
	),

	TP_fast_assign(
		memcpy(__get_str(category), strings->category.data, strings->category.size);
		memcpy(__get_str(slice_name), strings->name.data, strings->name.size);
		memcpy(__get_str(text), strings->body.data, strings->body.size);
		__entry->track_event_type = type;
	),

	TP_printk("%c %s:%s %s", __entry->track_event_type, __get_str(category),
		  __get_str(slice_name), __get_str(text)),

	ktrace_listen_tracepoint_on, ktrace_listen_tracepoint_off
);

TRACE_EVENT_FN(ktrace_value,
	TP_PROTO(const char *track, s64 value),
	TP_ARGS(track, value),

	TP_STRUCT__entry(
		__field(s64, counter_value)
		__field(int, scope_tgid)
		__dynamic_array(char, track_name, strlen(track) + 1)
	),

	TP_fast_assign(
		__entry->counter_value = value;
		__entry->scope_tgid = current->tgid;
		memcpy(__get_str(track_name), track, strlen(track) + 1);
	),

	TP_printk("%s %lld", __get_str(track_name), __entry->counter_value),

	ktrace_listen_tracepoint_on, ktrace_listen_tracepoint_off
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE perfetto_events
#include <trace/define_trace.h>
