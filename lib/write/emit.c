// SPDX-License-Identifier: MIT
/* The entry points. Each tries one sequence, and leaves everything unusual to ktrace_capture(). */
#include "arch.h"
#include "site.h"

#define END_ID ((__u64)KTRACE_ID_END << KTRACE_RECORD_EVENT_SHIFT)

static const struct ktrace_site plain_end = {
	.state = KTRACE_END_STATE,
	.kind = KTRACE_SITE_END,
	.id = END_ID,
};

static __attribute__((noinline, cold)) __u64 slow(const struct ktrace_site *site, __u64 a, __u64 b,
						  __u64 c, __u64 d)
{
	const uint64_t words[] = { a, b, c, d };

	return ktrace_capture(site, words);
}

/* With fewer arguments to pass on, the fast path has registers enough and saves none. */
static __attribute__((noinline, cold)) __u64 slow_with_two(const struct ktrace_site *site, __u64 a,
							   __u64 b)
{
	return slow(site, a, b, 0, 0);
}

/*
 * One comparison rules out both a detour and a rate cap: the state is 1, or negative if it is capped.
 * The loads are plain because compilers fold no atomic one. Each is used once, and either answer is safe.
 */
KTRACE_ALWAYS_INLINE bool may_go_fast(const struct ktrace_site *site)
{
	return ktrace_likely(*(const __s8 *)site->state > (__s32)*ktrace_hot.detour);
}

KTRACE_ALWAYS_INLINE void emit(const struct ktrace_site *site, int count, __u64 a, __u64 b, __u64 c,
			       __u64 d)
{
	if (may_go_fast(site) &&
	    ktrace_likely(ktrace_put_words(ktrace_load(&ktrace_thread.identity), &site->id, count,
					   a, b, c, d)))
		return;
	if (count == 2)
		slow_with_two(site, a, b);
	else
		slow(site, a, b, c, d);
}

/* Load the identity before this, so that its generation vouches for the number too. */
KTRACE_ALWAYS_INLINE __u64 take_span(const struct ktrace_site *site)
{
	return ktrace_arch_increment(&ktrace_thread.next_serial) |
	       (__u64)site->id << (KTRACE_SPAN_SERIAL_BITS - KTRACE_RECORD_EVENT_SHIFT);
}

KTRACE_ALWAYS_INLINE __u64 begin(const struct ktrace_site *site, int count, __u64 a, __u64 b,
				 __u64 c)
{
	if (may_go_fast(site)) {
		__u64 identity = ktrace_load(&ktrace_thread.identity);
		__u64 span = take_span(site);

		if (ktrace_likely(!(span & KTRACE_SERIAL_GUARD)) &&
		    ktrace_likely(ktrace_put_words(identity, &site->id, 1 + count, span, a, b, c)))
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

/* A longer value is rare, and may have to be cut. */
#define MAX_DIRECT_BYTES 1024

KTRACE_ALWAYS_INLINE bool put_direct(const struct ktrace_site *site, const uint64_t *words,
				     __u64 identity, bool is_begin, __u64 span)
{
	unsigned int plan = site->plan;
	__u64 slot = KTRACE_PLAN_SLOT(plan);
	struct ktrace_bytes bytes = { NULL, 0 };

	if (plan & KTRACE_PLAN_STRING) {
		bytes.data = (const void *)(uintptr_t)words[slot];
		if (ktrace_unlikely(!bytes.data))
			return false;
		bytes.size = ktrace_arch_measure(bytes.data, MAX_DIRECT_BYTES);
	} else if (plan & KTRACE_PLAN_BYTES) {
		bytes = *(const struct ktrace_bytes *)(uintptr_t)words[slot];
		if (ktrace_unlikely(!bytes.data))
			return false;
	} else {
		slot = KTRACE_PLAN_WORDS(plan);
	}
	return ktrace_likely(bytes.size < MAX_DIRECT_BYTES) &&
	       ktrace_arch_put_array(identity, site->id, is_begin, span, words,
				     KTRACE_PLAN_WORDS(plan), slot, bytes.data, bytes.size);
}

static __attribute__((noinline)) void emit_any(const struct ktrace_site *site,
					       const uint64_t *words)
{
	/* An end is recorded even if its own site was refused. */
	if (ktrace_unlikely(!site->id)) {
		if (site->kind == KTRACE_SITE_END)
			ktrace_end0(words[0]);
	} else if (!(site->plan & KTRACE_PLAN_DIRECT) || !may_go_fast(site) ||
		   !ktrace_likely(put_direct(site, words, ktrace_load(&ktrace_thread.identity),
					     false, 0))) {
		ktrace_capture(site, words);
	}
}

static __attribute__((noinline)) uint64_t begin_any(const struct ktrace_site *site,
						    const uint64_t *words)
{
	if (site->plan & KTRACE_PLAN_DIRECT && may_go_fast(site)) {
		__u64 identity = ktrace_load(&ktrace_thread.identity);
		__u64 span = take_span(site);

		if (ktrace_likely(!(span & KTRACE_SERIAL_GUARD)) &&
		    ktrace_likely(put_direct(site, words, identity, true, span)))
			return span;
	}
	return ktrace_capture(site, words);
}

KTRACE_ALWAYS_INLINE bool has_short_strings(const struct ktrace_site *site)
{
	return KTRACE_ARCH_PUTS_STRINGS && !KTRACE_KEEPS_RINGS && site->plan & KTRACE_PLAN_SHORT &&
	       may_go_fast(site);
}

KTRACE_ALWAYS_INLINE bool put_strings(const struct ktrace_site *site, const uint64_t *words,
				      __u64 identity, bool is_begin, __u64 span)
{
	return ktrace_likely(ktrace_arch_put_strings(identity, &site->id, is_begin, span, words,
						     KTRACE_PLAN_WORDS(site->plan), site->types));
}

void ktrace_emitv(const struct ktrace_site *site, const uint64_t *words)
{
	if (!has_short_strings(site) ||
	    !put_strings(site, words, ktrace_load(&ktrace_thread.identity), false, 0))
		emit_any(site, words);
}

uint64_t ktrace_beginv(const struct ktrace_site *site, const uint64_t *words)
{
	if (has_short_strings(site)) {
		__u64 identity = ktrace_load(&ktrace_thread.identity);
		__u64 span = take_span(site);

		if (ktrace_likely(!(span & KTRACE_SERIAL_GUARD)) &&
		    put_strings(site, words, identity, true, span))
			return span;
	}
	return begin_any(site, words);
}
