// SPDX-License-Identifier: MIT
/* Memory for shadow stacks. */
#include <sys/mman.h>

#include "func.h"

#define FRAMES 32768
#define BYTES (FRAMES * sizeof(struct ktrace_frame))

/* For threads that start when the process may no longer ask for memory. */
#define SPARES 128
#define SPARE_FRAMES 1024

__thread struct ktrace_stack ktrace_stack;

static struct ktrace_frame spares[SPARES][SPARE_FRAMES];
static bool spare_is_taken[SPARES];
static pthread_key_t key;
static bool has_key;

/* pthread_exit() and cancellation leave calls open. A later destructor gets a stack anew. */
static void release(void *memory)
{
	size_t spare = ((uintptr_t)memory - (uintptr_t)spares) / sizeof(spares[0]);
	struct ktrace_guard guard;

	ktrace_frames_close(ktrace_stack.base);
	ktrace_guard_enter(&guard);
	ktrace_stack.top = ktrace_stack.base = ktrace_stack.last = NULL;
	if (spare < SPARES)
		__atomic_store_n(&spare_is_taken[spare], false, __ATOMIC_RELEASE);
	else if (!ktrace_load(&ktrace_quiet))
		munmap(memory, BYTES);
	ktrace_guard_leave(&guard);
}

void ktrace_stacks_start(void)
{
	has_key = !pthread_key_create(&key, release);
}

/* The hooks may be part of an object that is being unloaded. */
static __attribute__((destructor)) void stop(void)
{
	if (has_key)
		pthread_key_delete(key);
	has_key = false;
}

static void adopt(struct ktrace_frame *frames, size_t count)
{
	ktrace_stack.top = ktrace_stack.base = frames;
	ktrace_stack.last = frames + count - 1;
	if (has_key)
		pthread_setspecific(key, frames);
}

static void take_memory(void)
{
	void *memory = MAP_FAILED;
	size_t i;

	if (!ktrace_load(&ktrace_quiet))
		memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	if (memory != MAP_FAILED) {
		adopt(memory, FRAMES);
		return;
	}
	for (i = 0; i < SPARES; i++) {
		if (!ktrace_load(&spare_is_taken[i]) &&
		    !__atomic_exchange_n(&spare_is_taken[i], true, __ATOMIC_ACQUIRE)) {
			adopt(spares[i], SPARE_FRAMES);
			return;
		}
	}
}

void ktrace_stack_acquire(void *unused)
{
	struct ktrace_guard guard;

	(void)unused;
	ktrace_guard_enter(&guard);
	if (!ktrace_stack.base)
		take_memory();
	ktrace_guard_leave(&guard);
}
