// SPDX-License-Identifier: MIT
/* Values, escapes, plans and lines, and formats that printf itself would not survive. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "common/format/plan.h"
#include "common/format/line.h"
#include "harness.h"
#include "sample.h"

#define PRINTF(format, ...) message(format, 0, FIELDS(__VA_ARGS__))

static const char *value(struct field field)
{
	struct ktrace_text *text = text_start(SIZE_MAX);

	ktrace_format_value(text, field.type, &field.datum);
	return text_end(text);
}

TEST(values)
{
	EXPECT_STREQ("18446744073709551615", value(U(UINT64_MAX)));
	EXPECT_STREQ("-9223372036854775808", value(I(INT64_MIN)));
	EXPECT_STREQ("0x0", value(FIELD(HEX, 0, NULL)));
	EXPECT_STREQ("0xdeadbeef", value(FIELD(POINTER, 0xdeadbeef, NULL)));
	EXPECT_STREQ("true", value(FIELD(BOOL, 1, NULL)));
	EXPECT_STREQ("1.0", value(D(1)));
	EXPECT_STREQ("-0.0", value(D(-0.0)));
	EXPECT_STREQ("0.1", value(F(0.1)));
	EXPECT_STREQ("0.30000000000000004", value(D(0.1 + 0.2)));
	EXPECT_STREQ("1e23", value(D(1e23)));
	EXPECT_STREQ("5e-324", value(D(5e-324)));
	EXPECT_STREQ("-inf", value(D(-INFINITY)));
	EXPECT_STREQ("NaN", value(D(-NAN)));
	EXPECT_STREQ("0.100000000000000000001",
		     value(FIELD(FLOAT80, 10, "\xcd\xcc\xcc\xcc\xcc\xcc\xcc\xcc\xfb\x3f")));
	EXPECT_STREQ("\"a\\\"\\\\\\n\\0\\u{1b}é\\xff'\"", value(S("a\"\\\n\0\033é\xff'")));
	EXPECT_STREQ("\"abc\"...", value(CUT("abc")));
	EXPECT_STREQ("NULL", value(FIELD(STRING, KTRACE_VAR_NULL, NULL)));
	EXPECT_STREQ("[00 ff]", value(B("\0\xff")));
}

TEST(numbers_at_every_length)
{
	char expected[80];
	int i;

	for (i = 0; i < 60; i++) {
		__u64 n = ktrace_powers_of_ten[i / 3] + i % 3 - 1;
		struct ktrace_text *text = text_start(i % 2 ? SIZE_MAX : 30);

		snprintf(expected, text->room < 80 ? 31 : 80, "%llu%llx%09llu", n, n, n);
		ktrace_text_unsigned(text, n);
		ktrace_text_hex(text, n);
		ktrace_text_padded(text, n, 9, '0');
		EXPECT_STREQ(expected, text_end(text));
	}
}

TEST(formats_that_do_not_fit_their_arguments)
{
	EXPECT_STREQ("1 %s %5$d %*d %m %y %", PRINTF("%d %s %5$d %*d %m %y %", U(1)));
	EXPECT_STREQ("42 \"x\" 1.5 7", PRINTF("%s %d %p %f", U(42), S("x"), D(1.5), I(7)));
	EXPECT_STREQ("ab2", PRINTF("a%nb%d", FIELD(POINTER, 8, NULL), U(2)));
	EXPECT_STREQ("(null)", PRINTF("%s", FIELD(POINTER, 0, NULL)));
	EXPECT_STREQ("nan", PRINTF("%Lf", FIELD(FLOAT128, 3, "abc")));
	EXPECT_EQ(32767, strlen(PRINTF("%99999999999999999999d", U(1))));
	EXPECT_EQ(32767, strlen(PRINTF("%*.*f", I(INT32_MIN), I(INT32_MAX), D(0.1))));
}

TEST(cut_and_wide_strings)
{
	EXPECT_STREQ("abc... abc ab", PRINTF("%1$s %1$.3s %1$.2s", CUT("abc")));
	EXPECT_STREQ("é|éé|€", PRINTF("%1$.3ls|%1$.4ls|%2$lc", S("ééé"), U(0x20ac)));
}

TEST(plans)
{
	struct ktrace_format_plan plan;

	ktrace_format_plan(&plan, "%% %p %.*s %*.5s %ls %n %m");
	EXPECT_TRUE(plan.uses[0].address && !plan.uses[0].string);
	EXPECT_TRUE(plan.uses[2].string && plan.uses[2].precision_from == 1);
	EXPECT_TRUE(plan.uses[4].precision == 5 && plan.uses[4].precision_from == -1);
	EXPECT_TRUE(plan.uses[5].wide && plan.uses[5].precision == KTRACE_NO_PRECISION);
	EXPECT_FALSE(plan.uses[6].string);
	EXPECT_TRUE(plan.uses_errno);

	ktrace_format_plan(&plan, "%1$.7s %1$.2s %2$s %2$.1s %3$.*4$s %3$p %99$s %%m %");
	EXPECT_EQ(7, plan.uses[0].precision);
	EXPECT_EQ(KTRACE_NO_PRECISION, plan.uses[1].precision);
	EXPECT_TRUE(plan.uses[2].string && plan.uses[2].address &&
		    plan.uses[2].precision_from == 3);
	EXPECT_FALSE(plan.uses_errno);
}

static const char *escaped(const char *raw, size_t room, bool in_place)
{
	struct ktrace_text *text = text_start(room);

	if (in_place) {
		ktrace_text_string(text, raw);
		ktrace_text_escape_from(text, 0);
	} else {
		ktrace_text_escaped(text, raw, strlen(raw));
	}
	return text_end(text);
}

TEST(escapes)
{
	static const char *const cases[][2] = {
		{ "plain text, \\ and \" stay: é€😀", "plain text, \\ and \" stay: é€😀" },
		{ "12345678\n\r\t\033[2J\x7f", "12345678\\n\\r\\t\\x1b[2J\\x7f" },
		{ "\xc2\x9b \xe2\x80\xa8 \xe2\x80\xae\xe2\x80\xac",
		  "\\u{9b} \\u{2028} \\u{202e}\\u{202c}" },
		{ "\x9b \xc0\x8a \xed\xa0\x80 \xe2\x82",
		  "\\x9b \\xc0\\x8a \\xed\\xa0\\x80 \\xe2\\x82" },
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" },
	};
	size_t i;

	for (i = 0; i < 2 * KTRACE_ARRAY_SIZE(cases); i++) {
		EXPECT_STREQ(cases[i / 2][1], escaped(cases[i / 2][0], SIZE_MAX, i % 2));
		EXPECT_STREQ(cases[i / 2][1], escaped(cases[i / 2][1], SIZE_MAX, i % 2));
		EXPECT_STREQ("a\\x01..", escaped("a\1\2b", 7, i % 2));
	}
}

typedef size_t line_fn(struct ktrace_text *text, const struct ktrace_occurrence *occurrence);

static line_fn *const dialects[] = { ktrace_line_crosvm, ktrace_line_qemu, ktrace_line_stratovirt };

/* All three, each with a ^ where its body starts and a | at its end. */
static const char *lines(__u32 kind, __u32 flags, const char *format, const struct field *fields)
{
	struct sample sample = sample_make(format, flags, fields);
	struct ktrace_occurrence occurrence = { &sample.desc, sample.data, 503 };
	struct ktrace_text *text = text_start(SIZE_MAX);
	size_t i;

	sample.desc.kind = kind;
	for (i = 0; i < KTRACE_ARRAY_SIZE(dialects); i++) {
		ktrace_text_insert(text, dialects[i](text, &occurrence), "^", 1, 1);
		ktrace_text_char(text, '|');
	}
	return text_end(text);
}

