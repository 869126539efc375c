// SPDX-License-Identifier: MIT
/* Trace files: old ones, damaged ones, foreign ones, and those written from decoded events. */
#include <sched.h>

#include "fake.h"
#include "read/source.h"
#include "read/file/encoder.h"
#include "record/writer.h"
#include "recording.h"

struct image {
	char *data;
	size_t size;
};

static struct image load(const char *path)
{
	struct image image;

	image.data = kt_read_file(path, &image.size);
	return image;
}

static void save(const char *path, const void *data, size_t size)
{
	/* Some file systems flush a file that is truncated. */
	FILE *file = (unlink(path), fopen(path, "w"));

	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		kt_die("cannot write %s", path);
}

/* The offset of the chunk of @type that has @skip others of that type before it, or 0. */
static size_t find_chunk(const struct image *image, int type, int skip, struct ktrace_chunk *chunk)
{
	size_t at;

	for (at = sizeof(struct ktrace_file_header); at < image->size;
	     at += sizeof(*chunk) + chunk->stored) {
		memcpy(chunk, image->data + at, sizeof(*chunk));
		if ((!type || chunk->type == type) && !skip--)
			return at;
	}
	return 0;
}

static void reseal(const struct image *image, size_t at, struct ktrace_chunk *chunk)
{
	ktrace_chunk_seal(chunk, image->data + at + sizeof(*chunk),
			  ((struct ktrace_file_header *)image->data)->salt);
	memcpy(image->data + at, chunk, sizeof(*chunk));
}

struct count {
	uint64_t events;
	uint64_t lost;
	uint64_t warnings;
};

static void count_warning(void *count, const char *message)
{
	((struct count *)count)->warnings++;
}

static struct count count_file(const char *path)
{
	struct count count = { 0 };
	const struct ktrace_read_options options = { .size = sizeof(options),
						     .warn = count_warning,
						     .context = &count };
	const struct ktrace_read_event *event;
	struct ktrace_reader *reader;
	int result = ktrace_reader_new(&reader, &options) ?: ktrace_reader_add(reader, path);

	while (result >= 0 && (result = ktrace_reader_next(reader, &event)) > 0) {
		ktrace_reader_text(reader, event, NULL);
		count.events += event->type->kind != KTRACE_READ_LOST;
		count.lost += event->count;
	}
	if (result)
		kt_die("%s", ktrace_reader_error(reader));
	ktrace_reader_free(reader);
	return count;
}

/* On one CPU, so that one ring's running count spans all chunks. */
static struct image record_ticks(void)
{
	struct emitter recorded = { 0 };

	emit_prepare();
	recorded.process = kt_start("exec ktrace record -o trace -- taskset -c %d emit",
				    sched_getcpu());
	/* After the recorder's first look, every chunk starts with a mark. */
	emit_say(&recorded, "tick=1");
	if (!KT_WAIT_FOR(strstr(kt_run("ktrace-dump trace").out, "tick")))
		kt_die("the first tick is not recorded");
	emit_say(&recorded, "tick=299999");
	if (kt_finish(&recorded.process).status)
		kt_die("the recorder failed");
	return load("trace");
}

TEST(files_of_format_1_open_for_ever)
{
	static const char *const names[] = { "raw", "decoded", "compressed", "kernel" };
	size_t i, j;

	for (i = 0; i < ARRAY_SIZE(names); i++) {
		char *path = kt_source_path(kt_format("selftests/read/format1/%s", names[i]));
		json_t *expected = kt_parse_events(kt_read_file(kt_format("%s.json", path), NULL));
		struct kt_result result = kt_run("ktrace-dump -t wall --format json %s.ktrace",
						 path);
		json_t *events = kt_parse_events(result.out), *event, *value;
		const char *key;

		EXPECT_STREQ("", result.err);
		ASSERT_EQ(json_array_size(expected), json_array_size(events));
		json_array_foreach(expected, j, event) {
			json_object_foreach(event, key, value) {
				EXPECT_TRUE(json_equal(
					value, json_object_get(json_array_get(events, j), key)))
				TH_LOG("%s: '%s' of event %zu has changed", names[i], key, j);
			}
		}
	}
}

TEST(a_script_that_follows_the_manual_agrees)
{
	emit_prepare();
	kt_must_run("ktrace record -o trace -- emit tick=5000 kinds");
	EXPECT_STREQ(kt_must_run("ktrace-dump --format qemu -e tick trace"),
		     kt_must_run("python3 -B %s trace | grep '^tick '",
				 kt_source_path("Documentation/samples/reader/records.py")));
}

