// SPDX-License-Identifier: MIT
/* Rules as text: a list, a file, and the value of a -trace option. */
#include <stdio.h>
#include <stdlib.h>

#include "common/function_rules.h"
#include "common/nearest.h"
#include "control.h"
#include "event_index.h"
#include "settings.h"

#define MAX_WARNINGS 20

/* A gate counts too: a category may have no events, and be used only in KTRACE_ENABLED(). */
static bool is_switchable(const struct ktrace_desc *desc)
{
	return ktrace_kind_is_listed(desc->kind) || desc->kind == KTRACE_KIND_GATE;
}

/* Returns what is wrong with @rule, or NULL. */
static const char *judge(const struct ktrace_rule *rule)
{
	const char *fault = "matches no event so far";
	struct ktrace_matches matches;
	struct ktrace_locked locked;
	__u32 depth;

	if (ktrace_function_depth(ktrace_rule_pattern(rule), &depth) > 0)
		return NULL;
	if (ktrace_function_hooks && ktrace_is_function_rule(ktrace_rule_pattern(rule)))
		return NULL;
	locked = ktrace_lock();
	ktrace_matches_start(&matches, ktrace_rule_pattern(rule));
	while (fault && ktrace_matches_next(&matches)) {
		if (!is_switchable(&matches.desc))
			continue;
		if (matches.desc.flags & KTRACE_SCHEMA_UNAVAILABLE &&
		    rule->flags & KTRACE_RULE_ENABLE)
			fault = "matches only events that are compiled out";
		else
			fault = NULL;
	}
	ktrace_unlock(locked);
	return fault;
}

static const char *suggest(char *text, const char *pattern)
{
	struct ktrace_nearest nearest;
	struct ktrace_desc desc;
	__u32 id;

	ktrace_nearest_start(&nearest, pattern);
	for (id = KTRACE_ID_FIRST; id < ktrace_end_of_ids(); id++) {
		if (ktrace_describe_id(id, &desc) && is_switchable(&desc) &&
		    !(desc.flags & KTRACE_SCHEMA_UNAVAILABLE))
			ktrace_nearest_offer(&nearest, desc.category, desc.name);
	}
	return ktrace_nearest_text(&nearest, text);
}

/* Some text, and where its rules are said to stand. */
struct source {
	struct ktrace_rules_scanner start;
	const char *path; /* NULL for a list */
	char place[320];
};

static const char *place_of(struct source *source, const struct ktrace_rules_scanner *scanner)
{
	if (source->path)
		snprintf(source->place, sizeof(source->place), "%.300s:%u: ", source->path,
			 scanner->line);
	return source->place;
}

static void warn_unmatched(const struct ktrace_reporter *reporter, struct source *source,
			   const struct ktrace_rules *rules)
{
	struct ktrace_rules_scanner scanner = source->start;
	const struct ktrace_rule *rule;
	char text[KTRACE_NEAREST_TEXT];
	unsigned int count = 0;

	ktrace_rules_for_each(rule, rules) {
		const char *pattern = ktrace_rule_pattern(rule), *fault = judge(rule);

		ktrace_rules_scan(&scanner);
		if (fault && ++count <= MAX_WARNINGS)
			ktrace_report(reporter, 0, "%s'%s' %s%s", place_of(source, &scanner),
				      pattern, fault, suggest(text, pattern));
	}
	if (count > MAX_WARNINGS)
		ktrace_report(reporter, 0, "%u more rules match no event", count - MAX_WARNINGS);
}

static int apply_text(const struct ktrace_reporter *reporter, const char *text, size_t length,
		      const char *path)
{
	const struct ktrace_rule head = { .flags = KTRACE_RULE_ENABLE };
	struct ktrace_rules rules = { .room = KTRACE_MAX_RULE_BYTES };
	struct source source = { .path = path };
	struct ktrace_rules_scanner scanner;
	int err;

	rules.data = malloc(rules.room);
	if (!rules.data)
		return ktrace_report(reporter, -ENOMEM, "out of memory");
	ktrace_rules_scan_start(&source.start, text, length, path);
	scanner = source.start;
	err = ktrace_rules_parse(&rules, &scanner, &head);
	if (err) {
		ktrace_report(reporter, err, "%s%s", place_of(&source, &scanner),
			      ktrace_rules_strerror(err));
		goto out;
	}
	err = ktrace_add_own_rules(&rules);
	if (err)
		ktrace_report(reporter, err, "the rules were refused: %s",
			      err == -E2BIG ? ktrace_rules_strerror(err) : strerror(-err));
	else if (reporter->report)
		warn_unmatched(reporter, &source, &rules);
out:
	free(rules.data);
	return err;
}

