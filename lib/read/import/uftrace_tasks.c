// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <fcntl.h>
#include <libiberty/demangle.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "uftrace_tasks.h"

#define MAX_GENERATIONS 1024

struct task {
	__u32 pid;
	__u32 parent; /* 0 unless it was forked */
	__u64 forked;
	struct ktrace_uftrace_session *first;
	struct ktrace_uftrace_session *last;
};

struct module {
	__u64 start;
	__u64 end; /* 0 for one that dlopen() loaded: its symbols say where it ends */
	const char *path;
	const char *build_id; /* empty if it is not known */
};

struct symbol {
	__u64 offset; /* from the module's start */
	size_t name; /* in the table's names; empty where no function is */
};

struct table {
	struct ktrace_buffer symbols; /* by offset */
	struct ktrace_buffer names;
	const struct module *module; /* while it is being read */
	bool has_other_path; /* by the file's head */
	bool has_same_id;
};

struct map_reader {
	struct ktrace_catalog *catalog;
	struct ktrace_uftrace_session *session;
};

int ktrace_uftrace_read_lines(int dir, const char *name,
			      int (*take)(void *context, struct ktrace_slice line), void *context)
{
	int fd = openat(dir, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), error = 0;
	struct ktrace_stream stream;
	struct ktrace_slice line;

	if (fd < 0)
		return -errno;
	ktrace_stream_start(&stream, fd, NULL, 0);
	while (!error && ktrace_stream_line(&stream, &line))
		error = take(context, line);
	error = error ?: stream.error;
	ktrace_stream_clear(&stream);
	close(fd);
	return error;
}

/* What follows @key in @line, or nothing. */
static struct ktrace_slice after(struct ktrace_slice line, const char *key)
{
	const char *found = memmem(line.at, ktrace_slice_length(line), key, strlen(key));

	return (struct ktrace_slice){ found ? found + strlen(key) : line.end, line.end };
}

static __u64 number_after(struct ktrace_slice line, const char *key, unsigned int base)
{
	struct ktrace_slice text = after(line, key);
	__u64 number = 0;

	ktrace_slice_number(&text, base, &number);
	return number;
}

/* There are always nine digits after the point. */
static __u64 time_of(struct ktrace_slice line)
{
	return number_after(line, "timestamp=", 10) * 1000000000 + number_after(line, ".", 10);
}

/* What starts @text and ends at @closer. NULL when memory runs out. */
static const char *string_until(struct ktrace_catalog *catalog, struct ktrace_slice text,
				const char *closer)
{
	text = ktrace_slice_split(&text, closer);
	return ktrace_catalog_string(catalog, text.at,
				     ktrace_min(ktrace_slice_length(text), PATH_MAX));
}

static struct task *get_task(struct ktrace_uftrace_tasks *tasks, __u32 tid)
{
	struct task *task = ktrace_map_get(&tasks->tasks, tid);

	if (task)
		return task;
	task = calloc(1, sizeof(*task));
	if (task && ktrace_map_set(&tasks->tasks, tid, task)) {
		free(task);
		return NULL;
	}
	return task;
}

static int add_session(struct ktrace_uftrace_tasks *tasks, struct ktrace_slice line)
{
	const char *program = string_until(tasks->catalog, after(line, "exename=\""), "\"");
	const struct ktrace_read_producer model = {
		.pid = number_after(line, " pid=", 10),
		.id = number_after(line, " sid=", 16),
		.comm = program ? basename(program) : NULL,
	};
	struct task *task = get_task(tasks, model.pid);
	struct ktrace_uftrace_session *session;

	if (ktrace_map_get(&tasks->sessions, model.id))
		return 0;
	session = task ? calloc(1, sizeof(*session)) : NULL;
	if (!session || ktrace_map_set(&tasks->sessions, model.id, session)) {
		free(session);
		return -ENOMEM;
	}
	session->began = time_of(line);
	session->id = string_until(tasks->catalog, after(line, " sid="), " ");
	session->producer = ktrace_catalog_producer(tasks->catalog, &model);
	*(task->last ? &task->last->next : &task->first) = session;
	task->last = session;
	return session->producer && session->id ? 0 : -ENOMEM;
}

static int add_library(struct ktrace_uftrace_tasks *tasks, struct ktrace_slice line)
{
	struct ktrace_uftrace_session *session = ktrace_map_get(&tasks->sessions,
								number_after(line, " sid=", 16));
	const struct module module = {
		.start = number_after(line, " base=", 16),
		.path = string_until(tasks->catalog, after(line, "libname=\""), "\""),
		.build_id = "",
	};

	if (!module.path)
		return -ENOMEM;
	return session ? ktrace_buffer_add(&session->modules, &module, sizeof(module)) : 0;
}

