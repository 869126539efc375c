/* SPDX-License-Identifier: GPL-2.0-only */
/* The last programs that were refused or evicted, so that a recording can say what it lacks. */
#ifndef KTRACE_MISSED_H
#define KTRACE_MISSED_H

#include "producer.h"

void ktrace_missed_add(struct ktrace_producer *producer, int error);
void ktrace_missed_next(struct ktrace_missed_args *args);
void ktrace_missed_exit(void);

#endif
