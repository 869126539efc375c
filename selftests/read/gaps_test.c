// SPDX-License-Identifier: MIT
/* What a trace lacks is said: missing programs and parts, other runs and boots, trigger windows. */
#include <zstd.h>

#include <ktrace/read.h>

#include "common/chunk.h"
#include "read/clock.h"
#include "recording.h"

struct tally {
	uint64_t events;
	uint64_t lost;
	uint64_t other_boot;
	uint64_t breaks;
	uint64_t before_break; /* events before the first */
	uint32_t reason; /* of the last */
	uint64_t first_ts;
	uint64_t last_ts;
	char *missing; /* the last such note */
	char *warnings;
};

static void keep_warning(void *context, const char *message)
{
	struct tally *tally = context;

	tally->warnings = kt_format("%s%s\n", tally->warnings, message);
}

static struct tally read_files(const char *pattern)
{
	struct tally tally = { .missing = "", .warnings = "" };
	const struct ktrace_read_options options = { .size = sizeof(options),
						     .warn = keep_warning,
						     .context = &tally };
	const struct ktrace_read_event *event;
	const struct ktrace_read_note *note;
	struct ktrace_reader *reader;
	const char *path;
	size_t i;

	if (ktrace_reader_new(&reader, &options))
		kt_die("no reader");
	for (path = strtok(kt_must_run("echo %s", pattern), " \n"); path;
	     path = strtok(NULL, " \n")) {
		if (ktrace_reader_add(reader, path))
			kt_die("%s", ktrace_reader_error(reader));
	}
	while (ktrace_reader_next(reader, &event) > 0) {
		tally.events += event->type->kind != KTRACE_READ_LOST;
		tally.lost += event->count;
		tally.other_boot += !!(event->flags & KTRACE_READ_OTHER_BOOT);
		tally.first_ts = tally.first_ts ?: event->ts;
		tally.last_ts = event->ts;
		if (!ktrace_read_is_break(event))
			continue;
		if (!tally.breaks++)
			tally.before_break = tally.events;
		tally.reason = event->reason;
	}
	for (i = 0; (note = ktrace_reader_note(reader, i)); i++) {
		if (note->kind == KTRACE_READ_NOTE_MISSING)
			tally.missing = kt_format("%s", note->text);
	}
	ktrace_reader_free(reader);
	return tally;
}

TEST(a_trace_given_twice_is_read_once)
{
	emit_prepare();
	kt_must_run("ktrace record -o a -- emit tick=5000 && cp a copy && head -c 9000 a > cut");
	EXPECT_EQ(5000, read_files("a ./a").events);
	EXPECT_EQ(5000, read_files("cut a copy").events);
	EXPECT_CONTAINS(read_files("a copy").warnings, "copy is the same trace as a");
	kt_must_run("ktrace merge -o merged a");
	EXPECT_EQ(5000, read_files("a merged").events);
	EXPECT_CONTAINS(read_files("a merged").warnings, "each counts once");
}

TEST(a_missing_part_is_a_break_and_its_events_are_counted)
{
	struct tally whole, holed;

	emit_prepare();
	kt_must_run(
		"ktrace record -o p --rotate 128K -- taskset -c $(cut -d' ' -f39 /proc/self/stat) emit tick=120000");
	whole = read_files("$(ls -r p.*)");
	EXPECT_EQ(120000, whole.events);
	EXPECT_EQ(0, whole.breaks);
	EXPECT_STREQ("", whole.warnings);

	kt_must_run("rm p.002");
	holed = read_files("p.*");
	EXPECT_EQ(120000, holed.events + holed.lost);
	EXPECT_EQ(1, holed.breaks);
	EXPECT_EQ(KTRACE_READ_BREAK_PART, holed.reason);
	EXPECT_STREQ("1 part is missing between p.001 and p.003\n", holed.warnings);
	kt_must_run("rm p.001");
	EXPECT_EQ(0, read_files("p.*").breaks);
}

/* Gives a recording another boot ID, and an earlier date. */
static void move_to_earlier_boot(const char *path)
{
	size_t size;
	char *bytes = kt_read_file(path, &size);
	const struct ktrace_file_header *header = (void *)bytes;
	struct ktrace_chunk *chunk = (void *)(header + 1);
	struct ktrace_item_recording *recording = (void *)((struct ktrace_item *)(chunk + 1) + 1);
	FILE *file = fopen(path, "w");

	recording->boot_id[0] ^= 1;
	recording->began.realtime -= 1000000000000;
	ktrace_chunk_seal(chunk, chunk + 1, header->salt);
	if (!file || fwrite(bytes, size, 1, file) != 1 || fclose(file))
		kt_die("cannot write %s", path);
}

