// SPDX-License-Identifier: MIT
#include "codec.h"

/* What an event states; all else is as in the one before. */
enum {
	HAS_FLAGS = 1 << 0,
	HAS_THREAD = 1 << 1,
	HAS_CPU = 1 << 2,
	HAS_COMM = 1 << 3,
	HAS_PRODUCER = 1 << 4,
	HAS_WALL = 1 << 5,
	HAS_TEXT = 1 << 6,
};

/* A loss's reason shares a number with the flags, above the bits that a reader takes for those. */
#define REASON_SHIFT 32

/* The numbers that an event may hold besides its values. */
#define MAX_NUMBERS 16

static bool is_signed(__u32 type)
{
	return type == KTRACE_TYPE_SIGNED || type == KTRACE_TYPE_ERRNO;
}

static bool is_span(__u32 kind)
{
	return kind == KTRACE_READ_BEGIN || kind == KTRACE_READ_END;
}

static bool is_flow(__u32 kind)
{
	return kind >= KTRACE_READ_FLOW_BEGIN && kind <= KTRACE_READ_FLOW_END;
}

void ktrace_codec_start(struct ktrace_codec *codec, __u64 ts)
{
	*codec = (struct ktrace_codec){ .last = { .ts = ts, .comm = "", .cpu = -1, .vcpu = -1 } };
}

static size_t variable_bytes(const struct ktrace_read_event *event)
{
	size_t bytes = event->text ? event->text_length : 0;
	__u32 i;

	for (i = 0; i < event->type->nr_fields; i++) {
		if (ktrace_type_is_variable(event->type->fields[i].type))
			bytes += event->values[i].length;
	}
	return bytes;
}

static __u8 *put_bytes(__u8 *at, const struct ktrace_read_value *value, size_t *budget)
{
	size_t length = ktrace_min(value->length, *budget);
	__u32 flags = value->flags | (length < value->length ? KTRACE_READ_VALUE_TRUNCATED : 0);

	at = ktrace_varint_put(at, length << 2 | (flags & 3));
	*budget -= length;
	return length ? mempcpy(at, value->data, length) : at;
}

static __u8 *put_values(__u8 *at, const struct ktrace_read_event *event)
{
	const struct ktrace_read_value text = { .data = event->text, .length = event->text_length };
	size_t budget = KTRACE_CODEC_MAX_BYTES;
	__u32 i;

	for (i = 0; i < event->type->nr_fields; i++) {
		__u32 type = event->type->fields[i].type;

		if (ktrace_type_is_variable(type))
			at = put_bytes(at, &event->values[i], &budget);
		else if (is_signed(type))
			at = ktrace_zigzag_put(at, event->values[i].u);
		else
			at = ktrace_varint_put(at, event->values[i].u);
	}
	return event->text ? put_bytes(at, &text, &budget) : at;
}

static __u8 *put_context(__u8 *at, struct ktrace_codec *codec,
			 const struct ktrace_read_event *event, __u64 flags)
{
	const struct ktrace_read_event *last = &codec->last;
	__u64 wall = event->realtime ? event->realtime - event->ts : 0;
	__u8 *has = at++;

	*has = event->text ? HAS_TEXT : 0;
	if (flags) {
		*has |= HAS_FLAGS;
		at = ktrace_varint_put(at, flags);
	}
	if (event->pid != last->pid || event->tid != last->tid) {
		*has |= HAS_THREAD;
		at = ktrace_zigzag_put(ktrace_varint_put(at, event->pid),
				       (__u64)event->tid - event->pid);
	}
	if (event->cpu != last->cpu || event->vcpu != last->vcpu) {
		*has |= HAS_CPU;
		at = ktrace_zigzag_put(ktrace_zigzag_put(at, event->cpu), event->vcpu);
	}
	if (event->comm != last->comm) {
		*has |= HAS_COMM;
		at = mempcpy(at, event->comm, strnlen(event->comm, KTRACE_MAX_NAME));
		*at++ = 0;
	}
	if (event->producer != last->producer) {
		*has |= HAS_PRODUCER;
		at = ktrace_varint_put(at, event->producer ? event->producer->index + 1 : 0);
	}
	if (wall != codec->wall_offset) {
		*has |= HAS_WALL;
		at = ktrace_zigzag_put(at, wall - codec->wall_offset);
		codec->wall_offset = wall;
	}
	return at;
}

