// SPDX-License-Identifier: MIT
/*
 * A uftrace data folder. Each track is a task, and each name of a slice a function in one made-up
 * program, so no binary is needed to read it. Marks are events, and values are lines of text.
 */
#include <endian.h>

#include "uftrace_tasks.h"
#include "words.h"

#define SECOND 1000000000ULL
#define PROGRAM "ktrace-export"
#define PROGRAM_PATH "/nonexistent/" PROGRAM
#define SESSION "6b74726163650001"
#define PROGRAM_BASE 0x400000ULL /* as in the map below */
#define FUNCTION_SIZE 16
#define FIRST_EVENT 1000000
/* uftrace reads the rest of a longer line as another one. */
#define MAX_LINE 1000

#define FEATURE_TASKS (1U << 1)
#define FEATURE_RELATIVE_SYMBOLS (1U << 5)
#define FEATURE_MAX_STACK (1U << 6)
#define FEATURE_EVENTS (1U << 7)
#define INFO_EXENAME (1U << 0)
#define INFO_CMDLINE (1U << 3)
#define INFO_TASKS (1U << 7)

/* uftrace finds the kernel's boundary by the stack, and resolves no address without one. */
static const char map[] = "400000-1000400000 r-xp 00000000 00:00 0 " PROGRAM_PATH "\n"
			  "7ffc00000000-7ffc00021000 rw-p 00000000 00:00 0 [stack]\n";

struct info_head {
	char magic[8];
	__le32 version;
	__le16 size;
	__u8 endian;
	__u8 class;
	__le64 features;
	__le64 sections;
	__le16 max_stack;
	__u8 unused[6];
};

/* Names, numbered from 1 in the order of their lines in .file. */
struct table {
	struct export_file file;
	struct ktrace_array numbers; /* by name index */
	uintptr_t count;
};

struct uftrace {
	struct export_job *job;
	struct tracks *tracks;
	struct uftrace_tasks tasks;
	struct table functions;
	struct table events;
	struct export_file notes;
};

static void open_member(const struct uftrace *uftrace, struct export_file *file, const char *name)
{
	export_file_open(file, export_output_member(uftrace->job->output, name, 0));
}

static uintptr_t add_entry(struct table *table, const struct ktrace_read_type *type)
{
	export_file_pace(&table->file);
	export_need(ktrace_array_set(&table->numbers, type->name_index, (void *)++table->count));
	return table->count;
}

/* Ends the line that began at @start, and cuts it between two characters if it must. */
static void end_line(struct ktrace_text *out, size_t start)
{
	if (out->length - start > MAX_LINE) {
		out->length = start + MAX_LINE;
		while ((out->data[out->length] & 0xc0) == 0x80)
			out->length--;
		export_literal(out, "...");
	}
	ktrace_text_char(out, '\n');
}

static __u64 function_address(struct uftrace *uftrace, const struct ktrace_read_type *type)
{
	uintptr_t number = (uintptr_t)ktrace_array_get(&uftrace->functions.numbers,
						       type->name_index);
	struct ktrace_text *out = &uftrace->functions.file.text;

	if (!number) {
		number = add_entry(&uftrace->functions, type);
		ktrace_text_hex(out, number * FUNCTION_SIZE);
		export_literal(out, " T ");
		export_add_title(out, type);
		ktrace_text_char(out, '\n');
	}
	return PROGRAM_BASE + number * FUNCTION_SIZE;
}

/* uftrace takes a word on each side of the first colon. */
static void add_word(struct ktrace_text *out, const char *name)
{
	size_t at = out->length;

	export_add_escaped(out, *name ? name : "_");
	for (; at < out->length; at++) {
		if (out->data[at] == ' ' || out->data[at] == ':')
			out->data[at] = '_';
	}
}

