// SPDX-License-Identifier: MIT
/*
 * ktrace instrument. A file in cases/ holds a source both before and after: fix must add the lines
 * that start with "+", and what stands between guillemets.
 */
#include <sys/stat.h>

#include "harness.h"

#define OPEN "«"
#define CLOSE "»"
#define LINE "KTRACE_FUNCTION();"

static const char *const cases[] = { "annotated.c", "bare.h", "classes.cc", "guarded.h",
				     "plain.c" };

struct form {
	const char *start, *newline;
};

static char *version_of(const char *name, bool fixed, struct form form)
{
	char *at = kt_read_file(
		kt_source_path(kt_format("selftests/instrument/cases/%s.txt", name)), NULL);
	bool in_line = false, in_quotes = false, at_start = true;
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	for (fputs(form.start, out); *at; at_start = *at++ == '\n') {
		if (at_start && *at == '+') {
			in_line = true;
		} else if (!strncmp(at, OPEN, 2) || !strncmp(at, CLOSE, 2)) {
			in_quotes = !strncmp(at++, OPEN, 2);
		} else if (fixed || !(in_line || in_quotes)) {
			fputs(*at == '\n' ? form.newline : (char[]){ *at, 0 }, out);
		}
		in_line &= *at != '\n';
	}
	fclose(out);
	return text;
}

static void enter_temp_dir(void)
{
	if (chdir(kt_temp_dir()))
		kt_die("cannot enter a temporary folder");
}

static void write_cases(bool fixed, struct form form)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		kt_write_file(cases[i], version_of(cases[i], fixed, form));
}

static void expect_cases(struct __test_metadata *_metadata, bool fixed, struct form form)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(version_of(cases[i], fixed, form), kt_read_file(cases[i], NULL));
}

static struct kt_result instrument(const char *arguments)
{
	return kt_run("ktrace instrument --action %s", arguments);
}

static bool has_line(const char *path)
{
	return strstr(kt_read_file(path, NULL), LINE);
}

TEST(fix_twice_is_fix_and_strip_restores_every_byte)
{
	static const struct form forms[] = { { "", "\n" },
					     { "\xef\xbb\xbf", "\r\n" },
					     { "", "\r" } };

	enter_temp_dir();
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		write_cases(false, forms[i]);
		EXPECT_STREQ("", instrument("fix").err);
		expect_cases(_metadata, true, forms[i]);
		EXPECT_CONTAINS(instrument("fix").out, "Added 0 lines");
		expect_cases(_metadata, true, forms[i]);
		EXPECT_EQ(0, instrument("strip").status);
		expect_cases(_metadata, false, forms[i]);
	}
}

TEST(check_lists_what_is_missing_and_writes_nothing)
{
	const struct form form = { "", "\n" };
	struct kt_result result;

	enter_temp_dir();
	write_cases(false, form);
	result = instrument("check -v");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.out, "annotated.c:3: kick lacks " LINE "\n");
	EXPECT_CONTAINS(result.out, "square is passed over: it is constexpr\n");
	EXPECT_CONTAINS(result.out, "from_macro is passed over: a macro writes its body\n");
	EXPECT_CONTAINS(result.out, "passed over 9 functions.\n");
	expect_cases(_metadata, false, form);
	write_cases(true, form);
	EXPECT_EQ(0, instrument("check").status);
}

TEST(instrumented_code_compiles_and_is_traced)
{
	static const char *const builds[][2] = {
		{ "gcc plain.c", "usual" },
		{ "clang -Wno-unknown-warning-option -Wno-deprecated-non-prototype plain.c",
		  "usual" },
		{ "g++ -std=c++17 classes.cc", "later" },
		{ "clang++ -std=c++17 classes.cc", "later" }
	};

	enter_temp_dir();
	write_cases(true, (struct form){ "", "\n" });
	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		setenv("KTRACE_DIR", kt_temp_dir(), 1);
		kt_must_run("%s -Werror -I%s %s && ./a.out", builds[i][0],
			    kt_source_path("include"), kt_build_path("libktrace.a"));
		EXPECT_EQ(2, json_array_size(kt_select(kt_dump(" "), "name", builds[i][1])));
	}
}

