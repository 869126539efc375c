/* SPDX-License-Identifier: MIT */
/* Reads all that is live, checks each tick, and counts. */
#ifndef KTRACE_TEST_TALLY_H
#define KTRACE_TEST_TALLY_H

#include <stdint.h>

#define MAX_SERIES 256

struct tally {
	uint64_t ticks;
	uint64_t others;
	uint64_t lost;
	uint64_t from_spares;
	struct {
		uint64_t count;
		uint64_t next; /* one past the last number seen */
		uint32_t pid;
		uint32_t tid;
	} series[MAX_SERIES];
};

/* Dies at a torn record, one out of order, or a series that changes its thread. */
struct tally *tally_ticks(void);

/* The standard output of progs/@program's @mode, which must succeed. */
char *run_mode(const char *environment, const char *program, const char *mode);

#define WITHOUT_RSEQ "GLIBC_TUNABLES=glibc.pthread.rseq=0"

#endif
