/* SPDX-License-Identifier: MIT */
/* How C++ defines a site, and turns values into words. Include <ktrace.h> instead. */
#ifndef KTRACE_LANG_CXX_H
#define KTRACE_LANG_CXX_H

#define KTRACE_MEMBER_ __attribute__((__always_inline__, __no_instrument_function__))

extern "C++" {
#include <type_traits>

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

template <size_t Count> struct words {
	uint64_t at[Count];

	KTRACE_MEMBER_ const uint64_t *from(int skip) const
	{
		return at + skip;
	}
};

#ifndef KTRACE_DISABLE

/* In a template, clang heeds only a function's priority, and g++ only an object's. */
#ifdef __clang__
#define KTRACE_AT_(moment) __attribute__((moment(101), __used__, __no_instrument_function__))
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
	static inline ktrace_site site = Tag::make();
	static inline ktrace_sites set;

	KTRACE_AT_(__constructor__) static void load()
	{
		const char *name = Tag::site_name();

		/* In a template's generic lambda, g++ leaves __func__ until it first runs. */
		site.name = name ? name : "operator()";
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
	__attribute__((__init_priority__(101)));
#endif

template <class Tag> struct holder<Tag, false> {
	KTRACE_MEMBER_ static ktrace_site *get()
	{
		return nullptr;
	}
};

/* Inside the tag __func__ means something else, and g++ cannot always fold the one outside. */
/* clang-format off */
#define KTRACE_DEFINE_SITE_(kind, flags, types, name, text)				\
	static const char *const ktrace_name_ __attribute__((__unused__)) = name;	\
	struct ktrace_tag_ {								\
		KTRACE_MEMBER_ static const char *site_name()				\
		{									\
			return ktrace_name_;						\
		}									\
		KTRACE_MEMBER_ static constexpr ktrace_site make()			\
		{									\
			return KTRACE_SITE_INIT(kind, flags, types, "", text, __LINE__); \
		}									\
	};										\
	using ktrace_holder_ = ::ktrace_detail::holder<ktrace_tag_, !((flags) & KTRACE_SITE_IGNORED)>
/* clang-format on */
#define KTRACE_THIS_SITE_ ktrace_holder_::get()

#endif

} /* namespace ktrace_detail */
#pragma GCC visibility pop
}

#define KTRACE_ASSERT_ static_assert
#define KTRACE_LEAD_WORD_(id) ::ktrace_detail::hold<false>(id).word()
#define KTRACE_HOLD_(x) ::ktrace_detail::hold<KTRACE_HEX_OF_(x)>(KTRACE_VALUE_OF_(x))
#define KTRACE_TYPE_BITS_(i, x) | decltype(KTRACE_HOLD_(x))::type << 4 * (i)
#define KTRACE_DECLARE_TYPES_(pack)      \
	constexpr uint64_t ktrace_types_ \
		__attribute__((__unused__)) = 0 KTRACE_EACH_(KTRACE_TYPE_BITS_, pack);
#define KTRACE_TYPES_(pack) ktrace_types_
#define KTRACE_WORD_ITEM_(i, x) , KTRACE_HOLD_(x).word()

/* One full expression, so that a temporary's c_str() lasts; the braces fix the order. */
#define KTRACE_CALL_(entry, count, skip, lead, pack)                   \
	entry(KTRACE_THIS_SITE_, count,                                \
	      ::ktrace_detail::words<1 + KTRACE_COUNT_ pack>{          \
		      { lead KTRACE_EACH_(KTRACE_WORD_ITEM_, pack) } } \
		      .from(skip))

#endif
