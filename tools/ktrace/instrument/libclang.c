// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <string.h>

#include "cli/cli.h"
#include "libclang.h"

struct libclang clang;

#define LIBCLANG_ROW(name) { "clang_" #name, &clang.name },

int libclang_load(void)
{
	static const struct {
		const char *name;
		void *member;
	} calls[] = { LIBCLANG_CALLS(LIBCLANG_ROW) };
	const char *path = getenv("KTRACE_LIBCLANG") ?: LIBCLANG_SONAME;
	void *library = dlopen(path, RTLD_LAZY);

	if (!library)
		return cli_error("%s; install libclang (on Debian, libclang-dev), "
				 "or put its path in KTRACE_LIBCLANG",
				 dlerror());
	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++) {
		void *address = dlsym(library, calls[i].name);

		if (!address)
			return cli_error("%s lacks %s()", path, calls[i].name);
		memcpy(calls[i].member, &address, sizeof(address));
	}
	return 0;
}

char *libclang_string(CXString string)
{
	char *copy = cli_need(strdup(clang.getCString(string) ?: ""));

	clang.disposeString(string);
	return copy;
}

unsigned int libclang_offset(CXSourceLocation location, CXFile *file)
{
	unsigned int offset;

	clang.getExpansionLocation(location, file, NULL, NULL, &offset);
	return offset;
}
