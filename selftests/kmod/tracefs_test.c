// SPDX-License-Identifier: MIT
/* What the module tells producers about listeners, and what it puts into tracefs. */
/* ktrace-test: guest */
#include <sys/stat.h>

#include "abi.h"
#include "harness.h"

#define INSTANCE KT_TRACING "instances/kmod/"

static struct kt_producer start(void)
{
	int device = kt_device();

	rmdir(INSTANCE);
	kt_write_file(KT_TRACING "trace", "");
	return kt_attach(device, 0);
}

static uint32_t listeners(const struct kt_producer *producer)
{
	return __atomic_load_n(&producer->header->listen, __ATOMIC_RELAXED);
}

static char *trace(void)
{
	return kt_read_file(KT_TRACING "trace", NULL);
}

static int count(const char *text, const char *part)
{
	int found = 0;

	for (; (text = strstr(text, part)); text++)
		found++;
	return found;
}

TEST(tracepoints_are_announced_at_once)
{
	struct kt_producer producer = start();

	EXPECT_EQ(0, listeners(&producer));
	kt_write_file(KT_TRACING "events/ktrace/enable", "1");
	EXPECT_EQ(KTRACE_LISTEN_TRACEPOINTS, listeners(&producer));
	EXPECT_EQ(KTRACE_LISTEN_TRACEPOINTS, kt_attach(producer.fd, 0).header->listen);
	kt_write_file(KT_TRACING "events/ktrace/ktrace_end/enable", "0");
	EXPECT_EQ(KTRACE_LISTEN_TRACEPOINTS, listeners(&producer));
	kt_write_file(KT_TRACING "events/ktrace/enable", "0");
	EXPECT_EQ(0, listeners(&producer));
}

TEST(kvm_is_followed)
{
	struct kt_producer running = start();

	kt_write_file(KT_TRACING "events/kvm/kvm_exit/enable", "1");
	EXPECT_TRUE(KT_WAIT_FOR(listeners(&running) == KTRACE_LISTEN_PRINT));
	kt_parameter("follow", "off");
	EXPECT_TRUE(KT_WAIT_FOR(!listeners(&running)));
	kt_parameter("follow", "kvm");
	EXPECT_EQ(KTRACE_LISTEN_PRINT, kt_attach(running.fd, 0).header->listen);
	kt_write_file(KT_TRACING "events/kvm/kvm_exit/enable", "0");
	EXPECT_TRUE(KT_WAIT_FOR(!listeners(&running)));
	EXPECT_NE(0, kt_run("echo sometimes >/sys/module/ktrace/parameters/follow").status);
}

TEST(each_kind_has_its_tracepoint_and_its_fields_filter)
{
	static const char *const names[] = {
		[KTRACE_KIND_INSTANT] = "instant", [KTRACE_KIND_PRINT] = "print",
		[KTRACE_KIND_COUNTER] = "counter", [KTRACE_KIND_BEGIN] = "begin",
		[KTRACE_KIND_END] = "end",	   [KTRACE_KIND_FLOW_BEGIN] = "flow",
		[KTRACE_KIND_FLOW_STEP] = "flow",  [KTRACE_KIND_FLOW_END] = "flow",
	};
	struct kt_producer producer = start();
	struct ktrace_call_text call = { .text = (uintptr_t) "head body",
					 .length = 9,
					 .body = 5,
					 .event = kt_event(&producer, "net", "kick"),
					 .values = { 1, 2, 3, 4 } };
	char *text;

	kt_write_file(KT_TRACING "events/ktrace/filter",
		      kt_format("producer == %llu && category == \"net\" && "
				"slice_name == \"kick\" && text == \"body\" && id > 0 && "
				"arg0 == 1 && arg1 == 2 && arg2 == 3 && arg3 == 4 && "
				"kind > 0 && track_event_type > 65",
				producer.info.id));
	kt_write_file(KT_TRACING "events/ktrace/enable", "1");
	for (call.kind = 1; call.kind < ARRAY_SIZE(names); call.kind++) {
		call.id = call.kind;
		ASSERT_EQ(0, kt_call(&producer, KTRACE_CALL_TEXT, &call, sizeof(call)));
	}
	ASSERT_EQ(0, kt_text(&producer, call.event, KTRACE_KIND_INSTANT, "filtered out"));
	kt_write_file(KT_TRACING "events/ktrace/filter", "0");

	text = trace();
	for (size_t kind = 1; kind < ARRAY_SIZE(names); kind++)
		EXPECT_CONTAINS(text, kt_format(" ktrace_%s: producer=%llu id=%zu net:kick body\n",
						names[kind], producer.info.id, kind));
	EXPECT_EQ(ARRAY_SIZE(names) - 1, count(text, kt_format("tracefs_test-%d ", gettid())));
}

