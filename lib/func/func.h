/* SPDX-License-Identifier: MIT */
/*
 * The function hooks' state.
 *
 * The program never depends on the shadow stack. A diverted return address points at the stub of an
 * edge, which knows the real one for ever, so any way of leaving, copying or moving a frame is safe.
 * The shadow stack only decides which returns to record.
 *
 * Hooks run while arguments and results are in vector and x87 registers. This folder is compiled not
 * to use those, and a hook reaches libc and libktrace only through ktrace_func_preserve().
 */
#ifndef KTRACE_FUNC_FUNC_H
#define KTRACE_FUNC_FUNC_H

#include <signal.h>

#include "abi.h"
#include "write/site.h"

/* Stands in for a function of libc, unless the program has its own. */
#define KTRACE_WRAPPER __attribute__((visibility("default"), weak))

#pragma GCC visibility push(hidden)

/* How gcc's prologue keeps the entry's stack pointer, if it realigns the stack. */
enum ktrace_realign {
	KTRACE_REALIGN_NONE,
	KTRACE_REALIGN_R10,
	KTRACE_REALIGN_R13,
};

/* One hook, reached with one return address. Edges are never freed. */
struct ktrace_edge {
	uintptr_t ret; /* after a tail call, another edge's stub */
	union {
		uintptr_t final; /* -pg: the real return address, past any stubs */
		uintptr_t function; /* -finstrument-functions: as the hook was given it */
	};
	uintptr_t pc; /* after the call of the hook */
	__u32 next; /* in its bucket; 0 ends the chain */

	/* The rest is worked out again whenever the stamp changes. */
	__u32 verdict; /* ktrace_verdict(); stored last */
	__u64 word; /* what its records hold */
	uintptr_t body; /* the start of the machine code that holds .pc */
	uintptr_t caller; /* the same for .ret, or 0 if unknown */
	__u32 plain_stamp; /* under this one, it is chosen and the assembly can do all */
	__u8 realign;

	__u8 tail_calls; /* stubs between it and .final */
	bool is_pg;
	bool has_return_hook; /* the function calls __return__, so it needs no stub */
} __attribute__((aligned(1 << KTRACE_EDGE_SHIFT)));

/* An open call. Above the top, .slot is 0, so a signal handler can tell a frame that is not whole. */
struct ktrace_frame {
	uintptr_t slot; /* -pg: where its return address is; else its stack pointer at the hook */
	const struct ktrace_edge *edge;
	uintptr_t body;
	__u32 stamp;
	__u16 generation; /* of the process that recorded the call, or 0 if none did */
};

/* A thread's shadow stack. */
struct ktrace_stack {
	__u32 paused; /* no call is traced, and no frame is touched */
	__u32 detours; /* records that are on the slow path now */
	struct ktrace_frame *top;
	struct ktrace_frame *base; /* stays empty */
	struct ktrace_frame *last; /* all three are NULL until the first call */
	uintptr_t detour_sp; /* of the outermost detour */
};

/* The stamp, a sum of the first three, changes whenever a verdict may. */
struct ktrace_func {
	const __u32 *own_sequence;
	const __u32 *tool_sequence;
	__u32 epoch;
	__u32 off_stamp; /* under this stamp, no function is chosen */
	__u32 on_stamp; /* and under this one, all are */
	__u32 depth;
	bool entries_only;
	struct ktrace_site sites[2];
} __attribute__((aligned(64)));

#define KTRACE_FUNC_CALL (&ktrace_func.sites[0])
#define KTRACE_FUNC_RETURN (&ktrace_func.sites[1])

extern struct ktrace_func ktrace_func;
extern struct ktrace_edge ktrace_edges[KTRACE_EDGES];
extern __u32 ktrace_edge_buckets[KTRACE_EDGE_BUCKETS];
extern __thread struct ktrace_stack ktrace_stack __attribute__((tls_model("initial-exec")));

static inline __u32 ktrace_func_stamp(void)
{
	return ktrace_load(ktrace_load(&ktrace_func.own_sequence)) +
	       ktrace_load(ktrace_load(&ktrace_func.tool_sequence)) +
	       ktrace_load(&ktrace_func.epoch);
}

static inline __u32 ktrace_verdict(__u32 stamp, bool chosen)
{
	return stamp << 1 | chosen;
}

