// SPDX-License-Identifier: MIT
/* Where a record goes besides its ring. */
#include "common/line.h"
#include "site.h"

/* Names come from the registry, which outlives an unloaded object; types come from the site. */
static bool describe(const struct ktrace_site *site, __u32 event, struct ktrace_desc *desc)
{
	struct ktrace_desc end = { .format = "" };
	__u64 types = site->types;
	__u32 i;

	if (!ktrace_describe_id(event, desc))
		return false;
	if (site->kind == KTRACE_SITE_END) {
		if (types && !ktrace_describe_id(ktrace_site_event(site), &end))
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

static void to_tracefs(__u32 event, const struct ktrace_occurrence *occurrence)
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
	if (text.cut) {
		text.length = ktrace_min(text.length, sizeof(line) - 3);
		while (text.length && (line[text.length - 1] & 0x80))
			text.length--;
		ktrace_text_string(&text, "...");
	}
	call.length = text.length;
	call.body = ktrace_min(call.body, call.length);
	for (i = 0; i < occurrence->desc->nr_fields && i < KTRACE_TEXT_VALUES; i++) {
		if (!ktrace_type_is_variable(occurrence->desc->types[i]))
			call.values[i] = occurrence->data[i].word;
	}
	ktrace_device_call(&call.call, KTRACE_CALL_TEXT, sizeof(call));
}

static bool tracefs_listens(void)
{
	return ktrace_producer.store == &ktrace_device_store &&
	       ktrace_load(&ktrace_producer.header->listen) &&
	       !(ktrace_load(&ktrace_quiet) & (KTRACE_QUIET_SEALED | KTRACE_QUIET_FD_LOST));
}

void ktrace_output(const struct ktrace_site *site, const struct ktrace_draft *draft)
{
	bool has_lead = ktrace_site_has_lead(site);
	struct ktrace_desc desc;
	struct ktrace_occurrence occurrence = {
		.desc = &desc,
		.data = draft->data + has_lead,
		.id = has_lead ? draft->data[0].word : 0,
	};
	__u32 event = ktrace_site_event(site);

	if (!tracefs_listens())
		return;
	if (site->kind == KTRACE_SITE_BEGIN || site->kind == KTRACE_SITE_END) {
		event = KTRACE_SPAN_EVENT(occurrence.id);
		occurrence.id = KTRACE_SPAN_SERIAL(occurrence.id);
	}
	if (describe(site, event, &desc))
		to_tracefs(event, &occurrence);
}