TEST(separate_runs_and_boots_are_marked)
{
	struct tally tally;

	emit_prepare();
	kt_must_run("ktrace record -o a -- emit tick=3 && ktrace record -o b -- emit tick=4");
	kt_must_run("ktrace merge -o both b a");
	EXPECT_CONTAINS(read_files("b a").warnings, "a and b are separate recordings");
	tally = read_files("both");
	EXPECT_EQ(1, tally.breaks);
	EXPECT_EQ(3, tally.before_break);
	EXPECT_EQ(KTRACE_READ_BREAK_RUN, tally.reason);

	move_to_earlier_boot("b");
	tally = read_files("a b");
	EXPECT_CONTAINS(tally.warnings, "b is from another boot or machine than a");
	EXPECT_EQ(4, tally.other_boot);
	EXPECT_EQ(4, tally.before_break);
	EXPECT_EQ(KTRACE_READ_BREAK_BOOT, tally.reason);
}

TEST(windows_have_a_break_between_them_only_where_events_are_left_out)
{
	const char *record = "ktrace record --force --trigger kick --windows all --after 0s";
	struct tally tally;

	emit_prepare();
	kt_must_run("%s --before 0s -- emit kinds sleep=1 kinds sleep=1 kinds", record);
	tally = read_files("trace.ktrace");
	EXPECT_EQ(2, tally.breaks);
	EXPECT_EQ(KTRACE_READ_BREAK_WINDOW, tally.reason);
	kt_must_run("%s --before 1000s -- emit kinds sleep=1 kinds", record);
	EXPECT_EQ(0, read_files("trace.ktrace").breaks);
}

TEST(a_slow_pair_of_events_triggers)
{
	struct kt_result result;
	json_t *events;

	emit_prepare();
	result = kt_run(
		"ktrace record --from submit --to complete --key ms --trigger 'request>900ms' "
		"--before 0s --after 0s -- emit pair tick=5 sleep=1 pair=1000 sleep=1 tick=5");
	EXPECT_CONTAINS(result.err, "triggered: blk:submit took");
	events = kt_dump("trace.ktrace");
	EXPECT_EQ(2, json_array_size(events));
	EXPECT_EQ(1000, kt_int(first_named(events, "complete"), "args.ms"));
}

TEST(every_trigger_is_announced_or_counted)
{
	emit_prepare();
	EXPECT_CONTAINS(kt_run("ktrace record --trigger tick --windows all -- emit tick=25").err,
			"triggered 15 more times");
}

TEST(a_program_that_finds_no_room_is_named)
{
	struct kt_result result;

	emit_prepare();
	result =
		kt_run("ktrace record --buffer 64M -o t -- sh -c 'ulimit -f 64; exec emit tick=1'");
	EXPECT_CONTAINS(result.err, "is not recorded: its rings needed");
	EXPECT_EQ(NULL, strstr(result.err, "did not use libktrace"));
	kt_must_run("ktrace merge -o merged t");
	EXPECT_CONTAINS(read_files("merged").missing, "File too large");
	EXPECT_CONTAINS(read_files("merged").warnings, "merged: emit (pid ");
	EXPECT_STREQ("", kt_run("ktrace record -q -o later -- emit tick=1").err);
	kt_must_run("ktrace clear");
	EXPECT_STREQ("", kt_must_run("find $KTRACE_DIR -name '*.refused'"));
}

TEST(many_programs_fit_a_small_directory)
{
	const int sizes[][2] = { { 64, 10 }, { 1024, 50 } };
	size_t i;

	emit_prepare();
	if (kt_run("unshare -rm true").status)
		SKIP(return, "this user may not mount a small file system");
	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		kt_must_run(
			"unshare -rm sh -c 'mount -t tmpfs -o size=%dm,mode=700 none $KTRACE_DIR; "
			"ktrace record --force -o t -- sh -c \"for i in $(seq -s \" \" %d); do emit tick=3; done\"'",
			sizes[i][0], sizes[i][1]);
		EXPECT_EQ(3ULL * sizes[i][1], read_files("t").events);
	}
}

