/* SPDX-License-Identifier: MIT */
/*
 * What KTRACE_SCOPE() and KTRACE_FUNCTION() expand to: a variable with a cleanup function. Include
 * <ktrace.h> instead.
 *
 * In C, gcc lets a goto or a case label jump past the variable's initialiser, and still runs the cleanup,
 * on whatever the stack holds. So there an open scope carries a seal, which is computed from its span and
 * which the cleanup breaks. Volatile accesses keep the optimiser from reasoning about the jump. Other
 * compilers refuse such a jump, and so does C++.
 */
#ifndef KTRACE_SCOPE_H
#define KTRACE_SCOPE_H

#include "expand.h"

/* clang-format off */
#define KTRACE_BEGIN_CALL_(category)							\
	__extension__({									\
		KTRACE_SITE_(KTRACE_SITE_BEGIN, category, "func", __func__, "", "", (0)); \
		struct ktrace_call_span ktrace_call_ = { 0, 0 };			\
		if (KTRACE_IS_ON_(category))						\
			ktrace_call_ = ktrace_begin_call(KTRACE_THIS_SITE_);		\
		ktrace_call_;								\
	})
/* clang-format on */

#define KTRACE_SCOPE_NAME_ KTRACE_JOIN_(ktrace_scope, __COUNTER__, _)
#define KTRACE_CLEANUP_(function) __attribute__((__cleanup__(function), __unused__))

#if defined(__cplusplus) || defined(__clang__) || defined(KTRACE_DISABLE)

#define KTRACE_SCOPE_(category, label, name, source, pack)                        \
	struct ktrace_span KTRACE_SCOPE_NAME_ KTRACE_CLEANUP_(ktrace_span_end_) = \
		KTRACE_BEGIN_(category, label, name, source, pack)

#define KTRACE_FUNCTION_(category)                                                     \
	struct ktrace_call_span KTRACE_SCOPE_NAME_ KTRACE_CLEANUP_(ktrace_call_end_) = \
		KTRACE_BEGIN_CALL_(category)

KTRACE_INLINE_ KTRACE_CONSTEXPR_ void ktrace_call_end_(struct ktrace_call_span *call
						       __attribute__((__unused__)))
{
#ifndef KTRACE_DISABLE
	if (__builtin_expect(call->span != 0, 0))
		ktrace_end_call(*call);
#endif
}

#else

struct ktrace_scope_ {
	uint64_t span;
	uint64_t seal;
};

struct ktrace_call_scope_ {
	struct ktrace_scope_ scope;
	uint64_t outer_depth;
};

/* A cleanup function cannot be chosen by category, so one that is compiled out shows in the size. */
#define KTRACE_SCOPE_(category, label, name, source, pack)                                      \
	struct ktrace_scope_                                                                    \
		KTRACE_SCOPE_NAME_[sizeof(category) == KTRACE_NEVER ? 2 : 1] KTRACE_CLEANUP_(   \
			ktrace_scope_end_) = {                                                  \
			ktrace_scope_of_(KTRACE_BEGIN_(category, label, name, source, pack).id) \
		}

#define KTRACE_FUNCTION_(category)                                                       \
	struct ktrace_call_scope_ KTRACE_SCOPE_NAME_ KTRACE_CLEANUP_(ktrace_call_end_) = \
		ktrace_call_scope_of_(KTRACE_BEGIN_CALL_(category))

#define KTRACE_SEAL_OF_(span) ((span)*0x6b7472e5U)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"

KTRACE_INLINE_ struct ktrace_scope_ ktrace_scope_of_(uint64_t span)
{
	struct ktrace_scope_ scope = { span, KTRACE_SEAL_OF_(span) };

	return scope;
}

KTRACE_INLINE_ struct ktrace_call_scope_ ktrace_call_scope_of_(struct ktrace_call_span call)
{
	struct ktrace_call_scope_ scope = { ktrace_scope_of_(call.span), call.outer_depth };

	return scope;
}

/* Returns the span, or 0 if the scope is closed or was never entered. */
KTRACE_INLINE_ uint64_t ktrace_scope_close_(volatile struct ktrace_scope_ *scope)
{
	uint64_t span = scope->span;

	if (__builtin_expect(!span, 1) || scope->seal != KTRACE_SEAL_OF_(span))
		return 0;
	scope->span = 0;
	scope->seal = 0;
	return span;
}

KTRACE_INLINE_ void ktrace_scope_end_(void *scope)
{
	uint64_t span;

	if (__builtin_object_size(scope, 0) == 2 * sizeof(struct ktrace_scope_))
		return;
	span = ktrace_scope_close_((struct ktrace_scope_ *)scope);
	if (span)
		ktrace_end0(span);
}

KTRACE_INLINE_ void ktrace_call_end_(volatile struct ktrace_call_scope_ *scope)
{
	struct ktrace_call_span call = { ktrace_scope_close_(&scope->scope), 0 };

	if (!call.span)
		return;
	call.outer_depth = scope->outer_depth;
	ktrace_end_call(call);
}

#pragma GCC diagnostic pop

#endif

#endif
