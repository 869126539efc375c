/* SPDX-License-Identifier: MIT */
/* What the macros of <ktrace.h> expand to. Include that instead. */
#ifndef KTRACE_EXPAND_H
#define KTRACE_EXPAND_H

#include "macros.h"
#include "site.h"

#ifdef __cplusplus
#include "lang_cxx.h"
#else
#include "lang_c.h"
#endif

/* A category is a char array type, and its size is its default. */
#define KTRACE_FLAGS_(category)                                    \
	(sizeof(category) == KTRACE_ON	? KTRACE_SITE_DEFAULT_ON : \
	 sizeof(category) == KTRACE_OFF ? 0 :                      \
					  KTRACE_SITE_IGNORED)

#ifdef KTRACE_DISABLE
#define KTRACE_DEFINE_SITE_(kind, flags, types, name, text, labels) \
	KTRACE_ASSERT_(sizeof(text) + sizeof((name)[0]) + ((types) | (flags)), "")
#define KTRACE_THIS_SITE_ NULL
#define KTRACE_IS_ON_(category) 0
#define KTRACE_IS_OPEN_(span) 0
#else
#define KTRACE_IS_ON_(category) \
	(sizeof(category) != KTRACE_NEVER && __builtin_expect(KTRACE_THIS_SITE_IS_ON_, 0))
#define KTRACE_IS_OPEN_(span) __builtin_expect((span)->id != 0, 0)
#endif

/* A block ends in an expression, or clang could not evaluate it in a constexpr function. */
/* clang-format off */
#define KTRACE_SITE_(kind, category, label, name, source, format, pack)			\
	KTRACE_ASSERT_(KTRACE_COUNT_ pack <= 12, "a ktrace site takes at most 12 values"); \
	KTRACE_DECLARE_TYPES_(pack)							\
	KTRACE_DEFINE_SITE_(kind, KTRACE_FLAGS_(category), KTRACE_TYPES_(pack), name,	\
			    label "\0" __FILE__ "\0" source "\0"			\
			    KTRACE_EACH_(KTRACE_LABEL_ITEM_, pack) format, KTRACE_COUNT_ pack)

/* How many words go in registers. */
#define KTRACE_PLAIN_(leads, pack)							\
	(KTRACE_TYPES_ARE_PLAIN_(KTRACE_TYPES_(pack)) ? (leads) + KTRACE_VALUES_(pack) : -1)

#define KTRACE_EMIT_(kind, category, label, name, source, leads, pack)			\
	__extension__({									\
		KTRACE_SITE_(kind, category, label, name, source, "", pack);		\
		if (KTRACE_IS_ON_(category))						\
			KTRACE_CALL_(ktrace_site_emit, KTRACE_PLAIN_(leads, pack),	\
				     1 - (leads), pack);				\
		(void)0;								\
	})

#define KTRACE_PRINT_(category, label, format, source, pack)				\
	__extension__({									\
		KTRACE_SITE_(KTRACE_SITE_PRINT, category, label, __func__, source, format, pack); \
		if (0)									\
			ktrace_check_format_(format KTRACE_EACH_(KTRACE_VALUE_ITEM_, pack)); \
		if (KTRACE_IS_ON_(category))						\
			KTRACE_CALL_(ktrace_site_emit, -1, 1, pack);			\
		(void)0;								\
	})

#define KTRACE_BEGIN_(category, label, name, source, pack)				\
	__extension__({									\
		KTRACE_SITE_(KTRACE_SITE_BEGIN, category, label, name, source, "", pack); \
		struct ktrace_span ktrace_span_ = { 0 };				\
		if (KTRACE_IS_ON_(category))						\
			ktrace_span_.id = KTRACE_CALL_(ktrace_site_begin,		\
						       KTRACE_PLAIN_(0, pack), 1, pack); \
		ktrace_span_;								\
	})

/* An end without values needs no site. */
#define KTRACE_END_(span, source, pack)							\
	__extension__({									\
		typedef char ktrace_use_[KTRACE_COUNT_ pack ? KTRACE_OFF : KTRACE_NEVER]; \
		struct ktrace_span *const ktrace_ended_ = &(span);			\
		KTRACE_SITE_(KTRACE_SITE_END, ktrace_use_, "", "", source, "", pack);	\
		if (!KTRACE_COUNT_ pack)						\
			ktrace_span_end_(ktrace_ended_);				\
		else if (KTRACE_IS_OPEN_(ktrace_ended_))				\
			KTRACE_CALL_(ktrace_site_emit, -1, 0, pack);			\
		(void)0;								\
	})

#define KTRACE_GATE_(category, label)							\
	__extension__({									\
		KTRACE_SITE_(KTRACE_SITE_GATE, category, label, "", "", "", (0));	\
		KTRACE_IS_ON_(category);						\
	})
/* clang-format on */

#define KTRACE_FLOW_(kind, category, label, name, id, source, pack) \
	KTRACE_EMIT_(kind, category, label, name, KTRACE_FLOW_SOURCE_(id, source), 1, pack)

static inline __attribute__((__format__(__printf__, 1, 2), __unused__)) void ktrace_check_format_(
	const char *format __attribute__((__unused__)), ...)
{
}

KTRACE_INLINE_ struct ktrace_bytes ktrace_bytes_of_(const void *data, size_t size)
{
	struct ktrace_bytes bytes = { data, size };

	return bytes;
}

KTRACE_INLINE_ uint64_t ktrace_span_take_(struct ktrace_span *span)
{
	uint64_t id = span->id;

	span->id = 0;
	return id;
}

KTRACE_INLINE_ KTRACE_CONSTEXPR_ void ktrace_span_end_(struct ktrace_span *span)
{
	if (KTRACE_IS_OPEN_(span))
		ktrace_end0(ktrace_span_take_(span));
}

#endif