TEST(a_daemon_is_named_or_with_a_duration_recorded)
{
	struct kt_result result;

	emit_prepare();
	result = kt_run("ktrace record -o cut -- emit tick=1 daemon sleep=3000");
	EXPECT_CONTAINS(result.err, "was still running when the command ended");
	EXPECT_CONTAINS(read_files("cut").missing, "emit (pid ");
	kt_must_run("ktrace record -o whole -d 1000s -- emit tick=1 daemon sleep=300 tick=2");
	EXPECT_EQ(3, read_files("whole").events);
	EXPECT_STREQ("", read_files("whole").missing);
}

TEST(a_program_of_another_user_is_named)
{
	emit_prepare();
	if (geteuid())
		SKIP(return, "only root can run a program as another user");
	kt_must_run("chmod 755 . && cp $(command -v emit) .");
	kt_must_run("ktrace record -o t -- setpriv --reuid 65534 ./emit tick=1");
	EXPECT_CONTAINS(read_files("t").missing, "ran as user 65534");
}

TEST(a_program_whose_environment_was_cleared_is_named)
{
	emit_prepare();
	if (!access("/dev/ktrace", R_OK | W_OK))
		SKIP(return, "this machine has the module, which needs no environment");
	kt_must_run("ktrace record -o t -- env -i $(command -v emit) tick=1 sleep=3000");
	EXPECT_CONTAINS(read_files("t").missing, "started without KTRACE_DIR");
}

TEST(a_program_that_a_thread_starts_with_another_directory_is_named)
{
	emit_prepare();
	kt_write_file("run.py", "import os, subprocess, threading\n"
				"os.environ['KTRACE_DIR'] = 'other'\n"
				"words = ['emit', 'tick=1', 'sleep=3000']\n"
				"threading.Thread(target=subprocess.run, args=[words]).start()\n");
	kt_must_run("ktrace record -o t -- python3 run.py");
	EXPECT_CONTAINS(read_files("t").missing, "another directory than the recorder's");
}

TEST(a_relative_directory_holds_wherever_the_command_goes)
{
	emit_prepare();
	kt_must_run(
		"mkdir sub; KTRACE_DIR=rings ktrace record -o t -- sh -c 'cd sub; emit tick=3'");
	EXPECT_EQ(3, read_files("t").events);
}

TEST(a_late_program_does_not_make_the_private_directory_again)
{
	char *dir;

	emit_prepare();
	if (!access("/dev/ktrace", R_OK | W_OK))
		SKIP(return, "this machine has the module, which needs no directory");
	dir = kt_must_run("env -u KTRACE_DIR ktrace record -o t -- sh -c 'printf %%s $KTRACE_DIR'");
	kt_must_run("KTRACE_DIR=%s emit tick=1", dir);
	EXPECT_NE(0, access(dir, F_OK));
}

/* A large environment prolongs each exec. None of them is recorded, so only that speaks for them. */
TEST(a_program_that_is_just_starting_has_not_lost_its_environment)
{
	emit_prepare();
	kt_write_file(
		"run",
		"export KTRACE_DEVICE=/dev/null $(seq -f V%g=1 10000)\n"
		"for i in $(seq 100); do for j in 1 2 3 4; do emit tick=1 & done; wait; done\n");
	kt_must_run("ktrace record -o t -- sh run");
	EXPECT_STREQ("", read_files("t").missing);
}

TEST(ended_programs_give_back_the_room_that_they_did_not_use)
{
	emit_prepare();
	if (kt_run("unshare -rm true").status)
		SKIP(return, "this user may not mount a small file system");
	kt_write_file("run",
		      "mount -t tmpfs -o size=1g,mode=700 none $KTRACE_DIR\n"
		      "ktrace record -o t -- sh -c 'for i in 1 2 3 4 5; do emit tick=3; done; "
		      "while [ $(du -sk $KTRACE_DIR | cut -f1) -gt 2048 ]; do sleep 0.1; done'\n"
		      "ktrace-dump | grep -c tick\n");
	EXPECT_STREQ("15\n", kt_must_run("unshare -rm sh -e run"));
}

TEST(an_empty_recording_names_its_cause)
{
	emit_prepare();
	kt_must_run("echo 'int main(void) { return 0; }' | cc -pg -xc - -o profiled");
	EXPECT_CONTAINS(kt_run("ktrace record -- ./profiled").err, "link it with libktrace-func");
	EXPECT_CONTAINS(kt_run("ktrace record -- sh -c 'true; ./profiled 1'").err,
			"./profiled was");
	EXPECT_EQ(NULL, strstr(kt_run("KTRACE_BACKENDS=log ktrace record -- emit tick=1").err,
			       "did not use libktrace"));
}

