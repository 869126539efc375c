// SPDX-License-Identifier: MIT
/* The freestanding recorder and its decoder, with a process in the place of a guest. */
#include <elf.h>
#include <sys/stat.h>

#include <ktrace/guest.h>

#include "common/guest_buffer.h"
#include "decode.h"

#define SUBJECT kt_build_path("selftests/freestanding/progs/subject")

static char *build_with(const char *compiler)
{
	char *program = kt_format("%s/subject", kt_temp_dir());

	kt_must_run("%s -O2 -g -I%s -c -o %s.o %s && gcc -pthread -o %s %s.o %s", compiler,
		    kt_source_path("include"), program,
		    kt_source_path("selftests/freestanding/progs/subject.c"), program, program,
		    kt_build_path("libktrace-guest.a"));
	return program;
}

/* Returns the buffer's path. Its dump has ".dump" added. */
static char *play(const char *program, const char *scenario, unsigned flags, unsigned ring_kib)
{
	char *path = kt_format("%s/buffer", kt_temp_dir());

	kt_must_run("%s %s %s %u %u %s.dump", program, scenario, path, flags, ring_kib, path);
	return path;
}

static void patch(const char *path, off_t offset, const void *data, size_t size)
{
	if (pwrite(open(path, O_WRONLY | O_CREAT, 0600), data, size, offset) != (ssize_t)size)
		kt_die("cannot write %s", path);
}

static struct ktrace_guest_header header_of(const char *path)
{
	return *(struct ktrace_guest_header *)kt_read_file(path, NULL);
}

TEST(it_needs_nothing_from_outside)
{
	char *object = kt_format("%s/all.o", kt_temp_dir()), *code;

	kt_must_run("ld -r -o %s --whole-archive %s", object, kt_build_path("libktrace-guest.a"));
	EXPECT_STREQ("", kt_must_run("nm -u %s", object));
	code = kt_must_run("objdump -dr --no-show-raw-insn %s", object);
	EXPECT_CONTAINS(code, "rdtsc");
	kt_write_file(object, code);
	/* Vector and x87 registers, calls to a kernel, TLS, the red zone and fixed addresses. */
	EXPECT_STREQ("", kt_run("grep -E '%%[xyz]?mm[0-9]|%%st|sys(call|enter)|\\sint +|%%[fg]s:|"
				"-0x[0-9a-f]+\\(%%rsp|R_X86_64_(32|64|GOT)' %s",
				object)
				 .out);
}

FIXTURE(hooks)
{
	char *program;
};
FIXTURE_VARIANT(hooks)
{
	const char *compiler, *tail;
};
FIXTURE_SETUP(hooks)
{
	self->program = build_with(variant->compiler);
}
FIXTURE_TEARDOWN(hooks)
{
}

/* clang-format off */
FIXTURE_VARIANT_ADD(hooks, gcc_pg) { "gcc -pg", "tail()leaf()" };
FIXTURE_VARIANT_ADD(hooks, gcc_fentry) { "gcc -pg -mfentry", "tail()leaf()" };
FIXTURE_VARIANT_ADD(hooks, gcc_instrument) { "gcc -finstrument-functions", "tail(leaf())" };
FIXTURE_VARIANT_ADD(hooks, clang_pg) { "clang -pg", "tail()leaf()" };
FIXTURE_VARIANT_ADD(hooks, clang_fentry) { "clang -pg -mfentry", "tail()leaf()" };
FIXTURE_VARIANT_ADD(hooks, clang_instrument) { "clang -finstrument-functions", "tail(leaf())" };
/* clang-format on */

TEST_F(hooks, calls_nest_and_behave_as_before)
{
	const char *program = self->program;
	struct trace trace = decode(play(program, "calls", 0, 64), program);

	EXPECT_STREQ(kt_format("integers()reals()%srecurse(recurse(recurse()))", variant->tail),
		     outline(&trace, 0));
	EXPECT_CONTAINS(trace.events[0].type->file, "subject.c");

	trace = decode(play(program, "calls", KTRACE_GUEST_ENTRY_ONLY, 64), program);
	EXPECT_STREQ("integers reals tail leaf recurse recurse recurse ", outline(&trace, 0));

	trace = decode(play(program, "nested", 0, 64), program);
	EXPECT_EQ(strstr(variant->compiler, "gcc") ? 4 : 2, trace.count);

	/* More calls are open than return addresses can be kept. */
	trace = decode(play(program, "deep", 0, 16), program);
	EXPECT_EQ(20000, trace.lost + count_events(&trace, KTRACE_READ_BEGIN, "recurse") +
				 count_events(&trace, KTRACE_READ_END, "recurse"));

	trace = decode(play(program, "tasks", 0, 64), program);
	EXPECT_STREQ("yield()yield()", outline(&trace, 0));
	EXPECT_STREQ("other_task(yield()yield(", outline(&trace, 1));
	EXPECT_EQ(1, count_events(&trace, KTRACE_READ_END, "leaf"));
	EXPECT_EQ(0, trace.lost);
}

