// SPDX-License-Identifier: MIT
#include <ktrace.h>

KTRACE_CATEGORY(Plugin, KTRACE_ON);

#ifdef __cplusplus
extern "C" void plugin_run(long n);

/* Here g++ would make a static variable unique, and the object unloadable no more. */
inline
#else
static
#endif
	void
	work(long n)
{
	KTRACE_EVENT(Plugin, "plugged", n);
}

void plugin_run(long n)
{
	work(n);
}