TEST(a_time_namespace_changes_no_time)
{
	struct tally tally;

	emit_prepare();
	if (kt_run("unshare -rTf --monotonic 5000 true").status)
		SKIP(return, "this user may not make a time namespace");
	kt_must_run("unshare -rTf --monotonic 5000 ktrace record -o inside -- emit tick=1");
	kt_must_run("ktrace record -o outside -- emit tick=1");
	tally = read_files("inside outside");
	EXPECT_EQ(2, tally.events);
	EXPECT_GT(1000e9, (double)(tally.last_ts - tally.first_ts));
}

/* The machine is awake for 10 s, and sleeps for 100 s of the counter's. */
TEST(durations_hold_around_a_suspend)
{
	const __u64 second = 1000000000;
	struct ktrace_clock clock = { .rate = 1ULL << KTRACE_CLOCK_SHIFT };
	struct ktrace_clock_sample reset = { 5, 12 * second, 0 };

	ktrace_clock_add(&clock, &(struct ktrace_clock_sample){ second, second, 0 });
	ktrace_clock_add(&clock, &(struct ktrace_clock_sample){ 111 * second, 11 * second, 0 });
	EXPECT_EQ(3 * second, ktrace_clock_convert(&clock, 3 * second));
	EXPECT_EQ(9 * second, ktrace_clock_convert(&clock, 109 * second));
	EXPECT_EQ(9 * second + 52, ktrace_clock_convert(&clock, 109 * second + 52));
	EXPECT_FALSE(clock.has_guessed);
	EXPECT_EQ(112 * second, reset.counter + ktrace_clock_lag(&clock, &reset));
	ktrace_clock_clear(&clock);
}

static void put_compressed(FILE *file, __u32 salt, const void *payload, size_t size)
{
	static char stored[1 << 20];
	struct ktrace_chunk chunk = { .type = KTRACE_CHUNK_META,
				      .flags = KTRACE_CHUNK_ZSTD,
				      .expanded = size };

	chunk.stored = ZSTD_compress(stored, sizeof(stored), payload, size, 1);
	ktrace_chunk_seal(&chunk, stored, salt);
	fwrite(&chunk, sizeof(chunk), 1, file);
	fwrite(stored, chunk.stored, 1, file);
}

/* Each of many producers has one thread, with the highest index, or a megabyte of symbols. */
static void write_swollen(const char *path, bool by_symbols)
{
	static char payload[2 << 20], zeros[1 << 20];
	FILE *file = fopen(path, "w");
	struct ktrace_file_header header;
	__u32 i;

	ktrace_file_header_init(&header);
	fwrite(&header, sizeof(header), 1, file);
	for (i = 0; i < 200; i++) {
		const struct ktrace_item_producer producer = { .producer = i };
		const struct ktrace_item_identity thread = { .producer = i, .index = 65535 };
		const struct ktrace_item_blob blob = { i, KTRACE_BLOB_SYMBOLS, 0 };
		const struct ktrace_item first = { KTRACE_ITEM_PRODUCER, sizeof(producer), 2 };
		struct ktrace_item second = { KTRACE_ITEM_IDENTITY, sizeof(thread), 0 };

		if (by_symbols)
			second = (struct ktrace_item){ KTRACE_ITEM_BLOB, sizeof(blob),
						       sizeof(zeros) };
		ktrace_item_write(payload, &first, &producer, zeros);
		ktrace_item_write(payload + ktrace_item_size(&first), &second,
				  by_symbols ? (const void *)&blob : &thread, zeros);
		put_compressed(file, header.salt, payload,
			       ktrace_item_size(&first) + ktrace_item_size(&second));
	}
	fclose(file);
}

TEST(a_small_file_cannot_take_much_memory)
{
	int by_symbols;

	emit_prepare();
	for (by_symbols = 0; by_symbols < 2; by_symbols++) {
		struct kt_result result;

		write_swollen("swollen", by_symbols);
		result = kt_run("ktrace-dump swollen");
		EXPECT_EQ(1, result.status);
		EXPECT_CONTAINS(result.err, "more memory than the limit, which is 64 MiB");
	}
}

TEST_HARNESS_MAIN
