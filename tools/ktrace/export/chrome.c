// SPDX-License-Identifier: MIT
/*
 * The Trace Event format, in the part that Perfetto and Tracy's importer read alike. Tracy takes
 * async events for a thread's own, so every track is a thread here.
 */
#include "cli/json_text.h"
#include "tracks.h"
#include "words.h"

#define MILLISECOND 1000000
#define SECOND 1000000000ULL

struct label {
	size_t length;
	char data[];
};

struct chrome {
	struct tracks *tracks;
	struct export_file file;
	__u64 origin; /* readers hold times in doubles, which lose the ns of a large one */
	struct ktrace_array labels; /* by type */
	__u64 track; /* the number of the one in .place */
	char place[48];
	size_t place_length;
	__u64 ms;
	char ms_digits[16];
	size_t ms_length;
};

#define put_literal(at, text) ((char *)mempcpy(at, "" text, sizeof(text) - 1))

static char *put_three_digits(char *at, __u32 n)
{
	*at = (char)('0' + n / 100);
	memcpy(at + 1, &ktrace_digit_pairs[(size_t)(n % 100) * 2], 2);
	return at + 3;
}

static char *put_microseconds(char *at, __u64 ns)
{
	if (ns < 10000)
		*at++ = (char)('0' + ns / 1000);
	else
		at = ktrace_put_unsigned(at, ns / 1000);
	*at++ = '.';
	return put_three_digits(at, ns % 1000);
}

/* Most records are in the same millisecond as the one before, whose digits are kept. */
static char *put_time(struct chrome *chrome, char *at, __u64 ns)
{
	__u64 ms = ns / MILLISECOND;
	__u32 rest = ns % MILLISECOND;

	if (!ms)
		return put_microseconds(at, ns);
	if (ms != chrome->ms) {
		chrome->ms = ms;
		chrome->ms_length = ktrace_put_unsigned(chrome->ms_digits, ms) - chrome->ms_digits;
	}
	memcpy(at, chrome->ms_digits, sizeof(chrome->ms_digits));
	at = put_three_digits(at + chrome->ms_length, rest / 1000);
	*at++ = '.';
	return put_three_digits(at, rest % 1000);
}

static void add_string(struct ktrace_text *out, const char *string)
{
	ktrace_json_string(out, string, strlen(string));
}

static void set_place(struct chrome *chrome, const struct track *track)
{
	char *at = put_literal(chrome->place, ",\"pid\":");

	at = ktrace_put_unsigned(at, track->pid);
	at = ktrace_put_unsigned(put_literal(at, ",\"tid\":"), track->tid);
	chrome->place_length = at - chrome->place;
	chrome->track = track->number;
}

/*
 * Tracy multiplies a time by 1000 as a double, and cuts the fraction off. Where that would lose a ns,
 * a slice could begin before its neighbour ends, so a tenth of a ns is added to the digits of @ns.
 */
static char *put_margin(char *at, __u64 ns)
{
	double exact = (double)(__s64)ns, microseconds = exact / 1000;

	*at = '1';
	return at + (microseconds * 1000 < exact);
}

/* Starts a record with its phase, time and place. After pacing there is room for them. */
static void add_head(struct chrome *chrome, char phase, const struct track_item *item)
{
	struct ktrace_text *out = &chrome->file.text;
	char *at;

	export_file_pace(&chrome->file);
	at = put_literal(out->data + out->length, ",\n{\"ph\":\"");
	*at++ = phase;
	at = put_time(chrome, put_literal(at, "\",\"ts\":"), item->began - chrome->origin);
	at = put_margin(at, item->began - chrome->origin);
	if (phase == 'X') {
		at = put_microseconds(put_literal(at, ",\"dur\":"), item->ended - item->began);
		at = put_margin(at, item->ended - item->began);
	}
	if (chrome->track != item->track->number)
		set_place(chrome, item->track);
	memcpy(at, chrome->place, sizeof(chrome->place));
	out->length = at + chrome->place_length - out->data;
}

static void add_new_label(struct chrome *chrome, const struct ktrace_read_type *type)
{
	struct ktrace_text *out = &chrome->file.text;
	size_t start = out->length;
	struct label *label;

	export_literal(out, ",\"cat\":");
	add_string(out, type->category);
	export_literal(out, ",\"name\":");
	add_string(out, type->name);
	if (*type->file) {
		export_literal(out, ",\"loc\":");
		add_string(out, type->file);
		out->length--;
		ktrace_text_char(out, ':');
		ktrace_text_unsigned(out, type->line);
		ktrace_text_char(out, '"');
	}
	label = cli_need(malloc(sizeof(*label) + out->length - start));
	label->length = out->length - start;
	memcpy(label->data, out->data + start, label->length);
	export_need(ktrace_array_set(&chrome->labels, type->index, label));
}

static void add_args(struct ktrace_text *out, const struct track_item *item)
{
	const struct track_arg *arg;

	export_literal(out, ",\"args\":");
	for (arg = item->args; arg < item->args + item->nr_args; arg++) {
		ktrace_text_char(out, arg == item->args ? '{' : ',');
		add_string(out, arg->name);
		ktrace_text_char(out, ':');
		if (export_type_is_hex(arg->type)) {
			export_literal(out, "\"0x");
			ktrace_text_hex(out, arg->value.u);
			ktrace_text_char(out, '"');
		} else {
			ktrace_json_value(out, arg->type, &arg->value);
		}
	}
	ktrace_text_char(out, '}');
}

