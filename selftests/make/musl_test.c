// SPDX-License-Identifier: MIT
/* ktrace-test: native */
/* 'make CC=musl-gcc', as a user types it, gives libraries that work. */
#include "harness.h"

static const char program[] = "#include <ktrace.h>\n"
			      "KTRACE_CATEGORY(Musl, KTRACE_ON);\n"
			      "__attribute__((noinline)) void greet(void)\n"
			      "{ KTRACE_PRINT(Musl, \"hello %d\", 42); }\n"
			      "int main(void) { greet(); }\n";

static char *trace_of(const char *dir, const char *hooks, const char *flags)
{
	kt_must_run("cd %s && musl-gcc -I%s %s -c hello.c && musl-gcc hello.o %s -o hello", dir,
		    kt_source_path("include"), hooks, flags);
	kt_must_run("cd %s && ktrace record -o hello.ktrace -- ./hello", dir);
	return kt_run("ktrace-dump %s/hello.ktrace && rm %s/hello.ktrace", dir, dir).out;
}

TEST(the_libraries_build_and_trace)
{
	const char *dir = kt_temp_dir();
	char *libs = kt_build_path("selftests/make/musl");
	char *func = kt_format("%s/libktrace-func.a", libs);

	/* The folder is kept, so that only the first run compiles everything. */
	kt_must_run("make -C %s CC=musl-gcc WERROR=1 O=%s user", kt_source_path("."), libs);
	kt_write_file(kt_format("%s/hello.c", dir), program);

	EXPECT_CONTAINS(trace_of(dir, "", kt_format("-static %s/libktrace.a", libs)), "hello 42");
	EXPECT_CONTAINS(trace_of(dir, "", kt_format("-L%s -Wl,-rpath,%s -lktrace", libs, libs)),
			"hello 42");
	EXPECT_CONTAINS(trace_of(dir, "-finstrument-functions", func), "func:greet");
	EXPECT_CONTAINS(trace_of(dir, "-pg", func), "func:greet");
	EXPECT_CONTAINS(trace_of(dir, "-pg -mfentry", kt_format("-static %s", func)), "func:greet");
}

TEST_HARNESS_MAIN
