// SPDX-License-Identifier: MIT
/* The kernel's records in a trace file, made up here. timeline/kernel_test.c records real ones. */
#include <fcntl.h>

#include "harness.h"
#include "read/file/encoder.h"
#include "read/file/kernel_runs.h"
#include "record/kernel/ended.h"
#include "record/writer.h"

#define START 5000000000ULL
#define EXIT_ID 7
#define UNUSED_ID 8

static const char exit_format[] =
	"name: kvm_exit\nID: 7\nformat:\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	"\tfield:unsigned int why;\toffset:8;\tsize:4;\tsigned:0;\n"
	"\tfield:__data_loc char[] text;\toffset:12;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"%s\", __print_symbolic(REC->why, { 1, \"door\" }, { 2, \"window\" })\n";
static const char unused_format[] = "name: never_happens\nID: 8\nformat:\n";

#define ENTRY(type, delta) ((delta) << 5 | (type))
/* A record of 5 words, whose text is "abc". */
#define RECORD(id, flags, tid, why) (id) | (flags) << 16, (tid), (why), 4 << 16 | 16, 0x636261

/* clang-format off */
static const __u32 three_records[] = {
	ENTRY(5, 10), RECORD(EXIT_ID, 0, 101, 1),
	ENTRY(KTRACE_ENTRY_PADDING, 5), 8, 0,
	ENTRY(KTRACE_ENTRY_TIME_EXTEND, 5), 1,
	ENTRY(KTRACE_ENTRY_LONG_RECORD, 0), 24, RECORD(EXIT_ID, 0x08, 101, 2),
	ENTRY(5, 1), RECORD(EXIT_ID, 0, 101, 3),
};
/* clang-format on */
static const __u32 one_record[] = { ENTRY(5, 0), RECORD(EXIT_ID, 0, 0, 1) };
static const __u32 unknown_record[] = { ENTRY(5, 0), RECORD(99, 0, 0, 1) };

struct trace {
	struct ktrace_writer *writer;
	struct ktrace_encoder *encoder;
	struct ktrace_kernel_run run; /* for its thread */
	struct ktrace_buffer bytes;
	struct ktrace_uses uses;
	struct ktrace_item_events item;
	int parts;
};

static void must(int error)
{
	if (error)
		kt_die("%s", strerror(-error));
}

