// SPDX-License-Identifier: MIT
/* Why events may not appear, and what to do about it. */
#include <stdarg.h>

#include "cli/cli.h"
#include "cli/rules.h"
#include "common/dir.h"
#include "common/nearest.h"
#include "status.h"

#define MAX_NAMED_CATEGORIES 8
#define MAX_STRAY_RULES 20

struct advice {
	json_t *hints;
	const struct ktrace_producer_info *about; /* NULL for the whole machine */
};

CLI_PRINTF(3) static void hint(struct advice *advice, const char *code, const char *format, ...)
{
	char message[4096];
	int length = 0;
	va_list args;

	if (advice->about)
		length = snprintf(message, sizeof(message), "%s (pid %u) ", advice->about->comm,
				  advice->about->pid);
	va_start(args, format);
	vsnprintf(message + length, sizeof(message) - length, format, args);
	va_end(args);
	json_array_append_new(advice->hints,
			      json_pack("{ss so so*}", "code", code, "message",
					cli_json_text(message), "pid",
					advice->about ? cli_json_count(advice->about->pid) : NULL));
}

static void advise_on_stores(struct advice *advice, const struct status_facts *facts)
{
	const struct ktrace_stores *stores = &facts->stores;

	if (stores->device_path && facts->module_error)
		hint(advice, cli_device_is_denied(stores) ? "no-permission" : "no-module",
		     "%s: %s. Without the module, 'ktrace record -- COMMAND' works, and so does a "
		     "program that is started with KTRACE_EVENTS='*' or KTRACE_DIR.",
		     stores->device_path, cli_device_problem(facts->module_error));
	if (stores->dir < 0 && stores->dir != -ENOENT)
		hint(advice, "bad-directory", "%s: %s.", stores->dir_path,
		     cli_dir_problem(stores->dir));
	if (stores->dir >= 0 && ktrace_dir_check(stores->dir))
		hint(advice, "bad-directory", "Your programs will not use %s: %s.",
		     stores->dir_path, cli_dir_problem(-EPERM));
	if (facts->inventory.hidden)
		hint(advice, "hidden",
		     "%u producers are hidden: they are other users', or privileged. Root, or "
		     "CAP_PERFMON, sees them.",
		     facts->inventory.hidden);
	if (facts->module.evicted)
		hint(advice, "evicted",
		     "%llu dead producers were evicted to stay within the module's budget. "
		     "'ktrace record' keeps events for good.",
		     facts->module.evicted);
	if (facts->module.max_producers && facts->module.producers >= facts->module.max_producers)
		hint(advice, "limit",
		     "You are at the module's limit of %u producers, so it refuses further programs. "
		     "'modinfo ktrace.ko' lists the parameters.",
		     facts->module.max_producers);
}

static void advise_on_untraced(struct advice *advice, const struct status_facts *facts)
{
	char why[STATUS_WHY_TEXT];
	const char *code = status_why_untraced(facts, why);

	hint(advice, code, "Process %u is not traced: %s.", facts->family.pid, why);
}

static void advise_on_process(struct advice *advice, const struct status_facts *facts)
{
	const struct ktrace_family *family = &facts->family;
	char *dir = status_process_field(family->pid, "environ", "KTRACE_DIR=", '\0');

	if (!family->start_time)
		hint(advice, "no-process", "There is no process %u, and it left no records here.",
		     family->pid);
	else if (dir && strcmp(dir, facts->stores.dir_path) != 0)
		hint(advice, "elsewhere",
		     "Process %u was started with KTRACE_DIR=%s. Give the tools the same setting.",
		     family->pid, dir);
	else if (family->nr_mapped && !family->mapped[0].in_dir && facts->stores.dir_is_named)
		hint(advice, "elsewhere", "Process %u uses the module. Unset KTRACE_DIR to see it.",
		     family->pid);
	else
		advise_on_untraced(advice, facts);
	free(dir);
}

static void advise_on_nobody(struct advice *advice, const struct status_facts *facts)
{
	if (facts->family.pid)
		advise_on_process(advice, facts);
	else if (facts->stores.dir_is_named)
		hint(advice, "no-producers",
		     "No traced program has used %s. Start one with the same KTRACE_DIR, or unset it "
		     "to see the module's producers.",
		     facts->stores.dir_path);
	else
		hint(advice, "no-producers",
		     "No traced program is running, and none has left records. A program attaches "
		     "when it starts, so restart one that is older than the module.");
}

/* Lists the categories that could be on and are wholly off. Returns the first one, or NULL. */
static const char *name_silent(FILE *out, json_t *categories)
{
	const char *name, *first = NULL;
	json_t *counts;
	int count = 0;

	json_object_foreach(categories, name, counts) {
		if (json_integer_value(json_object_get(counts, "enabled")) ||
		    !json_integer_value(json_object_get(counts, "available")))
			continue;
		if (++count <= MAX_NAMED_CATEGORIES)
			fprintf(out, "%s%s", first ? ", " : "", name);
		first = first ? first : name;
	}
	if (count > MAX_NAMED_CATEGORIES)
		fprintf(out, " and %d more", count - MAX_NAMED_CATEGORIES);
	return first;
}