int ktrace_codec_put(struct ktrace_codec *codec, struct ktrace_buffer *bytes,
		     const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	size_t variable = variable_bytes(event);
	__u64 flags = event->flags |
		      (variable > KTRACE_CODEC_MAX_BYTES ? KTRACE_READ_TRUNCATED : 0);
	__u8 *at = ktrace_buffer_reserve(
		bytes, (size_t)(MAX_NUMBERS + type->nr_fields) * KTRACE_VARINT_MAX +
			       KTRACE_MAX_NAME + 1 + ktrace_min(variable, KTRACE_CODEC_MAX_BYTES));
	__u64 span = codec->last.span;

	if (!at)
		return -ENOMEM;
	if (type->kind == KTRACE_READ_LOST)
		flags |= (__u64)event->reason << REASON_SHIFT;
	at = ktrace_zigzag_put(at, event->ts - codec->last.ts);
	at = put_context(at, codec, event, flags);
	at = ktrace_varint_put(at, type->index);
	if (is_span(type->kind)) {
		at = ktrace_zigzag_put(at, event->span - span);
		span = event->span;
	} else if (is_flow(type->kind)) {
		at = ktrace_varint_put(at, event->flow);
	} else if (type->kind == KTRACE_READ_LOST) {
		at = ktrace_varint_put(at, event->count);
	}
	if (flags & KTRACE_READ_HAS_DURATION)
		at = ktrace_varint_put(at, event->duration);
	bytes->length = put_values(at, event) - bytes->data;
	codec->last = *event;
	codec->last.span = span;
	return 0;
}

/* Returns the HAS_ bits. */
static __u32 get_start(const struct ktrace_codec *codec, struct ktrace_scan *scan,
		       struct ktrace_read_event *event)
{
	__u64 flags;
	__u32 has;

	event->ts = codec->last.ts + ktrace_zigzag_get(scan);
	has = ktrace_varint_get(scan);
	flags = has & HAS_FLAGS ? ktrace_varint_get(scan) : 0;
	event->flags = flags;
	event->reason = flags >> REASON_SHIFT;
	return has;
}

void ktrace_codec_peek(const struct ktrace_codec *codec, struct ktrace_scan scan,
		       struct ktrace_read_event *event)
{
	get_start(codec, &scan, event);
}

static void get_context(struct ktrace_codec *codec, struct ktrace_scan *scan,
			const struct ktrace_codec_tables *tables, __u32 has)
{
	struct ktrace_read_event *event = &codec->last;

	if (has & HAS_THREAD) {
		event->pid = ktrace_varint_get(scan);
		event->tid = event->pid + ktrace_zigzag_get(scan);
	}
	if (has & HAS_CPU) {
		event->cpu = (__s32)ktrace_zigzag_get(scan);
		event->vcpu = (__s32)ktrace_zigzag_get(scan);
	}
	if (has & HAS_COMM)
		event->comm = ktrace_catalog_string(tables->catalog, ktrace_scan_string(scan),
						    KTRACE_MAX_NAME);
	if (has & HAS_PRODUCER)
		event->producer = ktrace_array_get(tables->producers, ktrace_varint_get(scan) - 1);
	if (has & HAS_WALL)
		codec->wall_offset += ktrace_zigzag_get(scan);
	event->realtime = codec->wall_offset ? event->ts + codec->wall_offset : 0;
}

static struct ktrace_read_value get_value(struct ktrace_scan *scan, __u32 type, size_t *budget)
{
	struct ktrace_read_value value = { 0 };
	__u64 n = is_signed(type) ? ktrace_zigzag_get(scan) : ktrace_varint_get(scan);

	if (!ktrace_type_is_variable(type)) {
		value.u = n;
	} else if (n >> 2 > *budget) {
		scan->failed = true;
	} else {
		value.flags = n & 3;
		value.length = n >> 2;
		value.data = ktrace_scan_bytes(scan, value.length);
		*budget -= value.length;
	}
	return value;
}

static void get_values(struct ktrace_scan *scan, struct ktrace_read_event *event,
		       struct ktrace_read_value *values, bool has_text)
{
	size_t budget = KTRACE_CODEC_MAX_BYTES;
	__u32 i;

	event->values = values;
	for (i = 0; i < event->type->nr_fields; i++)
		values[i] = get_value(scan, event->type->fields[i].type, &budget);
	if (has_text) {
		struct ktrace_read_value text = get_value(scan, KTRACE_TYPE_STRING, &budget);

		event->text = text.data;
		event->text_length = text.length;
	}
}

int ktrace_codec_get(struct ktrace_codec *codec, struct ktrace_scan *scan,
		     const struct ktrace_codec_tables *tables, struct ktrace_read_event *event,
		     struct ktrace_read_value *values)
{
	__u32 has = get_start(codec, scan, &codec->last);

	get_context(codec, scan, tables, has);
	if (!codec->last.comm)
		return -ENOMEM;
	*event = codec->last;
	event->span = 0;
	event->type = ktrace_array_get(tables->types, ktrace_varint_get(scan));
	if (!event->type)
		return -EBADMSG;
	if (is_span(event->type->kind))
		event->span = codec->last.span += ktrace_zigzag_get(scan);
	else if (is_flow(event->type->kind))
		event->flow = ktrace_varint_get(scan);
	else if (event->type->kind == KTRACE_READ_LOST)
		event->count = ktrace_varint_get(scan);
	if (event->flags & KTRACE_READ_HAS_DURATION)
		event->duration = ktrace_varint_get(scan);
	get_values(scan, event, values, has & HAS_TEXT);
	return scan->failed ? -EBADMSG : 0;
}
