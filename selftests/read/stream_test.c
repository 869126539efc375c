// SPDX-License-Identifier: MIT
/* What the stream makes of odd and of damaged producers. */
#include <ktrace/read.h>
#include <sys/resource.h>

#include "fake.h"
#include "read/live/live.h"

#define SPAN(serial) ((__u64)FAKE_BEGIN << KTRACE_SPAN_SERIAL_BITS | (serial))

static int64_t at(const json_t *events, size_t i, const char *key)
{
	return kt_get(json_array_get(events, i), key) ? kt_int(json_array_get(events, i), key) : -1;
}

static struct ktrace_reader *open_live(void)
{
	struct ktrace_reader *reader;

	if (ktrace_reader_new(&reader, NULL) || ktrace_reader_add(reader, NULL))
		kt_die("cannot read the producers");
	return reader;
}

TEST(an_end_may_come_early_alone_or_twice)
{
	struct fake fake = (emit_prepare(), fake_create(100)), other = fake_create(101);
	json_t *events;

	fake_record(&fake, KTRACE_ID_END, SPAN(50));
	fake_record(&fake, FAKE_BEGIN, SPAN(50));
	fake_record(&fake, KTRACE_ID_END, SPAN(60));
	fake_record(&fake, FAKE_BEGIN, SPAN(70));
	other.time = fake.time - 500;
	fake_record(&other, FAKE_BEGIN, SPAN(70));
	fake_record(&fake, KTRACE_ID_END, SPAN(70));
	fake_record(&fake, KTRACE_ID_END, SPAN(70));
	events = kt_dump("%s", "");
	ASSERT_EQ(7, count_named(events, "work"));
	EXPECT_EQ(1, at(events, 0, "span"));
	EXPECT_EQ(1, at(events, 1, "span"));
	EXPECT_EQ(2, at(events, 2, "span"));
	EXPECT_EQ(-1, at(events, 2, "duration"));
	EXPECT_EQ(3, at(events, 3, "span"));
	EXPECT_EQ(4, at(events, 4, "span"));
	EXPECT_EQ(3, at(events, 5, "span"));
	EXPECT_EQ(3, at(events, 6, "span"));
	EXPECT_EQ(2000, at(events, 6, "duration"));
}

struct brief_life {
	struct fake fake;
	__u64 written;
	__u64 died;
};

static void write_when_found(void *context, const struct ktrace_view *view)
{
	struct brief_life *life = context;

	life->fake.time = kt_now_ns();
	life->written = life->fake.time;
	fake_record(&life->fake, FAKE_TICK, 1);
}

static void note_death(void *context, const struct ktrace_producer_info *info, __u64 when)
{
	((struct brief_life *)context)->died = when;
}

/* Whoever is told of a death forgets the producer at that time, and would drop what came later. */
TEST(a_producer_that_ran_during_a_poll_dies_after_its_last_record)
{
	struct brief_life life = { 0 };
	const struct ktrace_collector_config config = { .found = write_when_found,
							.died = note_death,
							.context = &life };
	const struct ktrace_read_options options = { .size = sizeof(options),
						     .flags = KTRACE_READ_FOLLOW };
	struct ktrace_collector *collector;
	struct ktrace_reader *reader;

	emit_prepare();
	ASSERT_EQ(0, ktrace_reader_new(&reader, &options));
	ASSERT_EQ(0, ktrace_live_add(reader, &config, &collector));
	life.fake = fake_create(100);
	ASSERT_TRUE(KT_WAIT_FOR(!ktrace_collector_poll(collector) && life.died));
	EXPECT_LE(life.written, life.died);
	ktrace_reader_free(reader);
}

TEST(calls_nest_by_thread)
{
	struct fake fake = (emit_prepare(), fake_create(100));
	json_t *events;

	fake_record(&fake, FAKE_CALL, 0x1000);
	fake_record(&fake, FAKE_CALL, 0x1000);
	fake_record(&fake, FAKE_CALL, 0x2000);
	fake.tid++;
	fake_record(&fake, FAKE_RETURN, 0x1000);
	fake.tid--;
	fake_record(&fake, FAKE_RETURN, 0x1000);
	fake_record(&fake, FAKE_RETURN, 0x1000);
	events = kt_dump("%s", "");
	ASSERT_EQ(6, json_array_size(kt_select(events, "category", "func")));
	EXPECT_EQ(5, count_named(events, "0x1000"));
	EXPECT_EQ(2, at(events, 2, "depth"));
	EXPECT_EQ(-1, at(events, 3, "duration"));
	EXPECT_EQ(2, at(events, 4, "span"));
	EXPECT_EQ(1, at(events, 5, "span"));
	EXPECT_EQ(5000, at(events, 5, "duration"));
}

