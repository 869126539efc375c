// SPDX-License-Identifier: MIT
/* Fires each event of the corpus once, with values at the edges of their types. */
#include "trace.h"

typedef struct FlatView FlatView;
struct iovec;

enum mode {
	MODE_BROKEN = -3
};

int main(void)
{
	trace_plain(-1, -32768, INT32_MIN, INT64_MIN, -5);
	trace_spelled(-128, 255, 65535, UINT32_MAX, UINT64_MAX);
	trace_exact(-1, -2, -3, -4);
	trace_exact_unsigned(255, 0xbeef, UINT32_MAX, UINT64_MAX);
	trace_wide(-1, -2, -3, -4, -5, -6);
	trace_wide_unsigned(UINT64_MAX, SIZE_MAX, 0xffff800000000000);
	trace_crossed(-1, UINT32_MAX, -2, -1);
	trace_sized(-1, -1);
	trace_others(true, -0.25, 'k');
	trace_strings("one", "two", (unsigned char *)"three", "four", (char *)0x50);
	trace_own_pointers((FlatView *)0x10, (const struct iovec *)0x20, NULL,
			   (volatile uint32_t *)0x40);
	trace_restricted((FlatView *)0x10, "text", (int **)0x20);
	trace_arrays((uint8_t *)0x10, "vda", (char **)0x20, (FlatView **)0x30, (int(*)[3])0x40);
	trace_functions((void (*)(void *))0x10, (void *)0x20, (int(*)[3])0x30, -4);
	trace_own_types(0xfffffffffee00000, -8, MODE_BROKEN, (FlatView *)0x60, 1.5);
	trace_own_macros(0xfee00000, 0x1000, UINT64_MAX, 0x2000, 0x3000);
	trace_macro_first(0x10, 0xabcdef012345);
	trace_escapes(7);
	trace_punctuation(8);
	trace_spaced(9, (void *)0x70);
	return 0;
}
