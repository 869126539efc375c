/* SPDX-License-Identifier: MIT */
/* Keeps a live recording's table of threads from growing for as long as threads come and go. */
#ifndef KTRACE_RECORD_KERNEL_ENDED_H
#define KTRACE_RECORD_KERNEL_ENDED_H

#include "read/threads.h"

/*
 * Call it between polls, in the kernel's own PID namespace. It does nothing until @threads has grown
 * to *@due entries, which starts as 0. A thread that has ended may still have records in the buffers,
 * so it is dropped only the second time that it is found gone.
 */
void ktrace_threads_forget_ended(struct ktrace_map *threads, size_t *due);

#endif
