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

template <class T, bool Hex> constexpr unsigned int scalar_type()
{
	if constexpr (std::is_enum_v<T>)
		return scalar_type<std::underlying_type_t<T>, Hex>();
	else if constexpr (std::is_floating_point_v<T>)
		return std::is_same_v<T, float>	      ? KTRACE_VALUE_FLOAT :
		       std::is_same_v<T, double>      ? KTRACE_VALUE_DOUBLE :
		       std::is_same_v<T, long double> ? KTRACE_VALUE_LONG_DOUBLE :
							0;
	else if constexpr (sizeof(T) > 8 || std::is_member_pointer_v<T>)
		return 0;
	else if constexpr (Hex)
		return KTRACE_VALUE_HEX;
	else if constexpr (std::is_same_v<T, bool>)
		return KTRACE_VALUE_BOOL;
	else if constexpr (std::is_same_v<T, char *> || std::is_same_v<T, const char *>)
		return KTRACE_VALUE_STRING;
	else if constexpr (std::is_integral_v<T>)
		return std::is_signed_v<T> ? KTRACE_VALUE_SIGNED : KTRACE_VALUE_UNSIGNED;
	else
		return KTRACE_VALUE_POINTER;
}

/* A value, kept until the end of the full expression that records it. */
template <class T, unsigned int Type> struct held {
	static_assert(Type != 0, "ktrace cannot record a value of this type");
	static constexpr uint64_t type = Type;
	T value;

	KTRACE_MEMBER_ uint64_t word() const
	{
		if constexpr (Type > KTRACE_VALUE_STRING)
			return reinterpret_cast<uintptr_t>(&value);
		else if constexpr (std::is_floating_point_v<T>)
			return ktrace_double_word(static_cast<double>(value));
		else if constexpr (std::is_pointer_v<T>)
			return reinterpret_cast<uintptr_t>(value);
		else if constexpr (std::is_null_pointer_v<T>)
			return 0;
		else if constexpr (Type == KTRACE_VALUE_HEX)
			return static_cast<uint64_t>(value) & ~0ULL >> (64 - 8 * sizeof(T));
		else
			return static_cast<uint64_t>(value);
	}
};

template <bool Hex, class T, std::enable_if_t<std::is_scalar_v<T>, int> = 0>
KTRACE_MEMBER_ inline held<T, scalar_type<T, Hex>()> hold(T value)
{
	return { value };
}

template <bool Hex>
KTRACE_MEMBER_ inline held<ktrace_bytes, KTRACE_VALUE_BYTES> hold(ktrace_bytes bytes)
{
	return { bytes };
}

/* std::string, std::string_view and their like. */
template <bool Hex, class T,
	  std::enable_if_t<std::is_same_v<typename T::traits_type::char_type, char>, int> = 0>
KTRACE_MEMBER_ inline held<ktrace_bytes, KTRACE_VALUE_TEXT> hold(const T &text)
{
	return { { text.size() ? text.data() : "", text.size() } };
}

/* std::atomic and std::atomic_ref. */
template <bool Hex, class T, bool = T::is_always_lock_free>
KTRACE_MEMBER_ inline auto hold(const volatile T &atomic)
{
	return hold<Hex>(const_cast<const T &>(atomic).load());
}

/* A labelled value is held already. */
template <bool Hex, class T, unsigned int Type>
KTRACE_MEMBER_ inline held<T, Type> hold(held<T, Type> value)
{
	return value;
}

template <class T> using passed = std::conditional_t<std::is_scalar_v<T>, T, const T &>;
template <class T> passed<T> some();
template <class T> using held_as = decltype(hold<false>(some<T>()));

/* Takes a T's value at the moment when its place in a list is reached. */
template <class T> struct item : held_as<T> {
	KTRACE_MEMBER_ item(passed<T> given) : held_as<T>(hold<false>(given))
	{
	}
};

template <class... T> constexpr uint64_t type_bits()
{
	const uint64_t types[] = { held_as<T>::type..., 0 };
	uint64_t bits = 0;

	for (size_t i = 0; types[i]; i++)
		bits |= types[i] << 4 * i;
	return bits;
}

