/* SPDX-License-Identifier: GPL-2.0-only */
/* The clock that records are stamped with. */
#ifndef KTRACE_CLOCK_H
#define KTRACE_CLOCK_H

#include <linux/ktrace.h>

enum ktrace_clock_id ktrace_clock_choose(void);
void ktrace_clock_sample(struct ktrace_clock_sample *sample);

#endif
