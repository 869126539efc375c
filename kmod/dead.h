/* SPDX-License-Identifier: GPL-2.0-only */
/* Dead producers, kept within budgets. */
#ifndef KTRACE_DEAD_H
#define KTRACE_DEAD_H

#include "producer.h"

void ktrace_dead_admit(struct ktrace_producer *producer);
void ktrace_dead_reader_left(void);
int ktrace_dead_forget(struct ktrace_producer *producer);
void ktrace_dead_status(struct ktrace_account *account, struct ktrace_status_args *status);
void ktrace_dead_exit(void);

#endif
