// SPDX-License-Identifier: MIT
#include "common/format/text.h"
#include "common/function_rules.h"
#include "marker.h"
#include "read/kernel/event.h"
#include "read/tracefs_dedup.h"

#define MAX_OPEN_SPANS (1U << 18)
#define MAX_PRODUCERS 65536

struct marker {
	__u32 kind;
	__u64 id;
	struct ktrace_slice category;
	struct ktrace_slice name;
	struct ktrace_slice body;
};

/* By KTRACE_KIND_*. */
static const struct {
	const char *word;
	__u32 kind;
} kinds[KTRACE_KIND_COUNT_] = {
	[KTRACE_KIND_INSTANT] = { " Event: ", KTRACE_READ_INSTANT },
	[KTRACE_KIND_PRINT] = { NULL, KTRACE_READ_PRINT },
	[KTRACE_KIND_COUNTER] = { " Counter: ", KTRACE_READ_COUNTER },
	[KTRACE_KIND_BEGIN] = { " Enter: ", KTRACE_READ_BEGIN },
	[KTRACE_KIND_END] = { " Exit: ", KTRACE_READ_END },
	[KTRACE_KIND_FLOW_BEGIN] = { " FlowBegin: ", KTRACE_READ_FLOW_BEGIN },
	[KTRACE_KIND_FLOW_STEP] = { " FlowStep: ", KTRACE_READ_FLOW_STEP },
	[KTRACE_KIND_FLOW_END] = { " FlowEnd: ", KTRACE_READ_FLOW_END },
	[KTRACE_KIND_CALL] = { NULL, KTRACE_READ_BEGIN },
	[KTRACE_KIND_RETURN] = { NULL, KTRACE_READ_END },
};

static struct ktrace_slice field_text(const struct ktrace_read_event *event, const char *name)
{
	const struct ktrace_read_value *value = ktrace_event_value(event, name);

	return (struct ktrace_slice){ value->data, (const char *)value->data + value->length };
}

/* The inverse of ktrace_line_crosvm(). */
static bool parse_line(struct ktrace_slice line, struct marker *marker)
{
	bool has_id = ktrace_slice_number(&line, 10, &marker->id);
	size_t i;

	if ((has_id && !ktrace_slice_skip(&line, " ")) ||
	    !ktrace_slice_word(&line, &marker->category))
		return false;
	for (i = 0; i < KTRACE_ARRAY_SIZE(kinds); i++) {
		if (!kinds[i].word || has_id != ktrace_kind_adds_word(i) ||
		    !ktrace_slice_skip(&line, kinds[i].word))
			continue;
		marker->kind = kinds[i].kind;
		marker->name = ktrace_slice_split(&line, " - ");
		marker->body = line;
		return true;
	}
	return false;
}

/* @text follows a backslash. */
static bool unescape(struct ktrace_slice *text, struct ktrace_text *to)
{
	static const char letters[] = "nrt0\\\"'", meanings[] = "\n\r\t\0\\\"'";
	const char *letter = text->at < text->end && *text->at ? strchr(letters, *text->at) : NULL;
	struct ktrace_slice digits;
	char encoded[4];
	__u64 code;

	if (letter) {
		ktrace_text_char(to, meanings[letter - letters]);
		text->at++;
		return true;
	}
	if (ktrace_slice_skip(text, "u{")) {
		if (!ktrace_slice_number(text, 16, &code))
			return false;
		ktrace_text_add(to, encoded, ktrace_utf8_encode(encoded, code));
		return ktrace_slice_skip(text, "}");
	}
	if (!ktrace_slice_skip(text, "x") || ktrace_slice_length(*text) < 2)
		return false;
	digits = (struct ktrace_slice){ text->at, text->at + 2 };
	if (!ktrace_slice_number(&digits, 16, &code))
		return false;
	ktrace_text_char(to, (char)code);
	text->at = digits.at;
	return true;
}

/* @text follows the opening quote. */
static bool parse_string(struct ktrace_markers *markers, struct ktrace_slice *text,
			 struct ktrace_read_value *value)
{
	struct ktrace_text to = { .data = markers->strings + markers->strings_used,
				  .room = sizeof(markers->strings) - markers->strings_used };

