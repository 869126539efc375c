// SPDX-License-Identifier: MIT
/* What QEMU's options and monitors do to ktrace. In a QEMU tree this is trace/ktrace-backend.c. */
#include "qemu/osdep.h"

#include <ktrace/control.h>

#include "monitor/hmp.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/qemu-print.h"
#include "trace/control.h"
#if __has_include("qobject/qdict.h")
#include "qobject/qdict.h"
#else
#include "qapi/qmp/qdict.h"
#endif

_Static_assert(offsetof(struct ktrace_site, state) == 0, "TRACE_KTRACE_IS_ON() relies on it");
_Static_assert(TRACE_KTRACE_ALL_VCPUS == KTRACE_ANY_VCPU, "one is passed for the other");

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for the section's bounds */
extern struct ktrace_site __start_ktrace_qemu_sites[] __attribute__((weak));
extern struct ktrace_site __stop_ktrace_qemu_sites[] __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

static pid_t first_pid;
static bool has_enabled_events;

/* Why nobody outside can read this process's events, or NULL if somebody can. */
static char *why_unreadable;

static __attribute__((constructor)) void register_sites(void)
{
	static struct ktrace_sites set;

	first_pid = getpid();
	ktrace_sites_add(&set, __start_ktrace_qemu_sites, __stop_ktrace_qemu_sites);
	if (ktrace_status())
		why_unreadable = g_strdup(ktrace_status_text());
}

static gpointer index_sites(gpointer unused)
{
	GHashTable *sites = g_hash_table_new(g_str_hash, g_str_equal);
	struct ktrace_site *site;

	for (site = __start_ktrace_qemu_sites; site < __stop_ktrace_qemu_sites; site++)
		g_hash_table_insert(sites, (gpointer)site->name, site);
	return sites;
}

bool trace_ktrace_get_state(const char *name)
{
	static GOnce once = G_ONCE_INIT;
	const struct ktrace_site *site = g_hash_table_lookup(g_once(&once, index_sites, NULL),
							     name);

	return site && ktrace_site_is_on(site);
}

/* QEMU's patterns match names alone, where a bare rule of ktrace's would match categories too. */
static char *rule_for(const char *pattern)
{
	return g_strconcat("*:", pattern, NULL);
}

bool trace_ktrace_get_vcpu_state(const char *name, int vcpu)
{
	g_autofree char *rule = rule_for(name);

	return ktrace_get_state(rule, vcpu) > 0;
}

void trace_ktrace_set_state(const char *pattern, int vcpu, bool enable, Error **errp)
{
	g_autofree char *rule = rule_for(pattern);
	int result = ktrace_set_state(rule, vcpu, enable);

	if (result >= 0)
		has_enabled_events |= enable;
	else if (errp)
		error_setg_errno(errp, -result, "ktrace cannot switch '%s'", pattern);
	else
		warn_report("ktrace cannot switch '%s': %s", pattern, strerror(-result));
}

/* A daemon takes rings of its own, or it would be listed under the pid of its dead parent. */
void trace_ktrace_init(void)
{
	int err;

	if (getpid() == first_pid || ktrace_status())
		return;
	err = ktrace_attach();
	if (err)
		warn_report("ktrace lists this daemon under its parent's pid, %d: %s",
			    (int)first_pid, strerror(-err));
}

static void report_file_error(const char *path, int err)
{
	error_report("trace file %s: %s", path,
		     err == -EEXIST ? "it exists, and is not a trace" : strerror(-err));
}

static void warn_if_events_go_nowhere(void)
{
#if !defined(CONFIG_TRACE_LOG) && !defined(CONFIG_TRACE_SYSLOG) && !defined(CONFIG_TRACE_FTRACE)
	if (has_enabled_events && why_unreadable && !getenv("KTRACE_BACKENDS") &&
	    ktrace_file_status(NULL, 0) != 1)
		warn_report("nothing records the events of -trace, so add file=FILE to it: %s",
			    why_unreadable);
#endif
}

void trace_ktrace_init_file(const char *path)
{
	int err;

	if (!path) {
		warn_if_events_go_nowhere();
		return;
	}
	err = ktrace_file_set(path);
	if (!err)
		err = ktrace_file_enable(1);
	if (err) {
		report_file_error(path, err);
		exit(1);
	}
}

void hmp_ktrace_trace_file(Monitor *monitor, const QDict *arguments)
{
	const char *action = qdict_get_try_str(arguments, "action");
	const char *new_path = qdict_get_try_str(arguments, "path");
	char path[PATH_MAX];
	int result = ktrace_file_status(path, sizeof(path));

	if (!action) {
		qemu_printf("The trace file %s is %s.\n", path, result == 1 ? "on" : "off");
	} else if (!strcmp(action, "on") || !strcmp(action, "off")) {
		result = ktrace_file_enable(!strcmp(action, "on"));
	} else if (!strcmp(action, "flush")) {
		result = ktrace_file_flush();
	} else if (!strcmp(action, "set") && new_path) {
		g_strlcpy(path, new_path, sizeof(path));
		result = ktrace_file_set(new_path);
	} else {
		error_report("trace-file takes on, off, flush or set FILE");
		return;
	}
	if (result < 0)
		report_file_error(path, result);
}
