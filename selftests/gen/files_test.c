// SPDX-License-Identifier: MIT
/* What ktrace-gen reads, refuses and writes. */
#include "project.h"

struct fault {
	const char *text;
	const char *message; /* or NULL for a good line */
};

/* One run must report each fault at its line, and nothing else. */
static void expect_faults(struct __test_metadata *_metadata, const char *path,
			  const struct fault *lines)
{
	char *text = "", *expected = "";
	struct kt_result result;
	int i;

	for (i = 0; lines[i].text; i++) {
		text = kt_format("%s%s\n", text, lines[i].text);
		if (lines[i].message)
			expected = kt_format("%s%s:%d: %s\n", expected, path, i + 1,
					     lines[i].message);
	}
	project_enter();
	kt_write_file(path, text);
	kt_must_run("ktrace-gen -o out " DEVICE_DECLARATIONS " && cp -a out before");
	result = kt_run("ktrace-gen -o out data/gpu.toml %s", path);
	EXPECT_EQ(1, result.status);
	EXPECT_STREQ(expected, result.err);
	kt_must_run("diff -r before out");
}

TEST(bad_qemu_declarations)
{
	static const struct fault lines[] = {
		{ "good(int a) \"%d\" # a comment", NULL },
		{ "good(void)", "duplicate name 'good', first declared at events:1" },
		{ "GOOD(void)", "'GOOD' differs only in case from 'good' at events:1" },
		{ "gpu_flush_end(void)",
		  "duplicate name 'gpu_flush_end', first declared at data/gpu.toml:22" },
		{ "a(struct iovec x) \"%lx\"",
		  "a struct cannot be recorded; pass its address or its members" },
		{ "b(long short x) \"%d\"", "unknown type 'long short'" },
		{ "c(Foo Bar *x) \"%p\"", "unknown type 'Foo Bar *'" },
		{ "fast d(void)", "unknown property 'fast'; there are disable, tcg, vcpu" },
		{ "e(int x) \"%d %d\"", "the format takes 2 arguments, but there is 1" },
		{ "f(int x, int y) \"%d\"", "the format takes 1 argument, but there are 2" },
		{ "g(int x) \"%s\"", "'%s' in the format needs a string, but argument 'x' is int" },
		{ "h(int *x) \"%n\"", "%n is not allowed in a format" },
		{ "i(void) \"100%\"", "bad conversion '%' in the format; write %% for a % sign" },
		{ "j(int x) \"%d", "the format lacks its closing quote" },
		{ "k(int x, int x) \"%d %d\"", "two arguments are named 'x'" },
		{ "l(int) \"%d\"", "argument 'int' needs both a type and a name" },
		{ "m(TCGv x) \"%lx\"", "type 'TCGv' needs the tcg property" },
		{ "tcg n(int x) \"%d\"",
		  "the tcg property needs two formats: for translation, for execution" },
		{ "o(void) \"\\0\"", "the format holds a NUL" },
		{ "p(void) \"\\q\"", "bad escape \\q in the format" },
		{ "q\033[2J(void)", "event name 'q\\x1b[2J' is not a C identifier" },
		{ "r", "expected a declaration such as: name(int argument) \"format %d\"" },
		{ "s(int x) \"%\" PRIq",
		  "unknown macro 'PRIq' in the format; write its value there, in quotes" },
		{ NULL, NULL },
	};

	expect_faults(_metadata, "events", lines);
}

