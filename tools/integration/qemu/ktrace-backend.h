/* SPDX-License-Identifier: MIT */
/*
 * QEMU's trace back end "ktrace". In a QEMU tree this is trace/ktrace-backend.h, and
 * trace/control.h ends by including it.
 *
 * An event has one state, and ktrace keeps it, because `ktrace enable` changes it from outside the
 * process. So the macros below make QEMU read ktrace's state wherever it would read its own, and
 * the lines that ktrace-add-to-qemu puts into -trace and the monitors make those write it.
 */
#ifndef TRACE_KTRACE_BACKEND_H
#define TRACE_KTRACE_BACKEND_H

struct Error;
struct ktrace_site;

/* The linker gathers all groups' sites into one array. */
#define TRACE_KTRACE_SITE __attribute__((section("ktrace_qemu_sites"), aligned(8)))

/* A site starts with the address of its state. Another process writes that, so it is volatile. */
#define TRACE_KTRACE_IS_ON(site) (**(const volatile char *const volatile *)(site) != 0)

/* In place of a vCPU's index. */
#define TRACE_KTRACE_ALL_VCPUS (-1)

#undef trace_event_get_state_dynamic_by_id
#define trace_event_get_state_dynamic_by_id(id) unlikely(TRACE_KTRACE_IS_ON(&ktrace_site_of_##id))
#define trace_event_get_state_dynamic(event) trace_ktrace_get_state((event)->name)

bool trace_ktrace_get_state(const char *name);
bool trace_ktrace_get_vcpu_state(const char *name, int vcpu);

/* @pattern is one of QEMU's. Without @errp, a failure is a warning. */
void trace_ktrace_set_state(const char *pattern, int vcpu, bool enable, struct Error **errp);

/* To be called after daemonizing. */
void trace_ktrace_init(void);

/* @path is the value of -trace file=, or NULL. */
void trace_ktrace_init_file(const char *path);

#endif
