// SPDX-License-Identifier: MIT
/* The lines that QEMU, crosvm and StratoVirt print themselves. */
#include "common/format/line.h"
#include "dump.h"

typedef size_t line_fn(struct ktrace_text *text, const struct ktrace_occurrence *occurrence);

/* Loss, and a message that came ready-made, are printed as an event with that one message. */
static void print_line(struct dump *dump, const struct ktrace_read_event *event, line_fn *line)
{
	struct ktrace_datum data[KTRACE_MAX_FIELDS];
	struct ktrace_occurrence occurrence = { ktrace_type_desc(event->type), data,
						event->span ?: event->flow };
	const struct ktrace_read_value text = { .data = event->text, .length = event->text_length };
	struct ktrace_desc desc;

	ktrace_event_data(event, data);
	if (event->text || event->type->kind == KTRACE_READ_LOST) {
		desc = *occurrence.desc;
		desc.flags &= ~KTRACE_SCHEMA_BRACES;
		desc.nr_fields = 1;
		desc.fields[0] = event->text ? "text" : "count";
		desc.format = event->text ? "%s" : "%llu events lost";
		if (ktrace_read_is_break(event))
			desc.format = "a break in the trace";
		desc.types[0] = event->text ? KTRACE_TYPE_STRING : KTRACE_TYPE_UNSIGNED;
		data[0] = event->text ? ktrace_value_datum(KTRACE_TYPE_STRING, &text) :
					(struct ktrace_datum){ event->count, NULL };
		occurrence.desc = &desc;
	}
	line(&dump->out, &occurrence);
	ktrace_text_char(&dump->out, '\n');
}

/* With --time wall, as under QEMU 7.2's "-msg timestamp=on". */
static void print_qemu(struct dump *dump, const struct ktrace_read_event *event)
{
	if (dump->time == DUMP_TIME_WALL) {
		__u64 us = (event->realtime ?: event->ts) / 1000;

		ktrace_text_unsigned(&dump->out, event->tid);
		ktrace_text_char(&dump->out, '@');
		ktrace_text_unsigned(&dump->out, us / 1000000);
		ktrace_text_char(&dump->out, '.');
		ktrace_text_padded(&dump->out, us % 1000000, 6, '0');
		ktrace_text_char(&dump->out, ':');
	}
	print_line(dump, event, ktrace_line_qemu);
}

static void print_crosvm(struct dump *dump, const struct ktrace_read_event *event)
{
	print_line(dump, event, ktrace_line_crosvm);
}

static void print_stratovirt(struct dump *dump, const struct ktrace_read_event *event)
{
	print_line(dump, event, ktrace_line_stratovirt);
}

const struct dump_format dump_qemu = { .name = "qemu", .print = print_qemu };
const struct dump_format dump_crosvm = { .name = "crosvm", .print = print_crosvm };
const struct dump_format dump_stratovirt = { .name = "stratovirt", .print = print_stratovirt };
