/* SPDX-License-Identifier: GPL-2.0-only */
/* What a running program asks of the module. */
#ifndef KTRACE_CALL_H
#define KTRACE_CALL_H

#include "producer.h"

int ktrace_call(struct ktrace_producer *producer, void __user *user);

#endif
