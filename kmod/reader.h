/* SPDX-License-Identifier: GPL-2.0-only */
/* A reader's descriptor: one producer's memory, through pread. */
#ifndef KTRACE_READER_H
#define KTRACE_READER_H

#include <linux/types.h>

int ktrace_reader_open(u64 id);

#endif
