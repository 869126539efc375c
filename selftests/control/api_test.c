// SPDX-License-Identifier: MIT
/* ktrace-test: native 6.12 */
/* A program that lists and switches its own events: in private memory, and through the module. */
#include <pthread.h>

#include "own.h"

KTRACE_CATEGORY(blk, KTRACE_OFF);
KTRACE_CATEGORY(net, KTRACE_OFF);
KTRACE_CATEGORY(job, KTRACE_ON);

/* A bit for each site that is on. */
static int fire(void)
{
	int on = 0;

	KTRACE_EVENT(blk, "read", on |= 1);
	KTRACE_EVENT(blk, "write", on |= 2);
	KTRACE_EVENT(net, "send", on |= 4);
	return on;
}

static int note_event(void *stop, const struct ktrace_event_info *event)
{
	note(NULL, kt_format("%s:%s %u %s", event->category, event->name, event->enabled,
			     basename(event->file)));
	return stop ? 7 : 0;
}

TEST(events_are_listed_and_switched)
{
	take_own_producer();
	errno = ENOTTY;
	EXPECT_EQ(0, ktrace_get_state("blk", KTRACE_ANY_VCPU));
	EXPECT_EQ(2, ktrace_set_state("blk", KTRACE_ANY_VCPU, 1));
	EXPECT_EQ(1, ktrace_set_state("wr*", KTRACE_ANY_VCPU, 0));
	EXPECT_EQ(ENOTTY, errno);
	EXPECT_EQ(1, fire());
	EXPECT_EQ(1, ktrace_get_state("blk", KTRACE_ANY_VCPU));
	EXPECT_EQ(-ENOENT, ktrace_get_state("disk", KTRACE_ANY_VCPU));
	EXPECT_EQ(-EINVAL, ktrace_set_state("", KTRACE_ANY_VCPU, 1));
	EXPECT_EQ(-EINVAL, ktrace_set_state(NULL, KTRACE_ANY_VCPU, 1));
	EXPECT_EQ(-EINVAL, ktrace_get_state("blk", 4096));

	EXPECT_EQ(0, ktrace_for_each_event("blk", note_event, NULL));
	EXPECT_CONTAINS(notes, "blk:read 1 api_test.c\n");
	EXPECT_CONTAINS(notes, "blk:write 0 api_test.c\n");
	notes = "";
	EXPECT_EQ(7, ktrace_for_each_event(NULL, note_event, &notes));
	EXPECT_STREQ("\n", strchr(notes, '\n'));
}

TEST(a_rule_waits_for_later_sites_and_single_vcpus)
{
	static struct ktrace_site late[] = {
		KTRACE_SITE_INIT(KTRACE_SITE_INSTANT, KTRACE_SITE_VCPU, KTRACE_VALUE_UNSIGNED,
				 "exit", "cpu\0late.c\0vcpu\0\0", 1),
	};
	static struct ktrace_sites set;

	take_own_producer();
	EXPECT_EQ(0, ktrace_set_state("cpu", 3, 1));
	ktrace_sites_add(&set, late, late + 1);
	EXPECT_EQ(1, ktrace_get_state("exit", 3));
	EXPECT_EQ(0, ktrace_get_state("exit", 2));
	EXPECT_EQ(1, ktrace_set_state("*", 2, 1));
	EXPECT_EQ(1, ktrace_get_state("exit", 2));
	EXPECT_EQ(-ENOENT, ktrace_get_state("blk", 2));
	EXPECT_EQ(0, fire());
}

TEST(rules_come_from_a_list_or_a_file)
{
	char *path = temp_path("events");

	take_own_producer();
	kt_write_file(path, "\xef\xbb\xbf# mine\r\n blk \r\n\r\nsned\r\n-write");
	errno = ENOTTY;
	EXPECT_EQ(0, ktrace_load_rules(path, note, NULL));
	EXPECT_EQ(ENOTTY, errno);
	EXPECT_STREQ(kt_format("%s:4: 'sned' matches no event so far; did you mean 'send'?\n",
			       path),
		     notes);
	EXPECT_EQ(1, fire());
	EXPECT_EQ(0, ktrace_apply_rules("*, -read", NULL, NULL));
	EXPECT_EQ(6, fire());

	kt_write_file(path, "read\n-\n");
	EXPECT_EQ(-EINVAL, ktrace_load_rules(path, note, NULL));
	EXPECT_CONTAINS(notes, "events:2: ");
	EXPECT_EQ(-ENOENT, ktrace_load_rules(kt_format("%s\n", path), note, NULL));
	EXPECT_CONTAINS(notes, "events\\n: No such file");
	EXPECT_EQ(6, fire());
}

