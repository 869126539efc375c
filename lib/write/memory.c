// SPDX-License-Identifier: MIT
/* Mapping a producer's memory, and pointing the write path at it. */
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/abi/layout.h"
#include "control.h"
#include "producer.h"
#include "thread.h"

/* Zeros after the memory end any string in it, whatever another process has written there. */
#define TAIL KTRACE_AREA_ALIGN

struct ktrace_producer ktrace_producer = { .fd = -1 };
unsigned int ktrace_quiet;

/* Maps @fd; with -1, memory that only forked children share. */
int ktrace_memory_map(struct ktrace_producer *producer, int fd)
{
	size_t size = producer->layout.size;
	int flags = MAP_SHARED | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS | MAP_NORESERVE : 0);
	void *memory;
	int err;

	memory = mmap(NULL, size + TAIL, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return -errno;
	if (mprotect((char *)memory + size, TAIL, PROT_READ) ||
	    mmap(memory, size, PROT_READ | PROT_WRITE, flags, fd, 0) == MAP_FAILED) {
		err = -errno;
		munmap(memory, size + TAIL);
		return err;
	}
	madvise(memory, size, MADV_DONTDUMP);
	producer->header = memory;
	return 0;
}

void ktrace_memory_unmap(struct ktrace_producer *producer)
{
	munmap(producer->header, producer->layout.size + TAIL);
	producer->header = NULL;
}

/* Moves the memory onto another producer's of the same size, in one step. */
int ktrace_memory_move(struct ktrace_producer *producer, void *to)
{
	size_t size = producer->layout.size;

	if (mremap(producer->header, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == MAP_FAILED)
		return -errno;
	munmap((char *)producer->header + size, TAIL);
	producer->header = to;
	return 0;
}

/* Makes @producer this process's. No site is on yet. */
void ktrace_memory_adopt(struct ktrace_producer *producer)
{
	const struct ktrace_layout *layout = &producer->layout;

	ktrace_producer = *producer;
	ktrace_hot.heads = ktrace_area(KTRACE_AREA_HEADS);
	ktrace_hot.rings = ktrace_area(KTRACE_AREA_CPU_RINGS);
	ktrace_hot.ring_bytes = (__u64)layout->cpu_blocks * KTRACE_BLOCK_SIZE;
	ktrace_hot.ring_mask = ktrace_hot.ring_bytes / 8 - 1;
	ktrace_hot.cpus = layout->cpu_rings;
	ktrace_hot.generation = &ktrace_fork_page->generation;
	ktrace_route(ktrace_hot.diverted);
}

/* Sends every record down the slow path, where ktrace_output() sees it, or stops doing so. */
void ktrace_route(bool diverted)
{
	static const __u32 always = 1;
	bool slow = diverted || (!ktrace_hot.cpus && !KTRACE_KEEPS_RINGS) ||
		    ktrace_producer.clock != KTRACE_CLOCK_COUNTER;

	ktrace_store(&ktrace_hot.diverted, diverted);
	ktrace_store(&ktrace_hot.detour, slow ? &always : &ktrace_producer.header->listen);
}

/* The module's pages are closed to MADV_POPULATE_WRITE. An atomic add of 0 disturbs no writer. */
void ktrace_memory_prefault(void)
{
	int area = ktrace_producer.layout.cpu_rings ? KTRACE_AREA_CPU_RINGS :
						      KTRACE_AREA_SPARE_RINGS;
	static const volatile __u64 zero;
	__u64 *words = ktrace_area(area);
	__u64 at;

	for (at = 0; at < ktrace_producer.layout.areas[area].size / 8; at += 4096 / 8)
		__atomic_fetch_add(&words[at], zero, __ATOMIC_RELAXED);
}

#ifndef KTRACE_SHARED

extern const ElfW(Ehdr) __ehdr_start KTRACE_HIDDEN;

/*
 * A shared object that has its own copy of this library takes a producer each time that it is loaded,
 * and so must give each one up. This also runs at exit, when other threads may still be writing:
 * zeros in the memory's place turn their sites off, where a hole would kill them.
 */
static __attribute__((destructor(101))) void release_when_unloaded(void)
{
	struct ktrace_who who;

	if (!ktrace_producer.store || ktrace_load(&ktrace_quiet) & ~KTRACE_QUIET_FD_LOST ||
	    (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff == getauxval(AT_PHDR))
		return;
	ktrace_file_leave();
	/* The call shows that the descriptor is still ours. */
	if (ktrace_producer.fd >= 0 && !ktrace_producer.store->identify(&who)) {
		__atomic_fetch_or(&ktrace_quiet, KTRACE_QUIET_FD_LOST, __ATOMIC_SEQ_CST);
		close(ktrace_producer.fd);
	}
	(void)mmap(ktrace_producer.header, ktrace_producer.layout.size, PROT_READ | PROT_WRITE,
		   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

#endif