	while (!ktrace_slice_skip(text, "\"")) {
		if (text->at == text->end)
			return false;
		if (!ktrace_slice_skip(text, "\\"))
			ktrace_text_char(&to, *text->at++);
		else if (!unescape(text, &to))
			return false;
	}
	value->data = to.data;
	value->length = to.length;
	markers->strings_used += to.length;
	if (ktrace_slice_skip(text, "..."))
		value->flags = KTRACE_READ_VALUE_TRUNCATED;
	return !to.cut && ktrace_slice_skip(text, ")");
}

/* @body follows the parenthesis of (name: value). What is no number or string stays text. */
static bool parse_value(struct ktrace_markers *markers, struct ktrace_slice *body)
{
	struct ktrace_slice name = ktrace_slice_split(body, ": "), token;
	struct ktrace_read_value *value;

	if (ktrace_slice_skip(body, "\"")) {
		value = ktrace_fields_add(&markers->fields, name, KTRACE_TYPE_STRING);
		return value && parse_string(markers, body, value);
	}
	token = ktrace_slice_split(body, ")(");
	if (token.end < body->end)
		body->at--;
	else if (token.at == token.end || *--token.end != ')')
		return false;
	if (ktrace_fields_add_number(&markers->fields, name, token))
		return true;
	value = ktrace_fields_add(&markers->fields, name, KTRACE_TYPE_STRING);
	if (value && ktrace_slice_length(token) == 4 && ktrace_slice_skip(&token, "NULL"))
		value->flags = KTRACE_READ_VALUE_NULL;
	else if (value)
		*value = ktrace_slice_value(token);
	return value;
}

static bool parse_values(struct ktrace_markers *markers, struct ktrace_slice body)
{
	markers->strings_used = 0;
	while (body.at < body.end) {
		if (!ktrace_slice_skip(&body, "(") || !parse_value(markers, &body))
			return false;
	}
	return true;
}

static int become(struct ktrace_markers *markers, const struct marker *marker,
		  struct ktrace_read_event *event)
{
	struct ktrace_fields *fields = &markers->fields;
	__u32 i;

	fields->count = 0;
	if (marker->kind == KTRACE_READ_PRINT || !parse_values(markers, marker->body)) {
		fields->count = 0;
		if (marker->kind != KTRACE_READ_PRINT)
			ktrace_fields_guess(fields, marker->body);
		event->text = marker->body.at;
		event->text_length = ktrace_slice_length(marker->body);
	}
	event->type = ktrace_fields_type(fields, markers->catalog, marker->kind, marker->category,
					 marker->name);
	/* A call's ID is its function's, which recursion repeats. */
	if (event->type && KTRACE_FUNCTION_OBJECT(marker->id) &&
	    !strcmp(event->type->category, KTRACE_FUNCTION_CATEGORY) &&
	    (marker->kind == KTRACE_READ_BEGIN || marker->kind == KTRACE_READ_END)) {
		struct ktrace_read_type model = *event->type;

		model.flags |= KTRACE_READ_TYPE_NESTED;
		event->type = ktrace_catalog_type(markers->catalog, &model);
	}
	event->values = fields->values;
	for (i = 0; i < fields->count; i++) {
		if (fields->values[i].flags & KTRACE_READ_VALUE_TRUNCATED)
			event->flags |= KTRACE_READ_TRUNCATED;
	}
	if (marker->kind == KTRACE_READ_BEGIN || marker->kind == KTRACE_READ_END)
		event->span = marker->id;
	else if (marker->kind >= KTRACE_READ_FLOW_BEGIN)
		event->flow = marker->id;
	return event->type ? 0 : -ENOMEM;
}

/*
 * Each process counts its spans from the same start, and a line's process may be unknown. So an end
 * closes its own thread's span of that number and name if there is one, and else any thread's.
 */
