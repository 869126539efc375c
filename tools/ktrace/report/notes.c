// SPDX-License-Identifier: MIT
#include "notes.h"
#include "common/format.h"
#include "read/catalog.h"

static void add_values(struct ktrace_text *text, const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	__u32 i;

	for (i = 0; i < type->nr_fields && !text->cut; i++) {
		struct ktrace_datum datum = ktrace_value_datum(type->fields[i].type,
							       &event->values[i]);

		if (i)
			ktrace_text_char(text, ' ');
		ktrace_text_escaped(text, type->fields[i].name, strlen(type->fields[i].name));
		ktrace_text_char(text, '=');
		ktrace_format_value(text, type->fields[i].type, &datum);
	}
}

/* A cut may have fallen inside a character. */
static void mark_cut(struct ktrace_text *text)
{
	while (text->length && (text->data[text->length - 1] & 0xc0) == 0x80)
		text->length--;
	if (text->length && text->data[text->length - 1] & 0x80)
		text->length--;
	text->room += strlen(KTRACE_TRUNCATION_MARK);
	ktrace_text_string(text, KTRACE_TRUNCATION_MARK);
}

void report_note_take(struct report_note *note, struct ktrace_reader *reader,
		      const struct ktrace_read_event *event)
{
	struct ktrace_text text = { .data = note->text,
				    .room = sizeof(note->text) - sizeof(KTRACE_TRUNCATION_MARK) };
	size_t length;
	const char *message = ktrace_reader_text(reader, event, &length);

	note->ts = event->ts;
	note->type = event->type;
	note->comm = event->comm;
	note->tid = event->tid;
	if (message)
		ktrace_text_escaped(&text, message, length);
	else
		add_values(&text, event);
	if (text.cut)
		mark_cut(&text);
	note->text[text.length] = '\0';
}
