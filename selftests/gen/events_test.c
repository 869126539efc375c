// SPDX-License-Identifier: MIT
/* Generated code, from a call to ktrace-dump. */
#include "project.h"

/* Each event as "name: text", a line each. */
static char *texts(const json_t *events)
{
	char *all = "";
	size_t i;

	for (i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);

		all = kt_format("%s%s: %s\n", all, kt_string(event, "name"),
				kt_get(event, "text") ? kt_string(event, "text") : "-");
	}
	return all;
}

static json_t *only(const json_t *events, const char *name)
{
	return json_array_get(kt_select(events, "name", name), 0);
}

TEST(both_syntaxes_come_back_as_their_own_printers_give_them)
{
	json_t *events;

	project_build("", "libktrace.a");
	EXPECT_STREQ("enabled 1 0 state 1 0 backends 1\n",
		     kt_must_run("KTRACE_EVENTS='*' ./device"));
	events = kt_dump("%s", "");
	EXPECT_STREQ("queue_notify: vdev 0x1000 n -2 addr 0xfee00000\n"
		     "queue_name: rx=00ab\n"
		     "queue_reset: -\n"
		     "queue_bare: -\n"
		     "open_failed: open: No such file or directory\n"
		     "unread: 0x8 abc\n\n"
		     "int: \"*/\" ?\?/ \\ é\t1 1 1.5 (nil) 100%\n"
		     "cpu_reset: cpu=1 \n"
		     "cpu_syscall: cpu=0 num=60\n"
		     "cpu_syscall: cpu=1 num=61\n",
		     texts(kt_select(events, "category", "virtio")));
	EXPECT_STREQ(
		"gpu_flush: frame 1\n"
		"gpu_flush: frame 2\n"
		"gpu_cursor: x -2 (0xfffffffe) hot 00AB name \"a\\\"b\" true 1.0 100%s {\"}\n"
		"gpu_flush: -\n"
		"gpu_blob: rect Rect { w: 0001 } data [01, ff] id 18446744073709551616 key 'é'\n"
		"gpu_flush: -\n",
		texts(kt_select(events, "category", "gpu")));

	EXPECT_EQ(-2, kt_int(only(events, "queue_notify"), "args.n"));
	EXPECT_STREQ("tag", kt_string(only(events, "queue_bare"), "args.tag"));
	EXPECT_EQ(1, kt_int(only(events, "int"), "args.class"));
	EXPECT_EQ(1, kt_int(only(events, "cpu_reset"), "vcpu"));
	EXPECT_EQ(kt_u64(only(events, "gpu_flush"), "span"),
		  kt_u64(json_array_get(kt_select(events, "kind", "end"), 0), "span"));
	EXPECT_CONTAINS(kt_must_run("ktrace-dump --format stratovirt"),
			"\n[SCOPE_START][gpu_flush] frame 2\n");
	EXPECT_CONTAINS(kt_must_run("ktrace-dump --format stratovirt"), "[SCOPE_END(id=");
}

TEST(events_are_off_until_a_rule_chooses_them)
{
	project_build("--root data", "libktrace.a");
	EXPECT_STREQ("enabled 1 0 state 0 0 backends 0\n", kt_must_run("./device"));
	EXPECT_EQ(0, json_array_size(kt_dump("%s", "")));
	kt_must_run("KTRACE_EVENTS='@hw/virtio/*,-hw/virtio:*e*' ./device");
	EXPECT_STREQ("int: \"*/\" ?\?/ \\ é\t1 1 1.5 (nil) 100%\n"
		     "cpu_syscall: cpu=0 num=60\ncpu_syscall: cpu=1 num=61\n",
		     texts(kt_dump("%s", "")));
}

TEST(a_running_program_is_listed_and_switched_for_one_vcpu)
{
	struct kt_process device;

	project_build("", "libktrace.a");
	device = kt_start("exec ./device wait");
	ASSERT_TRUE(kt_wait_output(&device, "ready"));
	EXPECT_STREQ("3\n", kt_must_run("ktrace list | grep -c 'never .*unavailable'"));
	kt_must_run("ktrace enable --vcpu 1 cpu_syscall");
	kt_send(&device, "\n");
	EXPECT_EQ(0, kt_finish(&device).status);
	EXPECT_STREQ("cpu_syscall: cpu=1 num=61\n", texts(kt_dump("%s", "")));
}

