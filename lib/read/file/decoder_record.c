// SPDX-License-Identifier: MIT
/* One record of a ring, which may hold anything, as an event. */
#include "decoder_state.h"

static int decode_values(struct ktrace_decoder *decoder, const struct ktrace_read_type *type,
			 const __u64 *words, const __u64 *end)
{
	const __u64 *bytes = words + type->nr_fields;
	__u32 i;

	if (type->nr_fields > end - words)
		return -EBADMSG;
	for (i = 0; i < type->nr_fields; i++) {
		struct ktrace_read_value *value = &decoder->values[i];

		if (!ktrace_type_is_variable(type->fields[i].type)) {
			*value = (struct ktrace_read_value){ .u = words[i] };
			continue;
		}
		*value = (struct ktrace_read_value){ .data = bytes,
						     .length = KTRACE_VAR_LENGTH(words[i]) };
		if ((value->length + 7) / 8 > end - bytes)
			return -EBADMSG;
		bytes += (value->length + 7) / 8;
		if (words[i] & KTRACE_VAR_NULL)
			value->flags |= KTRACE_READ_VALUE_NULL;
		if (words[i] & KTRACE_VAR_TRUNCATED) {
			value->flags |= KTRACE_READ_VALUE_TRUNCATED;
			decoder->event.flags |= KTRACE_READ_TRUNCATED;
		}
	}
	return 0;
}

/* The end's fields and format, with all else from its begin. */
static const struct ktrace_read_type *end_type(struct ktrace_decoder *decoder,
					       const struct ktrace_read_type *end,
					       const struct ktrace_read_type *begin)
{
	__u64 key = (__u64)end->index << 32 | begin->index;
	const struct ktrace_read_type *type = ktrace_map_get(&decoder->end_types, key);
	struct ktrace_read_type model;

	if (type)
		return type;
	model = *begin;
	model.kind = KTRACE_READ_END;
	model.flags = (begin->flags & KTRACE_READ_TYPE_ASYNC) |
		      (end->flags & ~KTRACE_READ_TYPE_ASYNC);
	model.format = end->format;
	model.fields = end->fields;
	model.nr_fields = end->nr_fields;
	type = ktrace_catalog_type(decoder->catalog, &model);
	return type && !ktrace_map_set(&decoder->end_types, key, (void *)type) ? type : NULL;
}

/* Applies the word that follows the time in spans, flows and calls. */
static int decode_link(struct ktrace_decoder *decoder, struct ktrace_author *author,
		       const __u64 *record)
{
	struct ktrace_read_event *event = &decoder->event;
	const struct ktrace_read_type *site = event->type, *begin;

	if (site->flags & KTRACE_READ_TYPE_NESTED) {
		const struct ktrace_function_record call = { site, record[2], record[1],
							     event->pid };

		event->type = ktrace_functions_type(&author->functions, decoder->catalog, &call);
	} else if (site->kind == KTRACE_READ_END) {
		begin = ktrace_array_get(&author->types, KTRACE_SPAN_EVENT(record[2]));
		if (!begin || begin->kind != KTRACE_READ_BEGIN)
			return -EBADMSG;
		event->type = end_type(decoder, site, begin);
		event->span = record[2];
	} else if (site->kind == KTRACE_READ_BEGIN) {
		event->span = record[2];
	} else {
		event->flow = record[2];
	}
	return event->type ? 0 : -ENOMEM;
}

int ktrace_decoder_record(struct ktrace_decoder *decoder, struct ktrace_author *author,
			  const __u64 *record)
{
	const __u64 header = record[0], *end = record + KTRACE_RECORD_WORDS(header);
	const struct ktrace_read_type *site = ktrace_array_get(&author->types,
							       KTRACE_RECORD_EVENT(header));
	struct ktrace_read_event *event = &decoder->event;
	bool linked;

	if (KTRACE_RECORD_EVENT(header) == KTRACE_ID_END)
		site = decoder->plain_end;
	if (!site)
		return -EBADMSG;
	linked = site->kind >= KTRACE_READ_BEGIN;
	if (record + 2 + linked > end || decode_values(decoder, site, record + 2 + linked, end))
		return -EBADMSG;
	event->type = site;
	ktrace_decoder_name_thread(event, author, header);
	if (site->flags & KTRACE_READ_TYPE_VCPU && decoder->values[0].u < KTRACE_MAX_VCPUS &&
	    !ktrace_type_is_variable(site->fields[0].type))
		event->vcpu = (__s32)decoder->values[0].u;
	return linked ? decode_link(decoder, author, record) : 0;
}
