// SPDX-License-Identifier: MIT
/*
 * The source that reads ftrace's text, as saved from the files trace and trace_pipe, or from
 * trace-cmd report. The process and the flags are optional:
 *
 *   CPU 0/KVM-188   (    185) [001] d..1.    18.674091: kvm_entry: vcpu 0, rip 0x1000
 *   CPU 0/KV-188     1d..1.    18.674091: kvm_entry: vcpu 0, rip 0x1000    (trace-cmd report -l)
 */
#include <ctype.h>
#include <stdlib.h>

#include "ftrace_fields.h"
#include "import.h"
#include "marker.h"
#include "read/threads.h"
#include "read/timeline.h"
#include "stream.h"

#define COMM_WIDTH 16
#define FLAGS_WIDTH 5
/* A time without a point is a counter's. Of those, only the TSC runs this far. */
#define LEAST_TSC (1ULL << 32)

struct line {
	struct ktrace_slice comm;
	__u64 tid;
	__u64 pid; /* 0 if it is not shown */
	__u64 cpu;
	__u32 flags; /* of the event */
	__u64 ts;
	const char *clock;
	struct ktrace_slice name;
	struct ktrace_slice text;
};

struct text {
	struct ktrace_source source;
	struct ktrace_reader *reader;
	struct ktrace_catalog *catalog;
	const char *name;
	struct ktrace_stream stream;
	struct ktrace_map threads;
	struct ktrace_markers markers;
	struct ktrace_fields fields;
	struct ktrace_read_event event;
	struct line line;
	bool is_held; /* the loss before .line has been reported, but not yet its event */
	__u64 ts; /* of the last line that was an event */
	__u64 lost;
	__s32 lost_cpu;
};

static void skip_blanks(struct ktrace_slice *text)
{
	while (text->at < text->end && isblank((__u8)*text->at))
		text->at++;
}

/* What stands before the CPU: "comm-tid", and then perhaps "(pid)" or "(-------)". */
static bool parse_thread(struct ktrace_slice text, struct line *line)
{
	struct ktrace_slice number;

	ktrace_slice_trim(&text);
	line->pid = 0;
	if (text.at < text.end && text.end[-1] == ')') {
		number = text;
		number.at = memrchr(text.at, '(', ktrace_slice_length(text));
		if (!number.at)
			return false;
		text.end = number.at++;
		skip_blanks(&number);
		ktrace_slice_number(&number, 10, &line->pid);
		ktrace_slice_trim(&text);
	}
	number = text;
	number.at = memrchr(text.at, '-', ktrace_slice_length(text));
	if (!number.at)
		return false;
	/* What is further left is a buffer's name, or a prefix of whatever saved the text. */
	line->comm.end = number.at++;
	line->comm.at = line->comm.end - ktrace_min(line->comm.end - text.at, COMM_WIDTH);
	ktrace_slice_trim(&line->comm);
	return ktrace_slice_number(&number, 10, &line->tid) && number.at == number.end &&
	       line->tid <= INT32_MAX && line->pid <= INT32_MAX;
}

/* The third letter of the flags tells the context. */
static void parse_flags(struct ktrace_slice *text, struct line *line)
{
	struct ktrace_slice flags;

	line->flags = 0;
	if (text->at == text->end || isdigit((__u8)*text->at))
		return;
	flags = ktrace_slice_split(text, " ");
	/* From trace-cmd 3.3 on, a time that fills its column touches the flags. */
	if (ktrace_slice_length(flags) > FLAGS_WIDTH && flags.end[-1] == ':')
		text->at = flags.at + FLAGS_WIDTH;
	skip_blanks(text);
	if (ktrace_slice_length(flags) < 3)
		return;
	line->flags = KTRACE_READ_CONTEXT_KNOWN;
	if (flags.at[2] == 's')
		line->flags |= KTRACE_READ_SOFTIRQ;
	else if (flags.at[2] != '.')
		line->flags |= KTRACE_READ_HARDIRQ;
}

static bool parse_time(struct ktrace_slice *text, struct line *line)
{
	if (!ktrace_slice_number(text, 10, &line->ts))
		return false;
	line->clock = line->ts < LEAST_TSC ? "counter" : "x86-tsc";
	if (ktrace_slice_skip(text, ":"))
		return true;
	line->clock = KTRACE_TIMELINE_FTRACE;
	return ktrace_slice_fraction(text, line->ts, &line->ts) && ktrace_slice_skip(text, ":");
}

/* "NAME: TEXT". The function tracer and system calls have no colon after their name. */
static bool parse_event(struct ktrace_slice text, struct line *line)
{
	skip_blanks(&text);
	if (ktrace_slice_skip(&text, "(+")) { /* from --ts-diff */
		ktrace_slice_split(&text, ")");
		skip_blanks(&text);
	}
	line->text = text;
	if (!ktrace_slice_word(&text, &line->name))
		return false;
	if (ktrace_slice_skip(&text, ":") || ktrace_slice_skip(&text, "(") ||
	    ktrace_slice_skip(&text, " -> "))
		line->text = text;
	else
		line->name = ktrace_slice_of("function");
	skip_blanks(&line->text);
	return true;
}