TEST(perfetto_gets_a_slice_from_one_tracepoint_and_a_counter_from_another)
{
	struct kt_producer producer = start();
	int span = kt_register(&producer, "net", "kick", KTRACE_KIND_BEGIN, 0);
	int async = kt_register(&producer, "net", "wait", KTRACE_KIND_BEGIN, KTRACE_SCHEMA_ASYNC);
	struct ktrace_call_text call = {
		.text = (uintptr_t) "7",
		.length = 1,
		.event = kt_register(&producer, "net", "depth", KTRACE_KIND_COUNTER, 0),
		.kind = KTRACE_KIND_COUNTER,
		.values = { 7 },
	};

	kt_write_file(KT_TRACING "events/ktrace_perfetto/enable", "1");
	EXPECT_EQ(KTRACE_LISTEN_TRACEPOINTS, listeners(&producer));
	ASSERT_EQ(0, kt_text(&producer, span, KTRACE_KIND_BEGIN, "in"));
	ASSERT_EQ(0, kt_text(&producer, async, KTRACE_KIND_BEGIN, "later"));
	ASSERT_EQ(0, kt_text(&producer, span, KTRACE_KIND_END, "out"));
	ASSERT_EQ(0, kt_call(&producer, KTRACE_CALL_TEXT, &call, sizeof(call)));

	EXPECT_CONTAINS(trace(), " ktrace_slice: B net:kick in\n");
	EXPECT_CONTAINS(trace(), " ktrace_slice: I net:wait later\n");
	EXPECT_CONTAINS(trace(), " ktrace_slice: E net:kick out\n");
	EXPECT_CONTAINS(trace(), " ktrace_value: net:depth 7\n");
	EXPECT_EQ(4, count(trace(), " net:"));
}

TEST(an_event_shows_once_in_each_instance)
{
	struct kt_producer producer = start();
	int id = kt_event(&producer, "net", "kick");

	ASSERT_EQ(0, kt_text(&producer, id, KTRACE_KIND_PRINT, "unheard"));
	kt_parameter("follow", "always");
	ASSERT_TRUE(KT_WAIT_FOR(listeners(&producer)));
	ASSERT_EQ(0, mkdir(INSTANCE, 0700));
	kt_write_file(INSTANCE "events/ktrace/enable", "1");
	ASSERT_EQ(0, kt_text(&producer, id, KTRACE_KIND_PRINT, "as a line"));
	kt_write_file(KT_TRACING "events/ktrace/enable", "1");
	ASSERT_EQ(0, kt_text(&producer, id, KTRACE_KIND_PRINT, "as an event"));

	EXPECT_EQ(0, count(trace(), "unheard"));
	EXPECT_CONTAINS(trace(), ": ktrace_line: as a line\n");
	EXPECT_CONTAINS(trace(), " net:kick as an event\n");
	EXPECT_EQ(2, count(trace(), " as a"));
	EXPECT_EQ(2, count(kt_read_file(INSTANCE "trace", NULL), " net:kick as a"));
	EXPECT_EQ(0, rmdir(INSTANCE));
}

TEST(text_is_escaped_and_cut)
{
	struct kt_producer producer = start();
	int id = kt_event(&producer, "a\nb", "\033[2J");
	char breaks[2000] = "x";

	kt_parameter("follow", "always");
	ASSERT_TRUE(KT_WAIT_FOR(listeners(&producer)));
	memset(breaks + 1, '\n', sizeof(breaks) - 2);
	ASSERT_EQ(0, kt_text(&producer, id, KTRACE_KIND_PRINT,
			     "\n\r\t\033\x7f|\xc2\x9b|\x9b|\xc0\x8a|\xe2\x80\xa8|é€😀|\xe2\x82"));
	ASSERT_EQ(0, kt_text(&producer, id, KTRACE_KIND_PRINT, kt_format("%02000d", 1)));
	ASSERT_EQ(0, kt_text(&producer, id, KTRACE_KIND_PRINT, breaks));
	ASSERT_EQ(0, kt_text(&producer, id, KTRACE_KIND_PRINT, "\xd8\x9c\xe2\x80\x8e\xe2\x80\x8f"));
	kt_write_file(KT_TRACING "events/ktrace/enable", "1");
	ASSERT_EQ(0, kt_text(&producer, id, KTRACE_KIND_PRINT, "c\nd"));

	EXPECT_CONTAINS(trace(), ": \\n\\r\\t\\x1b\\x7f|\\xc2\\x9b|\\x9b|\\xc0\\x8a|"
				 "\\xe2\\x80\\xa8|é€😀|\\xe2\\x82\n");
	EXPECT_CONTAINS(trace(), ": \\xd8\\x9c\\xe2\\x80\\x8e\\xe2\\x80\\x8f\n");
	EXPECT_CONTAINS(trace(), kt_format(": %0*d\n", KTRACE_MAX_TEXT, 0));
	EXPECT_CONTAINS(trace(), "\\n\\n\n");
	EXPECT_CONTAINS(trace(), " a\\nb:\\x1b[2J c\\nd\n");
}

TEST(bad_text_is_refused)
{
	struct kt_producer producer = start();
	int id = kt_event(&producer, "net", "kick");
	struct ktrace_call_text call = { .length = 1, .event = id, .kind = KTRACE_KIND_PRINT };

	EXPECT_EQ(-EINVAL, kt_text(&producer, id, KTRACE_KIND_PRINT, ""));
	EXPECT_EQ(-EINVAL, kt_text(&producer, id, KTRACE_KIND_GATE, "a"));
	EXPECT_EQ(-EINVAL, kt_text(&producer, id, KTRACE_KIND_COUNT_, "a"));
	EXPECT_EQ(-ENOENT, kt_text(&producer, id + 1, KTRACE_KIND_PRINT, "a"));
	EXPECT_EQ(-EFAULT, kt_call(&producer, KTRACE_CALL_TEXT, &call, sizeof(call)));
	call.body = 2;
	EXPECT_EQ(-EINVAL, kt_call(&producer, KTRACE_CALL_TEXT, &call, sizeof(call)));
}

TEST_HARNESS_MAIN
