/* SPDX-License-Identifier: GPL-2.0-only */
/* A producer's memory: pages that come on first touch. */
#ifndef KTRACE_MEMORY_H
#define KTRACE_MEMORY_H

#include <linux/uio.h>
#include <linux/xarray.h>

struct ktrace_memory {
	struct xarray pages;
	atomic_long_t nr_pages;
	bool gone; /* under the xarray's lock: a missing page is no longer a hole */
};

void ktrace_memory_init(struct ktrace_memory *memory);
u64 ktrace_memory_resident(const struct ktrace_memory *memory);

/* Only while the producer is open, which keeps every page in place. */
struct page *ktrace_memory_page(struct ktrace_memory *memory, pgoff_t index);
void *ktrace_memory_at(struct ktrace_memory *memory, u64 offset);
void *ktrace_memory_peek(struct ktrace_memory *memory, u64 offset);
int ktrace_memory_populate(struct ktrace_memory *memory, u64 offset, size_t size);
void ktrace_memory_write(struct ktrace_memory *memory, u64 offset, const void *data, size_t size);

/* At any time. */
struct page *ktrace_memory_find(struct ktrace_memory *memory, u64 offset);
ssize_t ktrace_memory_read(struct ktrace_memory *memory, u64 offset, size_t size,
			   struct iov_iter *to, bool by_word);

/* Only once it is closed, and one at a time. */
void ktrace_memory_punch(struct ktrace_memory *memory, u64 start, u64 end);
int ktrace_memory_uncharge(struct ktrace_memory *memory);
void ktrace_memory_drop(struct ktrace_memory *memory);

#endif
