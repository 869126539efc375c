// SPDX-License-Identifier: MIT
/* Choosing back ends from a list of NAME[:OPTION...][=PATH]. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "write/control.h"
#include "write/ring.h"
#include "write/settings.h"

#define BLANKS " \t\r\n"
#define BACKEND_FILE KTRACE_LINE_BACKENDS
#define BACKENDS (BACKEND_FILE + 1)
#define NO_BACKEND (-1)

static const struct name {
	const char *name;
	int backend;
	ktrace_line_fn *format;
} names[] = {
	{ "log", KTRACE_BACKEND_LOG, ktrace_line_qemu },
	{ "syslog", KTRACE_BACKEND_SYSLOG, ktrace_line_qemu },
	{ "marker", KTRACE_BACKEND_MARKER, ktrace_line_crosvm },
	{ "file", BACKEND_FILE, NULL },
	{ "ring", NO_BACKEND, NULL },
	{ "none", NO_BACKEND, NULL },
	/* QEMU's words. */
	{ "ftrace", KTRACE_BACKEND_MARKER, ktrace_line_qemu },
	{ "simple", BACKEND_FILE, NULL },
	{ "nop", NO_BACKEND, NULL },
};

struct choice {
	const char *name; /* NULL if it is not chosen */
	struct ktrace_line_style style;
	const char *path;
	size_t path_length;
};

struct plan {
	struct choice choices[BACKENDS];
	int error; /* the first */
	char message[256];
};

__attribute__((format(printf, 3, 4))) static void fail(struct plan *plan, int error,
						       const char *format, ...)
{
	va_list args;

	if (plan->error)
		return;
	plan->error = error;
	va_start(args, format);
	vsnprintf(plan->message, sizeof(plan->message), format, args);
	va_end(args);
}

static bool word_is(const char *word, size_t length, const char *name)
{
	return strlen(name) == length && !memcmp(word, name, length);
}

static bool take_option(struct ktrace_line_style *style, const char *word, size_t length)
{
	if (word_is(word, length, "time"))
		style->timed = true;
	else if (word_is(word, length, "qemu"))
		style->format = ktrace_line_qemu;
	else if (word_is(word, length, "crosvm"))
		style->format = ktrace_line_crosvm;
	else if (word_is(word, length, "stratovirt"))
		style->format = ktrace_line_stratovirt;
	else
		return false;
	return true;
}

static size_t word_length(const char *at, const char *end)
{
	return ktrace_min(strcspn(at, ":="), end - at);
}

static void parse_item(struct plan *plan, const char *at, const char *end)
{
	const struct name *name = names, *last = names + KTRACE_ARRAY_SIZE(names);
	size_t length = word_length(at, end);
	struct choice choice = { 0 };

	while (name < last && !word_is(at, length, name->name))
		name++;
	if (name == last) {
		fail(plan, -EINVAL, "'%.*s' is no back end; there are log, syslog, marker and file",
		     (int)ktrace_min(length, 64), at);
		return;
	}
	choice.name = name->name;
	choice.style.format = name->format;
	for (at += length; at < end && *at == ':'; at += length) {
		length = word_length(++at, end);
		if (!name->format || !take_option(&choice.style, at, length)) {
			fail(plan, -EINVAL, "%s has no option '%.*s'%s", name->name,
			     (int)ktrace_min(length, 64), at,
			     name->format ? "; there are qemu, crosvm, stratovirt and time" : "");
			return;
		}
	}
	if (at < end) {
		choice.path = at + 1;
		choice.path_length = end - choice.path;
	}
	if (name->backend == NO_BACKEND)
		return;
	if (choice.path && (!choice.path_length || choice.path_length >= PATH_MAX))
		fail(plan, -EINVAL, "the path of %s is empty or too long", name->name);
	else if (plan->choices[name->backend].name)
		fail(plan, -EINVAL, "%s is given twice", name->name);
	else
		plan->choices[name->backend] = choice;
}

static void parse(struct plan *plan, const char *list)
{
	for (list += strspn(list, BLANKS ","); *list; list += strspn(list, BLANKS ",")) {
		const char *end = list + strcspn(list, ",");

		while (strchr(BLANKS, end[-1]))
			end--;
		parse_item(plan, list, end);
		list = end;
	}
}