static __u64 event_id(struct uftrace *uftrace, const struct ktrace_read_type *type)
{
	uintptr_t number = (uintptr_t)ktrace_array_get(&uftrace->events.numbers, type->name_index);
	struct ktrace_text *out = &uftrace->events.file.text;

	if (!number) {
		number = add_entry(&uftrace->events, type);
		export_literal(out, "EVENT: ");
		ktrace_text_unsigned(out, FIRST_EVENT - 1 + number);
		ktrace_text_char(out, ' ');
		add_word(out, type->category);
		ktrace_text_char(out, ':');
		add_word(out, type->name);
		ktrace_text_char(out, '\n');
	}
	return FIRST_EVENT - 1 + number;
}

static __u64 enter(void *context, const struct track_item *item)
{
	struct uftrace *uftrace = context;

	return uftrace_tasks_add(&uftrace->tasks, item->track, UFTRACE_ENTRY, item->began,
				 function_address(uftrace, item->type));
}

static void withdraw(void *context, __u64 ticket)
{
	uftrace_tasks_withdraw(&((struct uftrace *)context)->tasks, ticket);
}

static void write_slice(void *context, const struct track_item *item)
{
	struct uftrace *uftrace = context;
	__u64 address = function_address(uftrace, item->type);

	if (item->is_unbegun)
		uftrace_tasks_enclose(&uftrace->tasks, item->track, item->began, address);
	else if (!item->ticket)
		enter(uftrace, item);
	uftrace_tasks_add(&uftrace->tasks, item->track, UFTRACE_EXIT, item->ended, address);
}

/* uftrace shows loss only inside a function. Its count is an int, and 0 reads "some". */
static void write_loss(struct uftrace *uftrace, const struct track_item *item)
{
	__u64 count = item->args->value.u;

	enter(uftrace, item);
	uftrace_tasks_add(&uftrace->tasks, item->track, UFTRACE_LOST, item->began,
			  count <= INT32_MAX ? count : 0);
	uftrace_tasks_add(&uftrace->tasks, item->track, UFTRACE_EXIT, item->began,
			  function_address(uftrace, item->type));
}

static void write_mark(void *context, const struct track_item *item)
{
	struct uftrace *uftrace = context;

	if (item->type->kind == KTRACE_READ_LOST)
		write_loss(uftrace, item);
	else
		uftrace_tasks_add(&uftrace->tasks, item->track, UFTRACE_EVENT, item->began,
				  event_id(uftrace, item->type));
}

static const struct track_writer writer = {
	.has_few_tracks = true,
	.slice = write_slice,
	.mark = write_mark,
	.enter = enter,
	.withdraw = withdraw,
};

static void add_note(struct uftrace *uftrace, const struct ktrace_read_event *event)
{
	struct ktrace_text *out = &uftrace->notes.text;
	size_t start = out->length, length;
	const char *text = ktrace_reader_text(uftrace->job->reader, event, &length);

	ktrace_text_unsigned(out, event->ts / SECOND);
	ktrace_text_char(out, '.');
	ktrace_text_padded(out, event->ts % SECOND, 9, '0');
	export_literal(out, " [");
	ktrace_text_unsigned(out, event->tid);
	export_literal(out, "] ");
	export_add_title(out, event->type);
	ktrace_text_char(out, ' ');
	if (text)
		ktrace_text_escaped(out, text, length);
	else
		export_add_fields(out, event, 0);
	end_line(out, start);
	export_file_pace(&uftrace->notes);
}

static void put_uftrace(void *state, const struct ktrace_read_event *event)
{
	struct uftrace *uftrace = state;

	tracks_put(uftrace->tracks, event);
	if (event->type->nr_fields || event->text || *event->type->format)
		add_note(uftrace, event);
}

