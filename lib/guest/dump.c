// SPDX-License-Identifier: MIT
/*
 * A dump is laid out as the buffer is, with rings no larger than their contents need.
 *
 * Each ring may take one more record while this runs. The heads go out before the rings, and such
 * a record spoils nothing that an earlier commit word promises.
 */
#include "recorder.h"

typedef int write_fn(void *context, const void *data, size_t size);

/* Word by word, so that a commit word stays whole. */
static void copy(void *to, const volatile void *from, size_t bytes)
{
	for (size_t i = 0; i < bytes / 8; i++)
		((__u64 *)to)[i] = ((const volatile __u64 *)from)[i];
}

/* Room for the open block, for the one that a last record may open, and for the untrusted one. */
static __u32 blocks_needed(const struct recorder *recorder)
{
	__u32 blocks = KTRACE_MIN_BLOCKS;

	for (__u32 cpu = 0; cpu < recorder->cpus; cpu++) {
		__u64 commit = __atomic_load_n(&recorder->heads[cpu].commit, __ATOMIC_ACQUIRE);

		while (blocks < recorder->blocks &&
		       blocks < KTRACE_COMMIT_POSITION(commit) / BLOCK_WORDS + 3)
			blocks *= 2;
	}
	return blocks;
}

static int write_heads(const struct recorder *recorder, write_fn *write, void *context)
{
	struct ktrace_guest_head head;
	int error = 0;

	for (__u32 cpu = 0; !error && cpu < recorder->cpus; cpu++) {
		copy(&head, &recorder->heads[cpu], sizeof(head));
		error = write(context, &head, sizeof(head));
	}
	return error;
}

static int write_all(const struct recorder *recorder, write_fn *write, void *context)
{
	const char *start = (const char *)recorder->header;
	__u64 index = ktrace_guest_index_offset(recorder->header);
	union {
		struct ktrace_guest_header header;
		__u64 words[sizeof(struct ktrace_guest_header) / 8];
	} first;
	int error;

	copy(first.words, start, sizeof(first));
	first.header.flags |= KTRACE_GUEST_HEADER_DUMP;
	first.header.blocks = blocks_needed(recorder);
	error = write(context, &first, sizeof(first));
	if (!error)
		error = write_heads(recorder, write, context);
	if (!error)
		error = write(context, start + index,
			      ktrace_guest_ring_offset(recorder->header, 0) - index);
	for (__u32 cpu = 0; !error && cpu < recorder->cpus; cpu++)
		error = write(context, start + ktrace_guest_ring_offset(recorder->header, cpu),
			      (size_t)first.header.blocks * KTRACE_GUEST_PAGE);
	return error;
}

int ktrace_guest_dump(write_fn *write, void *context)
{
	int error = -KTRACE_GUEST_EINVAL;

	if (!(__atomic_fetch_add(&ktrace_guest_off_, OFF_DUMPING, __ATOMIC_SEQ_CST) &
	      OFF_NO_BUFFER))
		error = write_all(&ktrace_guest_recorder, write, context);
	__atomic_fetch_sub(&ktrace_guest_off_, OFF_DUMPING, __ATOMIC_RELEASE);
	return error;
}