TEST(bad_stratovirt_declarations)
{
	static const struct fault lines[] = {
		{ "[[events]]", NULL },
		{ "name = \"a", "broken TOML: Illegal character '\\n' in: name = \"a" },
		{ "[[events]]", NULL },
		{ "message = '''", NULL },
		{ "[[events]]'''", NULL },
		{ "name = 'b'", NULL },
		{ "args = 'x: u33'", "unknown type 'u33'" },
		{ "[[scopes]]", NULL },
		{ "name = 'c'", NULL },
		{ "message = '{}'", "the message has no argument for '{}'; args declares 0" },
		{ "[[events]]", NULL },
		{ "name = 'd'", NULL },
		{ "args = 'x: &str'", NULL },
		{ "message = '{:x}'",
		  "'{:x}' in the message does not fit argument 'x', which is &str" },
		{ "[[events]]", NULL },
		{ "name = 'e'", NULL },
		{ "args = 'x: u8, y: &HashMap<u8, u8>'", NULL },
		{ "message = '{}'", "the message does not use argument 'y'" },
		{ "[[events]]", "the table has no name" },
		{ "enabled = 'yes'", "'enabled' must be true or false" },
		{ "mesage = ''", "unknown key 'mesage'; there are name, args, message, enabled" },
		{ "[[event]]", "expected [[events]] or [[scopes]], but found 'event'" },
		{ "[[events]]", NULL },
		{ "name = 'gpu_blob'",
		  "duplicate name 'gpu_blob', first declared at data/gpu.toml:10" },
		{ NULL, NULL },
	};

	expect_faults(_metadata, "events.toml", lines);
}

TEST(bad_files_and_options)
{
	struct kt_result result;

	project_enter();
	result = kt_run("printf 'a\\0' >binary; ktrace-gen -o out missing data binary /dev/zero");
	EXPECT_EQ(1, result.status);
	EXPECT_STREQ("missing: cannot read it: No such file or directory\n"
		     "data: cannot read it: Is a directory\n"
		     "binary: this is not a text file: it holds a NUL byte (save it as UTF-8)\n"
		     "/dev/zero: it is larger than 16 MiB\n",
		     result.err);
	EXPECT_CONTAINS(kt_run("ktrace-gen --backend log,lgo -o out data/gpu.toml").err,
			"unknown back end 'lgo'");
	EXPECT_NE(0, access("out", F_OK));

	kt_write_file("trace-events-all", "# mine\na(void)\n");
	EXPECT_CONTAINS(kt_run("ktrace-gen -o . trace-events-all").err, "it is also an input");
	EXPECT_STREQ("# mine\na(void)\n", kt_read_file("trace-events-all", NULL));
}

TEST(the_way_a_file_was_saved_changes_nothing)
{
	static const char *const filters[] = {
		"sed 's/$/\\r/'",
		"sed '1s/^/\\xef\\xbb\\xbf/' | head -c -1",
		"sed 's/^/\\t/; s/$/ \\t/; s/^\\tvcpu /vcpu\\t/; s/(int /(int\\t/; s/ = /\\t=\\t/'",
		"iconv -f utf-8 -t utf-16",
	};
	size_t i;

	project_enter();
	kt_must_run(
		"mkdir -p saved/hw/virtio && ktrace-gen --root data -o clean " DEVICE_DECLARATIONS);
	for (i = 0; i < sizeof(filters) / sizeof(filters[0]); i++) {
		kt_must_run(
			"for f in hw/virtio/trace-events gpu.toml; do (%s) <data/$f >saved/$f; done",
			filters[i]);
		kt_must_run(
			"ktrace-gen --root saved -o out saved/hw/virtio/trace-events saved/gpu.toml");
		EXPECT_STREQ("", kt_run("diff -r -x trace.d clean out 2>&1").out);
	}
}

TEST(the_combined_file_declares_the_same_events)
{
	project_enter();
	kt_must_run("ktrace-gen -o one data/hw/virtio/trace-events data/tcg/trace-events && "
		    "ktrace-gen -o two one/trace-events-all && cmp one/trace.h two/trace.h");
	EXPECT_CONTAINS(kt_read_file("one/trace-events-all", NULL), "\nqueue_reset(void)\n");
}

TEST(make_follows_the_dependency_file)
{
	project_enter();
	kt_must_run("mkdir 'a $#b' && cp data/gpu.toml a* && touch -d yesterday a*/gpu.toml");
	kt_write_file("Makefile",
		      "out/trace.h:\n\tktrace-gen -o out a*/*.toml\n-include out/trace.d\n");
	unsetenv("MAKEFLAGS");
	kt_must_run("make && make -q");
	EXPECT_EQ(1, kt_run("touch -d tomorrow a*/gpu.toml && make -q").status);
	EXPECT_CONTAINS(kt_must_run("mv a*/gpu.toml 'a $#b/new.toml' && make && cat out/trace.c"),
			"new.toml");
}

TEST_HARNESS_MAIN
