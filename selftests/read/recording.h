/* SPDX-License-Identifier: MIT */
/* Running ktrace record in the background. */
#ifndef KTRACE_SELFTEST_RECORDING_H
#define KTRACE_SELFTEST_RECORDING_H

#include "emit.h"

static inline bool has_said(const struct kt_process *process, const char *text)
{
	struct kt_process errors = *process;

	errors.out = process->err;
	return kt_wait_output(&errors, text);
}

/* Returns once it is recording. */
static inline struct kt_process start_recorder(const char *arguments)
{
	struct kt_process recorder = kt_start("exec ktrace record %s", arguments);

	if (!has_said(&recorder, "recording to"))
		kt_die("ktrace record %s: %s", arguments, kt_finish(&recorder).err);
	return recorder;
}

/* For traces that are too large to parse. */
static inline long count_lines(const char *arguments)
{
	return strtol(kt_must_run("ktrace-dump %s | wc -l", arguments), NULL, 10);
}

#endif