static int key_span(struct ktrace_markers *markers, struct ktrace_read_event *event)
{
	struct ktrace_map *open = &markers->open_spans;
	__u64 anywhere = (event->span ^ (__u64)event->type->name_index << 44) * 0x9e3779b97f4a7c15;
	void *thread = (void *)(uintptr_t)(event->tid + 1ULL), *other;

	event->span = anywhere + (uintptr_t)thread;
	if (event->type->kind == KTRACE_READ_BEGIN) {
		if (open->count >= MAX_OPEN_SPANS)
			ktrace_map_clear(open, NULL);
		return ktrace_map_set(open, event->span, thread) ?:
			       ktrace_map_set(open, anywhere, thread);
	}
	other = ktrace_map_get(open, anywhere);
	if (!ktrace_map_get(open, event->span) && other)
		event->span = anywhere + (uintptr_t)other;
	if (ktrace_map_remove(open, event->span) == other)
		ktrace_map_remove(open, anywhere);
	return 0;
}

static int unwrap_line(struct ktrace_markers *markers, struct ktrace_read_event *event,
		       __u64 *copy_key)
{
	struct ktrace_slice line = field_text(event, "buf");
	struct marker marker = { 0 };
	int error;

	line.end -= line.at < line.end && line.end[-1] == '\n';
	if (!parse_line(line, &marker)) {
		struct ktrace_read_type model = { .source = KTRACE_READ_KERNEL,
						  .kind = KTRACE_READ_PRINT,
						  .category = "ftrace",
						  .name = "print" };

		event->type = ktrace_catalog_type(markers->catalog, &model);
		event->text = line.at;
		event->text_length = ktrace_slice_length(line);
		if (!event->type)
			return -ENOMEM;
		*copy_key = ktrace_tracefs_copy_key(event->type, line.at, event->text_length);
		return 0;
	}
	error = become(markers, &marker, event);
	if (error)
		return error;
	*copy_key = ktrace_tracefs_copy_key(event->type, marker.body.at,
					    ktrace_slice_length(marker.body));
	return marker.kind == KTRACE_READ_BEGIN || marker.kind == KTRACE_READ_END ?
		       key_span(markers, event) :
		       0;
}

static int set_producer(struct ktrace_markers *markers, struct ktrace_read_event *event, __u64 id)
{
	const struct ktrace_read_producer model = { .pid = event->pid,
						    .id = id,
						    .comm = event->comm };
	struct ktrace_read_producer *producer = ktrace_map_get(&markers->producers, id);

	if (!producer && markers->producers.count < MAX_PRODUCERS) {
		producer = ktrace_catalog_producer(markers->catalog, &model);
		if (!producer || ktrace_map_set(&markers->producers, id, producer))
			return -ENOMEM;
	}
	event->producer = producer;
	return 0;
}

static int unwrap_tracepoint(struct ktrace_markers *markers, struct ktrace_read_event *event,
			     __u64 *copy_key)
{
	__u64 kind = ktrace_event_value(event, "kind")->u;
	const struct marker marker = {
		.kind = kinds[kind < KTRACE_KIND_COUNT_ ? kind : 0].kind,
		.id = ktrace_event_value(event, "id")->u,
		.category = field_text(event, "category"),
		.name = field_text(event, "slice_name"),
		.body = field_text(event, "text"),
	};
	int error = set_producer(markers, event, ktrace_event_value(event, "producer")->u) ?:
			    become(markers, &marker, event);

	if (!error)
		*copy_key = ktrace_tracefs_copy_key(event->type, marker.body.at,
						    ktrace_slice_length(marker.body));
	return error;
}

int ktrace_markers_unwrap(struct ktrace_markers *markers, struct ktrace_read_event *event,
			  __u64 *copy_key)
{
	*copy_key = 0;
	if (ktrace_event_is(event, "ftrace", "print"))
		return unwrap_line(markers, event, copy_key);
	if (!strcmp(event->type->category, "ktrace") &&
	    !strncmp(event->type->name, "ktrace_", strlen("ktrace_")))
		return unwrap_tracepoint(markers, event, copy_key);
	return 0;
}

void ktrace_markers_clear(struct ktrace_markers *markers)
{
	ktrace_map_clear(&markers->producers, NULL);
	ktrace_map_clear(&markers->open_spans, NULL);
}
