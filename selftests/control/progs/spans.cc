// SPDX-License-Identifier: MIT
/* Asks for the count only after its spans have begun. */
#include <cstdio>
#include <ktrace/control.h>

KTRACE_CATEGORY(job, KTRACE_ON);

int main()
{
	struct ktrace_span outer = KTRACE_BEGIN(job, "outer");

	{
		KTRACE_SCOPE(job, "inner");
		std::printf("%ld ", KTRACE_OPEN_SPANS(job));
	}
	std::printf("%ld ", KTRACE_OPEN_SPANS(job));
	KTRACE_END(outer);
	std::printf("%ld\n", KTRACE_OPEN_SPANS(job));
}