static void add_rest(struct chrome *chrome, const struct track_item *item)
{
	const struct label *label = ktrace_array_get(&chrome->labels, item->type->index);
	struct ktrace_text *out = &chrome->file.text;

	if (label)
		ktrace_text_add(out, label->data, label->length);
	else
		add_new_label(chrome, item->type);
	if (item->nr_args)
		add_args(out, item);
	ktrace_text_char(out, '}');
}

static void write_slice(void *context, const struct track_item *item)
{
	add_head(context, 'X', item);
	add_rest(context, item);
}

/* An arrow needs a slice to hold on to, and all its parts need one name. */
static void write_flow(struct chrome *chrome, const struct track_item *item)
{
	struct ktrace_text *out = &chrome->file.text;

	write_slice(chrome, item);
	if (item->starts_flow)
		add_head(chrome, 's', item);
	else
		add_head(chrome, item->ends_flow ? 'f' : 't', item);
	export_literal(out, ",\"cat\":\"flow\",\"name\":\"flow\",\"bp\":\"e\",\"id\":");
	ktrace_text_unsigned(out, item->flow);
	ktrace_text_char(out, '}');
}

static void write_mark(void *context, const struct track_item *item)
{
	struct chrome *chrome = context;

	if (item->flow) {
		write_flow(chrome, item);
		return;
	}
	add_head(chrome, 'i', item);
	export_literal(&chrome->file.text, ",\"s\":\"t\"");
	add_rest(chrome, item);
}

/* Perfetto calls the track "NAME KEY" and Tracy "KEY", so the counter's name goes in the key. */
static void write_count(void *context, const struct track_item *item)
{
	struct chrome *chrome = context;
	struct ktrace_text *out = &chrome->file.text;
	__u32 type = item->args->type;

	add_head(chrome, 'C', item);
	export_literal(out, ",\"name\":");
	add_string(out, item->type->category);
	export_literal(out, ",\"args\":{");
	add_string(out, item->args->name);
	ktrace_text_char(out, ':');
	ktrace_json_value(out, type == KTRACE_TYPE_BOOL ? KTRACE_TYPE_UNSIGNED : type,
			  &item->args->value);
	export_literal(out, "}}");
}

static void add_name(struct chrome *chrome, const char *what, const struct track *track,
		     const char *name)
{
	struct ktrace_text *out = &chrome->file.text;

	if (!*name)
		return;
	export_file_pace(&chrome->file);
	set_place(chrome, track);
	export_literal(out, ",\n{\"ph\":\"M\",\"name\":");
	add_string(out, what);
	ktrace_text_add(out, chrome->place, chrome->place_length);
	export_literal(out, ",\"args\":{\"name\":");
	add_string(out, name);
	export_literal(out, "}}");
}

static void write_process(void *context, __u32 pid, const char *name)
{
	add_name(context, "process_name", &(struct track){ .pid = pid, .tid = pid }, name);
}

static void write_track(void *context, const struct track *track, enum track_kind kind,
			const char *name)
{
	if (kind != TRACK_KIND_COUNTER)
		add_name(context, "thread_name", track, name);
}

static const struct track_writer writer = {
	.has_flows = true,
	.has_requests = true,
	.process = write_process,
	.track = write_track,
	.slice = write_slice,
	.mark = write_mark,
	.count = write_count,
};

static void *open_chrome(struct export_job *job)
{
	struct chrome *chrome = export_new(struct chrome);
	struct ktrace_text *out = &chrome->file.text;

	chrome->tracks = tracks_new(job, &writer, chrome);
	chrome->origin = tracks_earliest(job) / SECOND * SECOND;
	export_file_open(&chrome->file, job->output->main.fd);
	export_literal(out, "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"origin_ns\":\"");
	ktrace_text_unsigned(out, chrome->origin);
	/* Every record starts with a comma, so one that changes nothing comes first. */
	export_literal(out, "\"},\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_sort_index\"");
	set_place(chrome, &(struct track){ .pid = TRACKS_NO_PID, .tid = TRACKS_NO_PID });
	ktrace_text_add(out, chrome->place, chrome->place_length);
	export_literal(out, ",\"args\":{\"sort_index\":0}}");
	return chrome;
}

static void put_chrome(void *state, const struct ktrace_read_event *event)
{
	tracks_put(((struct chrome *)state)->tracks, event);
}

static void close_chrome(void *state)
{
	struct chrome *chrome = state;

	tracks_close(chrome->tracks);
	export_literal(&chrome->file.text, "\n]}\n");
	export_file_close(&chrome->file);
	ktrace_array_clear(&chrome->labels, free);
	free(chrome);
}

const struct export_format export_chrome = {
	.name = "chrome",
	/* Viewers forgive a missing end, but not this. */
	.shape = { .is_text = true, .failure_trailer = "\nktrace export failed here\n" },
	.read_flags = KTRACE_READ_BACKGROUND,
	.open = open_chrome,
	.put = put_chrome,
	.close = close_chrome,
};