#define LINES(kind, format, ...) lines(KTRACE_KIND_##kind, 0, format, FIELDS(__VA_ARGS__))

TEST(lines_of_every_kind)
{
	EXPECT_STREQ("503 Fs Enter: read - ^(a: \"x\")(b: 42)|read begin=503 ^a=\"x\" b=42|"
		     "[SCOPE_START][read] ^a=\"x\" b=42|",
		     LINES(BEGIN, "", S("x"), U(42)));
	EXPECT_STREQ("503 Fs Enter: read^|read begin=503^|[SCOPE_START][read] ^|", LINES(CALL, ""));
	EXPECT_STREQ("503 Fs Exit: read^|read end=503^|[SCOPE_END]^|", LINES(END, ""));
	EXPECT_STREQ("503 Fs Exit: read - ^(a: -5)|read end=503 ^a=-5|[SCOPE_END][read] ^a=-5|",
		     LINES(END, "", I(-5)));
	EXPECT_STREQ("503 Fs Exit: read^|read end=503^|[SCOPE_END(id=503)][read] ^|",
		     lines(KTRACE_KIND_END, KTRACE_SCHEMA_ASYNC, "", FIELDS()));
	EXPECT_STREQ("Fs Event: read^|read ^|[read] ^|", LINES(INSTANT, ""));
	EXPECT_STREQ("Fs Event: read - ^n 7|read ^n 7|[read] ^n 7|", LINES(INSTANT, "n %d", U(7)));
	EXPECT_STREQ("Fs Counter: read - ^(a: 7)|read ^a=7|[read] ^a=7|", LINES(COUNTER, "", U(7)));
	EXPECT_STREQ("503 Fs FlowStep: read^|read flow_step=503^|[FLOW_STEP(id=503)][read] ^|",
		     LINES(FLOW_STEP, ""));
	EXPECT_STREQ("^a\\nb|read ^a\\nb|[read] ^a\\nb|", LINES(PRINT, "%s\n", S("a\nb")));
	EXPECT_STREQ("Fs Event: read^|read ^|[read] ^|", LINES(PRINT, "\n"));
}

