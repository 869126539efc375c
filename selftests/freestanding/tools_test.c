// SPDX-License-Identifier: MIT
/* The tools read a guest's trace in each form that the manual names. */
#include "harness.h"

/* Leaves subject, buffer and dump in a new current folder. */
static void play(const char *scenario)
{
	if (chdir(kt_temp_dir()))
		kt_die("cannot enter a temporary folder");
	kt_must_run("gcc -O2 -pg -I%s -c %s && gcc -pthread -o subject subject.o %s && "
		    "./subject %s buffer 0 64 dump",
		    kt_source_path("include"),
		    kt_source_path("selftests/freestanding/progs/subject.c"),
		    kt_build_path("libktrace-guest.a"), scenario);
}

TEST(every_form_reads_the_same)
{
	char *expected;

	play("calls");
	expected = kt_must_run("ktrace-dump --guest-elf subject buffer");
	EXPECT_CONTAINS(expected, "recurse");
	EXPECT_STREQ(expected, kt_must_run("ln -s subject dump.elf && ktrace-dump dump"));
	EXPECT_STREQ(expected, kt_must_run("cat dump | ktrace-dump --guest-elf subject -"));

	kt_must_run("printf 'dump-guest-memory core\\npmemsave 0 0x1000000 ram\\nquit\\n' | "
		    "qemu-system-x86_64 -nodefaults -display none -S -m 16 -monitor stdio "
		    "-device loader,file=buffer,addr=0x800000,force-raw=on");
	EXPECT_STREQ(expected, kt_must_run("ktrace-dump --guest-elf subject core"));
	EXPECT_STREQ(expected, kt_must_run("ktrace-dump --guest-elf subject ram"));
}

TEST(calls_pair_by_task_across_cpus)
{
	json_t *events, *yields;

	play("tasks");
	events = kt_dump("--guest-elf subject dump");
	yields = kt_select(events, "name", "yield");
	ASSERT_EQ(7, json_array_size(yields));
	EXPECT_STREQ("guest", kt_string(json_array_get(yields, 0), "source"));
	/* Task 0's second call begins on CPU 0, and ends on CPU 1. */
	EXPECT_EQ(0, kt_int(json_array_get(yields, 3), "vcpu"));
	EXPECT_EQ(1, kt_int(json_array_get(yields, 6), "vcpu"));
	EXPECT_EQ(kt_int(json_array_get(yields, 3), "span"),
		  kt_int(json_array_get(yields, 6), "span"));
}

TEST(what_is_wrong_is_named)
{
	play("calls");
	EXPECT_CONTAINS(kt_run("ktrace-dump dump").err, "--guest-elf");
	EXPECT_CONTAINS(kt_run("ktrace-dump --guest-elf dump dump").err, "not an ELF file");
	EXPECT_CONTAINS(kt_run("head -c 20000 dump >cut; ktrace-dump cut").err, "cut short");
	EXPECT_CONTAINS(kt_run("head -c 20 dump >cut; ktrace-dump cut").err, "cut header");
}

TEST_HARNESS_MAIN
