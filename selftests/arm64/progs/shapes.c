// SPDX-License-Identifier: MIT
/* Records of every shape that a sequence writes, the same on each architecture. */
#include <string.h>
#include <sys/mman.h>

#include <ktrace.h>

#define LARGEST_PAGE 65536UL

static void words(long n)
{
	KTRACE_SCOPE(misc, "span0");
	KTRACE_SCOPE(misc, "span3", n, n + 1, n + 2);
	KTRACE_SCOPE(misc, "span4", n, n + 1, n + 2, n + 3);
	KTRACE_EVENT(misc, "words0");
	KTRACE_EVENT(misc, "words1", n);
	KTRACE_EVENT(misc, "words2", n, -n);
	KTRACE_EVENT(misc, "words3", n, -n, 0.1);
	KTRACE_EVENT(misc, "words4", n, -n, 0.1F, n + 3);
	KTRACE_EVENT(misc, "words6", n, n + 1, n + 2, n + 3, n + 4, n + 5);
	KTRACE_PRINT(misc, "%ld %.2Lf", n, 1.25L);
}

/* The bytes end where memory does, so a copy that reads too far faults. */
static void bytes(const char *end, long n)
{
	const char *text = end - n - 1;

	KTRACE_SCOPE(misc, "span_text", text, n);
	KTRACE_EVENT(misc, "bytes", n, KTRACE_BYTES(end - n, n), -n);
	KTRACE_EVENT(misc, "several", text, KTRACE_BYTES(end - n, n), (const char *)NULL, n);
}

int main(void)
{
	char *memory = mmap(NULL, 2 * LARGEST_PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *end = memory + LARGEST_PAGE;
	long n;

	if (memory == MAP_FAILED || mprotect(end, LARGEST_PAGE, PROT_NONE))
		return 1;
	for (n = 2; n < 200; n++)
		end[-n] = (char)('a' + n % 26);
	/* Enough to fill several blocks. */
	for (n = 0; n < 100; n++) {
		words(n);
		bytes(end, n);
	}
	return 0;
}
