/* SPDX-License-Identifier: MIT */
/* Driving progs/target, in the module in a guest and else in a directory. */
#ifndef KTRACE_TEST_CONTROL_TARGET_H
#define KTRACE_TEST_CONTROL_TARGET_H

#include "common/rules_text.h"
#include "harness.h"
#include "store/control/control.h"

#define TARGET kt_build_path("selftests/control/progs/target")

/* What "fire" answers. */
#define DEFAULTS "irq:raise "
#define BLK "blk:read blk:write "
#define NET "net:read net:queued net? "

struct target {
	struct kt_process process;
	size_t heard;
};

/* The cases of one program share a guest's module. */
static inline void start_afresh(struct ktrace_stores *stores)
{
	struct ktrace_listing listing;
	size_t i;

	if (!kt_in_guest())
		setenv("KTRACE_DIR", kt_format("%s/dir", kt_temp_dir()), 1);
	if (ktrace_stores_open(stores, NULL) || ktrace_stores_reset_rules(stores, 0) ||
	    ktrace_stores_list(stores, &listing))
		kt_die("cannot reset the stores");
	if (kt_in_guest() && stores->device < 0)
		kt_die("the module is out of reach");
	for (i = 0; i < listing.count; i++)
		ktrace_stores_forget(stores, &listing.entries[i]);
}

static inline char *hear(struct target *target)
{
	char *line;

	if (!KT_WAIT_FOR(strchr(line = kt_output(&target->process) + target->heard, '\n')))
		kt_die("the target does not answer");
	*strchr(line, '\n') = '\0';
	target->heard += strlen(line) + 1;
	return line;
}

static inline char *ask(struct target *target, const char *command)
{
	kt_send(&target->process, kt_format("%s\n", command));
	return hear(target);
}

static inline pid_t ask_pid(struct target *target, const char *command)
{
	return (pid_t)strtol(ask(target, command), NULL, 10);
}

static inline struct target start_target(const char *settings)
{
	struct target target = { kt_start("%s exec %s", settings, TARGET), 0 };

	hear(&target);
	return target;
}

static inline struct ktrace_rules *rules_of(const char *text)
{
	static __u64 room[KTRACE_MAX_RULE_BYTES / 8];
	static struct ktrace_rules rules;
	struct ktrace_rules_scanner scanner;

	rules = (struct ktrace_rules){ .data = room, .room = sizeof(room) };
	ktrace_rules_scan_start(&scanner, text, strlen(text), false);
	if (ktrace_rules_parse(&rules, &scanner,
			       &(struct ktrace_rule){ .flags = KTRACE_RULE_ENABLE }))
		kt_die("bad rules: %s", text);
	return &rules;
}

static inline void add_rules(struct ktrace_stores *stores, const char *text, pid_t pid)
{
	int err = ktrace_stores_add_rules(stores, rules_of(text), pid);

	if (err)
		kt_die("cannot add '%s': %s", text, strerror(-err));
}

#endif
