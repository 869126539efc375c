/* SPDX-License-Identifier: MIT */
/* How C++ defines a site, and turns values into words. Include <ktrace.h> instead. */
#ifndef KTRACE_LANG_CXX_H
#define KTRACE_LANG_CXX_H

#define KTRACE_MEMBER_ __attribute__((__always_inline__, __no_instrument_function__))

extern "C++" {
#include <type_traits>

/* A program's priorities start at 101, and only a system header may use a lower one. */
#if __INCLUDE_LEVEL__ && !defined(__clang_analyzer__)
#pragma GCC system_header
#endif

/* Hidden: each shared object has its own sites, and no unique symbol keeps it from unloading. */
#pragma GCC visibility push(hidden)
namespace ktrace_detail
{

/* Template parameters have a prefix, because a program may have a macro called T. */

template <class KtT, bool KtHex> constexpr unsigned int scalar_type()
{
	if constexpr (std::is_enum_v<KtT>)
		return scalar_type<std::underlying_type_t<KtT>, KtHex>();
	else if constexpr (std::is_floating_point_v<KtT>)
		return std::is_same_v<KtT, float>	? KTRACE_VALUE_FLOAT :
		       std::is_same_v<KtT, double>	? KTRACE_VALUE_DOUBLE :
		       std::is_same_v<KtT, long double> ? KTRACE_VALUE_LONG_DOUBLE :
							  0;
	else if constexpr (sizeof(KtT) > 8 || std::is_member_pointer_v<KtT>)
		return 0;
	else if constexpr (KtHex)
		return KTRACE_VALUE_HEX;
	else if constexpr (std::is_same_v<KtT, bool>)
		return KTRACE_VALUE_BOOL;
	else if constexpr (std::is_same_v<KtT, char *> || std::is_same_v<KtT, const char *>)
		return KTRACE_VALUE_STRING;
	else if constexpr (std::is_integral_v<KtT>)
		return std::is_signed_v<KtT> ? KTRACE_VALUE_SIGNED : KTRACE_VALUE_UNSIGNED;
	else
		return KTRACE_VALUE_POINTER;
}

/* A value, kept until the end of the full expression that records it. */
template <class KtT, unsigned int KtType> struct held {
	static_assert(KtType != 0, "ktrace cannot record a value of this type");
	static constexpr uint64_t type = KtType;
	KtT value;

	KTRACE_MEMBER_ uint64_t word() const
	{
		if constexpr (KtType > KTRACE_VALUE_STRING)
			return reinterpret_cast<uintptr_t>(&value);
		else if constexpr (std::is_floating_point_v<KtT>)
			return ktrace_double_word(static_cast<double>(value));
		else if constexpr (std::is_pointer_v<KtT>)
			return reinterpret_cast<uintptr_t>(value);
		else if constexpr (std::is_null_pointer_v<KtT>)
			return 0;
		else if constexpr (KtType == KTRACE_VALUE_HEX)
			return static_cast<uint64_t>(value) & ~0ULL >> (64 - 8 * sizeof(KtT));
		else
			return static_cast<uint64_t>(value);
	}
};

template <bool KtHex, class KtT, std::enable_if_t<std::is_scalar_v<KtT>, int> = 0>
KTRACE_MEMBER_ inline held<KtT, scalar_type<KtT, KtHex>()> hold(KtT value)
{
	return { value };
}

template <bool KtHex>
KTRACE_MEMBER_ inline held<ktrace_bytes, KTRACE_VALUE_BYTES> hold(ktrace_bytes bytes)
{
	return { bytes };
}

/* std::string, std::string_view and their like. */
template <bool KtHex, class KtT,
	  std::enable_if_t<std::is_same_v<typename KtT::traits_type::char_type, char>, int> = 0>
KTRACE_MEMBER_ inline held<ktrace_bytes, KTRACE_VALUE_TEXT> hold(const KtT &text)
{
	return { { text.size() ? text.data() : "", text.size() } };
}

/* std::atomic and std::atomic_ref. */
template <bool KtHex, class KtT, bool = KtT::is_always_lock_free>
KTRACE_MEMBER_ inline auto hold(const volatile KtT &atomic)
{
	return hold<KtHex>(const_cast<const KtT &>(atomic).load());
}

/* What stands in for a bool, such as an element of a std::vector<bool>. */
template <bool KtHex, class KtT, class = decltype(&KtT::operator bool),
	  std::enable_if_t<std::is_convertible_v<const KtT &, bool>, int> = 0>
KTRACE_MEMBER_ inline auto hold(const KtT &bit)
{
	return hold<KtHex, bool>(bit);
}

/* A labelled value is held already. */
template <bool KtHex, class KtT, unsigned int KtType>
KTRACE_MEMBER_ inline held<KtT, KtType> hold(held<KtT, KtType> value)
{
	return value;
}

template <class KtT> using passed = std::conditional_t<std::is_scalar_v<KtT>, KtT, const KtT &>;
template <class KtT> passed<KtT> some();
template <class KtT> using held_as = decltype(hold<false>(some<KtT>()));

/* Takes a value at the moment when its place in a list is reached. */
template <class KtT> struct item : held_as<KtT> {
	KTRACE_MEMBER_ item(passed<KtT> given) : held_as<KtT>(hold<false>(given))
	{
	}
};

template <class... KtT> constexpr uint64_t type_bits()
{
	const uint64_t types[] = { held_as<KtT>::type..., 0 };
	uint64_t bits = 0;

	for (size_t i = 0; types[i]; i++)
		bits |= types[i] << 4 * i;
	return bits;
}

/* A site's lead and values. The compiler splits the list, so a value may hold f<1, 2>() or a lambda. */
template <class KtLead, class... KtT> struct words {
	static_assert(sizeof...(KtT) <= 12, "a ktrace site takes at most 12 values");
	static constexpr int count = sizeof...(KtT);
	static constexpr uint64_t types = type_bits<KtT...>();
	uint64_t at[1 + sizeof...(KtT)];

	KTRACE_MEMBER_ words(const item<KtLead> &lead, const item<KtT> &...items)
		: at{ lead.word(), items.word()... }
	{
	}

	KTRACE_MEMBER_ const uint64_t *from(int skip) const
	{
		return at + skip;
	}
};

/*
 * Finds the types of a list of values; in braces, since the values may depend on their order. A
 * volatile bit-field cannot be passed by reference, nor an atomic by value.
 */
template <class... KtT> struct probe {
	words<KtT...> *type = nullptr;

	KTRACE_MEMBER_ probe(int, passed<KtT>...)
	{
	}
};

template <class... KtT> constexpr bool are_copyable = (std::is_copy_constructible_v<KtT> && ...);
template <class KtT>
using decayed = std::conditional_t<std::is_class_v<KtT>, KtT, std::decay_t<const KtT>>;

template <class... KtT, std::enable_if_t<are_copyable<KtT...>, int> = 0>
probe(int, KtT...) -> probe<KtT...>;

template <class... KtT, std::enable_if_t<!are_copyable<decayed<KtT>...>, int> = 0>
probe(int, const KtT &...) -> probe<decayed<KtT>...>;

#ifndef KTRACE_DISABLE

/* In a template, clang heeds only a function's priority, and g++ only an object's. */
#ifdef __clang__
#define KTRACE_AT_(moment) __attribute__((moment(100), __used__, __no_instrument_function__))
#else
#define KTRACE_AT_(moment) KTRACE_MEMBER_

template <class KtHolder> struct registration {
	KTRACE_MEMBER_ registration() noexcept
	{
		KtHolder::load();
	}

	__attribute__((__no_instrument_function__)) ~registration()
	{
		KtHolder::unload();
	}
};
#endif

/*
 * g++ refuses a section attribute in an inline function and ignores it in a template, so each site
 * is a template's static member that registers itself, ahead of ordinary constructors.
 */
template <class KtTag, bool KtCompiledIn> struct holder {
	static inline ktrace_site site = KTRACE_SITE_INIT(0, 0, 0, nullptr, nullptr, 0);
	static inline ktrace_sites set;

	KTRACE_AT_(__constructor__) static void load()
	{
		/* C++17 cannot construct a lambda from its type. This one has no state. */
		union empty {
			char nothing;
			KtTag tag;
		} instance = { 0 };

		static_assert(std::is_empty_v<KtTag>);
		if (!site.name)
			site = instance.tag();
		ktrace_sites_add(&set, &site, &site + 1);
	}

	KTRACE_AT_(__destructor__) static void unload()
	{
		ktrace_sites_remove(&set);
	}

#ifdef __clang__
	KTRACE_MEMBER_ static ktrace_site *get()
	{
		static_cast<void>(&load);
		static_cast<void>(&unload);
		return &site;
	}
#else
	static registration<holder> registered;

	KTRACE_MEMBER_ static ktrace_site *get()
	{
		static_cast<void>(&registered);
		return &site;
	}
#endif
};

#ifndef __clang__
template <class KtTag, bool KtCompiledIn>
registration<holder<KtTag, KtCompiledIn>> holder<KtTag, KtCompiledIn>::registered
	__attribute__((__init_priority__(100)));
#endif

template <class KtTag> struct holder<KtTag, false> {
	KTRACE_MEMBER_ static ktrace_site *get()
	{
		return nullptr;
	}
};

/* While the compiler evaluates a constexpr function, its sites are off. */
template <class KtHolder> KTRACE_MEMBER_ constexpr bool is_on()
{
	return !__builtin_is_constant_evaluated() &&
	       __builtin_expect(ktrace_site_is_on(KtHolder::get()), 0);
}

/*
 * A constexpr function may have no static variable, and in a generic lambda g++ lets no local class see
 * __func__. So the tag is a lambda. It captures nothing, but a nested one needs the = for g++ to see that.
 */
/* clang-format off */
#define KTRACE_DEFINE_SITE_(kind, flags, types, name, text, labels)			\
	constexpr const char *ktrace_name_ = name;						\
	auto ktrace_tag_ __attribute__((__unused__)) = [=]() KTRACE_MEMBER_ {		\
		return ktrace_site{ "", types, ktrace_name_, text, __LINE__, kind, flags, 0, 0, labels }; \
	};										\
	using ktrace_holder_ =								\
		::ktrace_detail::holder<decltype(ktrace_tag_), !((flags) & KTRACE_SITE_IGNORED)>
/* clang-format on */
#define KTRACE_THIS_SITE_ ktrace_holder_::get()
#define KTRACE_THIS_SITE_IS_ON_ ::ktrace_detail::is_on<ktrace_holder_>()

#endif

} /* namespace ktrace_detail */
#pragma GCC visibility pop
}

