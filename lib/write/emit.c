// SPDX-License-Identifier: MIT
/* The entry points. Each tries one sequence, and leaves everything unusual to ktrace_capture(). */
#include "arch.h"
#include "site.h"

#define END_ID ((__u64)KTRACE_ID_END << KTRACE_RECORD_EVENT_SHIFT)

static const struct ktrace_site plain_end = { .kind = KTRACE_SITE_END, .id = END_ID };

static __attribute__((noinline, cold)) __u64 slow(const struct ktrace_site *site, __u64 a, __u64 b,
						  __u64 c, __u64 d)
{
	const uint64_t words[] = { a, b, c, d };

	return ktrace_capture(site, words);
}

KTRACE_ALWAYS_INLINE bool may_go_fast(void)
{
	return ktrace_likely(!ktrace_load(ktrace_load(&ktrace_hot.detour)));
}

KTRACE_ALWAYS_INLINE void emit(const struct ktrace_site *site, int count, __u64 a, __u64 b, __u64 c,
			       __u64 d)
{
	if (!may_go_fast() || !ktrace_likely(ktrace_arch_put(ktrace_load(&ktrace_thread.identity),
							     site->id, count, a, b, c, d)))
		slow(site, a, b, c, d);
}

/* The identity is loaded before the number is taken, so that its generation vouches for both. */
KTRACE_ALWAYS_INLINE __u64 begin(const struct ktrace_site *site, int count, __u64 a, __u64 b,
				 __u64 c)
{
	if (may_go_fast()) {
		__u64 identity = ktrace_load(&ktrace_thread.identity);
		__u64 span = ktrace_arch_increment(&ktrace_thread.next_serial);
		__u64 id = site->id;

		span |= id << (KTRACE_SPAN_SERIAL_BITS - KTRACE_RECORD_EVENT_SHIFT);
		if (ktrace_likely(!(span & KTRACE_SERIAL_GUARD)) &&
		    ktrace_likely(ktrace_arch_put(identity, id, 1 + count, span, a, b, c)))
			return span;
	}
	return slow(site, a, b, c, 0);
}

void ktrace_emit0(const struct ktrace_site *site)
{
	emit(site, 0, 0, 0, 0, 0);
}

void ktrace_emit1(const struct ktrace_site *site, uint64_t a)
{
	emit(site, 1, a, 0, 0, 0);
}

void ktrace_emit2(const struct ktrace_site *site, uint64_t a, uint64_t b)
{
	emit(site, 2, a, b, 0, 0);
}

void ktrace_emit3(const struct ktrace_site *site, uint64_t a, uint64_t b, uint64_t c)
{
	emit(site, 3, a, b, c, 0);
}

void ktrace_emit4(const struct ktrace_site *site, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
	emit(site, 4, a, b, c, d);
}

uint64_t ktrace_begin0(const struct ktrace_site *site)
{
	return begin(site, 0, 0, 0, 0);
}

uint64_t ktrace_begin1(const struct ktrace_site *site, uint64_t a)
{
	return begin(site, 1, a, 0, 0);
}

uint64_t ktrace_begin2(const struct ktrace_site *site, uint64_t a, uint64_t b)
{
	return begin(site, 2, a, b, 0);
}

uint64_t ktrace_begin3(const struct ktrace_site *site, uint64_t a, uint64_t b, uint64_t c)
{
	return begin(site, 3, a, b, c);
}

void ktrace_end0(uint64_t span)
{
	emit(&plain_end, 1, span, 0, 0, 0);
}

void ktrace_emitv(const struct ktrace_site *site, const uint64_t *words)
{
	/* An end is recorded even if its own site was refused. */
	if (ktrace_likely(site->id))
		ktrace_capture(site, words);
	else if (site->kind == KTRACE_SITE_END)
		ktrace_end0(words[0]);
}

uint64_t ktrace_beginv(const struct ktrace_site *site, const uint64_t *words)
{
	return ktrace_capture(site, words);
}
