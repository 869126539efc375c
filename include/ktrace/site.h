/* SPDX-License-Identifier: MIT */
/*
 * The ABI between a site and libktrace, for the macros of <ktrace.h>, generated code and bindings.
 *
 * A site is a struct ktrace_site that was given to ktrace_sites_add(). While *state is non-zero, the
 * program turns each value into a 64-bit word and calls one of the entry points below. They are
 * async-signal-safe, keep errno, and never block.
 */
#ifndef KTRACE_SITE_H
#define KTRACE_SITE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Without the PLT, an event saves a jump, and its first use does not run the dynamic linker. */
#if defined(__has_attribute) && __has_attribute(__noplt__)
#define KTRACE_API __attribute__((__visibility__("default"), __noplt__))
#else
#define KTRACE_API __attribute__((__visibility__("default")))
#endif

#ifdef __OPTIMIZE__
#define KTRACE_INLINE_ \
	static inline __attribute__((__always_inline__, __unused__, __no_instrument_function__))
#else
#define KTRACE_INLINE_ static inline __attribute__((__unused__, __no_instrument_function__))
#endif

/* Kinds. Those with a lead take one more word, before their values. */
#define KTRACE_SITE_INSTANT 1
#define KTRACE_SITE_PRINT 2
#define KTRACE_SITE_COUNTER 3
#define KTRACE_SITE_BEGIN 4
#define KTRACE_SITE_END 5 /* lead: the span */
#define KTRACE_SITE_FLOW_BEGIN 6 /* lead, in all three: the flow's ID */
#define KTRACE_SITE_FLOW_STEP 7
#define KTRACE_SITE_FLOW_END 8
#define KTRACE_SITE_GATE 9

/* Flags. */
#define KTRACE_SITE_DEFAULT_ON 0x01
#define KTRACE_SITE_UNAVAILABLE 0x02 /* compiled out, but listed */
#define KTRACE_SITE_VCPU 0x04 /* the first value is a vCPU's index */
#define KTRACE_SITE_BRACES 0x08 /* the format is Rust's */
#define KTRACE_SITE_ASYNC 0x10
#define KTRACE_SITE_PACKED 0x40 /* set by KTRACE_SITE_INIT_PACKED() */
#define KTRACE_SITE_IGNORED 0x80 /* compiled out, in a build that does not drop dead data */

/* Types of values, and what their words hold. */
#define KTRACE_VALUE_UNSIGNED 1
#define KTRACE_VALUE_SIGNED 2
#define KTRACE_VALUE_HEX 3
#define KTRACE_VALUE_BOOL 4
#define KTRACE_VALUE_POINTER 5
#define KTRACE_VALUE_DOUBLE 6 /* its bits */
#define KTRACE_VALUE_FLOAT 7 /* the bits of the same value as a double */
#define KTRACE_VALUE_STRING 9 /* a const char *, or NULL */
#define KTRACE_VALUE_BYTES 10 /* the address of a struct ktrace_bytes */
#define KTRACE_VALUE_LONG_DOUBLE 11 /* its address */
#define KTRACE_VALUE_TEXT 12 /* the address of a struct ktrace_bytes that spans a string */

struct ktrace_bytes {
	const void *data;
	size_t size;
};

struct ktrace_site {
	const char *state; /* "" until it is registered */
	uint64_t types; /* 4 bits a value, the first lowest; 15 values at most */
	const char *name;
	/*
	 * These, each ended by a NUL: the category; the source file; the values' source text, with
	 * commas between; for each value a label, or nothing to use its source text; the format.
	 */
	const char *text;
	uint32_t line;
	uint8_t kind;
	uint8_t flags;
	uint16_t plan; /* libktrace's, like .id: 0 at first */
	uint32_t id;
	/*
	 * The size of a packed site's .text. In any other site it is 0, or the number of labels, which
	 * in C++ may differ from that of the values: f<1, 2>() has two, and a parameter pack one. With
	 * that number, a flow's source text starts with its ID.
	 */
	uint32_t text_size;
};

#define KTRACE_SITE_INIT(kind, flags, types, name, text, line)    \
	{                                                         \
		"", types, name, text, line, kind, flags, 0, 0, 0 \
	}

/*
 * For a generator, whose thousands of sites must register quickly. libktrace takes @text as it is:
 * one literal of the category, the name, the source file, the format and each value's name, with NULs
 * between, and no name over 255 bytes. It does not read the format, so that has no %m, no %ls and no
 * %s with a precision, and only what it reads through is a KTRACE_VALUE_STRING.
 */
#define KTRACE_SITE_INIT_PACKED(kind, flags, types, name, text, line)                  \
	{                                                                              \
		"", types, name, text, line, kind, (flags) | KTRACE_SITE_PACKED, 0, 0, \
			sizeof(text)                                                   \
	}

/* Where libktrace remembers some sites. Zero at first. */
struct ktrace_sites {
	void *opaque[4];
};

/**
 * ktrace_sites_add() - register sites, and attach if these are the first
 * @set: static storage for the library; a second call with it does nothing
 * @first: the first site
 * @end: one past the last
 *
 * Call it from a constructor. It is not async-signal-safe.
 */