static bool is_chosen(int backend)
{
	return backend == BACKEND_FILE ? ktrace_file_is_on : ktrace_line_backends & 1U << backend;
}

static void open_choice(struct plan *plan, int backend)
{
	const struct choice *choice = &plan->choices[backend];
	char buffer[PATH_MAX] = "";
	const char *path = choice->path ? memcpy(buffer, choice->path, choice->path_length) : NULL;
	int err = ktrace_is_sealed() ? -EPERM : ktrace_attach_if_none();

	if (!err && backend != BACKEND_FILE)
		err = ktrace_lines_open(backend, path, &choice->style);
	if (!err && backend == BACKEND_FILE && path)
		err = ktrace_file_name(path);
	if (!err && backend == BACKEND_FILE)
		err = ktrace_file_switch(true);
	if (err)
		fail(plan, err, "cannot open the back end %s%s%.120s: %s", choice->name,
		     path ? "=" : "", buffer, ktrace_file_strerror(err));
}

/* Opens what is chosen. With @replace it closes the rest, and else leaves alone what is open. */
static void carry_out(struct plan *plan, bool replace)
{
	int backend;

	for (backend = 0; backend < BACKENDS; backend++) {
		if (plan->choices[backend].name && (replace || !is_chosen(backend)))
			open_choice(plan, backend);
		else if (replace && backend == BACKEND_FILE)
			ktrace_file_switch(false);
		else if (replace)
			ktrace_lines_close(backend);
	}
	ktrace_backends_reroute();
}

/* With nothing chosen, records take the fast path again. */
void ktrace_backends_reroute(void)
{
	if (ktrace_producer.store)
		ktrace_route(ktrace_line_backends || ktrace_file_is_on ||
			     ktrace_counted_categories);
}

/* Nobody can be told at once, so a bad item costs only itself. */
static int add_list(const char *list, const char *origin)
{
	struct plan plan = { 0 };

	parse(&plan, list);
	carry_out(&plan, false);
	if (plan.error)
		ktrace_warn("%s%s", origin, plan.message);
	return plan.error;
}

void ktrace_backends_start(void)
{
	const char *list = ktrace_setting("KTRACE_BACKENDS");

	if (list)
		add_list(list, "KTRACE_BACKENDS: ");
}

int ktrace_add_default_backends(const char *list)
{
	struct ktrace_locked locked = ktrace_lock();
	int err = list ? 0 : -EINVAL;

	if (list && !ktrace_setting("KTRACE_BACKENDS"))
		err = add_list(list, "");
	ktrace_unlock(locked);
	return err;
}

int ktrace_set_backends(const char *list, ktrace_report_fn *report, void *context)
{
	struct ktrace_locked locked;
	struct plan plan = { 0 };

	if (!list)
		return -EINVAL;
	locked = ktrace_lock();
	parse(&plan, list);
	if (!plan.error)
		carry_out(&plan, true);
	ktrace_unlock(locked);
	if (plan.error)
		ktrace_report(&(struct ktrace_reporter){ report, context }, 0, "%s", plan.message);
	errno = locked.saved_errno;
	return plan.error;
}

int ktrace_backends_fds(int *fds, size_t room, int count)
{
	int backend;

	for (backend = 0; backend < BACKENDS; backend++) {
		int fd = backend == BACKEND_FILE ? ktrace_file_fd() : ktrace_lines_fd(backend);

		if (fd >= 0 && (size_t)count < room)
			fds[count] = fd;
		count += fd >= 0;
	}
	return count;
}

/* Only the program's own logger can go on without system calls. */
void ktrace_backends_seal(void)
{
	bool ended = ktrace_file_is_on;
	int backend;

	ktrace_file_leave();
	for (backend = 0; backend < KTRACE_LINE_BACKENDS; backend++) {
		if (ktrace_lines_fd(backend) < 0)
			continue;
		ktrace_lines_close(backend);
		ended = true;
	}
	if (ended)
		ktrace_warn("ktrace_seal() has ended the back ends");
	ktrace_backends_reroute();
}
