/* SPDX-License-Identifier: MIT */
/* How C defines a site, and turns values into words. Include <ktrace.h> instead. */
#ifndef KTRACE_LANG_C_H
#define KTRACE_LANG_C_H

#define KTRACE_CONSTEXPR_
#define KTRACE_ASSERT_ _Static_assert
#define KTRACE_FLOW_ID_(id) ((uint64_t)(uintptr_t)(id))
#define KTRACE_FLOW_SOURCE_(id, source) source

/* Every branch of a choice must compile, so each sees @v only if it is of the right class. */
#define KTRACE_IS_INTEGER_(v) (__builtin_classify_type(v) >= 1 && __builtin_classify_type(v) <= 4)
#define KTRACE_IS_POINTER_(v) (__builtin_classify_type(v) == 5)
#define KTRACE_AS_INTEGER_(v) __builtin_choose_expr(KTRACE_IS_INTEGER_(v), v, 0)
#define KTRACE_AS_POINTER_(v) __builtin_choose_expr(KTRACE_IS_POINTER_(v), v, (void *)0)
#define KTRACE_AS_REAL_(v) __builtin_choose_expr(__builtin_classify_type(v) == 8, v, 0.0)

/* clang-format off */
#define KTRACE_TYPE_OF_(v, hex)								\
	(sizeof(v) <= 8 && (KTRACE_IS_INTEGER_(v) || KTRACE_IS_POINTER_(v)) && (hex) ?	\
	 KTRACE_VALUE_HEX : _Generic((v),						\
		_Bool: KTRACE_VALUE_BOOL,						\
		float: KTRACE_VALUE_FLOAT,						\
		double: KTRACE_VALUE_DOUBLE,						\
		long double: KTRACE_VALUE_LONG_DOUBLE,					\
		char *: KTRACE_VALUE_STRING,						\
		const char *: KTRACE_VALUE_STRING,					\
		struct ktrace_bytes: KTRACE_VALUE_BYTES,				\
		default: KTRACE_IS_POINTER_(v) ? KTRACE_VALUE_POINTER :			\
			 !KTRACE_IS_INTEGER_(v) || sizeof(v) > 8 ? 0 :			\
			 KTRACE_VALUE_UNSIGNED + ((__typeof__(KTRACE_AS_INTEGER_(v)))-1 < 1)))

/* The comma makes arrays decay, drops qualifiers, and lets a bit-field through. */
#define KTRACE_TYPE_ITEM_(i, x)								\
	typedef __typeof__((void)0, KTRACE_VALUE_OF_(x)) ktrace_c_type##i##_;		\
	enum { ktrace_type##i##_ = KTRACE_TYPE_OF_(*(ktrace_c_type##i##_ *)0, KTRACE_HEX_OF_(x)) }; \
	_Static_assert(ktrace_type##i##_ != 0, "ktrace cannot record a value of this type");

#define KTRACE_TYPE_BITS_(i, x) | (uint64_t)ktrace_type##i##_ << 4 * (i)
#define KTRACE_DECLARE_TYPES_(pack) KTRACE_EACH_(KTRACE_TYPE_ITEM_, pack)
#define KTRACE_TYPES_(pack) (0 KTRACE_EACH_(KTRACE_TYPE_BITS_, pack))
#define KTRACE_VALUES_(pack) KTRACE_COUNT_ pack

#define KTRACE_HOLD_ITEM_(i, x) ktrace_c_type##i##_ ktrace_value##i##_ = KTRACE_VALUE_OF_(x);
#define KTRACE_WORD_ITEM_(i, x) , KTRACE_WORD_(ktrace_value##i##_, (int)ktrace_type##i##_)
#define KTRACE_WORD_(v, type)								\
	__builtin_choose_expr((type) > KTRACE_VALUE_STRING, (uintptr_t)&(v),		\
	__builtin_choose_expr(KTRACE_IS_POINTER_(v), (uintptr_t)KTRACE_AS_POINTER_(v),	\
	__builtin_choose_expr(KTRACE_IS_INTEGER_(v), (uint64_t)KTRACE_AS_INTEGER_(v) &	\
		(UINT64_MAX >> ((type) == KTRACE_VALUE_HEX ? (64 - 8 * sizeof(v)) & 63 : 0)),	\
		ktrace_double_word((double)KTRACE_AS_REAL_(v)))))

/* Evaluates the lead and the values, in order, and calls @entry with the words from @skip on. */
#define KTRACE_CALL_(entry, count, skip, pack)						\
	({										\
		const uint64_t ktrace_lead_ = KTRACE_LEAD_ pack;			\
		KTRACE_EACH_(KTRACE_HOLD_ITEM_, pack)					\
		const uint64_t ktrace_words_[] = {					\
			ktrace_lead_ KTRACE_EACH_(KTRACE_WORD_ITEM_, pack)		\
		};									\
		entry(KTRACE_THIS_SITE_, count, ktrace_words_ + (skip));		\
	})
/* clang-format on */

#ifndef KTRACE_DISABLE

/* Only its own code keeps a site alive, so a site in dead code costs nothing. */
#define KTRACE_DEFINE_SITE_(kind, flags, types, name, text, labels)            \
	static struct ktrace_site ktrace_site_                                 \
		__attribute__((__section__("ktrace_sites"), __aligned__(8))) = \
			KTRACE_SITE_INIT(kind, flags, types, name, text, __LINE__)
#define KTRACE_THIS_SITE_ (&ktrace_site_)
#define KTRACE_THIS_SITE_IS_ON_ ktrace_site_is_on(&ktrace_site_)

/* Hidden, so that each shared object sees its own. */
#define KTRACE_PER_OBJECT_ __attribute__((__weak__, __visibility__("hidden")))
/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for the section's bounds */
extern struct ktrace_site __start_ktrace_sites[] KTRACE_PER_OBJECT_;
extern struct ktrace_site __stop_ktrace_sites[] KTRACE_PER_OBJECT_;
/* NOLINTEND(bugprone-reserved-identifier) */
extern struct ktrace_sites ktrace_object_sites_ KTRACE_PER_OBJECT_;
struct ktrace_sites ktrace_object_sites_;

/* A program's priorities start at 101, and only a system header may use a lower one. */
#if __INCLUDE_LEVEL__ && !defined(__clang_analyzer__)
#pragma GCC system_header
#endif

static __attribute__((__constructor__(100), __no_instrument_function__)) void ktrace_object_load_(
	void)
{
	ktrace_sites_add(&ktrace_object_sites_, __start_ktrace_sites, __stop_ktrace_sites);
}

static __attribute__((__destructor__(101), __no_instrument_function__)) void ktrace_object_unload_(
	void)
{
	ktrace_sites_remove(&ktrace_object_sites_);
}

#endif

#endif
