// SPDX-License-Identifier: MIT
/* Five flows, of which the third sleeps in its second stage. */
#include <unistd.h>

#include <ktrace.h>

int main(void)
{
	for (int i = 1; i <= 5; i++) {
		KTRACE_FLOW_BEGIN(misc, "request", 1, i);
		KTRACE_FLOW_STEP(misc, "queued", 1);
		if (i == 3)
			usleep(300000);
		KTRACE_FLOW_END(misc, "done", 1);
	}
	return 0;
}
