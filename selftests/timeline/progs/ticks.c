// SPDX-License-Identifier: MIT
/* ticks N: N rounds of every kind of event, some of them exactly alike. */
#include <stdlib.h>
#include <unistd.h>

#include <ktrace.h>

#include "common/host.h"

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? atol(argv[1]) : 1;

	for (long round = 0; round < rounds; round++) {
		KTRACE_SCOPE(misc, "round", round, KTRACE_ARG("text", "a \"b\"\n\xff"));
		uint64_t counter = ktrace_host_counter();

		usleep(100);
		KTRACE_EVENT(misc, "sample", counter);
		KTRACE_EVENT(misc, "alike");
		KTRACE_PRINT(misc, "round\t%ld\n", round);
		KTRACE_COUNTER(misc, "level", 1.5);
		KTRACE_FLOW_BEGIN(misc, "sent", round);
		KTRACE_FLOW_END(misc, "taken", round);
		usleep(100);
	}
	return 0;
}
