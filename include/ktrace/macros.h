/* SPDX-License-Identifier: MIT */
/*
 * Preprocessor tools for <ktrace.h>. Names that end in an underscore are not for programs.
 *
 * A site's values travel as a pack, (lead, a, b). The lead is a flow's ID, an end's span, or else 0.
 */
#ifndef KTRACE_MACROS_H
#define KTRACE_MACROS_H

#define KTRACE_PASTE_(a, b, c) a##b##c
#define KTRACE_JOIN_(a, b, c) KTRACE_PASTE_(a, b, c)
#define KTRACE_UNPACK_(...) __VA_ARGS__
#define KTRACE_APPLY_(m, ...) m(__VA_ARGS__)

#define KTRACE_FIRST_(a, ...) a
#define KTRACE_LEAD_(...) KTRACE_FIRST_(__VA_ARGS__, ~)

/* Counts a pack's values; 13 stands for too many. */
#define KTRACE_COUNT_(...)                                                                       \
	KTRACE_26TH_(__VA_ARGS__, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 12, 11, 10, 9, \
		     8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define KTRACE_26TH_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, \
		     ...)                                                                          \
	z

/* m(0, a) m(1, b) for the pack (lead, a, b). */
#define KTRACE_EACH_(m, pack) \
	KTRACE_APPLY_(KTRACE_JOIN_(KTRACE_EACH_, KTRACE_COUNT_ pack, _), m, KTRACE_UNPACK_ pack)
#define KTRACE_EACH_0_(m, _)
#define KTRACE_EACH_1_(m, _, v0) KTRACE_EACH_0_(m, _) m(0, v0)
#define KTRACE_EACH_2_(m, _, v0, v1) KTRACE_EACH_1_(m, _, v0) m(1, v1)
#define KTRACE_EACH_3_(m, _, v0, v1, v2) KTRACE_EACH_2_(m, _, v0, v1) m(2, v2)
#define KTRACE_EACH_4_(m, _, v0, v1, v2, v3) KTRACE_EACH_3_(m, _, v0, v1, v2) m(3, v3)
#define KTRACE_EACH_5_(m, _, v0, v1, v2, v3, v4) KTRACE_EACH_4_(m, _, v0, v1, v2, v3) m(4, v4)
#define KTRACE_EACH_6_(m, _, v0, v1, v2, v3, v4, v5) \
	KTRACE_EACH_5_(m, _, v0, v1, v2, v3, v4) m(5, v5)
#define KTRACE_EACH_7_(m, _, v0, v1, v2, v3, v4, v5, v6) \
	KTRACE_EACH_6_(m, _, v0, v1, v2, v3, v4, v5) m(6, v6)
#define KTRACE_EACH_8_(m, _, v0, v1, v2, v3, v4, v5, v6, v7) \
	KTRACE_EACH_7_(m, _, v0, v1, v2, v3, v4, v5, v6) m(7, v7)
#define KTRACE_EACH_9_(m, _, v0, v1, v2, v3, v4, v5, v6, v7, v8) \
	KTRACE_EACH_8_(m, _, v0, v1, v2, v3, v4, v5, v6, v7) m(8, v8)
#define KTRACE_EACH_10_(m, _, v0, v1, v2, v3, v4, v5, v6, v7, v8, v9) \
	KTRACE_EACH_9_(m, _, v0, v1, v2, v3, v4, v5, v6, v7, v8) m(9, v9)
#define KTRACE_EACH_11_(m, _, v0, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10) \
	KTRACE_EACH_10_(m, _, v0, v1, v2, v3, v4, v5, v6, v7, v8, v9) m(10, v10)
#define KTRACE_EACH_12_(m, _, v0, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11) \
	KTRACE_EACH_11_(m, _, v0, v1, v2, v3, v4, v5, v6, v7, v8, v9, v10) m(11, v11)
#define KTRACE_EACH_13_(...)

/*
 * A labelled value is (KTRACE_MARK_, label, hex, value). Anything else, in parentheses or not, is a
 * plain one, which KTRACE_PART_() treats as if its label were empty.
 */
#define KTRACE_MARK_() ~, 1
#define KTRACE_SECOND_(a, b, ...) b
#define KTRACE_SECOND_OF_(...) KTRACE_SECOND_(__VA_ARGS__)
#define KTRACE_PROBE_FIRST_(first, ...) KTRACE_SECOND_OF_(first(), 0, ~)
#define KTRACE_PROBE_(...) ~, KTRACE_PROBE_FIRST_(__VA_ARGS__, ~), ~
#define KTRACE_IS_LABELLED_(x) KTRACE_SECOND_OF_(KTRACE_PROBE_ x, 0, ~)
#define KTRACE_PART_0_(part, x) part(~, "", 0, x)
#define KTRACE_PART_1_(part, x) part x
#define KTRACE_PART_(part, x) KTRACE_JOIN_(KTRACE_PART_, KTRACE_IS_LABELLED_(x), _)(part, x)
#define KTRACE_PICK_LABEL_(mark, label, hex, ...) label
#define KTRACE_PICK_HEX_(mark, label, hex, ...) hex
#define KTRACE_PICK_VALUE_(mark, label, hex, ...) (__VA_ARGS__)
#define KTRACE_PICK_BARE_(mark, label, hex, ...) __VA_ARGS__

#define KTRACE_HEX_OF_(x) KTRACE_PART_(KTRACE_PICK_HEX_, x)
#define KTRACE_VALUE_OF_(x) KTRACE_PART_(KTRACE_PICK_VALUE_, x)
#define KTRACE_LABEL_ITEM_(i, x) KTRACE_PART_(KTRACE_PICK_LABEL_, x) "\0"
#define KTRACE_VALUE_ITEM_(i, x) , KTRACE_PART_(KTRACE_PICK_BARE_, x)

#endif