TEST(a_trace_option_is_carried_out)
{
	char *dir = kt_temp_dir(), path[256];

	take_own_producer();
	kt_write_file(kt_format("%s/a,b", dir), "-read\n");
	EXPECT_EQ(0, ktrace_apply_option(kt_format("events=%s/a,,b,enable=blk", dir), note, NULL));
	EXPECT_EQ(2, fire());
	EXPECT_EQ(0, ktrace_apply_option(kt_format("-write,file=%s/out", dir), note, NULL));
	EXPECT_EQ(0, fire());
	EXPECT_EQ(1, ktrace_file_status(path, sizeof(path)));
	EXPECT_STREQ(kt_format("%s/out", dir), path);
	EXPECT_STREQ("", notes);

	EXPECT_EQ(-EINVAL, ktrace_apply_option("net,evnets=x", note, NULL));
	EXPECT_EQ(-EINVAL, ktrace_apply_option("net,events=", note, NULL));
	EXPECT_EQ(-EINVAL, ktrace_apply_option("net,blk", note, NULL));
	EXPECT_EQ(-EEXIST, ktrace_apply_option(kt_format("file=%s/a,,b", dir), note, NULL));
	EXPECT_EQ(0, fire());
	EXPECT_CONTAINS(notes, "'evnets' is none of");
	EXPECT_CONTAINS(notes, "'events' needs a value");
	EXPECT_CONTAINS(notes, "'enable' is given twice");
	EXPECT_CONTAINS(notes, "a,b: the file exists, and is not a trace");

	EXPECT_EQ(KTRACE_OPTION_HELP, ktrace_apply_option("help", note, NULL));
	EXPECT_CONTAINS(notes, "\nnet:send\n");
}

static struct ktrace_span begin_job(void)
{
	return KTRACE_BEGIN(job, "run");
}

static void *churn(void *handed)
{
	int i;

	for (i = 0; i < 5000; i++) {
		KTRACE_SCOPE(job, "step", i);
	}
	KTRACE_END(*(struct ktrace_span *)handed, i);
	return NULL;
}

TEST(open_spans_are_counted_exactly)
{
	struct ktrace_span early, spans[4], other;
	pthread_t threads[3];
	int i;

	take_own_producer();
	ASSERT_EQ(0, ktrace_apply_rules("net", NULL, NULL));
	early = begin_job();
	EXPECT_EQ(0, ktrace_open_spans("job"));
	for (i = 0; i < 4; i++)
		spans[i] = begin_job();
	other = KTRACE_BEGIN(net, "other");
	KTRACE_END(early);
	EXPECT_EQ(4, ktrace_open_spans("job"));

	for (i = 0; i < 3; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, churn, &spans[i]));
	for (i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	KTRACE_END(spans[0]);
	KTRACE_END(other);
	EXPECT_EQ(1, ktrace_open_spans("job"));

	ktrace_set_state("job", KTRACE_ANY_VCPU, 0);
	spans[0] = begin_job();
	KTRACE_END(spans[3]);
	EXPECT_EQ(0, ktrace_open_spans("job"));
}

TEST(the_macro_counts_from_the_start)
{
	EXPECT_STREQ("2 1 0\n", kt_must_run("%s", kt_build_path("selftests/control/progs/spans")));
}

TEST(a_seal_refuses_what_needs_a_system_call)
{
	take_own_producer();
	EXPECT_EQ(2, ktrace_set_state("blk", KTRACE_ANY_VCPU, 1));
	ktrace_seal();
	EXPECT_EQ(1, ktrace_get_state("blk", KTRACE_ANY_VCPU));
	EXPECT_EQ(-EPERM, ktrace_load_rules("events", NULL, NULL));
	EXPECT_EQ(-EPERM, ktrace_set_backends("log", NULL, NULL));
	EXPECT_EQ(-EPERM, ktrace_file_enable(1));
}

TEST_HARNESS_MAIN
