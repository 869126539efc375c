// SPDX-License-Identifier: MIT
/* The call tree, Firecracker's format, open spans, and the least duration. */
#include <time.h>

#include "calls.h"
#include "harness.h"

/* Turns what differs from run to run into letters. */
#define PLAIN                                                                                \
	"sed -E 's/^ *[0-9.]+ [num]?s  /T /; s/^ {14}(vmm)/- \\1/; s|[0-9]*/[0-9]+ *|/N |; " \
	"s|  [^ ]*/([a-z.]+):[0-9]+$| \\1|'"

static void run_vmm(const char *commands)
{
	calls_start();
	kt_must_run("KTRACE_INSTANCE=vm1 %s %s", calls_subject("vmm"), commands);
}

TEST(tree)
{
	run_vmm("slow by_hand");
	EXPECT_STREQ("- vmm/N | slow() {\n"
		     "- vmm/N |   request() {\n"
		     "T vmm/N |     copy_bytes();\n"
		     "T vmm/N |     copy_bytes();\n"
		     "T vmm/N |   } /* request */\n"
		     "- vmm/N |   /* misc:asleep(ms=200) */\n"
		     "T vmm/N | } /* slow */\n"
		     "- vmm/N | by_hand() {\n"
		     "T vmm/N |   copy_bytes();\n"
		     "T vmm/N | } /* by_hand */\n",
		     kt_must_run("ktrace-dump --format tree -e '-virtio*' | %s", PLAIN));
}

/* A reader that has a rule takes each event by itself. */
TEST(calls_that_are_read_in_batches_are_the_same)
{
	const char *program = calls_subject("calls.instrument");

	calls_start();
	kt_must_run("cd %s && ktrace record -q -o t -- sh -c '%s 18 & %s 19; wait' && "
		    "ktrace-dump --format json -t wall t >batches && "
		    "ktrace-dump --format json -t wall -e '*' t | cmp - batches && "
		    "test $(grep -c '\"kind\":\"end\"' batches) -gt 20000",
		    kt_temp_dir(), program, program);
}

TEST(firecracker)
{
	time_t before = time(NULL), stamp;
	struct tm parts = { 0 };
	char *out;

	setenv("TZ", "UTC", 1);
	run_vmm("request");
	out = kt_must_run("ktrace-dump --format firecracker");
	out = strptime(out, "%Y-%m-%dT%H:%M:%S.", &parts);
	ASSERT_NE(NULL, out);
	EXPECT_EQ(9, strspn(out, "0123456789"));
	stamp = timegm(&parts);
	EXPECT_TRUE(stamp >= before - 1 && stamp <= time(NULL) + 1);
	EXPECT_STREQ("[vm1:vmm] ThreadId(1)>>request\n"
		     "[vm1:vmm] ThreadId(1)::request>>virtio_kick\n"
		     "[vm1:vmm] ThreadId(1)::request::virtio_kick>>virtio_pop\n"
		     "[vm1:vmm] ThreadId(1)::request::virtio_kick<<virtio_pop\n"
		     "[vm1:vmm] ThreadId(1)::request<<virtio_kick\n"
		     "[vm1:vmm] ThreadId(1)<<request\n",
		     kt_must_run("ktrace-dump --format firecracker -e -copy_bytes | cut -c31-"));
}

TEST(least_duration_keeps_exactly_the_longer_calls)
{
	char *trace = kt_format("%s/trace", kt_temp_dir());
	json_t *ends, *end, *other;
	size_t i, j;

	calls_start();
	kt_must_run("ktrace record -o %s -- %s slow", trace, calls_subject("vmm"));
	ends = kt_select(kt_dump("%s", trace), "kind", "end");
	ASSERT_EQ(6, json_array_size(ends));
	json_array_foreach(ends, i, end) {
		long long least = kt_int(end, "duration");
		json_t *kept = kt_dump("--min-duration %lldns %s", least, trace);
		size_t longer = 0;

		json_array_foreach(ends, j, other)
			longer += kt_int(other, "duration") >= least;
		EXPECT_EQ(longer, json_array_size(kt_select(kept, "kind", "begin")));
		EXPECT_EQ(2 * longer + 1, json_array_size(kept));
	}
}

#define STUCK "worker /N \nT worker() vmm.c\nT   take_lock() vmm.c\nT     misc:waiting() vmm.c\n"

TEST(open_shows_a_deadlock)
{
	struct kt_process vmm;
	uint64_t stuck, looked;
	json_t *open;

	calls_start();
	vmm = kt_start("exec %s", calls_subject("vmm"));
	kt_send(&vmm, "request\nhang\n");
	ASSERT_TRUE(kt_wait_output(&vmm, "stuck"));
	stuck = kt_now_ns();
	EXPECT_STREQ(STUCK, kt_must_run("ktrace-dump --open | %s", PLAIN));
	EXPECT_STREQ("", kt_must_run("ktrace-dump --open --min-duration 1000s"));

	looked = kt_now_ns();
	open = kt_dump("--open");
	ASSERT_EQ(3, json_array_size(open));
	EXPECT_STREQ("take_lock", kt_string(json_array_get(open, 1), "name"));
	EXPECT_GE(kt_u64(json_array_get(open, 1), "duration"), looked - stuck);

	kill(vmm.pid, SIGKILL);
	kt_finish(&vmm);
	EXPECT_NE(NULL, strstr(kt_must_run("ktrace-dump --open"), " (dead)\n"));
}

TEST(open_in_a_recording_counts_to_its_end)
{
	char *trace = kt_format("%s/trace", kt_temp_dir());
	struct kt_process vmm;
	json_t *open;

	calls_start();
	vmm = kt_start("exec ktrace record -o %s -- %s", trace, calls_subject("vmm"));
	kt_send(&vmm, "hang\n");
	ASSERT_TRUE(kt_wait_output(&vmm, "stuck"));
	usleep(500000);
	EXPECT_EQ(0, kt_finish(&vmm).status);
	open = kt_dump("--open %s", trace);
	ASSERT_EQ(3, json_array_size(open));
	EXPECT_GE(kt_int(json_array_get(open, 2), "duration"), 499000000);
}

TEST_HARNESS_MAIN
