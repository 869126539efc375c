/* SPDX-License-Identifier: MIT */
/*
 * What the sample VMM's vCPU thread did, in the trace's order, as one string to compare:
 * "entry exit <port_in:0x10 port_in> entry ...".
 */
#ifndef KTRACE_SELFTEST_EXITS_H
#define KTRACE_SELFTEST_EXITS_H

#include "selftest.h"

/* The tid under which the guest was entered. */
int64_t exits_vcpu_tid(const json_t *lines);
char *exits_seen(const json_t *lines);
/* From the first entry to the halt. */
char *exits_expected(unsigned int requests);

struct exits {
	const char *seen;
	const char *expected;
};

/* Starts the VMM, then "trace-cmd record ARGUMENTS"; both from the first handler recorded on. */
struct exits exits_of_running_vmm(const char *arguments);

#endif /* KTRACE_SELFTEST_EXITS_H */