TEST(a_damaged_chunk_costs_only_itself)
{
	struct image image = record_ticks();
	struct ktrace_chunk chunk;
	struct count count;
	size_t at, part;
	int n;

	for (n = 0; (at = find_chunk(&image, 0, n, &chunk)); n++) {
		for (part = 0; part < 2; part++) {
			size_t byte = at + (part ? sizeof(chunk) + chunk.stored - 1 : 9);

			image.data[byte] ^= 0x40;
			save("damaged", image.data, image.size);
			image.data[byte] ^= 0x40;
			count = count_file("damaged");
			EXPECT_LE(1, count.warnings);
			EXPECT_LE(300000 - (chunk.type == KTRACE_CHUNK_DATA ? chunk.stored / 4 : 0),
				  count.events);
		}
	}

	/* Where bytes are missing, too. The running counts tell how many events went with them. */
	for (n = 0; (at = find_chunk(&image, KTRACE_CHUNK_DATA, n, &chunk)) < image.size / 3; n++)
		ASSERT_NE(0, at);
	ASSERT_LT(200, chunk.stored);
	memmove(image.data + at + 100, image.data + at + 150, image.size - at - 150);
	save("damaged", image.data, image.size - 50);
	count = count_file("damaged");
	EXPECT_EQ(300000, count.events + count.lost);
	EXPECT_GE(chunk.stored / 4, count.lost);
	EXPECT_CONTAINS(kt_run("cat damaged | ktrace-dump -e none -").err,
			kt_format("damaged bytes at offset %zu", at));
}

TEST(a_file_that_is_cut_anywhere_opens)
{
	struct image image = load(kt_source_path("selftests/read/format1/raw.ktrace"));
	uint64_t events = 0;
	size_t size;

	emit_prepare();
	for (size = sizeof(struct ktrace_file_header); size < image.size; size += 1 + size / 64) {
		struct count count = (save("cut", image.data, size), count_file("cut"));

		ASSERT_EQ(1, count.warnings);
		ASSERT_LE(events, count.events);
		events = count.events;
	}
}

TEST(unknown_chunks_and_items_are_skipped)
{
	struct image image = record_ticks();
	struct ktrace_chunk chunk;
	size_t at = find_chunk(&image, KTRACE_CHUNK_META, 1, &chunk);
	struct count count;

	chunk.type = 999;
	reseal(&image, at, &chunk);
	at = find_chunk(&image, KTRACE_CHUNK_DATA, 2, &chunk);
	memcpy(image.data + at + sizeof(chunk), &(__u16){ 999 }, 2);
	reseal(&image, at, &chunk);
	save("newer", image.data, image.size);
	count = count_file("newer");
	EXPECT_EQ(300000, count.events);
	EXPECT_EQ(0, count.warnings);
}

/* With the checksums put right, so that the bytes reach the decoder. */
TEST(scribbled_items_do_no_harm)
{
	struct image images[3];
	__u64 random = 1;
	int round, n;

	emit_prepare();
	kt_must_run(
		"ktrace record -o raw -- emit tick=20 kinds values=9 && ktrace record -n 99 -o decoded -- emit tick=20 kinds values=9");
	images[0] = load("raw");
	images[1] = load("decoded");
	images[2] = load(kt_source_path("selftests/read/format1/kernel.ktrace"));
	for (round = 0; round < 2250; round++) {
		struct image image = images[round % 3];
		struct ktrace_chunk chunk;
		size_t at;

		image.data = memcpy(malloc(image.size), image.data, image.size);
		for (n = 0; (at = find_chunk(&image, 0, n, &chunk)); n++) {
			while (chunk.stored && fake_random(&random) % 3)
				image.data[at + sizeof(chunk) +
					   fake_random(&random) % chunk.stored] =
					(char)fake_random(&random);
			reseal(&image, at, &chunk);
		}
		save("scribbled", image.data, image.size);
		ASSERT_GT(100000, count_file("scribbled").events);
		free(image.data);
	}
}

TEST(a_window_reads_as_in_the_whole)
{
	json_t *requests;
	uint64_t from, to;

	emit_prepare();
	kt_must_run(
		"ktrace record -o trace -- emit tick=150000 sleep=200 request tick=500 sleep=99 tick=500 request tick=150000");
	requests = kt_dump("-e request trace");
	from = kt_u64(json_array_get(requests, 1), "ts") + 1;
	to = kt_u64(json_array_get(requests, 2), "ts") - 1;
	EXPECT_STREQ(kt_must_run("ktrace-dump trace | sed -n 150003,151002p"),
		     kt_must_run("ktrace-dump --since %luns --until %luns trace", from, to));
}

