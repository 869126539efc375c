// SPDX-License-Identifier: GPL-2.0-only
#define CREATE_TRACE_POINTS
#include "perfetto_events.h"

/* Perfetto's counters are integers. One with a key has a track for each key. */
static void emit_counter(const struct ktrace_call_text *call, const struct ktrace_event *event,
			 const struct ktrace_text *text)
{
	const struct ktrace_schema *schema = &event->schema;
	char track[2 * KTRACE_MAX_NAME + sizeof(":[-9223372036854775808]")];

	if (schema->types[0] > KTRACE_TYPE_BOOL || !trace_ktrace_value_enabled())
		return;
	if (schema->nr_fields > 1 && ktrace_type_is_variable(schema->types[1]))
		return;
	if (schema->nr_fields > 1)
		snprintf(track, sizeof(track), "%s:%s[%lld]", text->category.data, text->name.data,
			 call->values[1]);
	else
		snprintf(track, sizeof(track), "%s:%s", text->category.data, text->name.data);
	trace_ktrace_value(track, call->values[0]);
}

void ktrace_perfetto_emit(const struct ktrace_call_text *call, const struct ktrace_event *event,
			  const struct ktrace_text *text)
{
	/* Slices nest on their thread, so a span that may end elsewhere is two instants. */
	bool nests = !(event->schema.flags & KTRACE_SCHEMA_ASYNC);

	if (call->kind == KTRACE_KIND_COUNTER)
		emit_counter(call, event, text);
	else if (nests && (call->kind == KTRACE_KIND_BEGIN || call->kind == KTRACE_KIND_CALL))
		trace_ktrace_slice(text, 'B');
	else if (nests && (call->kind == KTRACE_KIND_END || call->kind == KTRACE_KIND_RETURN))
		trace_ktrace_slice(text, 'E');
	else
		trace_ktrace_slice(text, 'I');
}
