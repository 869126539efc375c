/* SPDX-License-Identifier: MIT */
/*
 * A process's link to ktrace. <ktrace.h> includes this. No call is needed for ordinary tracing.
 * These keep errno, return a negative errno on failure, and are not async-signal-safe.
 */
#ifndef KTRACE_PROCESS_H
#define KTRACE_PROCESS_H

#include "site.h"

/* ktrace_fds() never lists more. */
#define KTRACE_MAX_FDS 8

#ifndef KTRACE_DISABLE

#ifdef __cplusplus
extern "C" {
#endif

/**
 * ktrace_status() - whether this process has somewhere to put its events
 *
 * Return: 0 if so; -ENOENT with no module and no settings; or what else went wrong.
 */
KTRACE_API int ktrace_status(void);

/**
 * ktrace_status_text() - the same as a sentence, with any fault in the KTRACE_* settings
 *
 * Return: a string that lasts until the next call of this function.
 */
KTRACE_API const char *ktrace_status_text(void);

/**
 * ktrace_fds() - list the descriptors that a jail must keep
 * @fds: where to put them
 * @room: how many fit
 *
 * From this call on, sites in this process and its children make no system call but write().
 *
 * Return: how many there are, which may be 0 or more than @room.
 */
KTRACE_API int ktrace_fds(int *fds, size_t room);

/**
 * ktrace_seal() - promise that tracing makes no more system calls
 *
 * It settles the caller's identity first, and holds for this process and its children for ever.
 * Events still reach the rings and can be switched, but no longer reach tracefs.
 *
 * Return: 0.
 */
KTRACE_API int ktrace_seal(void);

/**
 * ktrace_attach() - take a producer of one's own
 *
 * A forked child shares its parent's rings, and can read and spoil them. This gives it new ones,
 * with the same events, rules and instance name. Call it before starting threads. It also tries
 * again in a process that has no producer.
 *
 * Return: 0, or a negative errno with nothing changed.
 */
KTRACE_API int ktrace_attach(void);

/**
 * ktrace_set_instance() - name the VM that this producer belongs to, as KTRACE_INSTANCE does
 * @name: up to 63 bytes. Flows link across producers that have the same name.
 *
 * Return: 0, -EINVAL for NULL, or -ENAMETOOLONG.
 */
KTRACE_API int ktrace_set_instance(const char *name);

/**
 * ktrace_name_thread() - change the name that the caller's later events carry
 * @name: cut to 15 bytes; NULL takes the kernel's name for the thread again
 *
 * A thread otherwise keeps the name that it had at its first event.
 */
KTRACE_API void ktrace_name_thread(const char *name);

/**
 * ktrace_prefault() - touch all the rings' pages now, as KTRACE_PREFAULT=1 does
 *
 * No later event then waits for a page fault.
 */
KTRACE_API void ktrace_prefault(void);

#ifdef __cplusplus
}
#endif

#else

#include <errno.h>

#define KTRACE_UNUSED_ __attribute__((__unused__))

/* clang-format off */
KTRACE_INLINE_ int ktrace_status(void) { return -ENOTSUP; }
KTRACE_INLINE_ const char *ktrace_status_text(void) { return "tracing is compiled out"; }
KTRACE_INLINE_ int ktrace_fds(int *fds KTRACE_UNUSED_, size_t room KTRACE_UNUSED_) { return 0; }
KTRACE_INLINE_ int ktrace_seal(void) { return 0; }
KTRACE_INLINE_ int ktrace_attach(void) { return -ENOTSUP; }
KTRACE_INLINE_ int ktrace_set_instance(const char *name KTRACE_UNUSED_) { return 0; }
KTRACE_INLINE_ void ktrace_name_thread(const char *name KTRACE_UNUSED_) {}
KTRACE_INLINE_ void ktrace_prefault(void) {}
/* clang-format on */

#endif

#endif
