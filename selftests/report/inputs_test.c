// SPDX-License-Identifier: MIT
/* Pipes, live producers, bad input, bad options, and traces that would fill the memory. */
#include <sys/resource.h>

#include "harness.h"
#include "script.h"

#define MEMORY_LIMIT_KIB (256 << 10)

static const char *small_trace(void)
{
	for (int i = 1; i <= 3; i++)
		script(i * 1000,
		       "0 101 start a:request #1 req=%d\n%d 102 finish a:done #1 req=%d\n"
		       "1 101 begin a:s #1\n2 101 end a:s #1\n3 101 lost ktrace:lost #2",
		       i, 100 * i, i);
	return script_file();
}

TEST(a_pipe_gives_what_its_file_does)
{
	const char *path = small_trace(), *dir = kt_temp_dir();
	const char *expected = kt_must_run("ktrace report --slowest 2 %s | sed 1d", path);

	EXPECT_CONTAINS(expected, "2. The 2nd a:request of 3 took 200 µs");
	EXPECT_STREQ(expected,
		     kt_must_run("cat %s | TMPDIR=%s ktrace report --slowest 2 - | sed 1d", path,
				 dir));
	EXPECT_STREQ("", kt_must_run("ls -A %s", dir));
	EXPECT_CONTAINS(kt_run("TMPDIR=%s/none ktrace report --slowest 2 - <%s", dir, path).err,
			"cannot keep a copy of the input in");
}

TEST(live_producers_and_recordings_are_followed)
{
	const char *program = kt_build_path("selftests/report/progs/requests");
	const char *dir = kt_temp_dir(), *file = kt_format("%s/r.ktrace", kt_temp_dir());
	const char *inputs[] = { "", file };

	kt_must_run("ktrace record -o %s -- %s", file, program);
	setenv("KTRACE_DIR", dir, 1);
	kt_must_run("%s", program);
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
		json_t *slowest = find(report("--slowest 5 %s", inputs[i]), "slowest");
		const json_t *third = NULL, *request;
		size_t j;

		json_array_foreach(slowest, j, request)
			third = number(request, "number") == 3 ? request : third;
		ASSERT_EQ(5, json_array_size(slowest));
		EXPECT_STREQ("i=3", string(third, "first.text"));
		EXPECT_LE(299000 * US, number(third, "stages.name=queued -> done.duration"));
	}
}

TEST(bad_input_is_named_with_its_cause)
{
	const char *dir = kt_temp_dir(), *empty = script_file();
	const char *const cases[][2] = {
		{ "missing", "missing: No such file" },
		{ "nothing", "nothing: not a trace that ktrace can read: it is empty" },
		{ "foreign", "foreign: " },
		{ empty, "test.ktrace: the trace holds no events" },
	};

	kt_must_run("cd %s && : >nothing && echo '{\"a\": 1}' >foreign && echo old >page.txt", dir);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kt_result result = kt_run("cd %s && ktrace report -o page.txt %s", dir,
						 cases[i][0]);

		EXPECT_EQ(1, result.status);
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
	EXPECT_STREQ("old\n", kt_must_run("cat %s/page.txt", dir));
}

TEST(an_empty_trace_gets_its_page_and_a_warning)
{
	const char *page = kt_format("%s/page.html", kt_temp_dir());
	struct kt_result result = kt_run("ktrace report -o %s %s", page, script_file());

	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, "the trace holds no events");
	EXPECT_CONTAINS(kt_read_file(page, NULL), "\"events\":0");
}

TEST(a_cut_file_is_reported_with_one_warning)
{
	const char *path = small_trace();
	struct kt_result result;

	kt_must_run("truncate -s -5 %s", path);
	result = kt_run("ktrace report --slowest 1 %s", path);
	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, kt_format("warning: %s: ", path));
	EXPECT_STREQ("\n", strchr(result.err, '\n'));
	EXPECT_CONTAINS(notes(report("%s", path)), path);
	EXPECT_CONTAINS(result.out, "The 3rd a:request");
	EXPECT_CONTAINS(result.out, "6 lost, and more are missing\n");
}

TEST(only_damage_makes_a_trace_damaged)
{
	const char *path = small_trace(),
		   *twice = kt_format("%s/not damaged at all", kt_temp_dir());
	json_t *document;

	kt_must_run("cat %s %s >'%s'", path, path, twice);
	document = report("'%s'", twice);
	EXPECT_CONTAINS(notes(document), "not damaged at all: a second trace");
	EXPECT_TRUE(json_is_false(json_object_get(document, "damaged")));
	kt_must_run("truncate -s -5 %s", path);
	EXPECT_TRUE(json_is_true(json_object_get(report("%s", path), "damaged")));
	EXPECT_TRUE(json_is_true(json_object_get(report("--slowest 1 - <%s", path), "damaged")));
}

