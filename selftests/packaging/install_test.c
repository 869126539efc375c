// SPDX-License-Identifier: MIT
/* make install into a staged tree, and what a user then does with it. */
#include "harness.h"

FIXTURE(staged)
{
	char *root;
};

static char *make(const char *target, const char *root)
{
	/* -o: the test runner has built all this, and tests must not race to build it again. */
	return kt_must_run(
		"env -u MAKEFLAGS make -s -C %s O=%s -o user -o %s %s DESTDIR=%s PREFIX=/opt/k",
		kt_source_path("."), kt_build_path("."), kt_build_path("./packaging/man.stamp"),
		target, root);
}

FIXTURE_SETUP(staged)
{
	self->root = kt_temp_dir();
	make("install", self->root);
	setenv("PKG_CONFIG_PATH", kt_format("%s/opt/k/lib/pkgconfig", self->root), 1);
	setenv("PKG_CONFIG",
	       kt_format(
		       "pkg-config --define-variable=prefix=%1$s/opt/k --define-variable=libdir=%1$s/opt/k/lib",
		       self->root),
	       1);
	setenv("LD_LIBRARY_PATH", kt_format("%s/opt/k/lib", self->root), 1);
	setenv("KTRACE_DIR", kt_temp_dir(), 1);
	ASSERT_EQ(0, chdir(kt_temp_dir()));
}

FIXTURE_TEARDOWN(staged)
{
}

/* The first C example of a page of the manual. */
static void build_example(const char *page)
{
	kt_must_run(
		"sed -n '/^```c$/,/^```$/{/^```$/q;/^```/!p}' %s >example.c && cc -Wall -Wextra -Werror -o example example.c $($PKG_CONFIG --cflags --libs ktrace)",
		kt_source_path(page));
}

TEST_F(staged, the_manuals_examples_build_with_pkg_config_and_run)
{
	build_example("Documentation/api.md");
	EXPECT_CONTAINS(kt_must_run("./example && %s/opt/k/bin/ktrace-dump", self->root),
			"sector 2048: ok");
	build_example("README.md");
	EXPECT_CONTAINS(kt_must_run("./example && %s/opt/k/bin/ktrace-dump", self->root),
			"read 4096 bytes");
}

TEST_F(staged, the_reading_library_links_both_ways)
{
	kt_write_file(
		"r.c",
		"#include <ktrace/read.h>\nint main(void) { struct ktrace_reader *r; return ktrace_reader_new(&r, 0) || ktrace_reader_add(r, 0); }\n");
	kt_must_run("cc r.c $($PKG_CONFIG --cflags --libs ktrace-read) && ./a.out");
	EXPECT_EQ(
		0,
		kt_run("cc r.c $($PKG_CONFIG --cflags --static --libs ktrace-read | sed s/-lktrace-read/-l:libktrace-read.a/) && ./a.out")
			.status);
}

/* A static link would take whichever came first. Files of lib/common are in several on purpose. */
TEST_F(staged, no_two_files_of_the_static_libraries_define_one_name)
{
	char *names = kt_must_run(
		"cd %s/opt/k/lib; nm -AgP --defined-only *.a | sed -n 's/.*\\[\\(.*\\)\\]: \\(ktrace_[^ ]*\\) [BDRT] .*/\\2 \\1/p' | sort -u",
		self->root);

	EXPECT_CONTAINS(names, "ktrace_apply_rules control_rules.o\n");
	EXPECT_CONTAINS(names, "ktrace_reader_new ");
	kt_write_file("names", names);
	EXPECT_STREQ("", kt_must_run("cut -d' ' -f1 names | uniq -d"));
}

TEST_F(staged, every_command_has_help_an_example_a_version_and_a_page)
{
	char *commands =
		kt_must_run("ktrace --help | sed -n '/^Commands:/,/^$/s/^  \\([a-z]*\\) .*/\\1/p'");
	char *name;
	int count = 0;

	while ((name = strsep(&commands, "\n")) && *name) {
		EXPECT_CONTAINS(kt_must_run("ktrace %s --version", name), KTRACE_VERSION);
		EXPECT_CONTAINS(kt_must_run("cat %s/opt/k/share/man/man1/ktrace-%s.1", self->root,
					    name),
				".SH EXAMPLES");
		count++;
	}
	EXPECT_GE(count, 8);
	EXPECT_CONTAINS(kt_must_run("cat %s/opt/k/share/man/man1/ktrace-gen.1", self->root),
			".SH EXAMPLES");
}

TEST_F(staged, every_public_function_has_a_page)
{
	/* Only macros and generated code call the entry points, which site.h describes. */
	EXPECT_STREQ(
		"",
		kt_must_run(
			"cd %s/opt/k; nm -D --defined-only lib/libktrace.so lib/libktrace-read.so | sed -n 's/.* T \\([^@]*\\).*/\\1/p' | grep -Ev '_(emit|begin|end)([0-9v]|_call)$|_$' | while read f; do [ -e share/man/man3/$f.3 ] || echo $f; done",
			self->root));
}

static char *complete(const char *root, const char *words, int index, const char *arguments)
{
	return kt_must_run(
		"bash -c '. %s/opt/k/share/bash-completion/completions/ktrace; COMP_WORDS=(%s); COMP_CWORD=%d; _ktrace %s; echo ${COMPREPLY[*]}'",
		root, words, index, arguments);
}

TEST_F(staged, bash_completes_commands_options_and_events)
{
	build_example("Documentation/api.md");
	kt_must_run("./example");
	EXPECT_STREQ("status\n", complete(self->root, "ktrace st", 1, "ktrace st ktrace"));
	EXPECT_STREQ("--follow\n",
		     complete(self->root, "ktrace-dump --fol", 1, "ktrace-dump --fol ktrace-dump"));
	EXPECT_STREQ("in_flight\n",
		     complete(self->root, "ktrace enable in", 2, "ktrace in enable"));
}

TEST_F(staged, uninstall_leaves_no_file_and_install_user_no_module)
{
	EXPECT_CONTAINS(kt_must_run("find %s -name dkms.conf -o -name '*.rules'", self->root),
			"/usr/src/ktrace-" KTRACE_VERSION "/dkms.conf");
	make("uninstall", self->root);
	EXPECT_STREQ("", kt_must_run("find %s ! -type d", self->root));
	make("install-user", self->root);
	EXPECT_STREQ("", kt_must_run("find %1$s ! -type d ! -path '%1$s/opt/k/*'", self->root));
}

TEST_HARNESS_MAIN
