/* SPDX-License-Identifier: MIT */
/*
 * For a program's own monitor: list and switch its events, and send them elsewhere than the rings.
 *
 * All of this works with no module and no settings: the program then takes rings in private memory.
 * The calls are thread-safe, keep errno, return a negative errno on failure, and are not
 * async-signal-safe. After ktrace_seal(), those that need a system call return -EPERM.
 */
#ifndef KTRACE_CONTROL_H
#define KTRACE_CONTROL_H

#include "../ktrace.h"

/* In place of a vCPU's index: the event as a whole. */
#define KTRACE_ANY_VCPU (-1)

/* What ktrace_apply_option() returns for "help". */
#define KTRACE_OPTION_HELP 1

/* The library owns it, and later releases may add to its end. Its strings last for ever. */
struct ktrace_event_info {
	const char *category;
	const char *name;
	const char *file;
	const char *format; /* empty for none */
	uint32_t line;
	uint32_t kind; /* KTRACE_SITE_INSTANT and so on */
	uint32_t flags; /* KTRACE_SITE_UNAVAILABLE, KTRACE_SITE_VCPU and so on */
	uint32_t enabled;
};

/* A result other than 0 ends the walk. */
typedef int ktrace_event_fn(void *context, const struct ktrace_event_info *event);

/* Gets an error or a warning as one line, with no newline. Wherever one is taken, so is NULL. */
typedef void ktrace_report_fn(void *context, const char *message);

/* Gets one record as a line, with no newline, on the thread of its site. */
typedef void ktrace_logger_fn(void *context, const struct ktrace_event_info *event,
			      const char *line);

#ifndef KTRACE_DISABLE

/*
 * KTRACE_OPEN_SPANS() - ktrace_open_spans() for a declared category, counted from the start
 *
 * Its mere presence in a program or a shared object starts the count when that is loaded.
 */
#define KTRACE_OPEN_SPANS(category) KTRACE_OPEN_SPANS_(ktrace_category_##category, #category)

#ifdef __cplusplus
extern "C" {
#endif

/**
 * ktrace_for_each_event() - walk over events, in the order of their registration
 * @pattern: a rule with no sign, or NULL for all
 * @visit: called with no lock held, so it may use any of these calls
 * @context: for @visit
 *
 * Return: 0, the first other result of @visit, or a negative errno.
 */
KTRACE_API int ktrace_for_each_event(const char *pattern, ktrace_event_fn *visit, void *context);

/**
 * ktrace_get_state() - whether any event that matches is on
 * @pattern: a rule with no sign
 * @vcpu: KTRACE_ANY_VCPU, or an index: then only events that are switched for each vCPU match
 *
 * Return: 1 or 0; -ENOENT if none matches; -EINVAL.
 */
KTRACE_API int ktrace_get_state(const char *pattern, int vcpu);

/**
 * ktrace_set_state() - switch the events that match, and those that are loaded later
 * @pattern: a rule with no sign
 * @vcpu: as for ktrace_get_state()
 * @enable: 0 for off
 *
 * Return: how many events match now and are not compiled out, or a negative errno.
 */
KTRACE_API int ktrace_set_state(const char *pattern, int vcpu, int enable);

/**
 * ktrace_apply_rules() - apply a list of rules such as "blk*,-blk_notify"
 * @list: as in KTRACE_EVENTS
 * @report: told of an error, and of each rule that matches nothing, with the nearest names
 * @context: for @report
 *
 * Return: 0, or a negative errno with nothing changed.
 */
KTRACE_API int ktrace_apply_rules(const char *list, ktrace_report_fn *report, void *context);

/**
 * ktrace_load_rules() - the same for a file, with one rule a line and # comments
 * @path: the file
 * @report: as for ktrace_apply_rules()
 * @context: for @report
 *
 * Return: 0, or a negative errno with nothing changed.
 */
KTRACE_API int ktrace_load_rules(const char *path, ktrace_report_fn *report, void *context);

/**
 * ktrace_apply_option() - carry out the value of a -trace option
 * @option: "[enable=]PATTERN,events=FILE,file=OUT", each part optional; ",," is a comma
 * @report: as for ktrace_apply_rules(); for the pattern "help" it gets each event's name
 * @context: for @report
 *
 * The pattern applies before the file of rules. OUT becomes the trace file, which is switched on.
 *
 * Return: 0, KTRACE_OPTION_HELP, or a negative errno.
 */
KTRACE_API int ktrace_apply_option(const char *option, ktrace_report_fn *report, void *context);

/**
 * ktrace_open_spans() - how many of a category's recorded spans have not ended
 * @category: its name
 *
 * Only spans that begin after the first call for a category count, unless the program has
 * KTRACE_OPEN_SPANS() for it. From then on, all of the program's records take the slower path.
 *
 * Return: the count; -ENOSPC past 64 categories; or another negative errno.
 */
KTRACE_API long ktrace_open_spans(const char *category);

/**
 * ktrace_set_backends() - choose where records go besides the rings
 * @list: as in KTRACE_BACKENDS, such as "log=vmm.log,syslog"; "" for nowhere
 * @report: told what is wrong
 * @context: for @report
 *
 * Return: 0; -EINVAL for a bad list, with nothing changed; or the error of a back end that could not
 * be opened, with the others chosen.
 */
KTRACE_API int ktrace_set_backends(const char *list, ktrace_report_fn *report, void *context);

/**
 * ktrace_add_default_backends() - choose more back ends, unless KTRACE_BACKENDS is set
 * @list: as for ktrace_set_backends(); one that is chosen already stays as it is
 *
 * Return: 0, or a negative errno that ktrace_status_text() explains.
 */
KTRACE_API int ktrace_add_default_backends(const char *list);

/**
 * ktrace_set_logger() - give the lines of the back end "log" to the program, in place of stderr
 * @logger: NULL for stderr again. Sites that it reaches itself are recorded, but not logged.
 * @context: for @logger. Another thread may still be in the old logger when this returns.
 *
 * This does not choose the back end.
 *
 * Return: 0 or -ENOMEM.
 */
KTRACE_API int ktrace_set_logger(ktrace_logger_fn *logger, void *context);

/**
 * ktrace_file_set() - name the program's own trace file
 * @path: NULL for trace-PID. If the file is on, the old one is closed and this one begun.
 *
 * An older trace there is kept, as PATH.old; any other file that has contents is left alone.
 *
 * Return: 0; -EEXIST for such a file; or another negative errno. The old file then stays in use.
 */
KTRACE_API int ktrace_file_set(const char *path);

/**
 * ktrace_file_enable() - start, pause or resume the trace file; it is the back end "file"
 * @enable: 0 for off, which leaves the file complete, as the program's exit does
 *
 * Return: 0, or a negative errno as from ktrace_file_set() or ktrace_file_flush().
 */
KTRACE_API int ktrace_file_enable(int enable);

/**
 * ktrace_file_flush() - write out all records so far
 *
 * Return: 0, or the error, such as -ENOSPC, at which writing stopped.
 */
KTRACE_API int ktrace_file_flush(void);

/**
 * ktrace_file_status() - the trace file's name and state
 * @path: gets the name, cut to fit; may be NULL
 * @room: its size
 *
 * Return: 1 while it is on, 0 while it is off, or the error at which writing stopped.
 */
KTRACE_API int ktrace_file_status(char *path, size_t room);

#ifdef __cplusplus
}
#endif

