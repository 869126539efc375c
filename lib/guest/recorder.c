// SPDX-License-Identifier: MIT
/* Dividing the buffer, and switching. */
#include "recorder.h"

#define KNOWN_FLAGS (KTRACE_GUEST_STOP_WHEN_FULL | KTRACE_GUEST_ENTRY_ONLY)
#define MIN_SCHEMA_BYTES 8192
#define MAX_BUCKETS 65536
#define BUCKET_BYTES (BUCKET_CALLS * sizeof(struct hooked_call))

struct recorder ktrace_guest_recorder;
uint32_t ktrace_guest_off_ = OFF_DISABLED | OFF_NO_BUFFER;

static __u64 clamp(__u64 value, __u64 low, __u64 high)
{
	return value < low ? low : value > high ? high : value;
}

static bool is_valid(const struct ktrace_guest_config *config)
{
	if (!config || config->size < sizeof(*config))
		return false;
	for (size_t i = sizeof(*config); i < config->size; i++) {
		if (((const char *)config)[i])
			return false;
	}
	return config->buffer && !(config->flags & ~KNOWN_FLAGS) &&
	       config->cpus <= KTRACE_GUEST_MAX_CPUS;
}

/* Names get a 64th of the rings' size, and return addresses a 16th; neither gets too little. */
static __u64 plan_for(struct ktrace_guest_header *header, __u32 blocks, __u32 *buckets)
{
	__u64 ring_bytes = (__u64)header->cpus * blocks * KTRACE_GUEST_PAGE;

	header->blocks = blocks;
	header->schema_bytes = MIN_SCHEMA_BYTES +
			       clamp(ring_bytes / 64, 0, KTRACE_GUEST_MAX_SCHEMA_BYTES / 2);
	*buckets = clamp(ring_bytes / 16 / BUCKET_BYTES, 32 + 32 * header->cpus,
			 MAX_BUCKETS + 32 * header->cpus);
	if (ring_bytes > KTRACE_GUEST_MAX_RING_BYTES)
		return UINT64_MAX;
	return ktrace_guest_ring_offset(header, header->cpus) + *buckets * BUCKET_BYTES;
}

/* Chooses the largest rings that fit. */
static bool plan(struct ktrace_guest_header *header, __u64 room, __u32 *buckets)
{
	__u32 blocks = KTRACE_MIN_BLOCKS;

	while (plan_for(header, 2 * blocks, buckets) <= room)
		blocks *= 2;
	return plan_for(header, blocks, buckets) <= room;
}

/* Volatile, so that no compiler makes a call of memset() of it. */
static void clear(volatile void *start, size_t bytes)
{
	for (size_t i = 0; i < bytes / 8; i++)
		((volatile __u64 *)start)[i] = 0;
}

static void describe(struct ktrace_guest_header *header, const struct ktrace_guest_header *planned,
		     const struct ktrace_guest_config *config)
{
	header->version = KTRACE_GUEST_VERSION;
	header->cpus = planned->cpus;
	header->blocks = planned->blocks;
	header->schema_bytes = planned->schema_bytes;
	header->tsc_khz = config->tsc_khz;
	header->started = read_tsc();
	header->anchor = (uintptr_t)ktrace_guest_init;
	if (config->task)
		header->flags |= KTRACE_GUEST_HEADER_TASKS;
	if (config->flags & KTRACE_GUEST_ENTRY_ONLY)
		header->flags |= KTRACE_GUEST_HEADER_ENTRY_ONLY;
}

/* A block is written before it is read, so the rings' pages stay untouched but for the first. */
static void lay_out(struct recorder *recorder, char *start,
		    const struct ktrace_guest_header *planned)
{
	recorder->header = (void *)start;
	recorder->heads = (void *)(recorder->header + 1);
	recorder->rings = (void *)(start + ktrace_guest_ring_offset(planned, 0));
	recorder->calls = (void *)(start + ktrace_guest_ring_offset(planned, planned->cpus));
	clear(start, ktrace_guest_ring_offset(planned, 0));
	clear(recorder->calls, recorder->buckets * BUCKET_BYTES);
	for (__u32 cpu = 0; cpu < planned->cpus; cpu++)
		clear(start + ktrace_guest_ring_offset(planned, cpu), sizeof(struct ktrace_block));
}

int ktrace_guest_init(const struct ktrace_guest_config *config)
{
	static bool taken;
	struct recorder *recorder = &ktrace_guest_recorder;
	struct ktrace_guest_header planned;
	__u32 buckets;
	size_t skip;

	if (!is_valid(config))
		return -KTRACE_GUEST_EINVAL;
	skip = -(uintptr_t)config->buffer % KTRACE_GUEST_PAGE;
	planned.cpus = config->cpus ? config->cpus : 1;
	if (config->buffer_size < skip || !plan(&planned, config->buffer_size - skip, &buckets))
		return -KTRACE_GUEST_ENOSPC;
	if (__atomic_exchange_n(&taken, true, __ATOMIC_RELAXED))
		return -KTRACE_GUEST_EBUSY;

	recorder->flags = config->flags;
	recorder->cpus = planned.cpus;
	recorder->blocks = planned.blocks;
	recorder->buckets = buckets;
	recorder->cpu = config->cpu;
	recorder->task = config->task;
	lay_out(recorder, (char *)config->buffer + skip, &planned);
	describe(recorder->header, &planned, config);
	/* For the VMM, which reads the magic first, and for is_recording(). */
	__atomic_store_n(&recorder->header->magic, KTRACE_GUEST_MAGIC, __ATOMIC_RELEASE);
	__atomic_fetch_and(&ktrace_guest_off_, ~OFF_NO_BUFFER, __ATOMIC_RELEASE);
	return 0;
}

void ktrace_guest_enable(void)
{
	__atomic_fetch_and(&ktrace_guest_off_, ~OFF_DISABLED, __ATOMIC_RELEASE);
}

void ktrace_guest_disable(void)
{
	__atomic_fetch_or(&ktrace_guest_off_, OFF_DISABLED, __ATOMIC_SEQ_CST);
}
