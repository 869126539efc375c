// SPDX-License-Identifier: MIT
/* However control leaves a function, the program is not disturbed and later calls nest rightly. */
#include "calls.h"
#include "harness.h"

/* clang-format off */
FIXTURE(hooks) {
};

FIXTURE_VARIANT(hooks) {
	const char *kind;
};

FIXTURE_VARIANT_ADD(hooks, gcc_pg) { "gcc-pg" };
FIXTURE_VARIANT_ADD(hooks, gcc_O0) { "gcc-O0" };
FIXTURE_VARIANT_ADD(hooks, gcc_fentry) { "gcc-fentry" };
FIXTURE_VARIANT_ADD(hooks, gcc_return) { "gcc-return" };
FIXTURE_VARIANT_ADD(hooks, gcc_instrument) { "gcc-instrument" };
FIXTURE_VARIANT_ADD(hooks, clang_pg) { "clang-pg" };
FIXTURE_VARIANT_ADD(hooks, clang_fentry) { "clang-fentry" };
FIXTURE_VARIANT_ADD(hooks, clang_instrument) { "clang-instrument" };
/* clang-format on */

FIXTURE_SETUP(hooks)
{
}

FIXTURE_TEARDOWN(hooks)
{
}

#define SUBJECT(name) kt_format(name ".%s", variant->kind)
#define EXPECT_FLOW(scenario, shape) EXPECT_STREQ(shape, calls_of("", SUBJECT("flow"), scenario))

TEST_F(hooks, calls_nest)
{
	EXPECT_FLOW("plain", "plain(leaf after(leaf))");
	/* The compiler's return hook comes before a tail call. */
	if (!strcmp(variant->kind, "gcc-return")) {
		EXPECT_FLOW("tail", "tail(tail_first tail_last after(leaf))");
	} else {
		EXPECT_FLOW("tail", "tail(tail_first(tail_last) after(leaf))");
	}
	EXPECT_FLOW("dynamic", "dynamic(grow(leaf) after(leaf))");
	EXPECT_FLOW("unwind", "unwind(count_frames count_from_deeper(count_frames))");
}

TEST_F(hooks, nested_functions)
{
	if (strstr(variant->kind, "clang"))
		SKIP(return, "clang has none");
	EXPECT_FLOW("nested", "nested(add(leaf) add(leaf) add(leaf) after(leaf))");
}

TEST_F(hooks, a_long_chain_of_tail_calls)
{
	const char *shape = calls_of("", SUBJECT("flow"), "tail_chain");
	json_t *events = kt_dump("%s", "");

	EXPECT_EQ(2001, calls_count(events, "is_even") + calls_count(events, "is_odd"));
	EXPECT_STREQ(" after(leaf))", strrchr(shape, ' '));
}

TEST_F(hooks, longjmp_closes_what_it_skips)
{
	EXPECT_FLOW("jump", "jump(dive(dive) dive(dive) after(leaf))");
}

TEST_F(hooks, coroutines)
{
	EXPECT_FLOW("heap_stack", "heap_stack(resume(coroutine(yield)) after(leaf) resume(leaf))");
	EXPECT_FLOW("local_stack", "local_stack(coroutine(yield) after(leaf) resume(leaf))");
	EXPECT_FLOW("migrate",
		    "migrate(resume(coroutine(yield)) after(leaf)) | adopter(resume(leaf))");
	EXPECT_FLOW("qemu", "qemu(hopper(hop) hop(leaf hop) after(leaf))");
}

TEST_F(hooks, signal_handlers)
{
	EXPECT_FLOW("signals",
		    "signals(signaller(handler(leaf) leaf) signaller(handler(leaf) leaf) "
		    "signaller(handler(leaf)) after(leaf))");
}

TEST_F(hooks, signals_inside_hooks_lose_nothing)
{
	size_t signals, calls;
	json_t *events;
	char *out;

	calls_start();
	out = kt_must_run("KTRACE_BUFFER=64M %s storm", calls_subject(SUBJECT("flow")));
	signals = strtoul(out, &out, 10);
	calls = strtoul(out, NULL, 10);
	events = kt_dump("%s", "");
	EXPECT_EQ(signals, calls_count(events, "handler"));
	EXPECT_EQ(calls, calls_count(events, "after"));
	EXPECT_EQ(signals + calls, calls_count(events, "leaf"));
	EXPECT_EQ(')', strchr(calls_shape(events), '\0')[-1]);
}