/* A gate with this name asks for its category to be counted. */
#define KTRACE_OPEN_SPANS_NAME_ "open spans"

/* clang-format off */
#define KTRACE_OPEN_SPANS_(category, label)						\
	__extension__({									\
		KTRACE_SITE_(KTRACE_SITE_GATE, category, label, KTRACE_OPEN_SPANS_NAME_, \
			     "", "", (0));						\
		(void)ktrace_site_is_on(KTRACE_THIS_SITE_);				\
		ktrace_open_spans(label);						\
	})
/* clang-format on */

#else

/* Takes the arguments, so that they count as used. */
KTRACE_INLINE_ int ktrace_compiled_out_(int first KTRACE_UNUSED_, ...)
{
	return -ENOTSUP;
}

#define KTRACE_OPEN_SPANS(category) (0L * (long)sizeof(ktrace_category_##category))
#define ktrace_for_each_event(...) ktrace_compiled_out_(0, __VA_ARGS__)
#define ktrace_get_state(...) ktrace_compiled_out_(0, __VA_ARGS__)
#define ktrace_set_state(...) ktrace_compiled_out_(0, __VA_ARGS__)
#define ktrace_apply_rules(...) ktrace_compiled_out_(0, __VA_ARGS__)
#define ktrace_load_rules(...) ktrace_compiled_out_(0, __VA_ARGS__)
#define ktrace_apply_option(...) ktrace_compiled_out_(0, __VA_ARGS__)
#define ktrace_open_spans(...) ((long)ktrace_compiled_out_(0, __VA_ARGS__))
#define ktrace_set_backends(...) ktrace_compiled_out_(0, __VA_ARGS__)
#define ktrace_add_default_backends(...) ktrace_compiled_out_(0, __VA_ARGS__)
#define ktrace_set_logger(...) ktrace_compiled_out_(0, __VA_ARGS__)
#define ktrace_file_set(...) ktrace_compiled_out_(0, __VA_ARGS__)
#define ktrace_file_enable(...) ktrace_compiled_out_(0, __VA_ARGS__)
#define ktrace_file_flush() ktrace_compiled_out_(0)
#define ktrace_file_status(...) ktrace_compiled_out_(0, __VA_ARGS__)

#endif

#endif