static void write_info(const struct uftrace *uftrace)
{
	const struct info_head head = {
		.magic = "Ftrace!",
		.version = htole32(4),
		.size = htole16(sizeof(head)),
		.endian = 1,
		.class = 2,
		.features = htole64(FEATURE_TASKS | FEATURE_RELATIVE_SYMBOLS | FEATURE_MAX_STACK |
				    FEATURE_EVENTS),
		.sections = htole64(INFO_EXENAME | INFO_CMDLINE | INFO_TASKS),
		.max_stack = htole16(UFTRACE_MAX_DEPTH),
	};
	const struct ktrace_array *tasks = &uftrace->tasks.all;
	struct export_file file;
	size_t i;

	open_member(uftrace, &file, "info");
	ktrace_text_add(&file.text, &head, sizeof(head));
	export_literal(&file.text, "exename:" PROGRAM_PATH "\ncmdline:ktrace export\n"
				   "taskinfo:lines=2\ntaskinfo:nr_tid=");
	ktrace_text_unsigned(&file.text, tasks->count);
	export_literal(&file.text, "\ntaskinfo:tids=");
	for (i = 0; i < tasks->count; i++) {
		if (i)
			ktrace_text_char(&file.text, ',');
		ktrace_text_unsigned(&file.text, ((struct uftrace_task *)tasks->items[i])->tid);
		export_file_pace(&file);
	}
	ktrace_text_char(&file.text, '\n');
	export_file_close(&file);
}

static void write_task_list(const struct uftrace *uftrace)
{
	struct ktrace_map sessions = { 0 };
	struct export_file file;
	size_t i;

	open_member(uftrace, &file, "task.txt");
	for (i = 0; i < uftrace->tasks.all.count; i++) {
		struct uftrace_task *task = uftrace->tasks.all.items[i];

		if (!ktrace_map_get(&sessions, task->pid)) {
			export_need(ktrace_map_set(&sessions, task->pid, task));
			export_literal(&file.text, "SESS timestamp=0.000000000 pid=");
			ktrace_text_unsigned(&file.text, task->pid);
			export_literal(&file.text,
				       " sid=" SESSION " exename=\"" PROGRAM_PATH "\"\n");
		}
		export_literal(&file.text, "TASK timestamp=0.000000000 tid=");
		ktrace_text_unsigned(&file.text, task->tid);
		export_literal(&file.text, " pid=");
		ktrace_text_unsigned(&file.text, task->pid);
		ktrace_text_char(&file.text, '\n');
		export_file_pace(&file);
	}
	export_file_close(&file);
	ktrace_map_clear(&sessions, NULL);
}

static void *open_uftrace(struct export_job *job)
{
	struct uftrace *uftrace = export_new(struct uftrace);
	int fd = export_output_member(job->output, "sid-" SESSION ".map", 0);

	export_write(fd, map, strlen(map));
	export_close(fd);
	uftrace->job = job;
	uftrace->tracks = tracks_new(job, &writer, uftrace);
	uftrace_tasks_open(&uftrace->tasks, job->output);
	open_member(uftrace, &uftrace->functions.file, PROGRAM ".sym");
	open_member(uftrace, &uftrace->events.file, "events.txt");
	open_member(uftrace, &uftrace->notes, "extern.dat");
	return uftrace;
}

static void close_table(struct table *table)
{
	export_file_close(&table->file);
	ktrace_array_clear(&table->numbers, NULL);
}

static void close_uftrace(void *state)
{
	struct uftrace *uftrace = state;
	struct ktrace_text *symbols = &uftrace->functions.file.text;

	tracks_close(uftrace->tracks);
	/* A symbol reaches to the next line's address. */
	ktrace_text_hex(symbols, (uftrace->functions.count + 1) * FUNCTION_SIZE);
	export_literal(symbols, " ? __func_end\n");
	close_table(&uftrace->functions);
	close_table(&uftrace->events);
	export_file_close(&uftrace->notes);
	write_info(uftrace);
	write_task_list(uftrace);
	uftrace_tasks_close(&uftrace->tasks);
	free(uftrace);
}

static const char *const members[] = {
	"task.txt",   "info",	    ("sid-" SESSION ".map"), (PROGRAM ".sym"),
	"events.txt", "extern.dat", "+([0-9]).dat",	     NULL,
};

const struct export_format export_uftrace = {
	.name = "uftrace",
	.shape = { .members = members },
	.open = open_uftrace,
	.put = put_uftrace,
	.close = close_uftrace,
};
