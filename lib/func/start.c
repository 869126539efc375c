// SPDX-License-Identifier: MIT
/* Starting up, and the calls of libc that the hooks must know about. */
#include <dlfcn.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "common/function_rules.h"
#include "func.h"
#include "objects.h"
#include "write/settings.h"

/* A new producer's sequences start again, so its epoch must clear all the old one's stamps. */
#define PRODUCER_EPOCHS (1U << 20)

#define SITE(kind, flags) \
	KTRACE_SITE_INIT(kind, flags, 0, "*", KTRACE_FUNCTION_CATEGORY "\0\0\0", 0)

/* NOLINTBEGIN(bugprone-reserved-identifier): the runtime's; the weak ones may be missing */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);
int __dlclose(void *handle) __attribute__((weak));
KTRACE_WRAPPER void __cxa_finalize(void *handle);
void __cxa_throw(void) __attribute__((weak));
void _Unwind_RaiseException(void) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier) */

pid_t ktrace_vfork_finish(int result);

static const __u32 zero;

/* Until there is a producer the stamp is 0, and so is .off_stamp. */
struct ktrace_func ktrace_func = {
	.own_sequence = &zero,
	.tool_sequence = &zero,
	.sites = { SITE(KTRACE_KIND_CALL, KTRACE_SITE_DEFAULT_ON), SITE(KTRACE_KIND_RETURN, 0) },
};

static void forget_verdicts(__u32 epochs)
{
	if (ktrace_load(&ktrace_func.own_sequence) != &zero)
		__atomic_fetch_add(&ktrace_func.epoch, epochs, __ATOMIC_SEQ_CST);
}

/* Does at once what needs system calls, since a jail may follow. libktrace's lock is held. */
static void follow_producer(void)
{
	struct ktrace_question question = { 0 };

	ktrace_store(&ktrace_func.own_sequence, ktrace_area(KTRACE_AREA_OWN_RULES));
	ktrace_store(&ktrace_func.tool_sequence, ktrace_area(KTRACE_AREA_TOOL_RULES));
	forget_verdicts(PRODUCER_EPOCHS);
	ktrace_object_at(getauxval(AT_PHDR), true);
	ktrace_stack_acquire(NULL);
	ktrace_choice_ask(&question);
}

/* The libunwind of nongnu.org crashes when it delivers an exception to a frame above a stub. */
static bool unwinder_fears_stubs(void)
{
	Dl_info info;

	return __cxa_throw && _Unwind_RaiseException && dladdr(_Unwind_RaiseException, &info) &&
	       info.dli_fname && strstr(info.dli_fname, "libunwind.so.8");
}

static void read_mode(bool fears_stubs)
{
	const char *mode = ktrace_setting("KTRACE_FUNC_MODE");

	if (mode && !strcmp(mode, "both"))
		return;
	if (mode && !strcmp(mode, "entry"))
		ktrace_func.entries_only = true;
	else if (mode)
		ktrace_warn("KTRACE_FUNC_MODE is '%.32s', not 'both' or 'entry'", mode);
	if (fears_stubs && !ktrace_func.entries_only) {
		ktrace_warn(
			"exceptions go through libunwind.so.8, so only function entries are traced");
		ktrace_func.entries_only = true;
	}
	if (ktrace_func.entries_only)
		KTRACE_FUNC_CALL->flags |= KTRACE_SCHEMA_ENTRY_ONLY;
	if (ktrace_producer.store)
		ktrace_publish_warning();
}

static void start(void)
{
	static const struct ktrace_function_hooks hooks = { follow_producer, ktrace_choice_name };
	bool fears_stubs = unwinder_fears_stubs();
	static struct ktrace_sites sites;
	struct ktrace_locked locked;

	ktrace_func_arch_start();
	ktrace_stacks_start();
	locked = ktrace_lock();
	read_mode(fears_stubs);
	ktrace_unlock(locked);
	ktrace_sites_add(&sites, ktrace_func.sites,
			 ktrace_func.sites + KTRACE_ARRAY_SIZE(ktrace_func.sites));
	locked = ktrace_lock();
	ktrace_store(&ktrace_function_hooks, &hooks);
	if (ktrace_producer.store)
		follow_producer();
	ktrace_unlock(locked);
}

/* Before the program's constructors, whose priorities start at 101. */
static void (*const starter)(void) __attribute__((section(".init_array.00100"), used)) = start;

/* Another object may come to the same address, so all that was known of addresses is void. */
KTRACE_WRAPPER int dlclose(void *handle)
{
	int (*real)(void *) = __dlclose ?: (int (*)(void *))dlsym(RTLD_NEXT, "dlclose");
	int result;

	if (!real)
		return 0;
	ktrace_objects_begin_change();
	forget_verdicts(2);
	result = real(handle);
	ktrace_objects_end_change();
	forget_verdicts(2);
	return result;
}

/*
 * An object calls this as it is unloaded, with an address of its own. That shows a dlclose() which
 * went straight to libc, as from a library that was opened with RTLD_DEEPBIND.
 */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
void __cxa_finalize(void *handle)
{
	static void *next;
	void (*real)(void *) = ktrace_next_symbol(&next, "__cxa_finalize");

	if (real)
		real(handle);
	if (!ktrace_objects_are_changing() && ktrace_object_leaves((uintptr_t)handle))
		forget_verdicts(2);
}

/* The parent's end of vfork.S. */
pid_t ktrace_vfork_finish(int result)
{
	ktrace_stack.paused--;
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

/* musl has no second name by which to reach its own. */
#ifdef __GLIBC__

/* A child that shares the caller's thread-local storage for good ends the tracing of both. */
KTRACE_WRAPPER int clone(int (*fn)(void *), void *child_stack, int flags, void *arg, ...)
{
	bool shares = flags & CLONE_VM && !(flags & CLONE_SETTLS);
	void *parent_tid, *tls, *child_tid;
	va_list more;
	int result;

	va_start(more, arg);
	parent_tid = va_arg(more, void *);
	tls = va_arg(more, void *);
	child_tid = va_arg(more, void *);
	va_end(more);
	ktrace_stack.paused += shares;
	result = __clone(fn, child_stack, flags, arg, parent_tid, tls, child_tid);
	ktrace_stack.paused -= shares && (result < 0 || flags & CLONE_VFORK);
	return result;
}

#endif