static int take_task_line(void *tasks, struct ktrace_slice line)
{
	bool is_fork = ktrace_slice_skip(&line, "FORK");
	struct task *task;

	if (ktrace_slice_skip(&line, "SESS"))
		return add_session(tasks, line);
	if (ktrace_slice_skip(&line, "DLOP"))
		return add_library(tasks, line);
	if (!is_fork && !ktrace_slice_skip(&line, "TASK"))
		return 0;
	task = get_task(tasks, number_after(line, is_fork ? " pid=" : " tid=", 10));
	if (!task)
		return -ENOMEM;
	task->pid = number_after(line, " pid=", 10);
	if (is_fork) {
		task->parent = number_after(line, " ppid=", 10);
		task->forked = time_of(line);
	}
	return 0;
}

int ktrace_uftrace_tasks_load(struct ktrace_uftrace_tasks *tasks)
{
	tasks->unknown.has_map = true;
	return ktrace_uftrace_read_lines(tasks->dir, "task.txt", take_task_line, tasks);
}

static void clear_session(struct ktrace_uftrace_session *session)
{
	ktrace_buffer_clear(&session->modules);
	ktrace_map_clear(&session->types[0], NULL);
	ktrace_map_clear(&session->types[1], NULL);
}

static void free_session(void *session)
{
	clear_session(session);
	free(session);
}

static void free_table(void *table)
{
	ktrace_buffer_clear(&((struct table *)table)->symbols);
	ktrace_buffer_clear(&((struct table *)table)->names);
	free(table);
}

void ktrace_uftrace_tasks_clear(struct ktrace_uftrace_tasks *tasks)
{
	ktrace_map_clear(&tasks->tasks, free);
	ktrace_map_clear(&tasks->sessions, free_session);
	ktrace_map_clear(&tasks->tables, free_table);
	clear_session(&tasks->unknown);
}

__u32 ktrace_uftrace_pid(const struct ktrace_uftrace_tasks *tasks, __u32 tid)
{
	const struct task *task = ktrace_map_get(&tasks->tasks, tid);

	return task && task->pid ? task->pid : tid;
}

struct ktrace_uftrace_session *ktrace_uftrace_session(struct ktrace_uftrace_tasks *tasks, __u32 pid,
						      __u64 time, __u64 *until)
{
	const struct task *task = ktrace_map_get(&tasks->tasks, pid);
	struct ktrace_uftrace_session *found = NULL, *session;
	int generation;

	*until = UINT64_MAX;
	for (generation = 0; task && !found && generation < MAX_GENERATIONS; generation++) {
		for (session = task->first; session && session->began <= time;
		     session = session->next)
			found = session;
		if (session && !generation)
			*until = session->began;
		if (!task->parent)
			return found ?: task->first ?: &tasks->unknown;
		time = task->forked;
		task = ktrace_map_get(&tasks->tasks, task->parent);
	}
	return found ?: &tasks->unknown;
}

/* As in /proc/PID/maps. Lines in a row with one path are one module. */
static int take_map_line(void *context, struct ktrace_slice line)
{
	const struct map_reader *reader = context;
	struct ktrace_buffer *modules = &reader->session->modules;
	struct module *last = modules->length ?
				      (struct module *)(modules->data + modules->length) - 1 :
				      NULL;
	struct module module;
	int column;

	if (!ktrace_slice_number(&line, 16, &module.start) || !ktrace_slice_skip(&line, "-") ||
	    !ktrace_slice_number(&line, 16, &module.end))
		return 0;
	for (column = 0; column < 4; column++) {
		ktrace_slice_trim(&line);
		line = after(line, " ");
	}
	ktrace_slice_trim(&line);
	module.path = string_until(reader->catalog, line, " build-id:");
	module.build_id = string_until(reader->catalog, after(line, " build-id:"), " ");
	if (!module.path || !module.build_id)
		return -ENOMEM;
	if (!last || !last->end || last->path != module.path)
		return ktrace_buffer_add(modules, &module, sizeof(module));
	last->end = module.end;
	return 0;
}

static bool is_string(struct ktrace_slice text, const char *string)
{
	return ktrace_slice_skip(&text, string) && text.at == text.end;
}

/* "OFFSET TYPE NAME". Since uftrace 0.14, a size stands before the type. */
static int take_symbol_line(void *context, struct ktrace_slice line)
{
	struct table *table = context;
	struct symbol symbol = { .name = table->names.length };

	if (ktrace_slice_skip(&line, "# path name: ")) {
		table->has_other_path = !is_string(line, table->module->path);
		return 0;
	}
	if (ktrace_slice_skip(&line, "# build-id: ")) {
		table->has_same_id = is_string(line, table->module->build_id);
		return 0;
	}
	if (!ktrace_slice_number(&line, 16, &symbol.offset) || !ktrace_slice_skip(&line, " "))
		return 0;
	if (ktrace_slice_length(line) > 1 && line.at[1] != ' ')
		line = after(line, " ");
	if (ktrace_slice_skip(&line, "?"))
		line.at = line.end;
	line = after(line, " ");
	line.end = memchr(line.at, '\t', ktrace_slice_length(line)) ?: line.end;
	if (line.at < line.end &&
	    ktrace_buffer_add(&table->names, line.at, ktrace_slice_length(line)))
		return -ENOMEM;
	return ktrace_buffer_add(&table->names, "", 1) ?:
		       ktrace_buffer_add(&table->symbols, &symbol, sizeof(symbol));
}

