/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where a process stands: its user, its namespaces and its capabilities. Producers, readers and
 * rules each remember the rights of the process that made them, and all access compares two of these.
 */
#ifndef KTRACE_RIGHTS_H
#define KTRACE_RIGHTS_H

#include <linux/capability.h>
#include <linux/uidgid.h>

struct ktrace_rights {
	kuid_t uid;
	bool perfmon; /* CAP_PERFMON or CAP_SYS_ADMIN, on the host */
	kernel_cap_t capabilities;
	struct pid_namespace *pid_ns;
	struct user_namespace *user_ns;
};

/* These two hold no references, so they last only for the caller's system call. */
struct ktrace_rights ktrace_rights_current(void);
struct ktrace_rights ktrace_rights_at_stake(void);

void ktrace_rights_hold(struct ktrace_rights *copy, const struct ktrace_rights *rights);
void ktrace_rights_release(struct ktrace_rights *copy);
bool ktrace_rights_cover(const struct ktrace_rights *caller, const struct ktrace_rights *other);

#endif