static int open_part(void *trace)
{
	return open(kt_format("trace.%d", ++((struct trace *)trace)->parts),
		    O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

static void start(struct trace *trace)
{
	struct ktrace_writer_config config = { .limit = KTRACE_WRITER_MIN_LIMIT,
					       .rotate = open_part,
					       .context = trace };
	const struct ktrace_read_producer vm = { .pid = 100, .comm = "vmm", .instance = "shop" };

	*trace = (struct trace){ .run.thread = { .comm = "vcpu3", .pid = 100, .vcpu = 3 } };
	if (chdir(kt_temp_dir()))
		kt_die("cannot enter a new folder");
	config.fd = open_part(trace);
	must(ktrace_writer_new(&trace->writer, &config));
	trace->encoder = ktrace_encoder_new(ktrace_writer_sink(trace->writer), NULL);
	trace->run.producer = ktrace_catalog_producer(ktrace_encoder_catalog(trace->encoder), &vm);
	must(ktrace_encoder_format(trace->encoder, EXIT_ID, "kvm", exit_format,
				   strlen(exit_format)));
	must(ktrace_encoder_format(trace->encoder, UNUSED_ID, "kvm", unused_format,
				   strlen(unused_format)));
}

static void add_run(struct trace *trace, __u64 time, const void *entries, size_t size)
{
	trace->item.first = trace->item.first ?: time;
	trace->item.last = time + (1 << 28);
	trace->run.entries = (struct ktrace_kernel_entries){ entries, (__u8 *)entries + size,
							     time };
	must(ktrace_kernel_run_put(&trace->bytes, trace->item.first, &trace->run));
	must(ktrace_uses_add(&trace->uses, KTRACE_USES_FORMAT(EXIT_ID)));
	if (trace->run.producer)
		must(ktrace_encoder_use_origin(trace->encoder, &trace->uses, trace->run.producer));
}

static void send(struct trace *trace, __u32 cpu, __u32 count)
{
	trace->item.stream = cpu;
	trace->item.count = count;
	must(ktrace_encoder_put_kernel(trace->encoder, &trace->item, &trace->bytes, &trace->uses));
	trace->item.first = 0;
	trace->bytes.length = 0;
}

static void end(struct trace *trace)
{
	must(ktrace_encoder_flush(trace->encoder) ?: ktrace_writer_end(trace->writer));
}

TEST(records_are_decoded_with_their_thread_and_merged_by_time)
{
	struct ktrace_read_event loss = { .ts = START + 15, .comm = "", .cpu = 1, .count = 4 };
	json_t *events, *event;
	struct trace trace;

	start(&trace);
	add_run(&trace, START, three_records, sizeof(three_records));
	send(&trace, 0, 3);
	trace.run = (struct ktrace_kernel_run){ .thread.vcpu = -1 };
	add_run(&trace, START + 15, one_record, sizeof(one_record));
	send(&trace, 1, 1);
	loss.type = ktrace_catalog_lost(ktrace_encoder_catalog(trace.encoder), KTRACE_READ_KERNEL);
	must(ktrace_encoder_put(trace.encoder, 1, &loss));
	end(&trace);

	events = kt_dump("trace.1");
	ASSERT_EQ(5, json_array_size(events));
	event = json_array_get(events, 0);
	EXPECT_EQ(START + 10, kt_u64(event, "ts"));
	EXPECT_STREQ("door", kt_string(event, "args.reason_name"));
	EXPECT_STREQ("abc", kt_string(event, "args.text"));
	EXPECT_STREQ("vcpu3", kt_string(event, "comm"));
	EXPECT_STREQ("shop", kt_string(event, "instance"));
	EXPECT_EQ(100, kt_int(event, "pid"));
	EXPECT_EQ(101, kt_int(event, "tid"));
	EXPECT_EQ(3, kt_int(event, "vcpu"));
	EXPECT_EQ(4, kt_int(json_array_get(events, 1), "count"));
	event = json_array_get(events, 2);
	EXPECT_STREQ("<idle>", kt_string(event, "comm"));
	EXPECT_EQ(1, kt_int(event, "cpu"));
	EXPECT_EQ(NULL, json_object_get(event, "instance"));
	event = json_array_get(events, 3);
	EXPECT_EQ(START + 20 + (1 << 27), kt_u64(event, "ts"));
	EXPECT_STREQ("window", kt_string(event, "args.reason_name"));
	EXPECT_EQ(1, kt_run("grep -q never_happens trace.1").status);
}

TEST(a_run_names_its_thread_for_the_rest_of_the_item)
{
	/* clang-format off */
	static const __u32 mixed[] = {
		ENTRY(5, 1), RECORD(EXIT_ID, 0, 102, 1),
		ENTRY(5, 1), RECORD(EXIT_ID, 0, 101, 1),
		ENTRY(5, 1), RECORD(EXIT_ID, 0, 101 + KTRACE_KERNEL_SLOTS, 1),
	};
	/* clang-format on */
	struct trace trace;

	start(&trace);
	add_run(&trace, START, three_records, sizeof(three_records));
	trace.run.thread = (struct ktrace_known_thread){ .comm = "io", .pid = 100, .vcpu = -1 };
	add_run(&trace, START + (1 << 28), mixed, sizeof(mixed));
	send(&trace, 0, 6);
	add_run(&trace, START + (2 << 28), mixed, sizeof(mixed));
	send(&trace, 0, 3);
	end(&trace);

	EXPECT_STREQ(
		"101:vcpu3,101:vcpu3,101:vcpu3,102:io,101:vcpu3,102:io\n",
		kt_must_run(
			"ktrace query --format csv \"select tid || ':' || comm from events "
			"where name = 'kvm_exit'\" trace.1 | tr -d '\\r\"' | sed 1d | paste -sd,"));
	EXPECT_EQ(3, json_array_size(kt_select(
			     kt_parse_events(kt_run("ktrace-dump --format json trace.1").out),
			     "kind", "lost")));
}

TEST(each_rotated_part_reads_alone)
{
	struct trace trace;
	int i;

	start(&trace);
	for (i = 0; i < 3000; i++) {
		add_run(&trace, START + ((__u64)i << 28), three_records, sizeof(three_records));
		if (i % 100 == 99)
			send(&trace, 0, 300);
	}
	end(&trace);
	ASSERT_LT(2, trace.parts);
	EXPECT_STREQ("9000\n",
		     kt_must_run("for part in trace.*; do ktrace-dump --format json $part; done | "
				 "grep vcpu3 | grep shop | grep -c reason_name"));
}

TEST(records_that_make_no_sense_are_counted_as_lost)
{
	struct kt_result result;
	json_t *events, *losses;
	struct trace trace;

	start(&trace);
	add_run(&trace, START, unknown_record, sizeof(unknown_record));
	add_run(&trace, START, three_records, sizeof(three_records) - 4);
	add_run(&trace, START + (1 << 28), one_record, sizeof(one_record));
	send(&trace, 0, 5);
	add_run(&trace, START + (2 << 28), one_record, sizeof(one_record));
	send(&trace, 0, 1);
	end(&trace);

	result = kt_run("ktrace-dump --format json trace.1");
	EXPECT_CONTAINS(result.err, "has damaged events");
	events = kt_parse_events(result.out);
	losses = kt_select(events, "kind", "lost");
	EXPECT_EQ(3, json_array_size(kt_select(events, "name", "kvm_exit")));
	ASSERT_EQ(2, json_array_size(losses));
	EXPECT_EQ(1, kt_int(json_array_get(losses, 0), "count"));
	EXPECT_EQ(2, kt_int(json_array_get(losses, 1), "count"));
}

TEST(a_recording_forgets_threads_some_time_after_their_end)
{
	struct ktrace_map threads = { 0 };
	size_t due = 0, most = 0;
	__u32 tid;

	ktrace_threads_get(&threads, getpid())->pid = 1;
	for (tid = KTRACE_MAX_THREADS - 100000; tid < KTRACE_MAX_THREADS; tid++) {
		ktrace_threads_get(&threads, tid);
		ktrace_threads_forget_ended(&threads, &due);
		ASSERT_NE(NULL, ktrace_map_get(&threads, tid));
		most = ktrace_max(most, threads.count);
	}
	EXPECT_GT(20000, most);
	EXPECT_EQ(1, ktrace_threads_get(&threads, getpid())->pid);
	ktrace_map_clear(&threads, free);
}

TEST_HARNESS_MAIN