static inline __u32 *ktrace_edge_bucket(uintptr_t pc, uintptr_t ret)
{
	return &ktrace_edge_buckets[(ret + (pc >> 2)) % KTRACE_EDGE_BUCKETS];
}

/* @function is 0 for -pg. */
static inline struct ktrace_edge *ktrace_edge_find(uintptr_t pc, uintptr_t ret, uintptr_t function)
{
	__u32 index = __atomic_load_n(ktrace_edge_bucket(pc, ret), __ATOMIC_ACQUIRE);

	for (; ktrace_likely(index); index = ktrace_edges[index].next) {
		struct ktrace_edge *edge = &ktrace_edges[index];

		if (ktrace_likely(edge->ret == ret && edge->pc == pc &&
				  (!function || edge->function == function)))
			return edge;
	}
	return NULL;
}

/* edges.c. The first returns NULL for a call that is not to be traced. */
const struct ktrace_edge *ktrace_edge_get(uintptr_t pc, uintptr_t ret, uintptr_t function,
					  __u32 stamp);
bool ktrace_edges_are_scarce(void);

/* frames.c. The first returns false if the call got no frame. */
bool ktrace_frame_enter(const struct ktrace_edge *edge, uintptr_t slot, __u32 stamp);
void ktrace_frame_return(const struct ktrace_edge *edge, uintptr_t slot);
void ktrace_frame_return_hook(uintptr_t slot);
void ktrace_frame_exit(uintptr_t function, uintptr_t ret, uintptr_t slot, bool is_tail_call);
void ktrace_frames_close(const struct ktrace_frame *keep);
bool ktrace_func_record(const struct ktrace_site *site, __u64 word);
void ktrace_func_lose_call(void);

/* next_symbol.c: as dlsym(RTLD_NEXT) does. NULL in a static program, and without glibc. */
void *ktrace_next_symbol(void **cache, const char *name);

/* stacks.c */
void ktrace_stacks_start(void);
void ktrace_stack_acquire(void *unused);

/* choose.c */
struct ktrace_question {
	struct ktrace_object *object; /* NULL if unknown */
	uintptr_t address;
	bool chosen; /* out */
};

/* For ktrace_func_preserve(), with a question. */
void ktrace_choice_ask(void *argument);
/* For lines of text, which cannot wait for a reader to name the function. */
void ktrace_choice_name(__u64 word, char *name, size_t room);

/* guard.c */
struct ktrace_guard {
	sigset_t signals;
	bool has_blocked;
	int cancel_state;
	int saved_errno;
};

void ktrace_guard_enter(struct ktrace_guard *guard);
void ktrace_guard_leave(const struct ktrace_guard *guard);
void ktrace_func_yield(void);
void ktrace_func_lock(void);
void ktrace_func_unlock(void);

#ifdef __x86_64__
extern const char ktrace_stubs[];

void ktrace_func_arch_start(void);
bool ktrace_calls_return_hook(const __u8 *code, size_t size);
/* Calls @function, and leaves every vector, mask and x87 register as it was. */
void ktrace_func_preserve(void (*function)(void *), void *argument);

static inline uintptr_t ktrace_edge_stub(const struct ktrace_edge *edge)
{
	return (uintptr_t)ktrace_stubs +
	       ((uintptr_t)edge - (uintptr_t)ktrace_edges) / (sizeof(*edge) / KTRACE_STUB_BYTES);
}

/* NULL if @address is no stub. */
static inline const struct ktrace_edge *ktrace_stub_edge(uintptr_t address)
{
	uintptr_t index = (address - (uintptr_t)ktrace_stubs) / KTRACE_STUB_BYTES;

	return index < KTRACE_EDGES ? &ktrace_edges[index] : NULL;
}
#else
static inline void ktrace_func_arch_start(void)
{
}

static inline bool ktrace_calls_return_hook(const __u8 *code, size_t size)
{
	(void)code;
	(void)size;
	return false;
}

/* The only hooks here are ordinary calls, across which the compiler keeps what it needs. */
static inline void ktrace_func_preserve(void (*function)(void *), void *argument)
{
	function(argument);
}

static inline const struct ktrace_edge *ktrace_stub_edge(uintptr_t address)
{
	(void)address;
	return NULL;
}
#endif

#pragma GCC visibility pop

#endif
