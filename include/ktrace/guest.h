/* SPDX-License-Identifier: MIT */
/*
 * libktrace-guest.a: a recorder for x86-64 code that has no operating system. It uses no libc,
 * allocation, system call, SSE or red zone, and runs at any address. It supplies the hooks of -pg,
 * -pg -mfentry and -finstrument-functions.
 *
 * After ktrace_guest_init(), any CPU may make any call here at any time, in interrupts too.
 */
#ifndef KTRACE_GUEST_H
#define KTRACE_GUEST_H

#include <stddef.h>
#include <stdint.h>

#include "macros.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For the callbacks of struct ktrace_guest_config, and for what the CPU enters without a call. */
#define KTRACE_GUEST_NOTRACE __attribute__((__no_instrument_function__))

#define KTRACE_GUEST_STOP_WHEN_FULL (1U << 0) /* keep the oldest records, not the newest */
#define KTRACE_GUEST_ENTRY_ONLY (1U << 1) /* record no returns, and leave return addresses alone */

/* What ktrace_guest_init() returns: Linux's numbers, for want of <errno.h>. */
#define KTRACE_GUEST_EBUSY 16
#define KTRACE_GUEST_EINVAL 22
#define KTRACE_GUEST_ENOSPC 28

/* A buffer of this size gives each CPU a ring of @ring bytes: a power of two, from 16 KiB. */
#define KTRACE_GUEST_BUFFER_SIZE(cpus, ring) \
	((size_t)(cpus) * (ring) / 8 * 9 + (size_t)(cpus)*8192 + 32768)

/* Zero what you do not set. The callbacks must be KTRACE_GUEST_NOTRACE, and must not use SSE. */
struct ktrace_guest_config {
	uint32_t size; /* sizeof(struct ktrace_guest_config) */
	uint32_t flags;
	void *buffer; /* contiguous in guest-physical memory, if the VMM is to read it */
	size_t buffer_size;
	uint32_t cpus; /* 0 means 1 */
	uint32_t tsc_khz; /* lets readers show ns without help from the host */
	uint32_t (*cpu)(void); /* the vCPU's index; NULL to take it from IA32_TSC_AUX */
	uint32_t (*task)(void); /* the running task, below 2^22; NULL if a CPU has only one */
};

/**
 * ktrace_guest_init() - give the recorder its buffer, for good; recording starts disabled
 * @config: which is copied
 *
 * Return: 0; -KTRACE_GUEST_ENOSPC if the buffer is too small; -KTRACE_GUEST_EBUSY after an earlier
 * success; -KTRACE_GUEST_EINVAL for unknown flags or members, or more than 4096 CPUs.
 */
int ktrace_guest_init(const struct ktrace_guest_config *config);

/**
 * ktrace_guest_enable() - start or resume recording, on all CPUs
 */
void ktrace_guest_enable(void);

/**
 * ktrace_guest_disable() - stop recording, on all CPUs
 */
void ktrace_guest_disable(void);

/**
 * ktrace_guest_dump() - write out what has been recorded, as a file that the tools read
 * @write: takes the next @size bytes, and returns 0 or an error of your choice
 * @context: for @write
 *
 * Recording pauses meanwhile, so @write may be traced code. It waits for no other CPU, so a panic
 * handler can call it.
 *
 * Return: 0, the first error of @write, or -KTRACE_GUEST_EINVAL before ktrace_guest_init().
 */
int ktrace_guest_dump(int (*write)(void *context, const void *data, size_t size), void *context);

/**
 * ktrace_guest_forget_stack() - free the return addresses that -pg saved for a dead task
 * @stack: its stack's lowest address
 * @size: that stack's size
 */
void ktrace_guest_forget_stack(const void *stack, size_t size);

/*
 * An instant with up to 12 integers or pointers, which are evaluated only while recording is on.
 * @category is a bare word that needs no declaration, and @name a string literal.
 */
#define KTRACE_GUEST_EVENT(category, name, ...) \
	KTRACE_GUEST_EVENT_(#category "\0" name "\0" __FILE__, #__VA_ARGS__, (~, ##__VA_ARGS__))

/* A value with a name of your choice, and the same shown in hex. */
#define KTRACE_ARG(label, ...) (KTRACE_MARK_, label, 0, __VA_ARGS__)
#define KTRACE_HEX(label, ...) (KTRACE_MARK_, label, 1, __VA_ARGS__)

/* The rest is what the macro expands to. */

struct ktrace_guest_site {
	const char *text; /* category, name, file, the values' source, their labels; NULs between */
	uint32_t line;
	uint16_t count;
	uint16_t id;
};

extern uint32_t ktrace_guest_off_;
void ktrace_guest_emit_(struct ktrace_guest_site *site, uint64_t types, const uint64_t *values);

/* The conditional makes arrays decay and lets bit-fields through. The numbers are field types. */
#define KTRACE_GUEST_TYPEOF_(x) __typeof__(1 ? KTRACE_VALUE_OF_(x) : 0)
#define KTRACE_GUEST_TYPE_(i, x)                                                      \
	| (uint64_t)(KTRACE_HEX_OF_(x)						? 3 : \
		     __builtin_classify_type((KTRACE_GUEST_TYPEOF_(x))0) == 5	? 5 : \
		     (KTRACE_GUEST_TYPEOF_(x)) - 1 < (KTRACE_GUEST_TYPEOF_(x))1 ? 2 : \
										  1)  \
			<< 4 * (i)
#define KTRACE_GUEST_WORD_(i, x) , (uint64_t)KTRACE_VALUE_OF_(x)

#define KTRACE_GUEST_EVENT_(names, source, pack)                                                 \
	__extension__({                                                                          \
		static struct ktrace_guest_site ktrace_site_ = {                                 \
			names "\0" source "\0" KTRACE_EACH_(KTRACE_LABEL_ITEM_, pack), __LINE__, \
			KTRACE_COUNT_ pack, 0                                                    \
		};                                                                               \
		typedef char ktrace_at_most_12_values_[KTRACE_COUNT_ pack <= 12 ? 1 : -1]        \
			__attribute__((__unused__));                                             \
		if (!__atomic_load_n(&ktrace_guest_off_, __ATOMIC_ACQUIRE)) {                    \
			const uint64_t ktrace_words_[] = { 0 KTRACE_EACH_(KTRACE_GUEST_WORD_,    \
									  pack) };               \
			ktrace_guest_emit_(&ktrace_site_,                                        \
					   0 KTRACE_EACH_(KTRACE_GUEST_TYPE_, pack),             \
					   ktrace_words_ + 1);                                   \
		}                                                                                \
	})

#ifdef __cplusplus
}
#endif

#endif
