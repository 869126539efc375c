// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/user_namespace.h>

#include "rights.h"

/* What the caller acts with. */
struct ktrace_rights ktrace_rights_current(void)
{
	/* Lacking these capabilities is the normal case, and nothing to audit. */
	return (struct ktrace_rights){
		.uid = current_euid(),
		.perfmon = ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
			   ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN),
		.capabilities = current_cap(),
		.pid_ns = task_active_pid_ns(current),
		.user_ns = current_user_ns(),
	};
}

/* What somebody needs to look into the caller: its real user, and all that it is permitted. */
struct ktrace_rights ktrace_rights_at_stake(void)
{
	return (struct ktrace_rights){
		.uid = current_uid(),
		.capabilities = current_cred()->cap_permitted,
		.pid_ns = task_active_pid_ns(current),
		.user_ns = current_user_ns(),
	};
}

void ktrace_rights_hold(struct ktrace_rights *copy, const struct ktrace_rights *rights)
{
	*copy = *rights;
	get_pid_ns(copy->pid_ns);
	get_user_ns(copy->user_ns);
}

void ktrace_rights_release(struct ktrace_rights *copy)
{
	put_pid_ns(copy->pid_ns);
	put_user_ns(copy->user_ns);
}

/* Whether @other is in @caller's namespaces or beneath them, and can do nothing that it cannot. */
bool ktrace_rights_cover(const struct ktrace_rights *caller, const struct ktrace_rights *other)
{
	const struct user_namespace *user_ns = other->user_ns;
	const struct pid_namespace *pid_ns = other->pid_ns;

	while (pid_ns->level > caller->pid_ns->level)
		pid_ns = pid_ns->parent;
	if (pid_ns != caller->pid_ns)
		return false;
	if (caller->perfmon)
		return true;
	if (other->perfmon || !uid_eq(caller->uid, other->uid))
		return false;
	for (; user_ns && user_ns != caller->user_ns; user_ns = user_ns->parent) {
		/* Whoever made a namespace has every capability in it. */
		if (user_ns->parent == caller->user_ns && uid_eq(user_ns->owner, caller->uid))
			return true;
	}
	return user_ns && cap_issubset(other->capabilities, caller->capabilities);
}