/* The CPU has no brackets here, and touches the flags. */
static bool parse_latency_line(struct ktrace_slice whole, struct line *line)
{
	struct ktrace_slice rest = whole;

	ktrace_slice_trim(&rest);
	while (rest.at < rest.end) {
		struct ktrace_slice before = ktrace_slice_split(&rest, " "), after = rest;

		before.at = whole.at;
		if (!ktrace_slice_number(&after, 10, &line->cpu) || line->cpu > INT32_MAX)
			continue;
		parse_flags(&after, line);
		if (line->flags && parse_time(&after, line))
			return parse_thread(before, line) && parse_event(after, line);
	}
	return false;
}

static bool parse_line(struct ktrace_slice whole, struct line *line)
{
	struct ktrace_slice rest = whole;

	ktrace_slice_trim(&rest);
	while (rest.at < rest.end) {
		struct ktrace_slice before = ktrace_slice_split(&rest, " ["), after = rest;

		before.at = whole.at;
		if (!ktrace_slice_number(&after, 10, &line->cpu) || line->cpu > INT32_MAX ||
		    !ktrace_slice_skip(&after, "]"))
			continue;
		skip_blanks(&after);
		parse_flags(&after, line);
		if (parse_time(&after, line))
			return parse_thread(before, line) && parse_event(after, line);
	}
	return parse_latency_line(whole, line);
}

/* "CPU:1 [LOST 5 EVENTS]", "CPU:1 [5 EVENTS DROPPED]", or the count in the head of trace. */
static bool note_loss(struct text *self, struct ktrace_slice text)
{
	__u64 cpu, count = 1, kept;

	if (ktrace_slice_skip(&text, "# entries-in-buffer/entries-written: ")) {
		if (ktrace_slice_number(&text, 10, &kept) && ktrace_slice_skip(&text, "/") &&
		    ktrace_slice_number(&text, 10, &count) && count > kept)
			self->lost += count - kept;
		return true;
	}
	if (!ktrace_slice_skip(&text, "CPU:") || !ktrace_slice_number(&text, 10, &cpu) ||
	    !ktrace_slice_skip(&text, " [") || !ktrace_slice_has(text, "EVENTS"))
		return false;
	ktrace_slice_skip(&text, "LOST ");
	ktrace_slice_number(&text, 10, &count);
	self->lost_cpu = self->lost || cpu > INT32_MAX ? -1 : (__s32)cpu;
	self->lost += count;
	return true;
}

static bool is_heading(struct ktrace_slice text)
{
	return text.at == text.end || *text.at == '#' || ktrace_slice_skip(&text, "cpus=") ||
	       ktrace_slice_skip(&text, "version = ") ||
	       (ktrace_slice_skip(&text, "CPU ") && ktrace_slice_has(text, " is empty"));
}

static bool read_line(struct text *self)
{
	struct ktrace_slice text;

	while (ktrace_stream_line(&self->stream, &text)) {
		if (parse_line(text, &self->line)) {
			self->source.clock = self->source.clock ?: self->line.clock;
			self->ts = self->line.ts;
			return true;
		}
		ktrace_slice_trim(&text);
		if (!note_loss(self, text) && !is_heading(text))
			ktrace_stream_skip_line(&self->stream);
	}
	return false;
}

/* A ktrace tracepoint's kind is in its name. A flow's phase is not printed, so it is an instant. */
static void add_kind(struct ktrace_fields *fields, const char *name)
{
	static const char *const names[] = {
		[KTRACE_KIND_PRINT] = "ktrace_print",
		[KTRACE_KIND_COUNTER] = "ktrace_counter",
		[KTRACE_KIND_BEGIN] = "ktrace_begin",
		[KTRACE_KIND_END] = "ktrace_end",
	};
	struct ktrace_read_value *kind = ktrace_fields_add(fields, ktrace_slice_of("kind"),
							   KTRACE_TYPE_UNSIGNED);
	size_t i;

	for (i = 0; kind && i < KTRACE_ARRAY_SIZE(names); i++) {
		if (names[i] && !strcmp(name, names[i]))
			kind->u = i;
	}
}