TEST(a_bad_question_is_explained)
{
	static const struct {
		const char *options;
		int status;
		const char *message;
	} cases[] = {
		{ "--from request", 2, "--from and --to go together" },
		{ "--key req", 2, "--key needs --from and --to" },
		{ "--slowest 1001", 2, "1000" },
		{ "--format xml", 2, "html" },
		{ "--from reqest --to done", 1, "no event 'reqest'; did you mean 'request'" },
		{ "--from request --to done --key id", 1,
		  "a:request has no field 'id'; it has: req" },
		{ "--request nothing", 1, "no flow, span or function 'nothing'" },
		{ "-o /dev/full", 1, "/dev/full: No space left" },
		{ ">/dev/full", 1, "No space left" },
	};
	const char *path = small_trace();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kt_result result = kt_run("ktrace report %s %s", cases[i].options, path);

		EXPECT_EQ(cases[i].status, result.status);
		EXPECT_CONTAINS(result.err, cases[i].message);
	}
	EXPECT_CONTAINS(kt_run("ktrace report -o %s %s", path, path).err, "would be overwritten");
	EXPECT_EQ(6, number(report("%s", path), "lost"));
}

TEST(an_output_destroys_no_trace_and_is_as_private_as_its_input)
{
	const char *path;

	script(0, "0 101 event a:only");
	path = script_file();
	kt_must_run("cp %s %s.2 && ln -s %s %s.link", path, path, path, path);
	EXPECT_NE(0, kt_run("ktrace report --force -o %s.link %s", path, path).status);
	kt_run("ktrace report -o %s.2 %s", path, path);
	kt_must_run("cmp -s %s %s.2 || cmp %s %s.2.old", path, path, path, path);
	EXPECT_EQ(1, number(report("%s", path), "events"));
	EXPECT_STREQ(
		"600\n",
		kt_must_run("umask 022; ktrace report --html -o %s.html %s; stat -c %%a %s.html",
			    path, path, path));
}

TEST(a_trace_without_requests_says_what_one_is)
{
	script(0, "0 101 event a:only");
	EXPECT_CONTAINS(notes(report("--slowest 1 %s", script_file())), "--from, --to and --key");
}

TEST(traced_text_cannot_steer_a_terminal)
{
	const char *text;

	script(0, "0 101 start \033[2J:a\r\xff #1 v=\033]0;x\a\n9 101 finish a:\xc2\x9b #1");
	text = kt_must_run("ktrace report --slowest 1 %s", script_file());
	EXPECT_EQ(NULL, strpbrk(text, "\033\r\a\xff\x9b"));
	EXPECT_CONTAINS(text, "The 1st \\x1b[2J:a\\r\\xff of 1");
}

/* Every table that could grow does: spans and flows that never end, each on a new thread. */
TEST(memory_is_bounded_whatever_stays_open)
{
	struct ktrace_read_event *events[] = { script_parse("0 101 begin a:leak #1"),
					       script_parse("0 101 start a:leak #1"),
					       script_parse("0 101 step a:step #1") };
	struct rusage usage;
	json_t *document;

	for (int i = 1; i <= 700000; i++) {
		for (size_t j = 0; j < ARRAY_SIZE(events); j++) {
			events[j]->ts += 2000;
			events[j]->tid = j ? 1000 + i : 101;
			*(j ? &events[j]->flow : &events[j]->span) = i;
			script_write(events[j]);
		}
	}
	script(2000000, "0 101 start a:last #0\n7 101 finish a:done #0");
	document = report("--slowest 1 %s", script_file());
	EXPECT_EQ(700000, number(document, "spans.0.unfinished"));
	EXPECT_EQ(700000, number(document, "flows.name=leak.unfinished"));
	EXPECT_EQ(7 * US, number(document, "slowest.0.total"));
	EXPECT_CONTAINS(notes(document), "stayed open among too many");
	ASSERT_EQ(0, getrusage(RUSAGE_CHILDREN, &usage));
	TH_LOG("%ld KiB", usage.ru_maxrss);
	EXPECT_GT(MEMORY_LIMIT_KIB, usage.ru_maxrss);
}

TEST_HARNESS_MAIN
