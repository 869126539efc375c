// SPDX-License-Identifier: MIT
/* Every macro with every sort of value. It is built as C and as C++, in many ways. */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared.h"

KTRACE_CATEGORY(Off, KTRACE_OFF);
KTRACE_CATEGORY(Never, KTRACE_NEVER);

#define TWO_VALUES 1, 2
#define QUEUE(n) KTRACE_ARG("queue", n)

enum colour {
	RED = -1,
	GREEN
};

struct device {
	unsigned int low : 3;
	int negative : 4;
	volatile int status;
	char tag[8];
};

static int evaluated;

static int next(void)
{
	return ++evaluated;
}

static int pair(int a, int b)
{
	return a + b;
}

static void scalars(void)
{
	struct device device = { 5, -3, 7, "tag" };
	const struct device *dev = &device;
	signed char i8 = SCHAR_MIN;
	unsigned short u16 = USHRT_MAX;
	long long i64 = LLONG_MIN;
	unsigned long long u64 = ULLONG_MAX;
	enum colour colour = RED;
	const char *null = NULL;
	void *pointer = (void *)0x1234;
	long double third = 1.25L;
	double d = -2.5e-300;
	float f = 0.1F;
	bool yes = true;

	KTRACE_EVENT(Values, "integers", i8, u16, i64, u64, colour, yes, pointer);
	KTRACE_EVENT(Values, "members", dev->low, dev->negative, dev->status, dev->tag);
	KTRACE_EVENT(Values, "reals", f, d, third);
	KTRACE_EVENT(Values, "text", null, KTRACE_ARG("empty", ""),
		     KTRACE_ARG("raw", KTRACE_BYTES("\0\xff", 2)));
	errno = EBADF;
	KTRACE_EVENT(Values, "names", errno, pair(1, 2), ',', (int)f + 1, QUEUE(4),
		     KTRACE_HEX("gpa", -2));
	KTRACE_EVENT(Values, "several", TWO_VALUES);
	KTRACE_EVENT(Values, "twelve", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
	KTRACE_EVENT(Values, "none");
}

/* Bytes that end where the mapping does, with no NUL. */
static const char *at_an_edge(const char *text, size_t length)
{
	size_t page = getpagesize();
	char *pages = (char *)mmap(NULL, 2 * page, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(pages + page, page, PROT_NONE);
	return (const char *)memcpy(pages + page - length, text, length);
}

/* Each line also goes to stdout, for the test to compare. */
#define BOTH(format, ...)                                    \
	do {                                                 \
		errno = ENOENT;                              \
		KTRACE_PRINT(Values, format, ##__VA_ARGS__); \
		printf(format "\n", ##__VA_ARGS__);          \
	} while (0)

static void prints(void)
{
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz0123456789ABCD";
	const char *edge = at_an_edge("edge", 4);
	const unsigned char *bytes = (const unsigned char *)"unsigned";
	int length;

	BOTH("plain, 100%%");
	BOTH("%hhd %hu %ld %#llx %zu %c %5.2f %g %Le", (signed char)-3, (unsigned short)9, -7L,
	     255ULL, sizeof(int), 'x', 3.14159, 1e-9, 2.5L);
	BOTH("%p %.*s %.3s|%-6.4s|", (const void *)(edge + 4), 4, edge, edge + 1, edge);
	BOTH("%p of a char pointer", edge + 4);
	BOTH("%s %ls %.2ls", bytes, L"wide", L"wide");
	BOTH("%2$.*1$s %1$d", 4, edge);
	BOTH("failed: %m, %d", 1);
	for (length = 0; length <= 40; length++)
		BOTH("%.*s", length, at_an_edge(alphabet, length));
}

/* Strings of every short length, with secrets behind them and at the very end of a page. */
static void short_strings(void)
{
	char text[160];
	unsigned int length;

	for (length = 0; length < 130; length++) {
		const char *edge;

		memset(text, 'S', sizeof(text));
		memset(text, 'a', length);
		text[length] = '\0';
		edge = at_an_edge(text, length + 1);
		KTRACE_EVENT(Values, "short", length, text, KTRACE_ARG("again", text + length / 2));
		KTRACE_EVENT(Values, "short", length, KTRACE_ARG("text", edge),
			     KTRACE_ARG("again", edge + length / 2));
	}
}

static void oversized(void)
{
	static char huge[100000];

	memset(huge, 'x', sizeof(huge) - 1);
	KTRACE_EVENT(Values, "oversized", huge, KTRACE_ARG("small", "kept"), KTRACE_ARG("n", 7),
		     KTRACE_ARG("raw", KTRACE_BYTES(huge, sizeof(huge))));
	KTRACE_EVENT(Values, "large", KTRACE_ARG("s", huge + sizeof(huge) - 3001),
		     KTRACE_ARG("t", "kept"));
}

static void spans(void)
{
	struct ktrace_span first = KTRACE_BEGIN(Values, "first", KTRACE_ARG("id", 1));
	struct ktrace_span second = KTRACE_BEGIN(Values, "second", KTRACE_ARG("s", "two"));
	struct ktrace_span unrecorded = KTRACE_BEGIN(Off, "unrecorded", next());
	int status = -5;

	KTRACE_SCOPE(Values, __func__);
	KTRACE_END(first, status);
	KTRACE_END(first, next());
	KTRACE_END(second);
	KTRACE_END(second);
	KTRACE_END(unrecorded, next());
	KTRACE_COUNTER(Values, "depth", 3);
	KTRACE_COUNTER(Values, "keyed", 1.5, "rx");
	KTRACE_FLOW_BEGIN(Values, "popped", (void *)0x1000, status);
	KTRACE_FLOW_STEP(Values, "queued", 0x1000);
	KTRACE_FLOW_END(Values, "done", 0x1000U, KTRACE_ARG("s", "ok"));
}

static void gates(void)
{
	bool on = KTRACE_ENABLED(Values), off = KTRACE_ENABLED(Off), never = KTRACE_ENABLED(Never);

	KTRACE_EVENT(misc, "gates", on, off, never);
}

int main(void)
{
	scalars();
	prints();
	short_strings();
	oversized();
	spans();
	KTRACE_EVENT(Off, "off", next());
	KTRACE_PRINT(Never, "%d", next());
	KTRACE_EVENT(Values, "order", KTRACE_ARG("a", next()), KTRACE_ARG("b", next()));
	gates();
	in_a_header(1);
	in_another_file();
	fprintf(stderr, "evaluated %d\n", evaluated);
	return 0;
}