#define KTRACE_CONSTEXPR_ constexpr
#define KTRACE_ASSERT_ static_assert

/* What the preprocessor takes for an ID may be only its start, with the rest among the values. */
#define KTRACE_FLOW_ID_(id) id
#define KTRACE_FLOW_SOURCE_(id, source) id "," source

/* What has no label may be only a part of a value, and so is passed on as it stands. */
#define KTRACE_ITEM_0_(x) x
#define KTRACE_ITEM_1_(x) ::ktrace_detail::hold<KTRACE_HEX_OF_(x)>(KTRACE_VALUE_OF_(x))
#define KTRACE_ITEM_(i, x) , KTRACE_JOIN_(KTRACE_ITEM_, KTRACE_IS_LABELLED_(x), _)(x)
#define KTRACE_ITEMS_(pack) KTRACE_LEAD_ pack KTRACE_EACH_(KTRACE_ITEM_, pack)

/* A branch that is never taken stands in for decltype, in which C++17 allows no lambda. */
#define KTRACE_DECLARE_TYPES_(pack)                                                     \
	auto *ktrace_probe_ __attribute__((__unused__)) =                               \
		true ? nullptr : ::ktrace_detail::probe{ 0, KTRACE_ITEMS_(pack) }.type; \
	using ktrace_words_ = ::std::remove_pointer_t<decltype(ktrace_probe_)>;         \
	static_assert(KTRACE_COUNT_ pack || !ktrace_words_::count, "a flow's ID cannot be a pack");
#define KTRACE_TYPES_(pack) ktrace_words_::types
#define KTRACE_VALUES_(pack) ktrace_words_::count

/* One full expression, so that a temporary's c_str() lasts; the braces fix the order. */
#define KTRACE_CALL_(entry, count, skip, pack) \
	entry(KTRACE_THIS_SITE_, count, ktrace_words_{ KTRACE_ITEMS_(pack) }.from(skip))

#endif
