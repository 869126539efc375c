// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "format.h"
#include "line.h"

static bool has_message(const struct ktrace_desc *desc)
{
	return desc->format[0] || desc->kind == KTRACE_KIND_PRINT;
}

/* Names are short and nearly always plain, so that calls would cost more than this loop. */
static inline void add_name(struct ktrace_text *text, const char *name)
{
	char *at = text->data + text->length, *end = text->data + text->room;

	while (at < end && *name >= ' ' && *name <= '~')
		*at++ = *name++;
	text->length = at - text->data;
	if (*name)
		ktrace_text_escaped(text, name, strlen(name));
}

static void add_message(struct ktrace_text *text, const struct ktrace_desc *desc,
			const struct ktrace_datum *data)
{
	size_t start = text->length;

	ktrace_format_message(text, desc, data);
	if (text->length > start && text->data[text->length - 1] == '\n' && !text->cut)
		text->length--;
	ktrace_text_escape_from(text, start);
}

void ktrace_line_body(struct ktrace_text *text, const struct ktrace_desc *desc,
		      const struct ktrace_datum *data)
{
	__u32 i;

	if (has_message(desc)) {
		add_message(text, desc, data);
		return;
	}
	for (i = 0; i < desc->nr_fields; i++) {
		if (i)
			ktrace_text_char(text, ' ');
		add_name(text, desc->fields[i]);
		ktrace_text_char(text, '=');
		ktrace_format_value(text, desc->types[i], &data[i]);
	}
}

static bool opens(__u32 kind)
{
	return kind == KTRACE_KIND_BEGIN || kind == KTRACE_KIND_CALL;
}

static bool closes(__u32 kind)
{
	return kind == KTRACE_KIND_END || kind == KTRACE_KIND_RETURN;
}

static bool is_flow(__u32 kind)
{
	return kind >= KTRACE_KIND_FLOW_BEGIN && kind <= KTRACE_KIND_FLOW_END;
}

static bool has_id(__u32 kind)
{
	return opens(kind) || closes(kind) || is_flow(kind);
}

static bool has_body(const struct ktrace_desc *desc)
{
	return desc->nr_fields || desc->format[0];
}

/* What each dialect calls the kinds. Arrays of arrays need no relocations. */
static const struct {
	char crosvm[14];
	char qemu[12];
	char stratovirt[12];
} words[KTRACE_KIND_COUNT_] = {
	[0] = { " Event: ", "", "" },
	[KTRACE_KIND_COUNTER] = { " Counter: ", "", "" },
	[KTRACE_KIND_BEGIN] = { " Enter: ", " begin", "SCOPE_START" },
	[KTRACE_KIND_END] = { " Exit: ", " end", "SCOPE_END" },
	[KTRACE_KIND_FLOW_BEGIN] = { " FlowBegin: ", " flow_begin", "FLOW_START" },
	[KTRACE_KIND_FLOW_STEP] = { " FlowStep: ", " flow_step", "FLOW_STEP" },
	[KTRACE_KIND_FLOW_END] = { " FlowEnd: ", " flow_end", "FLOW_END" },
};

static __u32 row_of(__u32 kind)
{
	if (opens(kind))
		return KTRACE_KIND_BEGIN;
	if (closes(kind))
		return KTRACE_KIND_END;
	return is_flow(kind) || kind == KTRACE_KIND_COUNTER ? kind : 0;
}

static void add_crosvm_values(struct ktrace_text *text, const struct ktrace_occurrence *occurrence)
{
	const struct ktrace_desc *desc = occurrence->desc;
	__u32 i;

	for (i = 0; i < desc->nr_fields; i++) {
		ktrace_text_char(text, '(');
		add_name(text, desc->fields[i]);
		ktrace_text_string(text, ": ");
		ktrace_format_value(text, desc->types[i], &occurrence->data[i]);
		ktrace_text_char(text, ')');
	}
}

/*
 *   503 VirtioFs Enter: release - (tag: "mtdroot")(inode: 42)
 *   503 VirtioFs Exit: release
 *   VirtioFs Event: kick - (queue: 1)          and Counter; with an ID, FlowBegin and the like
 *   virtio Event: virtio_notify - vdev 0x10    a declared event has its message
 *   read 5 bytes                               a print is bare, unless it is empty
 */
size_t ktrace_line_crosvm(struct ktrace_text *text, const struct ktrace_occurrence *occurrence)
{
	const struct ktrace_desc *desc = occurrence->desc;
	size_t start = text->length;

	if (desc->kind == KTRACE_KIND_PRINT) {
		add_message(text, desc, occurrence->data);
		if (text->length > start)
			return start;
	}
	if (has_id(desc->kind)) {
		ktrace_text_unsigned(text, occurrence->id);
		ktrace_text_char(text, ' ');
	}
	add_name(text, desc->category);
	add_name(text, words[row_of(desc->kind)].crosvm);
	add_name(text, desc->name);
	if (!has_body(desc) || desc->kind == KTRACE_KIND_PRINT)
		return text->length;

	ktrace_text_string(text, " - ");
	start = text->length;
	if (has_message(desc))
		add_message(text, desc, occurrence->data);
	else
		add_crosvm_values(text, occurrence);
	return start;
}

/*
 *   virtio_notify vdev 0x10                    as in QEMU, the blank stays with no message
 *   release begin=503 tag="mtdroot"            and end=, flow_begin=, flow_step=, flow_end=
 */
size_t ktrace_line_qemu(struct ktrace_text *text, const struct ktrace_occurrence *occurrence)
{
	const struct ktrace_desc *desc = occurrence->desc;
	size_t start;

	add_name(text, desc->name);
	if (has_id(desc->kind)) {
		ktrace_text_string(text, words[row_of(desc->kind)].qemu);
		ktrace_text_char(text, '=');
		ktrace_text_unsigned(text, occurrence->id);
	}
	if (!has_id(desc->kind) || has_body(desc))
		ktrace_text_char(text, ' ');
	start = text->length;
	ktrace_line_body(text, desc, occurrence->data);
	return start;
}

/*
 *   [NAME] MESSAGE
 *   [SCOPE_START][NAME] MESSAGE                [SCOPE_END]
 *   [SCOPE_START(id=N)][NAME] MESSAGE          [SCOPE_END(id=N)][NAME] MESSAGE
 *   [FLOW_START(id=N)][NAME] MESSAGE           and FLOW_STEP, FLOW_END
 */
size_t ktrace_line_stratovirt(struct ktrace_text *text, const struct ktrace_occurrence *occurrence)
{
	const struct ktrace_desc *desc = occurrence->desc;
	bool numbered = is_flow(desc->kind) || desc->flags & KTRACE_SCHEMA_ASYNC;
	size_t start;

	if (has_id(desc->kind)) {
		ktrace_text_char(text, '[');
		ktrace_text_string(text, words[row_of(desc->kind)].stratovirt);
		if (numbered) {
			ktrace_text_string(text, "(id=");
			ktrace_text_unsigned(text, occurrence->id);
			ktrace_text_char(text, ')');
		}
		ktrace_text_char(text, ']');
		if (closes(desc->kind) && !numbered && !has_body(desc))
			return text->length;
	}
	ktrace_text_char(text, '[');
	add_name(text, desc->name);
	ktrace_text_string(text, "] ");
	start = text->length;
	ktrace_line_body(text, desc, occurrence->data);
	return start;
}
