// SPDX-License-Identifier: MIT
/* What a traced program reads of its own files: symbols, mangled names and line tables. */
#include <limits.h>

#include "func/names.h"
#include "fuzz.h"

unsigned int ktrace_quiet;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct ktrace_build_id id = { 0 };
	struct ktrace_names names = { 0 };
	char text[PATH_MAX], *symbol = strndup((const char *)data, size);
	size_t i;

	if (symbol && *symbol)
		ktrace_demangle(text, 64, symbol);
	free(symbol);
	ktrace_names_open(&names, fuzz_file(data, size), &id);
	ktrace_names_prepare(&names, true);
	for (i = 0; i < names.count; i++) {
		ktrace_demangle(text, sizeof(text), names.table[i].symbol);
		ktrace_name_path(text, sizeof(text), &names.table[i]);
	}
	ktrace_names_close(&names);
	return 0;
}
