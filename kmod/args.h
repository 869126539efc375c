/* SPDX-License-Identifier: GPL-2.0-only */
/* Arguments from user space. */
#ifndef KTRACE_ARGS_H
#define KTRACE_ARGS_H

#include "common/rules.h"

int ktrace_args_check(size_t size, u32 given, const void __user *from);
int ktrace_args_get(void *args, size_t size, const void __user *from);
int ktrace_args_get_rules(struct ktrace_rules *rules, u64 from, u32 bytes);

#endif
