// SPDX-License-Identifier: MIT
/* Built twice, with names of one length, so that both load at the same address. */
#include "subject.h"

#ifndef NAME
#define NAME plugin_one
#endif

void plugin_run(void);

static TRACED void NAME(void)
{
	KEEP();
}

void plugin_run(void)
{
	NAME();
	KEEP();
}