TEST(foreign_files_are_named)
{
	static const char *const cases[][2] = {
		{ ": > file", "it is empty" },
		{ "echo hello > file", "it is text" },
		{ "cp /bin/sh file", "ELF" },
		{ "gzip < trace > file", "gzip" },
		{ "head -c 12 trace > file", "cut short" },
		{ "(head -c 8 trace; printf '\\2'; tail -c +10 trace) > file", "format version 2" },
	};
	size_t i;

	emit_prepare();
	kt_must_run("ktrace record -o trace -- emit tick=1");
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kt_result result = kt_run("%s; ktrace-dump file", cases[i][0]);

		EXPECT_EQ(1, result.status);
		EXPECT_CONTAINS(result.err, "file: ");
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
	EXPECT_CONTAINS(kt_run("cat trace trace | ktrace-dump -").err, "a second trace");
}

TEST(decoded_events_survive_a_file)
{
	struct ktrace_writer_config config = { .compression = 3 };
	const struct ktrace_read_event *event;
	struct ktrace_encoder *encoder;
	struct ktrace_reader *reader;
	struct ktrace_writer *writer;

	emit_prepare();
	kt_must_run(
		"KTRACE_BUFFER=64K KTRACE_INSTANCE=vm emit tick=20000 kinds values=9000 fork=2 && emit stress=500");
	kt_must_run("ktrace record --snapshot -o trace");
	config.fd = creat("copy", 0600);
	ASSERT_EQ(0, ktrace_reader_new(&reader, NULL));
	ASSERT_EQ(0, ktrace_reader_add(reader, "trace"));
	ASSERT_EQ(0, ktrace_writer_new(&writer, &config));
	encoder = ktrace_encoder_new(ktrace_writer_sink(writer), ktrace_reader_catalog(reader));
	while (ktrace_reader_next(reader, &event) > 0)
		ASSERT_EQ(0, ktrace_encoder_append(encoder, event));
	EXPECT_TRUE(ktrace_reader_progress(reader) == 1);
	ASSERT_EQ(0, ktrace_encoder_flush(encoder));
	ASSERT_EQ(0, ktrace_writer_end(writer));
	EXPECT_LT(8000, count_lines("copy"));
	EXPECT_EQ(0, strcmp(kt_must_run("ktrace-dump -t wall --format json trace"),
			    kt_must_run("ktrace-dump -t wall --format json copy")));
}

/* Ten events of one program, 100 ns apart. Those from @late on are 1 ns later. */
static void write_ticks(const char *path, int late)
{
	const struct ktrace_writer_config config = { .fd = creat(path, 0600) };
	const struct ktrace_read_producer program = { .id = 1, .pid = 10 };
	const struct ktrace_read_type tick = { .category = "misc", .name = "tick" };
	struct ktrace_read_event event = { .comm = "", .pid = 10, .tid = 10, .vcpu = -1 };
	struct ktrace_encoder *encoder;
	struct ktrace_writer *writer;
	int i;

	if (ktrace_writer_new(&writer, &config))
		kt_die("cannot write %s", path);
	encoder = ktrace_encoder_new(ktrace_writer_sink(writer), NULL);
	event.type = ktrace_catalog_type(ktrace_encoder_catalog(encoder), &tick);
	event.producer = ktrace_catalog_producer(ktrace_encoder_catalog(encoder), &program);
	for (i = 0; i < 10; i++) {
		event.ts = 1000 + 100 * i + (i >= late);
		ktrace_encoder_append(encoder, &event);
	}
	if (ktrace_encoder_flush(encoder) || ktrace_writer_end(writer))
		kt_die("cannot write %s", path);
	ktrace_encoder_free(encoder);
	ktrace_writer_free(writer);
	close(config.fd);
}

/* A program's own file and a recording each round the counter in their own way. */
TEST(events_count_once_only_if_all_their_times_agree)
{
	const char *warnings;

	emit_prepare();
	write_ticks("a", 10);
	write_ticks("equal", 10);
	write_ticks("rounded", 7);
	EXPECT_CONTAINS(kt_run("ktrace-dump a equal").err, "each counts once");
	warnings = kt_run("ktrace-dump a rounded").err;
	EXPECT_CONTAINS(warnings, "may count twice");
	EXPECT_EQ(NULL, strstr(warnings, "counts once"));
}

TEST_HARNESS_MAIN