/* Returns false, and leaves @table empty, if the file says that it is of another program. */
static bool read_table(int dir, const char *name, struct table *table)
{
	table->has_other_path = table->has_same_id = false;
	ktrace_uftrace_read_lines(dir, name, take_symbol_line, table);
	if (!table->has_other_path || table->has_same_id)
		return true;
	table->symbols.length = table->names.length = 0;
	return false;
}

/* Of several programs with one file name, all but the first get NAME-XXXX.sym. */
static void read_namesakes(int dir, const char *stem, struct table *table)
{
	struct dirent **entries = NULL;
	int count = scandirat(dir, ".", &entries, NULL, NULL), i;
	size_t length = strlen(stem);
	bool found = false;

	for (i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!found && strlen(name) == length + strlen("-XXXX.sym") &&
		    !strncmp(name, stem, length) && name[length] == '-' &&
		    !strcmp(name + length + strlen("-XXXX"), ".sym"))
			found = read_table(dir, name, table);
		free(entries[i]);
	}
	free(entries);
}

/* A file that is missing leaves it empty. */
static const struct table *get_table(struct ktrace_uftrace_tasks *tasks,
				     const struct module *module)
{
	struct table *table = ktrace_map_get(&tasks->tables, (uintptr_t)module->path);
	char name[NAME_MAX + sizeof(".sym")];

	if (table)
		return table;
	table = calloc(1, sizeof(*table));
	if (!table || ktrace_map_set(&tasks->tables, (uintptr_t)module->path, table)) {
		free(table);
		return NULL;
	}
	table->module = module;
	snprintf(name, sizeof(name), "%.*s.sym", NAME_MAX, basename(module->path));
	if (!read_table(tasks->dir, name, table))
		read_namesakes(tasks->dir, basename(module->path), table);
	return table;
}

static const char *find_symbol(const struct table *table, __u64 offset)
{
	const struct symbol *symbols = (const struct symbol *)table->symbols.data;
	size_t low = 0, high = table->symbols.length / sizeof(*symbols);

	while (low < high) {
		if (symbols[(low + high) / 2].offset <= offset)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}
	return low ? (const char *)table->names.data + symbols[low - 1].name : "";
}

static const char *find_name(struct ktrace_uftrace_tasks *tasks,
			     struct ktrace_uftrace_session *session, __u64 address)
{
	const struct module *module, *best = NULL;
	const struct table *table;
	char name[64];
	size_t at;

	if (!session->has_map) {
		snprintf(name, sizeof(name), "sid-%.32s.map", basename(session->id));
		ktrace_uftrace_read_lines(tasks->dir, name, take_map_line,
					  &(struct map_reader){ tasks->catalog, session });
		session->has_map = true;
	}
	for (at = 0; at < session->modules.length; at += sizeof(*module)) {
		module = (const struct module *)(session->modules.data + at);
		if (module->start <= address && (!module->end || address < module->end) &&
		    (!best || module->start >= best->start))
			best = module;
	}
	table = best ? get_table(tasks, best) : NULL;
	return table ? find_symbol(table, address - best->start) : "";
}

const struct ktrace_read_type *ktrace_uftrace_type(struct ktrace_uftrace_tasks *tasks,
						   struct ktrace_uftrace_session *session,
						   __u64 address, bool is_exit)
{
	const struct ktrace_read_type *type = ktrace_map_get(&session->types[is_exit], address);
	struct ktrace_read_type model = {
		.kind = is_exit ? KTRACE_READ_END : KTRACE_READ_BEGIN,
		.flags = KTRACE_READ_TYPE_NESTED,
		.category = "func",
	};
	char number[24], *plain;

	if (type)
		return type;
	model.name = find_name(tasks, session, address);
	plain = model.name[0] == '_' ? cplus_demangle(model.name, DMGL_AUTO) : NULL;
	snprintf(number, sizeof(number), "0x%llx", address);
	tasks->unnamed += !model.name[0] && !is_exit;
	model.name = plain ?: model.name[0] ? model.name : number;
	type = ktrace_catalog_type(tasks->catalog, &model);
	free(plain);
	return type && !ktrace_map_set(&session->types[is_exit], address, (void *)type) ? type :
											  NULL;
}
