// SPDX-License-Identifier: MIT
#include "common/format/format.h"
#include "notes.h"
#include "read/catalog.h"

static void add_values(struct ktrace_text *text, struct analysis_args args)
{
	__u32 i;

	for (i = 0; i < args.count && !text->cut; i++) {
		struct ktrace_datum datum = ktrace_value_datum(args.fields[i].type,
							       &args.values[i]);

		if (i)
			ktrace_text_char(text, ' ');
		ktrace_text_escaped(text, args.fields[i].name, strlen(args.fields[i].name));
		ktrace_text_char(text, '=');
		ktrace_format_value(text, args.fields[i].type, &datum);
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

/* @message may be NULL. */
static void set_text(struct report_note *note, const char *message, size_t length,
		     struct analysis_args args)
{
	struct ktrace_text text = { .data = note->text,
				    .room = sizeof(note->text) - sizeof(KTRACE_TRUNCATION_MARK) };

	if (message)
		ktrace_text_escaped(&text, message, length);
	else
		add_values(&text, args);
	if (text.cut)
		mark_cut(&text);
	note->text[text.length] = '\0';
}

void report_note_args(struct report_note *note, struct analysis_args args)
{
	set_text(note, NULL, 0, args);
}

void report_note_take(struct report_note *note, struct ktrace_reader *reader,
		      const struct ktrace_read_event *event)
{
	size_t length = 0;
	const char *message = ktrace_reader_text(reader, event, &length);

	note->ts = event->ts;
	note->type = event->type;
	note->comm = event->comm;
	note->tid = event->tid;
	set_text(note, message, length, analysis_event_args(event));
}