TEST(names_may_be_missing_or_late)
{
	struct fake fake = (emit_prepare(), fake_create(100));
	struct kt_process dump;
	json_t *events;

	flock(fake.fd, LOCK_EX);
	fake.tid = 555;
	fake.identity = 0;
	fake_ticks(&fake, 1);
	fake.identity = ++fake.header->nr_identities;
	fake_ticks(&fake, 1);
	dump = kt_start("exec ktrace-dump -f --format json");
	ASSERT_TRUE(kt_wait_output(&dump, "\"n\":1"));
	fake.header->nr_identities--;
	fake_name(&fake, 200, "late");
	fake.time = kt_now_ns();
	fake_record(&fake, fake_schema(&fake, "new", KTRACE_KIND_INSTANT, KTRACE_TYPE_SIGNED), -1);
	ASSERT_TRUE(kt_wait_output(&dump, "\"n\":-1"));
	kill(dump.pid, SIGINT);
	events = kt_parse_events(kt_finish(&dump).out);
	EXPECT_EQ(555, at(events, 0, "pid"));
	EXPECT_EQ(555, at(events, 1, "pid"));
	EXPECT_EQ(200, at(events, 2, "pid"));
	EXPECT_STREQ("late", kt_string(first_named(events, "new"), "comm"));
}

TEST(a_damaged_record_counts_as_lost)
{
	struct fake fake = (emit_prepare(), fake_create(100));
	struct kt_result result;

	fake_ticks(&fake, 1);
	fake_record(&fake, 999, 0);
	fake_record(&fake, FAKE_TEXT, 4000);
	fake_ticks(&fake, 1);
	fake_record(&fake, FAKE_TICK, 0)[0] = 0;
	fake_ticks(&fake, 1);
	result = kt_run("ktrace-dump --format json");
	EXPECT_CONTAINS(result.err, "fake (pid 100) has damaged records");
	EXPECT_TRUE(has_ticks(kt_parse_events(result.out), 0, 1));
	EXPECT_EQ(4, count_lost(kt_parse_events(result.out)));
}

TEST(a_wild_time_holds_nothing_up)
{
	struct fake fake = (emit_prepare(), fake_create(100));
	struct kt_process dump;
	json_t *events;

	flock(fake.fd, LOCK_EX);
	fake_ticks(&fake, 1);
	fake_record(&fake, FAKE_TICK, fake.ticks++)[1] = UINT64_MAX;
	fake_record(&fake, FAKE_TICK, fake.ticks++)[1] = 1;
	fake_ticks(&fake, 1);
	dump = kt_start("exec ktrace-dump -f --format json");
	ASSERT_TRUE(kt_wait_output(&dump, "\"n\":3"));
	kill(dump.pid, SIGINT);
	events = kt_parse_events(kt_finish(&dump).out);
	EXPECT_TRUE(has_ticks(events, 0, 3));
	EXPECT_EQ(at(events, 0, "ts"), at(events, 2, "ts"));
	EXPECT_TRUE(json_is_true(kt_get(json_array_get(events, 1), "restamped")));
	EXPECT_EQ((int64_t)fake.time, at(events, 3, "ts"));
}

TEST(wild_clock_samples_move_nobody_else)
{
	struct fake fake = (emit_prepare(), fake_create(100));
	struct ktrace_clock_sample *born = &fake.header->info.born;
	struct emitter emitter = emit_start("sleep=20");
	uint64_t before, after;
	json_t *event;

	before = kt_now_ns();
	emit_say(&emitter, "request");
	after = kt_now_ns();
	fake.header->info.clock = KTRACE_CLOCK_COUNTER;
	ktrace_host_sample(born);
	born->monotonic -= 10000000;
	born->realtime = 1;
	fake.time = born->counter;
	fake_ticks(&fake, 1);
	event = first_named(kt_dump("-t wall"), "request");
	EXPECT_LE(before - 100000, kt_u64(event, "ts"));
	EXPECT_GE(after + 100000, kt_u64(event, "ts"));
	EXPECT_GT(KT_WAIT_SECONDS, llabs(time(NULL) - kt_int(event, "realtime") / 1000000000));
}