/* The last @size bytes before a page that faults. */
static char *before_guard(size_t size)
{
	static char *guards[2];
	static int turn;
	size_t page = sysconf(_SC_PAGESIZE);
	char **guard = &guards[turn ^= 1];

	if (!*guard) {
		*guard = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			      -1, 0);
		if (*guard == MAP_FAILED || mprotect(*guard + page, page, PROT_NONE))
			kt_die("cannot map a guard page");
		*guard += page;
	}
	return *guard - size;
}

static const char *random_format(void)
{
	static const char *const parts[] = {
		"%",  "%", "%",	 "{",	 "{:", "{:", "}",  "}",	   "*",	    ".",     "$",
		"1$", "0", "17", "#",	 "-",  "+",  "l",  "L",	   "s",	    "d",     "x",
		"g",  "e", "a",	 "f",	 "m",  "c",  "p",  "n",	   "?",	    "é^",    "<",
		"b",  " ", "\n", "\xe2", "{}", "%s", "%f", ":i32", ":char", ":i128", "9999999999",
	};
	char format[256] = "", *at = format;
	int count;

	for (count = random_below(24); count; count--)
		at = stpcpy(at, RANDOM_ELEMENT(parts));
	return memcpy(before_guard(at - format + 1), format, at - format + 1);
}

static struct sample random_sample(void)
{
	static __u64 bytes[8];
	struct field fields[KTRACE_MAX_FIELDS + 1] = { { 0 } };
	struct sample sample;
	int i;

	bytes[random_below(8)] = random_word();
	for (i = random_below(KTRACE_MAX_FIELDS + 1) - 1; i >= 0; i--) {
		fields[i].type = 1 + random_below(KTRACE_TYPE_COUNT_ - 1);
		fields[i].datum.word = random_word() >> random_below(64);
		if (!ktrace_type_is_variable(fields[i].type))
			continue;
		fields[i].datum.word &= ~0xffe0ULL;
		fields[i].datum.data = bytes;
	}
	sample = sample_make(random_format(), random_below(KTRACE_SCHEMA_FLAGS_ + 1), fields);
	sample.desc.kind = 1 + random_below(KTRACE_KIND_COUNT_ - 1);
	return sample;
}

TEST(any_schema_gives_one_safe_line)
{
	int i;

	for (i = 0; i < 30000; i++) {
		struct sample sample = random_sample();
		struct ktrace_occurrence occurrence = { &sample.desc, sample.data, i };
		size_t room = 1 + random_below(300);
		struct ktrace_text line = { .data = before_guard(room), .room = room };
		struct ktrace_text *again = text_start(SIZE_MAX);
		size_t body = dialects[i % 3](&line, &occurrence);

		ASSERT_TRUE(line.length && line.length <= room && body <= line.length);
		ktrace_text_escaped(again, line.data, line.length);
		ASSERT_EQ(line.length, again->length);
	}
}

static struct ktrace_text *confined_text;

static void format_the_deepest(void)
{
	static const char tiny[16] = { 1 };
	struct sample sample = sample_make("%Lg %.2f %m", 0,
					   FIELDS(FIELD(FLOAT128, 16, tiny), D(2.675),
						  FIELD(ERRNO, ENOENT, NULL)));
	struct ktrace_occurrence occurrence = { &sample.desc, sample.data, 0 };

	ktrace_line_qemu(confined_text, &occurrence);
}

static void forbid_all_but_exit(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { KTRACE_ARRAY_SIZE(filter), filter };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		kt_die("cannot install a seccomp filter");
}

/* It runs once first, since binding libc's symbols lazily takes stack that is not its own. */
TEST(it_needs_no_system_call_and_little_stack)
{
	static char stack[65536];
	ucontext_t caller, callee;
	size_t unused;
	int status;

	confined_text = text_start(SIZE_MAX);
	format_the_deepest();
	EXPECT_STREQ("read 6.47518e-4966 2.67 No such file or directory", text_end(confined_text));

	memset(stack, 0x55, sizeof(stack));
	getcontext(&callee);
	callee.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	callee.uc_link = &caller;
	makecontext(&callee, format_the_deepest, 0);
	swapcontext(&caller, &callee);
	unused = strspn(stack, "\x55");
	TH_LOG("%zu bytes of stack", sizeof(stack) - unused);
	EXPECT_GT(6144, sizeof(stack) - unused);

	if (!fork()) {
		forbid_all_but_exit();
		format_the_deepest();
		syscall(SYS_exit, 0);
	}
	wait(&status);
	EXPECT_EQ(0, status);
}

TEST_HARNESS_MAIN