TEST(a_file_that_does_not_parse_is_named_and_left_alone)
{
	static const char broken[] = "void KTRACE_FUNCTION(void); void f(void) { " LINE
				     " }\nvoid g(void) { }\nint h( {\n";
	static const char *const actions[] = { "check", "strip", "fix" };

	enter_temp_dir();
	kt_write_file("broken.c", broken);
	kt_write_file("good.c", "void f(void) { }\n");
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		struct kt_result result = instrument(actions[i]);

		EXPECT_EQ(1, result.status);
		EXPECT_CONTAINS(result.err, "broken.c does not parse");
		EXPECT_CONTAINS(result.err, "broken.c:3:");
		EXPECT_STREQ(broken, kt_read_file("broken.c", NULL));
	}
	EXPECT_TRUE(has_line("good.c"));
}

TEST(other_architectures_files_are_said_to_be_so)
{
	struct kt_result result;

	enter_temp_dir();
	kt_must_run("mkdir -p mips hw/s390x riscv && touch riscv/good.c && "
		    "echo '#include <absent.h>' | tee mips/a.c mips/b.c hw/s390x/c.c");
	result = instrument("fix");
	EXPECT_CONTAINS(result.err, "hold 3 of the files that do not parse; --exclude s390x,mips ");
	EXPECT_EQ(NULL, strstr(result.err, "compiler flags"));
	EXPECT_EQ(0, instrument("fix --exclude s390x,mips").status);
}

TEST(exclusions_match_whole_names)
{
	struct kt_result result;

	enter_temp_dir();
	kt_must_run(
		"mkdir -p src/test src/latest src/a/b src/.git other && "
		"for f in src/test/x src/latest/x src/a/b/x src/a/gen_1 src/a/x src/.git/x other/x; "
		"do echo 'void f(void) {} void hot_path(void) {}' >$f.c; done && "
		"ln -s ../other/x.c src/link.c");
	result = instrument(
		"fix --path src --exclude 'test/, a/b,gen_*,typo' --exclude-function 'hot*'");
	EXPECT_CONTAINS(result.err, "'typo' matches no folder or file");
	EXPECT_CONTAINS(result.out, "Added 2 lines in 2 of 2 files");
	EXPECT_STREQ("./src/a/x.c\n./src/latest/x.c\n", kt_must_run("grep -rl KTRACE . | sort"));
}

TEST(flags_come_from_the_database_and_the_command_line)
{
	enter_temp_dir();
	kt_must_run("mkdir src build extra && touch extra/extra.h");
	kt_write_file("build/config.h", "typedef int word;\n");
	kt_write_file("src/needy.h", "static inline word needy(void) { return 0; }\n");
	kt_write_file("src/a.c", "#include <config.h>\n#include \"needy.h\"\n"
				 "#ifdef ONE\nvoid one(void) { }\n#endif\n"
				 "#ifdef TWO\n#include <extra.h>\nvoid two(void) { }\n#endif\n");
	EXPECT_CONTAINS(instrument("fix --path src").err, "'config.h' file not found");

	kt_write_file(
		"build/compile_commands.json",
		kt_format("[{\"directory\": \"%s/build\", \"file\": \"../src/a.c\", \"command\": "
			  "\"gcc -I . -DONE -Werror -Wall -fconserve-stack -MD -MF a.d -o a.o -c "
			  "../src/a.c\"}]",
			  get_current_dir_name()));
	EXPECT_CONTAINS(instrument("fix --path src").out, "Added 2 lines in 2 of 2 files.");
	EXPECT_CONTAINS(instrument("fix --path src -- -DTWO -Iextra").out, "Added 1 line ");
	EXPECT_STREQ("compile_commands.json\nconfig.h\n", kt_must_run("ls build"));
	/* Also from the branch that is now inactive. */
	EXPECT_CONTAINS(instrument("strip --path src").out, "Removed 3 lines");
	EXPECT_EQ(1, kt_run("grep -ri ktrace src").status);
}