static int apply_list(const struct ktrace_reporter *reporter, const char *list)
{
	return apply_text(reporter, list, strlen(list), NULL);
}

static int apply_file(const struct ktrace_reporter *reporter, const char *path)
{
	char *text;
	long length = ktrace_read_rules_file(path, &text);
	int err = length < 0 ? (int)length : apply_text(reporter, text, length, path);

	if (length < 0)
		ktrace_report(reporter, err, "%s: %s", path,
			      err == -EFBIG ? "a file of rules may be at most 4 MiB" :
					      strerror(-err));
	free(text);
	return err;
}

/* Ends the item at *@rest, turns each ",," in it into a comma, and steps past it. */
static char *take_item(char **rest)
{
	char *item = *rest, *from = item, *to = item;

	for (; *from && (from[0] != ',' || from[1] == ','); from++) {
		*to++ = *from;
		from += *from == ',';
	}
	*rest = *from ? from + 1 : NULL;
	*to = '\0';
	return item;
}

enum {
	KEY_ENABLE,
	KEY_EVENTS,
	KEY_FILE,
	KEYS
};

static int split_option(const struct ktrace_reporter *reporter, char *rest, char *values[KEYS])
{
	static const char *const keys[KEYS] = { "enable", "events", "file" };

	while (rest) {
		char *item = take_item(&rest), *value = strchr(item, '=');
		int key = KEY_ENABLE;

		if (value)
			*value++ = '\0';
		while (value && key < KEYS && strcmp(item, keys[key]) != 0)
			key++;
		if (key == KEYS)
			return ktrace_report(reporter, -EINVAL,
					     "'%s' is none of enable, events and file", item);
		if (!*(value ? value : item))
			return ktrace_report(reporter, -EINVAL, "'%s' needs a value", keys[key]);
		if (values[key])
			return ktrace_report(reporter, -EINVAL,
					     "'%s' is given twice; repeat the whole option instead",
					     keys[key]);
		values[key] = value ? value : item;
	}
	return 0;
}

static int name_event(void *reporter, const struct ktrace_event_info *event)
{
	return ktrace_report(reporter, 0, "%s:%s", event->category, event->name);
}

static int carry_out(struct ktrace_reporter reporter, char *const values[KEYS])
{
	int err = 0;

	if (values[KEY_ENABLE] && !strcmp(values[KEY_ENABLE], "help")) {
		err = ktrace_for_each_event(NULL, name_event, &reporter);
		return err ? err : KTRACE_OPTION_HELP;
	}
	if (values[KEY_ENABLE])
		err = apply_list(&reporter, values[KEY_ENABLE]);
	if (!err && values[KEY_EVENTS])
		err = apply_file(&reporter, values[KEY_EVENTS]);
	if (err || !values[KEY_FILE])
		return err;
	err = ktrace_file_set(values[KEY_FILE]);
	if (!err)
		err = ktrace_file_enable(1);
	if (err)
		ktrace_report(&reporter, err, "%s: %s", values[KEY_FILE],
			      ktrace_file_strerror(err));
	return err;
}

static int apply_option(const struct ktrace_reporter *reporter, const char *option)
{
	char *values[KEYS] = { NULL };
	char *copy = strdup(option);
	int err;

	if (!copy)
		return ktrace_report(reporter, -ENOMEM, "out of memory");
	err = split_option(reporter, copy, values);
	if (!err)
		err = carry_out(*reporter, values);
	free(copy);
	return err;
}

/* Even malloc() may make a system call, so none of these runs after a seal. */
static int enter(int (*apply)(const struct ktrace_reporter *reporter, const char *text),
		 const char *text, ktrace_report_fn *report, void *context)
{
	const struct ktrace_reporter reporter = { report, context };
	int saved_errno = errno, result;

	if (!text)
		result = -EINVAL;
	else if (ktrace_is_sealed())
		result = ktrace_report(&reporter, -EPERM, "tracing has been sealed");
	else
		result = apply(&reporter, text);
	errno = saved_errno;
	return result;
}

int ktrace_apply_rules(const char *list, ktrace_report_fn *report, void *context)
{
	return enter(apply_list, list, report, context);
}

int ktrace_load_rules(const char *path, ktrace_report_fn *report, void *context)
{
	return enter(apply_file, path, report, context);
}

int ktrace_apply_option(const char *option, ktrace_report_fn *report, void *context)
{
	return enter(apply_option, option, report, context);
}
