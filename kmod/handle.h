/* SPDX-License-Identifier: GPL-2.0-only */
/* A producer's descriptor: its memory and its calls, and nothing of any other producer. */
#ifndef KTRACE_HANDLE_H
#define KTRACE_HANDLE_H

#include <linux/ktrace.h>

int ktrace_handle_attach(struct ktrace_attach_args __user *user);

#endif
