// SPDX-License-Identifier: GPL-2.0-only
#include <linux/highmem.h>
#include <linux/mm.h>

#include "compat.h"
#include "memory.h"

#define BOUNCE_WORDS 64

/* The xarray's nodes outlive the program, so they are not charged to it. */
void ktrace_memory_init(struct ktrace_memory *memory)
{
	xa_init(&memory->pages);
}

u64 ktrace_memory_resident(const struct ktrace_memory *memory)
{
	return (u64)atomic_long_read(&memory->nr_pages) << PAGE_SHIFT;
}

/* Fills a hole, on the caller's bill. Returns NULL if there is no memory. */
struct page *ktrace_memory_page(struct ktrace_memory *memory, pgoff_t index)
{
	struct page *page = xa_load(&memory->pages, index), *old;

	if (page)
		return page;
	page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!page)
		return NULL;
	ktrace_page_make_mappable(page);
	old = xa_cmpxchg(&memory->pages, index, NULL, page, GFP_KERNEL);
	if (old) {
		ktrace_page_release(page);
		return xa_is_err(old) ? NULL : old;
	}
	atomic_long_inc(&memory->nr_pages);
	return page;
}

/* The address is good to the end of its page. Returns NULL if there is no memory. */
void *ktrace_memory_at(struct ktrace_memory *memory, u64 offset)
{
	struct page *page = ktrace_memory_page(memory, offset >> PAGE_SHIFT);

	return page ? page_address(page) + offset_in_page(offset) : NULL;
}

/* The same, but returns NULL for a hole. */
void *ktrace_memory_peek(struct ktrace_memory *memory, u64 offset)
{
	struct page *page = xa_load(&memory->pages, offset >> PAGE_SHIFT);

	return page ? page_address(page) + offset_in_page(offset) : NULL;
}

int ktrace_memory_populate(struct ktrace_memory *memory, u64 offset, size_t size)
{
	pgoff_t index;

	for (index = offset >> PAGE_SHIFT; index << PAGE_SHIFT < offset + size; index++) {
		if (!ktrace_memory_page(memory, index))
			return -ENOMEM;
	}
	return 0;
}

/* The range has been populated, so that no update is ever left half done. */
void ktrace_memory_write(struct ktrace_memory *memory, u64 offset, const void *data, size_t size)
{
	while (size) {
		size_t part = min_t(size_t, size, PAGE_SIZE - offset_in_page(offset));

		memcpy(ktrace_memory_at(memory, offset), data, part);
		offset += part;
		data += part;
		size -= part;
	}
}

/*
 * Returns the page with a reference, NULL for a hole, or -ESTALE. A reference and not a lock covers
 * its use, since a reader can stall in its own page fault for as long as it likes.
 */
struct page *ktrace_memory_find(struct ktrace_memory *memory, u64 offset)
{
	struct page *page = ERR_PTR(-ESTALE);

	xa_lock(&memory->pages);
	if (!memory->gone) {
		page = xa_load(&memory->pages, offset >> PAGE_SHIFT);
		if (page)
			get_page(page);
	}
	xa_unlock(&memory->pages);
	return page;
}

/* A string copy may load a word in pieces, and so make up a value that was never stored. */
static size_t copy_words(struct page *page, size_t offset, size_t size, struct iov_iter *to)
{
	const u64 *words = page_address(page) + round_down(offset, 8);
	size_t skip = offset % 8, i;
	u64 bounce[BOUNCE_WORDS];

	size = min(size, sizeof(bounce) - skip);
	for (i = 0; i * 8 < skip + size; i++) {
		/* Pairs with the store that publishes a record, a schema or an identity. */
		bounce[i] = smp_load_acquire(&words[i]);
	}
	return copy_to_iter((char *)bounce + skip, size, to);
}

/* Copies at least one byte and at most a page. With @by_word, no aligned word is torn. */
ssize_t ktrace_memory_read(struct ktrace_memory *memory, u64 offset, size_t size,
			   struct iov_iter *to, bool by_word)
{
	struct page *page = ktrace_memory_find(memory, offset);
	size_t at = offset_in_page(offset), copied;

	if (IS_ERR(page))
		return PTR_ERR(page);
	size = min_t(size_t, size, PAGE_SIZE - at);
	if (!page)
		return iov_iter_zero(size, to) ?: -EFAULT;
	if (by_word)
		copied = copy_words(page, at, size, to);
	else
		copied = copy_to_iter(page_address(page) + at, size, to);
	put_page(page);
	return copied ?: -EFAULT;
}

/* Frees the pages that lie wholly between two offsets. */
void ktrace_memory_punch(struct ktrace_memory *memory, u64 start, u64 end)
{
	unsigned long index;
	struct page *page;

	xa_for_each_range(&memory->pages, index, page, DIV_ROUND_UP(start, PAGE_SIZE),
			  end / PAGE_SIZE - 1) {
		xa_erase(&memory->pages, index);
		atomic_long_dec(&memory->nr_pages);
		ktrace_page_release(page);
		cond_resched();
	}
}

/* A module cannot take a page off a cgroup's bill, so each is swapped for an uncharged copy. */
int ktrace_memory_uncharge(struct ktrace_memory *memory)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOMEMALLOC | __GFP_NOWARN;
	struct page *page, *copy;
	unsigned long index;

	xa_for_each(&memory->pages, index, page) {
		copy = alloc_page(gfp);
		if (!copy)
			return -ENOMEM;
		copy_highpage(copy, page);
		/* The slot exists, so this cannot fail. */
		xa_store(&memory->pages, index, copy, GFP_KERNEL);
		ktrace_page_release(page);
		cond_resched();
	}
	return 0;
}

void ktrace_memory_drop(struct ktrace_memory *memory)
{
	unsigned long index;
	struct page *page;

	xa_lock(&memory->pages);
	memory->gone = true;
	xa_unlock(&memory->pages);
	xa_for_each(&memory->pages, index, page) {
		ktrace_page_release(page);
		cond_resched();
	}
	xa_destroy(&memory->pages);
	atomic_long_set(&memory->nr_pages, 0);
}
