// SPDX-License-Identifier: MIT
/* An installation under a private prefix, used by following what `make install` prints. */
#include "harness.h"

static char *make(const char *target, const char *prefix)
{
	/* The ldconfig of this PATH leaves the machine's cache alone, even if the test runs as root. */
	char *tools = kt_temp_dir();

	kt_write_file(kt_format("%s/ldconfig", tools),
		      "#!/bin/sh\nexec /sbin/ldconfig -NX \"$@\"\n");
	return kt_must_run("chmod +x %s/ldconfig && PATH=%s:$PATH env -u MAKEFLAGS "
			   "make -s -C %s O=%s -o user -o %s %s PREFIX=%s",
			   tools, tools, kt_source_path("."), kt_build_path("."),
			   kt_build_path("./packaging/man.stamp"), target, prefix);
}

TEST(cmake_and_cargo_find_what_was_installed)
{
	char *prefix = kt_temp_dir();

	ASSERT_EQ(0, chdir(kt_temp_dir()));
	setenv("KTRACE_DIR", kt_temp_dir(), 1);
	kt_write_file("advice", make("install-user", prefix));
	kt_must_run("grep export advice >settings && grep LD_LIBRARY_PATH=%s/lib settings", prefix);
	kt_must_run("cd %s/share/ktrace/integration && test -x jailer/prepare-jail && "
		    "test -f libvirt/qemu.conf",
		    prefix);

	kt_write_file("vm.c", "#include <ktrace.h>\n"
			      "int main(void) { KTRACE_PRINT(misc, \"from C\"); }\n");
	kt_write_file("CMakeLists.txt", "cmake_minimum_required(VERSION 3.13)\n"
					"project(vm C)\n"
					"find_package(ktrace " KTRACE_VERSION " REQUIRED)\n"
					"add_executable(vm vm.c)\n"
					"target_link_libraries(vm ktrace::ktrace)\n");
	EXPECT_CONTAINS(kt_must_run(". ./settings && unset MAKEFLAGS && cmake -B out && "
				    "cmake --build out && out/vm && ktrace-dump"),
			"from C");

	kt_must_run("mkdir src");
	kt_write_file("src/main.rs", "#[ktrace::instrument]\nfn main() {}\n");
	kt_write_file(
		"Cargo.toml",
		kt_format("[package]\nname = 'vm'\nversion = '0.0.0'\nedition = '2021'\n"
			  "[dependencies]\n"
			  "ktrace = { path = '%s/share/ktrace/rust', features = ['trace'] }\n",
			  prefix));
	EXPECT_CONTAINS(kt_must_run(". ./settings && cargo run -q --offline && ktrace-dump"),
			"vm::main");
}

TEST_HARNESS_MAIN
