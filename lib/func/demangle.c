// SPDX-License-Identifier: MIT
#include "demangle.h"
#include "names.h"

/* Returns false if the name is not whole. What came before the trouble stays in @out. */
static bool attempt(struct ktrace_text *out, const char *symbol, bool is_plain)
{
	struct demangler d = { .at = symbol, .out = *out, .is_plain = is_plain };

	d.out.length = 0;
	d.out.cut = false;
	if (eat(&d, "_Z")) {
		d.start = d.at;
		if (!ktrace_demangle_rust_legacy(&d))
			ktrace_demangle_cxx(&d);
	} else if (eat(&d, "_R")) {
		d.start = d.at;
		ktrace_demangle_rust(&d);
	}
	*out = d.out;
	return !d.failed && !d.out.cut;
}

void ktrace_demangle(char *name, size_t room, const char *symbol)
{
	struct ktrace_text out = { .data = name, .room = room - 1 };

	if (!attempt(&out, symbol, false))
		attempt(&out, symbol, true);
	/* A dot starts a compiler's suffix, such as .constprop.0. */
	if (!out.length && *symbol)
		ktrace_text_add(&out, symbol, strchrnul(symbol + 1, '.') - symbol);
	name[out.length] = '\0';
}
