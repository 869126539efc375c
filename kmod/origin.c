// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program attaches in a constructor, before it drops its rights or stops being dumpable, and its
 * children share the producer. So privilege is looked for whenever access is asked, and a last time
 * as each process leaves.
 */
#include <linux/cred.h>
#include <linux/rculist.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "origin.h"

struct ktrace_sharer {
	struct list_head link;
	struct mm_struct *mm;
	struct ktrace_dumpable dumpable;
	unsigned int mappings;
	struct rcu_head rcu;
};

static bool cred_is_plain(const struct cred *cred, kuid_t uid)
{
	return uid_eq(cred->uid, uid) && uid_eq(cred->euid, uid) && uid_eq(cred->suid, uid) &&
	       gid_eq(cred->egid, cred->gid) && gid_eq(cred->sgid, cred->gid);
}

static void check_dumpable(struct ktrace_origin *origin, const struct ktrace_dumpable *dumpable)
{
	if (!ktrace_is_dumpable(dumpable))
		WRITE_ONCE(origin->privileged, true);
}

static void check_attacher(struct ktrace_origin *origin)
{
	struct task_struct *task;
	struct mm_struct *mm;

	if (!origin->mm)
		return;
	check_dumpable(origin, &origin->dumpable);
	rcu_read_lock();
	task = pid_task(origin->lineage[0], PIDTYPE_PID);
	if (task) {
		/* After an exec, the process is another program, with credentials of its own. */
		mm = READ_ONCE(task->mm);
		if ((!mm || mm == origin->mm) &&
		    !cred_is_plain(__task_cred(task), origin->rights.uid))
			WRITE_ONCE(origin->privileged, true);
	}
	rcu_read_unlock();
}

/* Describes the caller, here and in @info. */
void ktrace_origin_init(struct ktrace_origin *origin, struct ktrace_producer_info *info)
{
	struct ktrace_rights rights = ktrace_rights_at_stake();
	struct task_struct *task = current;
	int i;

	mutex_init(&origin->lock);
	INIT_LIST_HEAD(&origin->sharers);
	ktrace_rights_hold(&origin->rights, &rights);
	origin->mm = current->mm;
	mmgrab(origin->mm);
	ktrace_dumpable_get(&origin->dumpable, origin->mm);

	rcu_read_lock();
	for (i = 0; i < ARRAY_SIZE(origin->lineage) && task_tgid_nr(task); i++) {
		origin->lineage[i] = get_pid(task_tgid(task));
		if (i)
			info->ancestors[i - 1] = task_tgid_nr(task);
		task = rcu_dereference(task->real_parent);
		if (!pid_alive(task))
			break;
	}
	rcu_read_unlock();

	origin->privileged = !cred_is_plain(current_cred(), origin->rights.uid);
	check_dumpable(origin, &origin->dumpable);
	info->pid = task_tgid_nr(current);
	info->uid = from_kuid(&init_user_ns, origin->rights.uid);
	get_task_comm(info->comm, current->group_leader);
}

static void sharer_free(struct ktrace_origin *origin, struct ktrace_sharer *sharer)
{
	check_dumpable(origin, &sharer->dumpable);
	list_del_rcu(&sharer->link);
	ktrace_dumpable_put(&sharer->dumpable);
	mmdrop(sharer->mm);
	kfree_rcu(sharer, rcu);
}

/* Settles the producer's privilege for good, and lets go of its processes. */
void ktrace_origin_close(struct ktrace_origin *origin)
{
	struct ktrace_sharer *sharer, *next;
	int i;

	mutex_lock(&origin->lock);
	check_attacher(origin);
	/* Some kernels do not close a mapping that failed late in mmap(). */
	list_for_each_entry_safe(sharer, next, &origin->sharers, link)
		sharer_free(origin, sharer);
	ktrace_dumpable_put(&origin->dumpable);
	mmdrop(origin->mm);
	origin->mm = NULL;
	for (i = 0; i < ARRAY_SIZE(origin->lineage); i++) {
		put_pid(origin->lineage[i]);
		origin->lineage[i] = NULL;
	}
	mutex_unlock(&origin->lock);
}

bool ktrace_origin_is_privileged(struct ktrace_origin *origin)
{
	struct ktrace_sharer *sharer;

	mutex_lock(&origin->lock);
	check_attacher(origin);
	list_for_each_entry(sharer, &origin->sharers, link) {
		check_dumpable(origin, &sharer->dumpable);
		cond_resched();
	}
	mutex_unlock(&origin->lock);
	return READ_ONCE(origin->privileged);
}

/* Whether @pid attached this living producer, or was an ancestor of the process that did. */
bool ktrace_origin_descends(struct ktrace_origin *origin, const struct pid *pid)
{
	bool found = false;
	int i;

	mutex_lock(&origin->lock);
	for (i = 0; i < ARRAY_SIZE(origin->lineage) && origin->lineage[i]; i++)
		found |= origin->lineage[i] == pid;
	mutex_unlock(&origin->lock);
	return found;
}

/* Counts a mapping in @mm. @known is the sharer of the mapping that it was copied from, if any. */
struct ktrace_sharer *ktrace_origin_share(struct ktrace_origin *origin, struct mm_struct *mm,
					  struct ktrace_sharer *known)
{
	struct ktrace_sharer *sharer = known;

	if (!known || known->mm != mm) {
		/* A fork cannot be refused from here. */
		sharer = kzalloc(sizeof(*sharer), GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);
		sharer->mm = mm;
		mmgrab(mm);
		ktrace_dumpable_get(&sharer->dumpable, mm);
	}
	mutex_lock(&origin->lock);
	if (!sharer->mappings++)
		list_add_tail_rcu(&sharer->link, &origin->sharers);
	mutex_unlock(&origin->lock);
	return sharer;
}

void ktrace_origin_unshare(struct ktrace_origin *origin, struct ktrace_sharer *sharer)
{
	mutex_lock(&origin->lock);
	check_attacher(origin);
	if (!--sharer->mappings)
		sharer_free(origin, sharer);
	mutex_unlock(&origin->lock);
}

/* A process that was handed the descriptor may have more to hide than the one that attached. */
void ktrace_origin_check_mapper(struct ktrace_origin *origin)
{
	struct ktrace_rights mapper = ktrace_rights_at_stake();

	if (!ktrace_rights_cover(&origin->rights, &mapper) ||
	    !cred_is_plain(current_cred(), origin->rights.uid))
		WRITE_ONCE(origin->privileged, true);
}

/* This runs at every event while tracefs listens, so it takes no lock. */
bool ktrace_origin_is_mapped_by_caller(struct ktrace_origin *origin)
{
	struct ktrace_sharer *sharer;
	bool found = false;

	rcu_read_lock();
	list_for_each_entry_rcu(sharer, &origin->sharers, link) {
		found = sharer->mm == current->mm;
		if (found)
			break;
	}
	rcu_read_unlock();
	return found;
}

bool ktrace_origin_admits(struct ktrace_origin *origin, const struct ktrace_rights *caller)
{
	return ktrace_rights_cover(caller, &origin->rights) &&
	       (caller->perfmon || !ktrace_origin_is_privileged(origin));
}
