/* SPDX-License-Identifier: MIT */
/* ktrace qmp: QEMU's and StratoVirt's monitor commands for tracing, served for any program. */
#ifndef KTRACE_CLI_QMP_H
#define KTRACE_CLI_QMP_H

#include "cli/cli.h"
#include "cli/json.h"
#include "cli/output.h"
#include "store/control/control.h"

#define QMP_MAX_REQUEST 65536
#define QMP_NO_VCPU (-1)

struct qmp_recording {
	char *path; /* NULL until it is set or needed */
	struct cli_output file;
	struct ktrace_recorder *recorder; /* NULL while it is off */
	int error; /* that stopped the last one */
};

/* What all clients share. */
struct qmp_target {
	struct ktrace_stores stores;
	struct ktrace_family family;
	struct qmp_recording recording;
};

/* One command's run. A handler returns its result, or NULL from qmp_fail(). */
struct qmp_call {
	struct qmp_target *target;
	json_t *arguments;
	const char *error_class;
	char error[1280];
};

/* framer.c: cuts a stream of bytes into JSON values. Zeroed, it is between two. */
struct qmp_framer {
	size_t length;
	unsigned int depth;
	char quote;
	bool escaped;
	char text[QMP_MAX_REQUEST + 1];
};

enum qmp_frame {
	QMP_FRAME_MORE,
	QMP_FRAME_WHOLE,
	QMP_FRAME_BROKEN,
	QMP_FRAME_TOO_LONG
};

/* Takes bytes up to the end of one value, which is then in .text until qmp_framer_reset(). */
enum qmp_frame qmp_framer_feed(struct qmp_framer *framer, const char **at, const char *end);
void qmp_framer_reset(struct qmp_framer *framer);

/* dispatch.c */
json_t *qmp_greeting(void);
json_t *qmp_error(const char *error_class, const char *description);
json_t *qmp_answer(struct qmp_target *target, bool *negotiated, const char *text, size_t length);
CLI_PRINTF(2) json_t *qmp_fail(struct qmp_call *call, const char *format, ...);

/* events.c */
json_t *qmp_get_states(struct qmp_call *call, const char *pattern, int vcpu);
json_t *qmp_set_states(struct qmp_call *call, const char *pattern, int vcpu, bool enable,
		       bool ignore_unavailable);
json_t *qmp_get_states_by_regex(struct qmp_call *call, const char *expression);
json_t *qmp_set_states_by_regex(struct qmp_call *call, const char *expression, bool enable);
/* False, with the error in @call, if no vCPU can have @index. */
bool qmp_check_vcpu(struct qmp_call *call, json_int_t index);

/* recording.c. Those with a call leave any error in it. */
void qmp_recording_switch(struct qmp_call *call, bool on);
void qmp_recording_set(struct qmp_call *call, const char *path);
void qmp_recording_flush(struct qmp_call *call);
void qmp_recording_describe(struct qmp_call *call, FILE *out);
void qmp_recording_step(struct qmp_recording *recording);
/* Completes the file, and returns the error that stopped it. */
int qmp_recording_end(struct qmp_recording *recording);

/* monitor.c */
json_t *qmp_human_command(struct qmp_call *call, const char *command_line);

/* server.c: returns the exit status, after a signal has asked it to stop. */
int qmp_serve(struct qmp_target *target, const char *path);

#endif
