/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that differs between kernels. Distributions backport features, so a version number says
 * little: Kbuild looks in the kernel's headers, and defines KTRACE_HAVE_* for what it finds.
 */
#ifndef KTRACE_COMPAT_H
#define KTRACE_COMPAT_H

#include <linux/kernel.h>
#include <linux/mm.h>
#include <linux/sched/coredump.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#ifndef KTRACE_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifndef KTRACE_HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

#ifndef unsafe_memcpy
#define unsafe_memcpy(to, from, size, ...) memcpy(to, from, size)
#endif

/*
 * Older kernels mark a page that is on a cgroup's bill in the word that counts its mappings. So the
 * mark comes off for as long as a program may map the page, and goes back on for freeing it.
 */
#if defined(PG_kmemcg) && defined(CONFIG_MEMCG_KMEM)
static inline void ktrace_page_make_mappable(struct page *page)
{
	if (PageKmemcg(page))
		__ClearPageKmemcg(page);
}

static inline void ktrace_page_release(struct page *page)
{
	if (page->mem_cgroup && !page_mapped(page))
		__SetPageKmemcg(page);
	put_page(page);
}
#else
static inline void ktrace_page_make_mappable(struct page *page)
{
}

static inline void ktrace_page_release(struct page *page)
{
	put_page(page);
}
#endif

#ifdef CONFIG_KTRACE_TRACEFS
static inline void ktrace_trace_puts(unsigned long ip, const char *text, size_t length)
{
#ifdef KTRACE_HAVE_TRACE_PUTS_SIZE
	__trace_puts(ip, text, length);
#else
	__trace_puts(ip, text);
#endif
}
#endif

/*
 * A struct ktrace_dumpable says whether the program in an address space is dumpable, and goes on
 * saying so after that program has ended or called exec. Whoever holds one also holds the mm.
 */
#ifdef KTRACE_HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>

/* The tasks of one address space share this state, and exec replaces it before the mappings go. */
struct ktrace_dumpable {
	struct task_exec_state *state; /* NULL if unknown, which counts as not dumpable */
};

/* @mm is the caller's, or that of the child which it is forking, whose state is already made. */
static inline void ktrace_dumpable_get(struct ktrace_dumpable *dumpable, struct mm_struct *mm)
{
	struct task_struct *task = mm == current->mm ? current : NULL;
	struct task_exec_state *state;

	rcu_read_lock();
#ifdef CONFIG_MEMCG
	if (!task)
		task = rcu_dereference(mm->owner);
#endif
	state = task ? rcu_dereference(task->exec_state) : NULL;
	dumpable->state = state && refcount_inc_not_zero(&state->count) ? state : NULL;
	rcu_read_unlock();
}

static inline void ktrace_exec_state_free(struct rcu_head *rcu)
{
	struct task_exec_state *state = container_of(rcu, struct task_exec_state, rcu);

	put_user_ns(state->user_ns);
	kfree(state);
}

/* The kernel does not export put_task_exec_state(). */
static inline void ktrace_dumpable_put(struct ktrace_dumpable *dumpable)
{
	if (dumpable->state && refcount_dec_and_test(&dumpable->state->count))
		call_rcu(&dumpable->state->rcu, ktrace_exec_state_free);
}

static inline bool ktrace_is_dumpable(const struct ktrace_dumpable *dumpable)
{
	return dumpable->state && READ_ONCE(dumpable->state->dumpable) == TASK_DUMPABLE_OWNER;
}
#else
struct ktrace_dumpable {
	struct mm_struct *mm;
};

static inline void ktrace_dumpable_get(struct ktrace_dumpable *dumpable, struct mm_struct *mm)
{
	dumpable->mm = mm;
}

static inline void ktrace_dumpable_put(struct ktrace_dumpable *dumpable)
{
}

static inline bool ktrace_is_dumpable(const struct ktrace_dumpable *dumpable)
{
	return get_dumpable(dumpable->mm) == SUID_DUMP_USER;
}
#endif

#endif