/* Returns the event's type, or NULL when memory runs out. */
static const struct ktrace_read_type *read_fields(struct text *self)
{
	struct ktrace_read_type model = { .source = KTRACE_READ_KERNEL };
	struct ktrace_fields *fields = &self->fields;
	struct ktrace_slice text = self->line.text;

	model.name = ktrace_catalog_string(self->catalog, self->line.name.at,
					   ktrace_min(ktrace_slice_length(self->line.name),
						      KTRACE_MAX_NAME));
	if (!model.name)
		return NULL;
	model.category = ktrace_ftrace_system(model.name);
	if (!strcmp(model.name, "tracing_mark_write") || !strcmp(model.name, "print")) {
		ktrace_slice_skip(&text, "tracing_mark_write: ");
		model.name = "print";
		fields->count = 0;
		*ktrace_fields_add(fields, ktrace_slice_of("buf"),
				   KTRACE_TYPE_STRING) = ktrace_slice_value(text);
	} else {
		ktrace_ftrace_fields(fields, model.name, text);
	}
	if (!strcmp(model.category, "ktrace")) {
		add_kind(fields, model.name);
	} else if (strcmp(model.name, "print")) {
		self->event.text = text.at;
		self->event.text_length = ktrace_slice_length(text);
	}
	return ktrace_fields_type_like(fields, self->catalog, &model);
}

static int read_thread(struct text *self)
{
	struct ktrace_read_event *event = &self->event;
	struct ktrace_known_thread *thread = ktrace_threads_get(&self->threads, self->line.tid);
	const struct ktrace_read_type *type = event->type;
	struct ktrace_slice comm = self->line.comm;

	if (!thread)
		return -ENOMEM;
	if (!ktrace_slice_has(comm, "<...>"))
		thread->comm = ktrace_catalog_string(self->catalog, comm.at,
						     ktrace_slice_length(comm));
	if (!strcmp(type->category, "kvm")) {
		if (type->nr_fields && !strcmp(type->fields[0].name, "vcpu_id") &&
		    event->values[0].u <= INT32_MAX)
			thread->vcpu = (__s32)event->values[0].u;
		event->vcpu = thread->vcpu;
	}
	event->comm = thread->comm ?: "";
	event->tid = self->line.tid;
	event->pid = self->line.pid ?: event->tid;
	return 0;
}

static int make_event(struct text *self)
{
	struct ktrace_read_event *event = &self->event;

	*event = (struct ktrace_read_event){
		.ts = self->ts,
		.values = self->fields.values,
		.comm = "",
		.cpu = self->lost ? self->lost_cpu : (__s32)self->line.cpu,
		.vcpu = -1,
		.count = self->lost,
	};
	self->source.copy_key = 0;
	if (self->lost) {
		self->lost = 0;
		event->type = ktrace_catalog_lost(self->catalog, KTRACE_READ_KERNEL);
		return event->type ? 0 : -ENOMEM;
	}
	event->flags = self->line.flags | (self->stream.is_cut ? KTRACE_READ_TRUNCATED : 0);
	event->type = read_fields(self);
	if (!event->type || read_thread(self))
		return -ENOMEM;
	return ktrace_markers_unwrap(&self->markers, event, &self->source.copy_key);
}

static int text_next(struct ktrace_source *source, struct ktrace_read_event **event)
{
	struct text *self = (struct text *)source;
	bool has_line = self->is_held || read_line(self);

	if (!has_line && !self->lost) {
		if (self->stream.error)
			return ktrace_reader_fail(self->reader, self->stream.error, "%s: %s",
						  self->name, strerror(-self->stream.error));
		ktrace_stream_sum_up(&self->stream, self->reader, self->name);
		return 0;
	}
	self->is_held = has_line && self->lost;
	source->done = self->stream.offset;
	*event = &self->event;
	return make_event(self) ? ktrace_reader_fail(self->reader, -ENOMEM, "out of memory") : 1;
}

static void text_close(struct ktrace_source *source)
{
	struct text *self = (struct text *)source;

	ktrace_stream_clear(&self->stream);
	ktrace_markers_clear(&self->markers);
	ktrace_map_clear(&self->threads, free);
	free(self);
}

static bool text_probe(const struct ktrace_input *input)
{
	struct ktrace_stream stream;
	struct ktrace_slice text;
	struct line line;
	bool found = false;

	ktrace_stream_start(&stream, -1, input->head, input->head_length);
	while (!found && ktrace_stream_line(&stream, &text))
		found = parse_line(text, &line) || ktrace_slice_skip(&text, "# tracer: nop");
	ktrace_stream_clear(&stream);
	return found;
}

static int text_open(struct ktrace_reader *reader, const struct ktrace_input *input,
		     struct ktrace_source **source)
{
	struct text *self = calloc(1, sizeof(*self));

	if (!self)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	self->source = (struct ktrace_source){
		.next = text_next,
		.close = text_close,
		.total = S_ISREG(input->stat.st_mode) ? input->stat.st_size : 0,
		.flags = KTRACE_SOURCE_TRACEFS_COPIES | KTRACE_SOURCE_TIDS_ONLY,
	};
	self->reader = reader;
	self->catalog = ktrace_reader_catalog(reader);
	self->markers.catalog = self->catalog;
	self->name = input->name;
	self->lost_cpu = -1;
	ktrace_stream_start(&self->stream, input->fd, input->head, input->head_length);
	*source = &self->source;
	return 0;
}

const struct ktrace_source_kind ktrace_source_ftrace_text = { text_probe, text_open };
