// SPDX-License-Identifier: MIT
/* Where a record goes besides its ring. */
#include "control.h"
#include "site.h"

/* Names come from the registry, which outlives an unloaded object; types come from the site. */
static bool describe(const struct ktrace_site *site, __u32 event, struct ktrace_desc *desc)
{
	__u64 types = site->types;
	__u32 i;

	if (!ktrace_describe_id(event, desc))
		return false;
	if (site->kind == KTRACE_SITE_END && !types) {
		desc->format = "";
		desc->nr_fields = 0;
	} else if (site->kind == KTRACE_SITE_END) {
		struct ktrace_desc end;

		if (!ktrace_describe_id(ktrace_site_event(site), &end))
			return false;
		desc->format = end.format;
		desc->nr_fields = end.nr_fields;
		memcpy(desc->fields, end.fields, sizeof(desc->fields));
	}
	desc->kind = site->kind;
	for (i = 0; types; types >>= 4)
		desc->types[i++] = ktrace_field_type(types & 15);
	return desc->nr_fields == i;
}

void ktrace_mark_cut_line(struct ktrace_text *text)
{
	if (!text->cut)
		return;
	text->length = ktrace_min(text->length, text->room - 3);
	while (text->length && (text->data[text->length - 1] & 0xc0) == 0x80)
		text->length--;
	text->length -= text->length && text->data[text->length - 1] & 0x80;
	ktrace_text_string(text, "...");
}

/* Not inlined, so that its line and a back end's are never on the stack together. */
static __attribute__((noinline)) void to_tracefs(__u32 event,
						 const struct ktrace_occurrence *occurrence)
{
	char line[KTRACE_MAX_TEXT];
	struct ktrace_text text = { .data = line, .room = sizeof(line) };
	struct ktrace_call_text call = {
		.text = (uintptr_t)line,
		.event = event,
		.kind = occurrence->desc->kind,
		.id = occurrence->id,
	};
	__u32 i;

	call.body = ktrace_line_crosvm(&text, occurrence);
	/* One event stands for all functions, so the tracepoints take the name from the line. */
	if (call.kind >= KTRACE_KIND_CALL) {
		const char *colon = memchr(line, ':', text.length);

		call.body = colon ? colon + strlen(": ") - line : call.body;
		if (occurrence->desc->flags & KTRACE_SCHEMA_ENTRY_ONLY)
			call.kind = KTRACE_KIND_INSTANT;
	}
	ktrace_mark_cut_line(&text);
	call.length = text.length;
	call.body = ktrace_min(call.body, call.length);
	for (i = 0; i < occurrence->desc->nr_fields && i < KTRACE_TEXT_VALUES; i++) {
		if (!ktrace_type_is_variable(occurrence->desc->types[i]))
			call.values[i] = occurrence->data[i].word;
	}
	ktrace_device_call(&call.call, KTRACE_CALL_TEXT, sizeof(call));
}

__u32 ktrace_tracefs_listeners(void)
{
	if (ktrace_producer.store != &ktrace_device_store ||
	    ktrace_load(&ktrace_quiet) & (KTRACE_QUIET_SEALED | KTRACE_QUIET_FD_LOST))
		return 0;
	return ktrace_load(&ktrace_producer.header->listen);
}

static bool is_span(const struct ktrace_site *site)
{
	return site->kind == KTRACE_SITE_BEGIN || site->kind == KTRACE_SITE_END;
}

static void as_text(const struct ktrace_site *site, const struct ktrace_draft *draft)
{
	bool has_lead = ktrace_site_has_lead(site);
	char function[KTRACE_MAX_NAME + 1];
	struct ktrace_desc desc;
	struct ktrace_occurrence occurrence = {
		.desc = &desc,
		.data = draft->data + has_lead,
		.id = has_lead ? draft->data[0].word : 0,
	};
	__u32 event = ktrace_site_event(site);

	if (is_span(site)) {
		event = KTRACE_SPAN_EVENT(occurrence.id);
		occurrence.id = KTRACE_SPAN_SERIAL(occurrence.id);
	}
	if (!describe(site, event, &desc))
		return;
	if (site->kind >= KTRACE_KIND_CALL && ktrace_function_hooks) {
		ktrace_function_hooks->name(occurrence.id, function, sizeof(function));
		desc.name = function;
	}
	if (ktrace_tracefs_listeners())
		to_tracefs(event, &occurrence);
	if (ktrace_load(&ktrace_line_backends))
		ktrace_lines_write(&occurrence);
}

void ktrace_output(const struct ktrace_site *site, const struct ktrace_draft *draft)
{
	if (is_span(site))
		ktrace_spans_count(draft->data[0].word, site->kind == KTRACE_SITE_BEGIN);
	if (ktrace_tracefs_listeners() || ktrace_load(&ktrace_line_backends))
		as_text(site, draft);
	if (ktrace_load(&ktrace_file_is_on))
		ktrace_file_pace(KTRACE_RECORD_WORDS(draft->header));
}