KTRACE_API void ktrace_sites_add(struct ktrace_sites *set, struct ktrace_site *first,
				 struct ktrace_site *end);

/**
 * ktrace_sites_remove() - let go of sites whose memory may be unloaded
 * @set: as given to ktrace_sites_add()
 *
 * The sites go on working for as long as they exist, so that later destructors are traced too.
 */
KTRACE_API void ktrace_sites_remove(struct ktrace_sites *set);

/* For any site but a begin: its lead, if it has one, and then its values. */
KTRACE_API void ktrace_emitv(const struct ktrace_site *site, const uint64_t *words);

/* Returns the span, or 0 if nothing was recorded. */
KTRACE_API uint64_t ktrace_beginv(const struct ktrace_site *site, const uint64_t *words);

/* Ends a span that is not 0, with no values. */
KTRACE_API void ktrace_end0(uint64_t span);

/*
 * The same with the words in registers. Not for an end, a KTRACE_SITE_VCPU, a type from
 * KTRACE_VALUE_STRING on, or a format that has %s or %m.
 */
KTRACE_API void ktrace_emit0(const struct ktrace_site *site);
KTRACE_API void ktrace_emit1(const struct ktrace_site *site, uint64_t a);
KTRACE_API void ktrace_emit2(const struct ktrace_site *site, uint64_t a, uint64_t b);
KTRACE_API void ktrace_emit3(const struct ktrace_site *site, uint64_t a, uint64_t b, uint64_t c);
KTRACE_API void ktrace_emit4(const struct ktrace_site *site, uint64_t a, uint64_t b, uint64_t c,
			     uint64_t d);
KTRACE_API uint64_t ktrace_begin0(const struct ktrace_site *site);
KTRACE_API uint64_t ktrace_begin1(const struct ktrace_site *site, uint64_t a);
KTRACE_API uint64_t ktrace_begin2(const struct ktrace_site *site, uint64_t a, uint64_t b);
KTRACE_API uint64_t ktrace_begin3(const struct ktrace_site *site, uint64_t a, uint64_t b,
				  uint64_t c);

/* An open call, and the depth that its thread goes back to. */
struct ktrace_call_span {
	uint64_t span;
	uint64_t outer_depth;
};

/*
 * The begin and the end of a function's own scope, which has no values. Unlike other spans, it heeds
 * the rule func:depth=N. If .span comes back as 0, nothing was recorded, and there is no end.
 */
KTRACE_API struct ktrace_call_span ktrace_begin_call(const struct ktrace_site *site);
KTRACE_API void ktrace_end_call(struct ktrace_call_span call);

/* Whether a site is on. Another process changes that, so the load is made every time. */
KTRACE_INLINE_ int ktrace_site_is_on(const struct ktrace_site *site)
{
	const char *const volatile *where = &site->state;
	const char *state = *where;
#if defined(__x86_64__) && !defined(__clang_analyzer__)
	int on;

	/* Compilers do not fold a volatile load into its comparison. */
#ifdef __clang__
	__asm__ __volatile__("{cmpb $0, %1|cmp byte ptr %1, 0}" : "=@ccne"(on) : "m"(*state));
#else
	__asm__ __volatile__("{cmpb $0, %1|cmp %1, 0}" : "=@ccne"(on) : "m"(*state));
#endif
	return on;
#else
	return __atomic_load_n(state, __ATOMIC_RELAXED) != 0;
#endif
}

#define KTRACE_TYPES_ARE_PLAIN_(types) (!((types)&0x8888888888888888ULL))

/* These pick an entry point. @count is the number of words, or -1 to keep them in memory. */
KTRACE_INLINE_ void ktrace_site_emit(const struct ktrace_site *site, int count, const uint64_t *w)
{
	if (count == 0)
		ktrace_emit0(site);
	else if (count == 1)
		ktrace_emit1(site, w[0]);
	else if (count == 2)
		ktrace_emit2(site, w[0], w[1]);
	else if (count == 3)
		ktrace_emit3(site, w[0], w[1], w[2]);
	else if (count == 4)
		ktrace_emit4(site, w[0], w[1], w[2], w[3]);
	else
		ktrace_emitv(site, w);
}

KTRACE_INLINE_ uint64_t ktrace_site_begin(const struct ktrace_site *site, int count,
					  const uint64_t *w)
{
	if (count == 0)
		return ktrace_begin0(site);
	if (count == 1)
		return ktrace_begin1(site, w[0]);
	if (count == 2)
		return ktrace_begin2(site, w[0], w[1]);
	if (count == 3)
		return ktrace_begin3(site, w[0], w[1], w[2]);
	return ktrace_beginv(site, w);
}

/* The word of a KTRACE_VALUE_DOUBLE or a KTRACE_VALUE_FLOAT. */
KTRACE_INLINE_ uint64_t ktrace_double_word(double value)
{
	uint64_t word;

	__builtin_memcpy(&word, &value, sizeof(word));
	return word;
}

#ifdef __cplusplus
}
#endif

#endif
