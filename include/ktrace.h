/* SPDX-License-Identifier: MIT */
/*
 * ktrace: annotate a program. For C11 with GNU extensions and C++17, with gcc and clang.
 *
 * A site takes up to 12 values: integers, bool, floating-point numbers, pointers, C strings,
 * KTRACE_BYTES(), and in C++ std::string, std::string_view and std::atomic. Each is named by its
 * source text, and is evaluated once, in order, if the site is on, and else not at all. A name is a
 * string literal or __func__. Sites are async-signal-safe, keep errno and never block; like most
 * things, they are not allowed in a child of vfork().
 *
 * With -DKTRACE_DISABLE all of this compiles to nothing, and no library is needed.
 */
#ifndef KTRACE_H
#define KTRACE_H

#include <stdint.h>

/* A category's default. */
#define KTRACE_ON 1
#define KTRACE_OFF 2 /* until a rule enables it */
#define KTRACE_NEVER 3 /* compiled out */

/* An open span. A zeroed one is closed, and ending it does nothing. */
struct ktrace_span {
	uint64_t id;
};

#include "ktrace/expand.h"
#include "ktrace/process.h"
#include "ktrace/scope.h"

/* So that -pedantic lets a site have no values. The program's own arguments are still checked. */
#if __INCLUDE_LEVEL__ && !defined(__clang_analyzer__)
#pragma GCC system_header
#endif

/* Declares a category. It may stand in a header; all that share a name are one. */
#define KTRACE_CATEGORY(category, state) \
	typedef char ktrace_category_##category[state] __attribute__((__unused__))

KTRACE_CATEGORY(misc, KTRACE_ON);

/* A span from here to the end of the block. */
#define KTRACE_SCOPE(category, name, ...) \
	KTRACE_SCOPE_(ktrace_category_##category, #category, name, #__VA_ARGS__, (0, ##__VA_ARGS__))

/* A scope in the category func, on by default and named after the function that it stands in. */
#define KTRACE_FUNCTION() KTRACE_FUNCTION_(char[KTRACE_ON])

/* Opens a span, and gives a struct ktrace_span. */
#define KTRACE_BEGIN(category, name, ...) \
	KTRACE_BEGIN_(ktrace_category_##category, #category, name, #__VA_ARGS__, (0, ##__VA_ARGS__))

/* Closes @span, on any thread. It is recorded exactly when the begin was, and only once. */
#define KTRACE_END(span, ...) \
	KTRACE_END_(span, #__VA_ARGS__, (ktrace_span_take_(ktrace_ended_), ##__VA_ARGS__))

/* An instant. */
#define KTRACE_EVENT(category, name, ...)                                              \
	KTRACE_EMIT_(KTRACE_SITE_INSTANT, ktrace_category_##category, #category, name, \
		     #__VA_ARGS__, 0, (0, ##__VA_ARGS__))

/* A message, named after its function. @format is a literal, and is applied when it is read. */
#define KTRACE_PRINT(category, format, ...)                                        \
	KTRACE_PRINT_(ktrace_category_##category, #category, format, #__VA_ARGS__, \
		      (0, ##__VA_ARGS__))

/* A counter's value, and perhaps a key: each key has a track of its own. */
#define KTRACE_COUNTER(category, name, ...)                                            \
	KTRACE_EMIT_(KTRACE_SITE_COUNTER, ktrace_category_##category, #category, name, \
		     #__VA_ARGS__, 0, (0, __VA_ARGS__))

/* One request's way through threads. @id, an integer or a pointer, is free again after the end. */
#define KTRACE_FLOW_BEGIN(category, name, id, ...)                                             \
	KTRACE_FLOW_(KTRACE_SITE_FLOW_BEGIN, ktrace_category_##category, #category, name, #id, \
		     #__VA_ARGS__, (KTRACE_FLOW_ID_(id), ##__VA_ARGS__))
#define KTRACE_FLOW_STEP(category, name, id, ...)                                             \
	KTRACE_FLOW_(KTRACE_SITE_FLOW_STEP, ktrace_category_##category, #category, name, #id, \
		     #__VA_ARGS__, (KTRACE_FLOW_ID_(id), ##__VA_ARGS__))
#define KTRACE_FLOW_END(category, name, id, ...)                                             \
	KTRACE_FLOW_(KTRACE_SITE_FLOW_END, ktrace_category_##category, #category, name, #id, \
		     #__VA_ARGS__, (KTRACE_FLOW_ID_(id), ##__VA_ARGS__))

/* True while any event of the category is on. */
#define KTRACE_ENABLED(category) KTRACE_GATE_(ktrace_category_##category, #category)

/* A value with a name of your choice; the same, shown in hex; and @size raw bytes. */
#define KTRACE_ARG(label, ...) (KTRACE_MARK_, label, 0, __VA_ARGS__)
#define KTRACE_HEX(label, ...) (KTRACE_MARK_, label, 1, __VA_ARGS__)
#define KTRACE_BYTES(...) ktrace_bytes_of_(__VA_ARGS__)

#endif