TEST(a_jump_past_a_scope_ends_nothing)
{
	static const char *const levels[] = { "-O0", "-O1", "-O2" };
	size_t i;

	project_enter();
	kt_must_run("ktrace-gen -o out data/gpu.toml");
	for (i = 0; i < sizeof(levels) / sizeof(levels[0]); i++) {
		kt_must_run("gcc %s " WARNINGS
			    " -Iinclude -Iout data/jump.c out/trace.c libktrace.a "
			    "&& ./a.out && KTRACE_EVENTS='*' ./a.out",
			    levels[i]);
		EXPECT_EQ(i + 1, json_array_size(kt_select(kt_dump("%s", ""), "kind", "end")));
		EXPECT_EQ(2 * (i + 1), json_array_size(kt_dump("%s", "")));
	}
}

TEST(tcg_events_fire_when_code_is_translated_and_each_time_it_runs)
{
	project_enter();
	kt_must_run("ktrace-gen -o out data/tcg/trace-events && cc -Wall -Wextra -Werror -Iinclude "
		    "-Iout data/translator.c out/trace.c libktrace.a && KTRACE_EVENTS=tcg ./a.out");
	EXPECT_STREQ("guest_add_trans: acc 16\n"
		     "guest_load_trans: cpu=0 size=4\n"
		     "guest_add_exec: acc 272 by 16\n"
		     "guest_load_exec: cpu=0 vaddr=0x110 size=4\n"
		     "guest_add_exec: acc 528 by 16\n"
		     "guest_load_exec: cpu=1 vaddr=0x210 size=4\n",
		     texts(kt_dump("%s", "")));
}

TEST(several_runs_make_one_program_in_c_and_cxx)
{
	static const char *const compilers[] = { "clang", "g++ -xc++", "clang++ -xc++ -std=c++17" };
	size_t i;

	project_enter();
	kt_must_run("ktrace-gen -o a data/hw/virtio/trace-events && ktrace-gen -o b data/gpu.toml");
	kt_write_file("empty", "# nothing yet\n");
	kt_must_run("ktrace-gen -o c empty");
	kt_write_file("trace.h", "#include \"a/trace.h\"\n#include \"b/trace.h\"\n"
				 "#include \"c/trace.h\"\n#include <ktrace.h>\n");
	for (i = 0; i < sizeof(compilers) / sizeof(compilers[0]); i++) {
		kt_must_run("%s -Wall -Wextra -Werror -Iinclude -I. data/device.c ?/trace.c -xnone "
			    "libktrace.a && KTRACE_EVENTS='*' ./a.out",
			    compilers[i]);
		EXPECT_EQ(16 * (i + 1), json_array_size(kt_dump("%s", "")));
	}
}

TEST(every_event_of_debians_qemu_has_the_text_of_printf)
{
	struct kt_result fired;
	const char *name, *text;
	json_t *events;
	size_t count = 0;

	project_enter();
	fired = kt_run("KTRACE_EVENTS='*' %s", kt_build_path("selftests/gen/qemu/fire"));
	ASSERT_EQ(0, fired.status);
	events = kt_dump("%s", "");
	for (name = fired.out; name < fired.out + fired.out_size; name = text + strlen(text) + 1) {
		const json_t *event = json_array_get(events, count++);

		text = name + strlen(name) + 1;
		ASSERT_NE(NULL, event);
		ASSERT_STREQ(name, kt_string(event, "name"));
		EXPECT_STREQ(text, kt_get(event, "text") ? kt_string(event, "text") : "");
	}
	EXPECT_EQ(count, json_array_size(events));
	EXPECT_STREQ(kt_format("%zu\n", count),
		     kt_must_run(
			     "grep -cvE '^\\s*(#|$|disable )' /usr/share/qemu/trace-events-all"));
}

TEST(a_recording_of_three_of_qemus_events_takes_under_16_kib)
{
	size_t size;

	project_enter();
	kt_must_run(
		"ktrace record -o trace --enable virtio_blk_handle_read,virtio_blk_req_complete,virtqueue_pop -- %s",
		kt_build_path("selftests/gen/qemu/fire"));
	EXPECT_EQ(3, json_array_size(kt_dump("trace")));
	kt_read_file("trace", &size);
	EXPECT_GT(16 << 10, size);
}

TEST_HARNESS_MAIN