TEST_F(hooks, threads_and_processes)
{
	EXPECT_FLOW("thread_exit", "thread_exit(after(leaf)) | quitter(quit)");
	EXPECT_FLOW("forks", "forks(forker leaf) | after(leaf)");
	EXPECT_FLOW("vforks", "vforks(leaf)");
}

TEST_F(hooks, calls_below_the_shadow_stack_count_as_lost)
{
	const char *calls = "ktrace-dump -e recurse | grep -c '> func:recurse'";
	json_t *events, *event;
	int64_t lost = 0;
	size_t i;

	calls_start();
	kt_must_run("%s deep", calls_subject(SUBJECT("flow")));
	events = kt_dump("-e -recurse");
	EXPECT_STREQ("deep(after(leaf))", calls_shape(events));
	events = kt_select(events, "kind", "lost");
	json_array_foreach(events, i, event)
		lost += kt_int(event, "count");
	EXPECT_STREQ("32766\n", kt_must_run("%s", calls));
	EXPECT_EQ(2 * (40000 - 32766), lost);
	EXPECT_CONTAINS(kt_run("ktrace record --snapshot -o /dev/null").err,
			"14468 events lost: calls were nested more than");
}

TEST_F(hooks, exceptions)
{
	/* relay() makes a tail call, and the compiler's return hook comes before that. */
	const char *thrown = strcmp(variant->kind, "gcc-return") != 0 ?
				     "guarded(relay(disk::Queue<int>::fail) disk::Guard::~Guard)" :
				     "guarded(relay disk::Queue<int>::fail disk::Guard::~Guard)";

	EXPECT_STREQ(kt_format("catcher(rethrower(%s after) after)", thrown),
		     calls_of("", SUBJECT("throw"), "catcher"));
	EXPECT_STREQ(kt_format("thread_exit | quitter(%s)", thrown),
		     calls_of("", SUBJECT("throw"), "thread_exit"));
}

/* A text back end sends every record down the slow path, and a rule every first call. */
TEST_F(hooks, registers_survive)
{
	const char *const settings[] = { "KTRACE_EVENTS=-strlen,-use*,-add*",
					 "KTRACE_BACKENDS=log 2>/dev/null" };
	const char *once = "values(twice swap integers reals variadic bump turn realigned)";
	size_t i;

	for (i = 0; i < 2; i++) {
		calls_of(settings[i], SUBJECT("values"), "registers");
		EXPECT_STREQ(kt_format("%s %s", once, once),
			     calls_shape(kt_dump("-e '-strlen,-use*,-add*'")));
	}
}

TEST_F(hooks, there_is_no_profiling)
{
	EXPECT_STREQ("", kt_must_run("cd %s && %s no_profiling && ls", kt_temp_dir(),
				     calls_subject(SUBJECT("values"))));
}

TEST(other_unwinders)
{
	EXPECT_STREQ(calls_of("", "throw.gcc-pg", "catcher"),
		     calls_of("LD_PRELOAD=libunwind.so.1", "throw.gcc-pg", "catcher"));
	EXPECT_NE(NULL, strstr(calls_of("LD_PRELOAD=libunwind.so.8", "throw.gcc-pg", "catcher"),
			       "catcher! rethrower!"));
	EXPECT_NE(NULL, strstr(kt_must_run("ktrace status"), "libunwind.so.8"));
}

TEST(inlined_calls_nest_as_the_compiler_reports_them)
{
	const char *const subjects[] = { "inlined.g++", "inlined.clang++" };
	size_t i;

	for (i = 0; i < 2; i++) {
		char *subject = calls_subject(subjects[i]), *wanted, *got;

		calls_start();
		wanted = kt_must_run("%s-own", subject);
		got = kt_must_run("%s && ktrace-dump | grep -o ' [<>] func:' | tr -cd '<>'",
				  subject);
		EXPECT_GT(strlen(wanted), 10000);
		EXPECT_EQ(0, strcmp(wanted, got));
	}
}

TEST_HARNESS_MAIN
