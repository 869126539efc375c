// SPDX-License-Identifier: MIT
/* ktrace-test: cross */
/* Programs and files of one architecture, with the tools of the other. */
#include "../safety/tally.h"
#include "../write/store.h"

#define SHAPES "selftests/arm64/progs/shapes"
#define NR_SHAPES (100 * 17)

/* qemu-user has no rseq, so its programs write to the spare rings. */
static char *emulated(const char *options, const char *program)
{
	return kt_format("qemu-aarch64 %s -L %s %s/%s", options, kt_build_path("arm64/system"),
			 kt_build_path("arm64"), program);
}

static char *record_here(const char *command)
{
	char *path = kt_format("%s/trace", kt_temp_dir());

	kt_must_run("ktrace record -q -z -o %s -- %s", path, command);
	return path;
}

/* Without what differs from run to run. */
static json_t *contents(const char *path)
{
	static const char *const kept[] = { "kind", "category", "name", "args", "text" };
	json_t *events = kt_dump("%s", path), *all = json_array(), *event;
	size_t i, key;

	json_array_foreach(events, i, event) {
		for (key = 0; key < sizeof(kept) / sizeof(*kept); key++)
			json_array_append(all, kt_get(event, kept[key]) ?: json_null());
	}
	if (i != NR_SHAPES)
		kt_die("%s has %zu events", path, i);
	return all;
}

static bool is_what_the_host_records(const char *path)
{
	return json_equal(contents(path), contents(record_here(kt_build_path(SHAPES))));
}

static bool reads_alike_on_both(const char *path)
{
	return !strcmp(kt_must_run("ktrace dump --format json %s", path),
		       kt_must_run("%s dump --format json %s", emulated("", "ktrace"), path));
}

TEST(a_file_of_the_hosts_reads_on_arm64)
{
	char *path = record_here(kt_build_path(SHAPES));

	EXPECT_EQ(NR_SHAPES, json_array_size(kt_dump("%s", path)));
	EXPECT_TRUE(reads_alike_on_both(path));
}

TEST(a_file_from_an_arm64_kernel_reads_on_the_host)
{
	char *kept = kt_temp_dir(), *build = kt_build_path("arm64");
	char *path = kt_format("%s/trace", kept);

	kt_must_run("cd %s && python3 -B %s -k 6.12-arm64 --build . --keep %s -- "
		    "./ktrace record -q -o /run/guest/share/trace -- " SHAPES,
		    build, kt_source_path("selftests/guest/guest.py"), kept);
	EXPECT_TRUE(is_what_the_host_records(path));
	EXPECT_TRUE(reads_alike_on_both(path));
}

TEST(spare_rings_hold_every_shape_also_with_64_kib_pages)
{
	static const char *const options[] = { "", "-p 65536" };
	size_t i;

	for (i = 0; i < 2; i++) {
		char *path = kt_format("%s/trace", kt_temp_dir());

		use_fresh_store();
		kt_must_run("%s", emulated(options[i], SHAPES));
		kt_must_run("%s record -q --snapshot -o %s", emulated(options[i], "ktrace"), path);
		EXPECT_TRUE(is_what_the_host_records(path));
	}
}

/* What the emulated program's mode printed. */
static char *storm(const char *mode)
{
	use_fresh_store();
	return kt_must_run("%s %s", emulated("", "selftests/safety/progs/storm"), mode);
}

TEST(many_threads_each_find_a_spare_ring)
{
	struct tally *tally;

	storm("crowd 2000");
	tally = tally_ticks();
	EXPECT_EQ(64 * 2000, tally->ticks + tally->lost);
	EXPECT_EQ(tally->ticks, tally->from_spares);
}

TEST(a_signal_handler_emits_while_its_thread_holds_a_spare_ring)
{
	uint64_t thread, handler;
	struct tally *tally;

	ASSERT_EQ(2, sscanf(storm("signals 500"), "%lu %lu", &thread, &handler));
	tally = tally_ticks();
	EXPECT_EQ(3 * (thread + handler), tally->ticks + tally->others + tally->lost);
}

TEST_HARNESS_MAIN