/* A site's lead and values. The compiler splits the list, so a value may hold f<1, 2>() or a lambda. */
template <class... T> struct words {
	static constexpr int count = sizeof...(T);
	static constexpr uint64_t types = type_bits<T...>();
	uint64_t at[1 + sizeof...(T)];

	KTRACE_MEMBER_ words(uint64_t lead, const item<T> &...items) : at{ lead, items.word()... }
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
template <class... T> struct probe {
	words<T...> *type = nullptr;

	KTRACE_MEMBER_ probe(int, passed<T>...)
	{
	}
};

template <class... T> constexpr bool are_copyable = (std::is_copy_constructible_v<T> && ...);
template <class T> using decayed = std::conditional_t<std::is_class_v<T>, T, std::decay_t<const T>>;

template <class... T, std::enable_if_t<are_copyable<T...>, int> = 0>
probe(int, T...) -> probe<T...>;

template <class... T, std::enable_if_t<!are_copyable<decayed<T>...>, int> = 0>
probe(int, const T &...) -> probe<decayed<T>...>;

#ifndef KTRACE_DISABLE

/* In a template, clang heeds only a function's priority, and g++ only an object's. */
#ifdef __clang__
#define KTRACE_AT_(moment) __attribute__((moment(100), __used__, __no_instrument_function__))
#else
#define KTRACE_AT_(moment) KTRACE_MEMBER_

template <class Holder> struct registration {
	KTRACE_MEMBER_ registration() noexcept
	{
		Holder::load();
	}

	__attribute__((__no_instrument_function__)) ~registration()
	{
		Holder::unload();
	}
};
#endif

/*
 * g++ refuses a section attribute in an inline function and ignores it in a template, so each site
 * is a template's static member that registers itself, ahead of ordinary constructors.
 */
template <class Tag, bool CompiledIn> struct holder {
	static inline ktrace_site site = KTRACE_SITE_INIT(0, 0, 0, nullptr, nullptr, 0);
	static inline ktrace_sites set;

	KTRACE_AT_(__constructor__) static void load()
	{
		/* C++17 cannot construct a lambda from its type. This one has no state. */
		union empty {
			char nothing;
			Tag tag;
		} instance = { 0 };

		static_assert(std::is_empty_v<Tag>);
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
template <class Tag, bool CompiledIn>
registration<holder<Tag, CompiledIn>> holder<Tag, CompiledIn>::registered
	__attribute__((__init_priority__(100)));
#endif

template <class Tag> struct holder<Tag, false> {
	KTRACE_MEMBER_ static ktrace_site *get()
	{
		return nullptr;
	}
};

/* While the compiler evaluates a constexpr function, its sites are off. */
template <class Holder> KTRACE_MEMBER_ constexpr bool is_on()
{
	return !__builtin_is_constant_evaluated() &&
	       __builtin_expect(ktrace_site_is_on(Holder::get()), 0);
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
#define KTRACE_LEAD_WORD_(id) ::ktrace_detail::hold<false>(id).word()

/* What has no label may be only a part of a value, and so is passed on as it stands. */
#define KTRACE_ITEM_0_(x) x
#define KTRACE_ITEM_1_(x) ::ktrace_detail::hold<KTRACE_HEX_OF_(x)>(KTRACE_VALUE_OF_(x))
#define KTRACE_ITEM_(i, x) , KTRACE_JOIN_(KTRACE_ITEM_, KTRACE_IS_LABELLED_(x), _)(x)

/* A branch that is never taken stands in for decltype, in which C++17 allows no lambda. */
#define KTRACE_DECLARE_TYPES_(pack)                                                       \
	auto *ktrace_probe_ __attribute__((__unused__)) =                                 \
		true ? nullptr :                                                          \
		       ::ktrace_detail::probe{ 0 KTRACE_EACH_(KTRACE_ITEM_, pack) }.type; \
	using ktrace_words_ = ::std::remove_pointer_t<decltype(ktrace_probe_)>;
#define KTRACE_TYPES_(pack) ktrace_words_::types
#define KTRACE_VALUES_(pack) ktrace_words_::count

/* One full expression, so that a temporary's c_str() lasts; the braces fix the order. */
#define KTRACE_CALL_(entry, count, skip, lead, pack) \
	entry(KTRACE_THIS_SITE_, count,              \
	      ktrace_words_{ lead KTRACE_EACH_(KTRACE_ITEM_, pack) }.from(skip))

#endif