TEST(events_keep_their_values_and_names)
{
	const struct {
		const char *name;
		uint32_t type;
		uint64_t value;
	} fields[] = {
		{ "negative", KTRACE_TYPE_SIGNED, -7 },
		{ "UINT64_MAX", KTRACE_TYPE_UNSIGNED, UINT64_MAX },
		{ "port", KTRACE_TYPE_HEX, 0x3f8 },
		{ "(void *)8", KTRACE_TYPE_POINTER, 8 },
		{ "field.bits", KTRACE_TYPE_SIGNED, 5 },
		{ "strcspn(\"a,\\\")\", \",\")", KTRACE_TYPE_UNSIGNED, 1 },
		{ "n", KTRACE_TYPE_SIGNED, 1 },
	};
	struct trace trace = decode(play(SUBJECT, "values", 0, 16), NULL);
	const struct seen *mixed = &trace.events[1];

	ASSERT_STREQ("none mixed ", outline(&trace, 0));
	EXPECT_STREQ("Test", mixed->type->category);
	ASSERT_EQ(ARRAY_SIZE(fields), mixed->type->nr_fields);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		EXPECT_STREQ(fields[i].name, mixed->type->fields[i].name);
		EXPECT_EQ(fields[i].type, mixed->type->fields[i].type);
		EXPECT_EQ(fields[i].value, mixed->values[i]);
	}
	/* The event of a CPU that has no ring. */
	EXPECT_EQ(1, trace.lost);
}

TEST(the_header_suits_c_and_cxx)
{
	static const char *const compilers[] = { "gcc -xc", "clang -xc", "g++ -xc++",
						 "clang++ -xc++" };
	char *source = kt_format("%s/use", kt_temp_dir());

	kt_write_file(
		source,
		"#include <ktrace/guest.h>\n"
		"void f(void *p, const char *s, short n, unsigned long u) {\n"
		"KTRACE_GUEST_EVENT(A, \"a\"); KTRACE_GUEST_EVENT(A, \"b\", p, s, n, u); }\n");
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++)
		kt_must_run("%s -ffreestanding -Wall -Wextra -Werror -fsyntax-only -I%s %s",
			    compilers[i], kt_source_path("include"), source);
}

TEST(a_full_ring_keeps_the_newest_or_the_oldest)
{
	struct trace newest = decode(play(SUBJECT, "count", 0, 16), NULL);
	struct trace oldest = decode(play(SUBJECT, "count", KTRACE_GUEST_STOP_WHEN_FULL, 16), NULL);

	ASSERT_GT(newest.count, 250);
	EXPECT_EQ(10000 - (newest.count - 1), newest.events[0].lost);
	for (size_t i = 1; i < newest.count; i++)
		ASSERT_EQ(newest.lost + i - 1, newest.events[i].values[0]);

	ASSERT_GT(oldest.count, 375);
	EXPECT_EQ(10000 - (oldest.count - 1), oldest.events[oldest.count - 1].lost);
	for (size_t i = 0; i < oldest.count - 1; i++)
		ASSERT_EQ(i, oldest.events[i].values[0]);
}

TEST(the_size_macro_gives_the_ring_that_it_promises)
{
	for (unsigned kib = 16; kib <= 16384; kib *= 4)
		EXPECT_EQ(kib / 4, header_of(play(SUBJECT, "none", 0, kib)).blocks);
}

TEST(a_dump_equals_the_buffer_and_leaves_out_unused_room)
{
	for (unsigned kib = 16; kib <= 4096; kib *= 256) {
		char *path = play(SUBJECT, "count", 0, kib), *dump = kt_format("%s.dump", path);
		struct trace in_memory = decode(path, NULL), dumped = decode(dump, NULL);
		struct stat status;

		ASSERT_EQ(in_memory.count, dumped.count);
		EXPECT_EQ(0, memcmp(in_memory.events, dumped.events,
				    dumped.count * sizeof(struct seen)));
		EXPECT_EQ(NULL, dumped.damage);
		ASSERT_EQ(0, stat(dump, &status));
		EXPECT_LT(status.st_size, 1500000);
	}
	EXPECT_EQ(77, kt_run("%s count %s/buffer 0 16 /dev/full", SUBJECT, kt_temp_dir()).status);
}