TEST(a_file_keeps_its_mode_and_its_other_names)
{
	struct stat status;

	enter_temp_dir();
	kt_must_run("echo 'void f(void) {}' | tee a.c >b.c && chmod 640 a.c && ln b.c b.link");
	ASSERT_EQ(0, instrument("fix").status);
	ASSERT_EQ(0, stat("a.c", &status));
	EXPECT_EQ(0640, status.st_mode & 0777);
	EXPECT_TRUE(has_line("b.link"));
	EXPECT_STREQ("a.c\nb.c\nb.link\n", kt_must_run("ls -A"));
}

TEST(a_trees_own_headers_come_before_the_systems)
{
	enter_temp_dir();
	kt_must_run("mkdir -p include/linux linux");
	kt_write_file("include/linux/types.h", "typedef unsigned long word;\n");
	kt_write_file("linux/kvm.h", "typedef int vcpu;\n");
	kt_write_file("a.c", "#include <linux/types.h>\nword f(void) { return 1; }\n");
	EXPECT_CONTAINS(instrument("check").out, "f lacks");
	EXPECT_CONTAINS(instrument("check -- -Iinclude").out, "f lacks");
	kt_write_file("a.c", "#include <linux/kvm.h>\nvcpu g(void) { return 1; }\n");
	EXPECT_CONTAINS(instrument("check -- -I .").out, "g lacks");
}

TEST(strip_undoes_a_fix_in_a_file_that_no_longer_parses)
{
	static const char source[] = "#include \"needy.h\"\nWORD f(void) { return 1; }\n";
	static const char header[] = "static inline WORD g(void)\n{\n\treturn 2;\n}\n";

	enter_temp_dir();
	kt_write_file("a.c", source);
	kt_write_file("needy.h", header);
	EXPECT_CONTAINS(instrument("fix -- -nostdinc -DWORD=int").out, "Added 2 lines");
	EXPECT_EQ(0, instrument("strip").status);
	EXPECT_STREQ(source, kt_read_file("a.c", NULL));
	EXPECT_STREQ(header, kt_read_file("needy.h", NULL));
}

TEST(a_file_that_cannot_grow_stays_whole)
{
	char *source = kt_format("void f(void) {}\n/*%*s*/\n", (1 << 20) - 30, "");

	enter_temp_dir();
	kt_write_file("a.c", source);
	kt_write_file("b.c", source);
	kt_must_run("ln b.c b.link");
	EXPECT_CONTAINS(kt_run("trap '' XFSZ; prlimit --fsize=%d ktrace instrument --action fix",
			       1 << 20)
				.err,
			"b.c: cannot be rewritten: File too large");
	EXPECT_EQ(0, strcmp(source, kt_read_file("a.c", NULL)));
	EXPECT_EQ(0, strcmp(source, kt_read_file("b.link", NULL)));
	EXPECT_STREQ("a.c\nb.c\nb.link\n", kt_must_run("ls -A"));
}

TEST(mistakes_are_explained)
{
	enter_temp_dir();
	EXPECT_CONTAINS(kt_run("ktrace instrument").err, "--action fix, check or strip");
	EXPECT_CONTAINS(instrument("fix").err, "no C or C++ file");
	EXPECT_CONTAINS(instrument("fix --path gone").err, "gone: No such file");
	kt_write_file("a.c", "");
	EXPECT_EQ(0, instrument("fix").status);
	EXPECT_CONTAINS(kt_run("KTRACE_LIBCLANG=./none ktrace instrument --action fix").err,
			"install libclang");
	kt_write_file("compile_commands.json", "[{");
	EXPECT_CONTAINS(instrument("fix").err, "not a list of compile commands");
	EXPECT_EQ(NULL, strstr(kt_must_run("ldd %s", kt_build_path("ktrace")), "clang"));
}

TEST_HARNESS_MAIN