TEST(a_file_of_an_earlier_boot_comes_first)
{
	struct fake old = (emit_prepare(), fake_create(100));
	const struct ktrace_clock_sample born = { 1ULL << 60, 1ULL << 58, 1000000000000000000 };
	json_t *events;

	old.header->boot_id[0] ^= 1;
	old.header->info.clock = KTRACE_CLOCK_COUNTER;
	old.header->info.born = born;
	old.time = born.counter;
	fake_ticks(&old, 2);
	kt_must_run(
		"emit request && ktrace record --snapshot -o raw && ktrace record --snapshot -n 9 -o decoded");
	events = kt_dump("-t wall");
	ASSERT_EQ(4, json_array_size(events));
	EXPECT_TRUE(json_is_true(kt_get(json_array_get(events, 1), "other_boot")));
	EXPECT_GT(1000000, kt_u64(json_array_get(events, 1), "ts") - born.monotonic);
	EXPECT_GT(1000000, kt_u64(json_array_get(events, 1), "realtime") - born.realtime);
	EXPECT_GT((int64_t)kt_now_ns(), at(events, 2, "ts"));
	EXPECT_EQ(NULL, kt_get(json_array_get(events, 2), "restamped"));
	EXPECT_TRUE(has_ticks(kt_dump("raw"), 0, 1));
	EXPECT_TRUE(has_ticks(kt_dump("decoded"), 0, 1));
}

static void scribble(const struct fake *fake, __u64 *random)
{
	static const struct {
		int area;
		size_t bytes;
	} targets[] = {
		{ -1, sizeof(struct ktrace_header) }, { KTRACE_AREA_INDEX, 64 },
		{ KTRACE_AREA_SCHEMAS, 320 },	      { KTRACE_AREA_IDENTITIES, 64 },
		{ KTRACE_AREA_HEADS, 136 },	      { KTRACE_AREA_CPU_RINGS, 16 },
		{ KTRACE_AREA_CPU_RINGS, 65536 },
	};
	const struct ktrace_layout layout = fake->header->info.layout;
	int count;

	for (count = 1 << fake_random(random) % 7; count; count--) {
		size_t i = fake_random(random) % ARRAY_SIZE(targets);
		size_t start = targets[i].area < 0 ? 0 : layout.areas[targets[i].area].offset;

		((__u8 *)fake->header)[start + fake_random(random) % targets[i].bytes] =
			fake_random(random);
	}
}

TEST(a_scribbling_producer_harms_no_other)
{
	struct fake good = (emit_prepare(), fake_create(100));
	size_t size = good.header->info.layout.size;
	__u64 random = 1, first = good.time + 1000;
	int round, i;

	fake_ticks(&good, 1000);
	for (round = 0; round < 300; round++) {
		struct fake bad = fake_create(101);
		const struct ktrace_read_event *event;
		struct ktrace_reader *reader;
		__u64 seen = 0;

		bad.time = first;
		for (i = 0; i < 3000; i++)
			fake_record(&bad, FAKE_TICK + i % 5, i % 5 == 4 ? 0 : SPAN(i));
		scribble(&bad, &random);
		reader = open_live();
		while ((i = ktrace_reader_next(reader, &event)) > 0) {
			ktrace_reader_text(reader, event, NULL);
			if (event->producer->id == 100)
				seen += event->values[0].u == seen &&
					event->ts == first + 1000 * seen;
		}
		ASSERT_EQ(0, i);
		ASSERT_EQ(1000, seen);
		ktrace_reader_free(reader);
		ASSERT_EQ(0, ftruncate(bad.fd, 0));
		fake_close(&bad, size);
	}
}

TEST(many_producers_share_types_and_few_descriptors)
{
	const struct rlimit few = { 64, 64 };
	const struct ktrace_read_event *event;
	struct ktrace_reader *reader;
	__u64 count = 0, start = kt_now_ns() - 1000000000;
	__u32 pid, type = 0;

	emit_prepare();
	for (pid = 1; pid <= 1000; pid++) {
		struct fake fake = fake_create(pid);

		fake.time = fake.header->info.born.monotonic = start + pid - 1;
		fake_ticks(&fake, 10);
		fake_close(&fake, fake.header->info.layout.size);
	}
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &few));
	reader = open_live();
	for (; ktrace_reader_next(reader, &event) > 0; count++) {
		type = count ? type : event->type->index;
		ASSERT_EQ(type, event->type->index);
		ASSERT_EQ(start + 1000 + count, event->ts);
	}
	EXPECT_EQ(10000, count);
}

TEST(options_may_grow)
{
	struct {
		struct ktrace_read_options known;
		uint64_t later;
	} options = { .known.size = sizeof(options) };
	struct ktrace_reader *reader;

	EXPECT_EQ(0, ktrace_reader_new(&reader, &options.known));
	ktrace_reader_free(reader);
	options.later = 1;
	EXPECT_EQ(-E2BIG, ktrace_reader_new(&reader, &options.known));
	options.known.size = offsetof(struct ktrace_read_options, nr_pids);
	EXPECT_EQ(0, ktrace_reader_new(&reader, &options.known));
	ktrace_reader_free(reader);
	options.known.flags = 1U << 31;
	EXPECT_EQ(-EINVAL, ktrace_reader_new(&reader, &options.known));
}

TEST_HARNESS_MAIN