/* Read while two CPUs and their interrupts write: nothing is torn, and all is accounted for. */
TEST(a_running_guest_is_read_exactly)
{
	char *path = kt_format("%s/buffer", kt_temp_dir());
	struct kt_process subject = kt_start("exec %s storm %s 0 64", SUBJECT, path);
	struct ktrace_catalog catalog = { 0 };
	struct ktrace_guest_buffer *buffer;
	struct ktrace_read_event *event;
	uint64_t total = 0, next[2] = { 0 };
	bool done = false;

	ASSERT_TRUE(
		KT_WAIT_FOR(!access(path, R_OK) &&
			    !ktrace_guest_buffer_open(&buffer, &catalog, open(path, O_RDONLY))));
	while (!done) {
		done = *kt_output(&subject);
		for (uint32_t ring = 0; ring < 2; ring++) {
			while (ktrace_guest_buffer_next(buffer, ring, &event) > 0) {
				total += event->count ?: 1;
				if (event->type->nr_fields != 2)
					continue;
				ASSERT_EQ(event->values[0].u, ~event->values[1].u);
				ASSERT_GE(event->values[0].u, next[ring]);
				next[ring] = event->values[0].u + 1;
			}
		}
	}
	EXPECT_EQ(strtoull(kt_finish(&subject).out, NULL, 10), total);
	EXPECT_EQ(NULL, ktrace_guest_buffer_damage(buffer));
}

TEST(damage_and_cuts_count_as_loss)
{
	char *path = play(SUBJECT, "count", 0, 1024);
	struct ktrace_guest_header header = header_of(path);
	off_t third_block = ktrace_guest_ring_offset(&header, 0) + 2 * KTRACE_GUEST_PAGE;
	struct trace trace;

	patch(path, third_block + 16, "\0\0", 2);
	trace = decode(path, NULL);
	EXPECT_CONTAINS(trace.damage, "damaged");
	EXPECT_EQ(127, trace.lost);
	EXPECT_EQ(10000 - 127, count_events(&trace, KTRACE_READ_INSTANT, "count"));

	ASSERT_EQ(0, truncate(path, third_block + 100));
	trace = decode(path, NULL);
	EXPECT_CONTAINS(trace.damage, "cut short");
	EXPECT_EQ(2 * 127, count_events(&trace, KTRACE_READ_INSTANT, "count"));
	EXPECT_EQ(10000 - 2 * 127, trace.lost);
}

TEST(a_wrong_elf_file_is_refused)
{
	char *path = play(SUBJECT, "count", 0, 16);
	uint64_t moved = header_of(path).anchor + 16;

	EXPECT_EQ(-ENOEXEC, ktrace_guest_buffer_use_elf(open_buffer(path), path));
	EXPECT_EQ(-ENOKEY, ktrace_guest_buffer_use_elf(open_buffer(path), "/bin/sh"));
	patch(path, offsetof(struct ktrace_guest_header, anchor), &moved, sizeof(moved));
	EXPECT_EQ(-ESTALE, ktrace_guest_buffer_use_elf(open_buffer(path), SUBJECT));
}

TEST(the_buffer_is_found_in_memory_and_in_a_core_dump)
{
	char *path = play(SUBJECT, "count", 0, 16), *image = kt_format("%s.image", path);
	size_t size, dump_size;
	char *buffer = kt_read_file(path, &size);
	char *dump = kt_read_file(kt_format("%s.dump", path), &dump_size);
	const struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
	} core = { { .e_ident = ELFMAG "\2", .e_type = ET_CORE, .e_phoff = 64, .e_phnum = 1 },
		   { .p_type = PT_LOAD, .p_offset = 1000, .p_filesz = 1 << 20 } };
	__u64 offset = 0;

	patch(image, 1 << 20, dump, dump_size);
	EXPECT_EQ(-ENOENT, ktrace_guest_memory_find(open(image, O_RDONLY), &offset));
	patch(image, 1 << 30, buffer, size);
	EXPECT_EQ(0, ktrace_guest_memory_find(open(image, O_RDONLY), &offset));
	EXPECT_EQ(1 << 30, offset);

	patch(image, 0, &core, sizeof(core));
	patch(image, 1000 + 8192, buffer, size);
	EXPECT_EQ(0, ktrace_guest_memory_find(open(image, O_RDONLY), &offset));
	EXPECT_EQ(1000 + 8192, offset);
}

TEST_HARNESS_MAIN