static void advise_on_events(struct advice *advice, const struct ktrace_holding *holding)
{
	struct status_tally tally;
	char *names = NULL;
	const char *first;
	size_t length;
	FILE *out = cli_need(open_memstream(&names, &length));

	status_tally(&tally, &holding->stock);
	first = name_silent(out, tally.categories);
	fclose(out);
	if (first)
		hint(advice, "category-off", "%s categories off: %s. Try: ktrace enable '%s'",
		     ktrace_holding_is_alive(holding) ? "has" : "ended with", names, first);
	else if (!tally.events)
		hint(advice, "no-events", "has registered no events.");
	else if (tally.enabled && !ktrace_view_written(&holding->view))
		hint(advice, "idle", "has events on, but none of them has happened.");
	json_decref(tally.categories);
	free(names);
}

/* The library cannot warn of a slip in KTRACE_EVENTS: it never prints, and more sites may come. */
static void advise_on_own_rules(struct advice *advice, const struct ktrace_holding *holding)
{
	struct ktrace_rules rules = { .data = cli_need(malloc(KTRACE_MAX_RULE_BYTES)),
				      .room = KTRACE_MAX_RULE_BYTES };
	char nearest[KTRACE_NEAREST_TEXT];
	const struct ktrace_rule *rule;
	int count = 0;

	ktrace_view_rules(&holding->view, KTRACE_AREA_OWN_RULES, &rules);
	ktrace_rules_for_each(rule, &rules) {
		if (!cli_rule_is_stray(rule, holding, nearest))
			continue;
		hint(advice, "unmatched-rule",
		     "has a rule of its own, '%s', that matches no event%s",
		     ktrace_rule_pattern(rule), *nearest ? nearest : ".");
		if (++count == MAX_STRAY_RULES)
			break;
	}
	free(rules.data);
}

static void advise_on_mishaps(struct advice *advice, const struct ktrace_holding *holding)
{
	const struct ktrace_header *header = &holding->header;

	if (*header->warning)
		hint(advice, "warning", "warns: %s.", header->warning);
	if (header->notices & KTRACE_NOTICE_SEALED)
		hint(advice, "sealed",
		     "is sealed, so its events reach ktrace-dump but not tracefs. "
		     "'ktrace record -e kvm' still puts them beside kvm's.");
	if (header->notices & KTRACE_NOTICE_FD_LOST)
		hint(advice, "descriptor-closed",
		     "closed ktrace's descriptor, so nothing reaches tracefs and late sites stay off. "
		     "Its jail must keep what ktrace_fds() lists.");
	if (header->refused_events)
		hint(advice, "refused-events",
		     "had %u sites refused, which stay off (the last: %s).", header->refused_events,
		     strerror(-(int)(header->refused_error % 4096)));
	if (header->notices & KTRACE_NOTICE_IDENTITIES_FULL)
		hint(advice, "identities-full",
		     "has had more than 65535 processes and thread names; later ones have no name.");
	if (header->unclaimed)
		hint(advice, "no-spare-ring",
		     "lost %llu events because it runs without rseq and had no spare ring free.",
		     header->unclaimed);
	if (holding->stock.schemas.damaged)
		hint(advice, "damaged",
		     "has overwritten the descriptions of %u events. Look for a stray pointer.",
		     holding->stock.schemas.damaged);
}

json_t *status_hints(const struct status_facts *facts)
{
	const struct ktrace_inventory *inventory = &facts->inventory;
	struct advice advice = { .hints = cli_need(json_array()) };
	bool anybody = false;
	size_t i;

	advise_on_stores(&advice, facts);
	if (!inventory->count)
		advise_on_nobody(&advice, facts);
	for (i = 0; i < inventory->count; i++)
		anybody |= ktrace_holding_is_alive(&inventory->producers[i]);
	for (i = 0; i < inventory->count; i++) {
		const struct ktrace_holding *holding = &inventory->producers[i];

		/* Of many past runs, only the last is likely to be what puzzles. */
		if (!ktrace_holding_is_alive(holding) && (anybody || i + 1 < inventory->count))
			continue;
		advice.about = &holding->header.info;
		advise_on_events(&advice, holding);
		advise_on_own_rules(&advice, holding);
		advise_on_mishaps(&advice, holding);
		if (holding->view.entry.in_dir && !facts->module_error)
			hint(&advice, "not-in-tracefs",
			     "does not use the module, so its events cannot reach tracefs. Restart "
			     "it with access to %s.",
			     facts->stores.device_path);
	}
	return advice.hints;
}
