// SPDX-License-Identifier: MIT
/* Functions get their names, from wherever those are. */
#include "calls.h"
#include "harness.h"

#define REQUEST "request(virtio_kick(virtio_pop(copy_bytes)) copy_bytes)"

/* Makes a new folder the current one, with a copy of a subject in it as "vmm". */
static void copy_subject(const char *name)
{
	calls_start();
	if (chdir(kt_temp_dir()))
		kt_die("chdir failed");
	kt_must_run("cp %s vmm", calls_subject(name));
}

TEST(any_kind_of_program)
{
	EXPECT_STREQ(REQUEST, calls_of("", "vmm", "request"));
	EXPECT_STREQ(REQUEST, calls_of("", "vmm.old", "request"));
	EXPECT_STREQ(REQUEST, calls_of("/lib64/ld-linux-x86-64.so.2", "vmm", "request"));
	EXPECT_STREQ("jump(dive(dive) dive(dive) after(leaf))",
		     calls_of("", "flow.static", "jump"));
	EXPECT_STREQ("vforks(leaf)", calls_of("", "flow.static", "vforks"));
}

TEST(preloaded)
{
	const char *preload = kt_format("cd %s; LD_PRELOAD=%s", kt_temp_dir(),
					kt_build_path("libktrace-func.so"));

	EXPECT_STREQ("vforks(leaf)", calls_of(preload, "flow.unlinked", "vforks; ! ls gmon.out"));
	EXPECT_STREQ("by_hand(copy_bytes)", calls_of(preload, "vmm.shared", "by_hand"));
	EXPECT_STREQ("1\n", kt_must_run("ls $KTRACE_DIR | grep -vc rules"));
}

TEST(objects_that_take_turns_at_one_address)
{
	char *one = calls_subject("one.so"), *two = calls_subject("two.so"), *out;

	calls_start();
	out = kt_must_run("%s %s %s %s | uniq", calls_subject("vmm"), one, two, one);
	ASSERT_STREQ("\n", strchr(out, '\n'));
	EXPECT_STREQ("load(plugin_run(plugin_one)) load(plugin_run(plugin_two)) "
		     "load(plugin_run(plugin_one))",
		     calls_traced());
	EXPECT_STREQ("plugin_two", calls_of("KTRACE_EVENTS=-func,plugin_two", "vmm",
					    kt_format("%s %s %s", one, two, one)));
}

TEST(a_child_that_attaches_anew)
{
	EXPECT_STREQ(REQUEST " | " REQUEST, calls_of("", "vmm", "request attach"));
}

TEST(debug_link)
{
	const char *const subjects[] = { "vmm", "vmm.old" };
	size_t i;

	for (i = 0; i < 2; i++) {
		copy_subject(subjects[i]);
		kt_must_run("mkdir .debug && objcopy --only-keep-debug vmm .debug/vmm.dbg && "
			    "objcopy -S --add-gnu-debuglink=.debug/vmm.dbg vmm && "
			    "KTRACE_EVENTS='-func,func@hw/*' ./vmm request");
		EXPECT_STREQ("virtio_kick(virtio_pop)", calls_traced());
	}
}

TEST(debug_file_by_build_id)
{
	copy_subject("vmm");
	setenv("KTRACE_DEBUG_DIR", kt_temp_dir(), 1);
	kt_must_run("id=$(readelf -n vmm | sed -n 's|.*Build ID: \\(..\\)|\\1/|p') && "
		    "file=$KTRACE_DEBUG_DIR/.build-id/$id.debug && mkdir -p $(dirname $file) && "
		    "objcopy --only-keep-debug vmm $file && strip vmm && "
		    "KTRACE_EVENTS=-copy_bytes ./vmm request && rm vmm");
	EXPECT_STREQ("request(virtio_kick(virtio_pop))", calls_traced());
}

TEST(a_rebuilt_file_gives_no_wrong_names)
{
	const char *const subjects[] = { "vmm", "vmm.old" };
	size_t i;

	for (i = 0; i < 2; i++) {
		copy_subject(subjects[i]);
		kt_must_run("./vmm request && cp %s vmm", calls_subject("flow.gcc-pg"));
		EXPECT_STREQ("10\n", kt_must_run("ktrace-dump | grep -c 'func:vmm+0x[0-9a-f]'"));
	}
}

TEST(a_recording_carries_its_names)
{
	copy_subject("vmm");
	kt_must_run("ktrace record -o trace -- ./vmm request %s && rm vmm",
		    calls_subject("one.so"));
	EXPECT_STREQ(REQUEST " load(plugin_run(plugin_one))", calls_shape(kt_dump("trace")));
	EXPECT_STREQ("virtio_kick(virtio_pop)", calls_shape(kt_dump("-e '@hw/*' trace")));
}

TEST(the_programs_own_outputs)
{
	copy_subject("vmm");
	kt_must_run("KTRACE_BACKENDS=file ./vmm request");
	EXPECT_STREQ(REQUEST, calls_shape(kt_dump("trace-*")));
	EXPECT_STREQ("2\n",
		     kt_must_run("KTRACE_BACKENDS=log ./vmm request 2>&1 | grep -c virtio_pop"));
}

TEST(rust)
{
	const char *const manglings[] = { "legacy", "v0" };
	const char *const shapes[] = {
		"panic::main(panic::disk::Queue::pop panic::disk::after)",
		"panic::main(<panic::disk::Queue>::pop panic::disk::after)"
	};
	size_t i;

	for (i = 0; i < 2; i++) {
		copy_subject("vmm");
		kt_must_run(
			"RUSTC_BOOTSTRAP=1 rustc -O -g -Z instrument-mcount -Z unstable-options "
			"-C symbol-mangling-version=%s -L %s -l static=ktrace-func %s && "
			"KTRACE_EVENTS='-func,func:panic::main,func:*panic::disk::*' ./panic",
			manglings[i], kt_build_path("."),
			kt_source_path("selftests/func/subjects/panic.rs"));
		EXPECT_STREQ(shapes[i], calls_traced());
	}
}

TEST_HARNESS_MAIN
