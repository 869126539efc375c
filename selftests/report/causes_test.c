// SPDX-License-Identifier: MIT
/* A slow request has the right cause, in the report and in the stream, and never a guessed one. */
#include "analysis/analysis.h"
#include "harness.h"
#include "script.h"

#define SLOW_AT 400000

/* Thread 101 hands each request to thread 102, which sleeps until @woken and runs from @runs. */
static void hand_over(double at, int state, double woken, double runs)
{
	script_switch(at - 5, 102, state, 0);
	script(at, "0 101 start blk:request #7 sector=%.0f", at);
	script_wake(at + woken, 101, 102);
	script(at + runs, "10 102 finish blk:done #7");
}

/* Five quick requests. A case adds the slow one at SLOW_AT. */
static void quick_requests(void)
{
	script_instance(100, "shop");
	for (int at = 1000; at <= 5000; at += 1000) {
		hand_over(at, 1, 2, 5);
		script_switch(at + 5, 0, 0, 102);
	}
}

static void slow_request(int state, double woken, double runs, int holder)
{
	hand_over(SLOW_AT, state, woken, runs);
	script_switch(SLOW_AT + runs, holder, 0, 102);
}

struct streamed {
	__u64 duration;
	struct analysis_cause cause;
};

static void keep_slowest(void *context, const struct analysis_request *request)
{
	struct streamed *slowest = context;

	if (request->duration > slowest->duration)
		*slowest = (struct streamed){ request->duration, request->cause };
}

/* The report's slowest request. Ends the case unless a single pass gives it the same cause. */
static const json_t *slowest(void)
{
	struct streamed streamed = { 0 };
	struct analysis *analysis = analysis_create(
		&(struct analysis_config){ .request = keep_slowest, .context = &streamed });
	const char *path = script_file();
	const json_t *request = find(report("--slowest 1 %s", path), "slowest.0");
	const struct ktrace_read_event *event;
	struct ktrace_reader *reader;

	if (ktrace_reader_new(&reader, NULL) || ktrace_reader_add(reader, path))
		kt_die("cannot read %s", path);
	while (ktrace_reader_next(reader, &event) > 0)
		analysis_feed(analysis, event);
	analysis_finish(analysis);
	if (strcmp(analysis_cause_names[streamed.cause.kind], string(request, "cause.kind")) ||
	    (int64_t)streamed.cause.duration != number(request, "cause.duration"))
		kt_die("the stream has %llu ns of %s, and the report %s", streamed.cause.duration,
		       analysis_cause_names[streamed.cause.kind],
		       json_dumps(find(request, "cause"), 0));
	analysis_free(analysis);
	ktrace_reader_free(reader);
	return request;
}

TEST(a_wait_for_a_cpu_names_who_held_it_longest)
{
	const json_t *request;

	quick_requests();
	script_switch(SLOW_AT + 1, 0, 0, 901);
	script_switch(SLOW_AT + 25000, 901, 0, 902);
	slow_request(1, 2, 30002, 902);
	request = slowest();
	EXPECT_STREQ("shop", string(request, "instance"));
	EXPECT_EQ(SLOW_AT, number(request, "args.sector"));
	EXPECT_STREQ("cpu_wait", string(request, "cause.kind"));
	EXPECT_EQ(30000 * US, number(request, "cause.duration"));
	EXPECT_EQ(102, number(request, "cause.thread.tid"));
	EXPECT_EQ(901, number(request, "cause.holder.tid"));
	EXPECT_STREQ("cpu_wait", string(request, "stages.0.cause.kind"));
	EXPECT_CONTAINS(string(request, "verdict"), "t901 (901) held that CPU longest");
}

TEST(a_stopped_thread_is_told_from_a_sleeping_one)
{
	quick_requests();
	slow_request(4, 30000, 30005, 0);
	EXPECT_STREQ("stopped", string(slowest(), "cause.kind"));
	quick_requests();
	slow_request(1, 30000, 30005, 0);
	EXPECT_STREQ("sleeping", string(slowest(), "cause.kind"));
}

TEST(a_disk_is_named_only_for_the_threads_own_request)
{
	for (int sector = 8; sector <= 9; sector++) {
		const json_t *request;

		quick_requests();
		script(SLOW_AT - 9, "0 102 kernel block:block_bio_queue dev=0xfd00001 sector=8");
		script(SLOW_AT + 29999,
		       "0 0 kernel block:block_rq_complete dev=0xfd00001 sector=%d", sector);
		slow_request(2, 30000, 30005, 0);
		request = slowest();
		EXPECT_STREQ(sector == 8 ? "disk" : "sleeping", string(request, "cause.kind"));
		if (sector == 8)
			EXPECT_STREQ("253:1", string(request, "cause.device"));
	}
}

TEST(a_thread_that_served_others_meanwhile_is_not_blamed)
{
	quick_requests();
	script(SLOW_AT, "0 101 start blk:request #9\n30000 102 finish blk:done #9");
	for (int at = SLOW_AT + 100; at < SLOW_AT + 29000; at += 1000) {
		hand_over(at, 1, 2, 900);
		script_switch(at + 900, 0, 0, 102);
	}
	EXPECT_STREQ("unknown", string(slowest(), "cause.kind"));
}

TEST(the_cause_is_the_excess_and_not_the_longest_kind)
{
	for (int at = 10000; at <= 50000; at += 10000) {
		hand_over(at, 1, 5000, 5005);
		script_switch(at + 5005, 0, 0, 102);
	}
	slow_request(1, 5000, 9000, 0);
	EXPECT_STREQ("cpu_wait", string(slowest(), "cause.kind"));
}

TEST(an_ordinary_request_blames_nobody)
{
	const json_t *request;

	quick_requests();
	slow_request(1, 2, 7, 0);
	request = slowest();
	EXPECT_TRUE(json_is_true(find(request, "ordinary")));
	EXPECT_STREQ("unknown", string(request, "cause.kind"));
	EXPECT_EQ(NULL, strstr(string(request, "verdict"), "t102"));
}

TEST(events_without_a_thread_are_not_the_idle_tasks)
{
	const json_t *request;

	script_switch(0, 0, 0, 901);
	script_switch(5, 901, 1, 0);
	script(0, "10 0 start a:r #1\n500 0 finish a:done #1");
	script_switch(600, 0, 0, 901);
	request = slowest();
	EXPECT_STREQ("unknown", string(request, "cause.kind"));
	EXPECT_EQ(0, number(request, "stages.0.running"));
	EXPECT_CONTAINS(string(request, "verdict"), "does not say which thread");
}

TEST_HARNESS_MAIN
