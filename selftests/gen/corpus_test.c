// SPDX-License-Identifier: MIT
/*
 * Declarations are read in Python by ktrace-gen, and in C for QEMU's own traces. One corpus, with
 * the log that printf would make of it, holds the two readers equal.
 */
#include "project.h"

/* jq would round the numbers, so sed picks each event's name and values. */
#define NAMES_AND_VALUES "| sed -E 's/.*\"name\":(\"[a-z_]*\").*\"args\":(\\{[^}]*\\}).*/\\1 \\2/'"

TEST(both_readers_give_the_corpus_the_same_text_and_values)
{
	struct kt_result imported;
	const char *recorded;

	project_enter();
	kt_must_run("ktrace-gen -o out data/corpus/trace-events && cc " WARNINGS " -Iinclude -Iout "
		    "data/corpus/fire.c out/trace.c libktrace.a && KTRACE_EVENTS='*' ./a.out");
	EXPECT_STREQ(kt_read_file("data/corpus/log", NULL),
		     kt_must_run("ktrace-dump --format qemu"));

	recorded = kt_must_run("ktrace-dump --format json " NAMES_AND_VALUES);
	EXPECT_CONTAINS(recorded,
			"\"wide\" {\"a\":-1,\"b\":-2,\"c\":-3,\"d\":-4,\"e\":-5,\"f\":-6}");
	kt_must_run("sed 's/^/1@1.000000:/' data/corpus/log >log");
	imported = kt_run(
		"ktrace-dump --format json --events data/corpus/trace-events log " NAMES_AND_VALUES);
	EXPECT_STREQ("", imported.err);
	EXPECT_STREQ(recorded, imported.out);
}

TEST_HARNESS_MAIN
