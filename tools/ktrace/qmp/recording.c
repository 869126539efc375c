// SPDX-License-Identifier: MIT
/* The monitor's trace-file: a recording of the chosen producers, made between requests. */
#include <sys/stat.h>
#include <unistd.h>

#include "qmp.h"
#include "record/recorder.h"

static const char *path_of(struct qmp_target *target)
{
	__u32 pid = target->family.pid ? target->family.pid : (__u32)getpid();

	if (!target->recording.path && asprintf(&target->recording.path, "trace-%u", pid) < 0)
		cli_need(NULL);
	return target->recording.path;
}

/* Completes the file if it can. @error is what has gone wrong so far. */
static void stop(struct qmp_recording *recording, int error)
{
	int ended = ktrace_recorder_end(recording->recorder);
	int closed;

	ktrace_recorder_free(recording->recorder);
	recording->recorder = NULL;
	closed = cli_output_close(&recording->file);
	recording->error = error ? error : ended;
	if (!recording->error)
		recording->error = closed;
	if (recording->error)
		cli_warn("the recording to %s has stopped: %s", recording->path,
			 strerror(-recording->error));
}

/* The old file ends only once the new one has begun, so nothing falls between them. */
static void start(struct qmp_call *call, const char *path)
{
	struct qmp_target *target = call->target;
	struct ktrace_recorder_config config = {
		.collector = { .stores = &target->stores,
			       .pids = &target->family.pid,
			       .nr_pids = !!target->family.pid,
			       .new_only = true },
	};
	struct qmp_recording fresh = { 0 };
	struct stat st;
	int err;

	/* A pipe that nobody reads would hold up every client. */
	if (!strcmp(path, "-") || (!stat(path, &st) && !S_ISREG(st.st_mode))) {
		qmp_fail(call, "%s is not a regular file", path);
		return;
	}
	err = cli_output_open(&fresh.file, path, NULL, false);
	config.writer.fd = fresh.file.fd;
	if (!err)
		err = ktrace_recorder_new(&fresh.recorder, &config);
	/* An older file keeps its name unless this one could be started. */
	if (!err)
		err = cli_output_commit(&fresh.file);
	if (err) {
		ktrace_recorder_free(fresh.recorder);
		cli_output_close(&fresh.file);
		qmp_fail(call, "cannot record to %s: %s", path, strerror(-err));
		return;
	}
	fresh.path = cli_need(strdup(path));
	qmp_recording_end(&target->recording);
	target->recording = fresh;
}

static void report_error(struct qmp_call *call)
{
	const struct qmp_recording *recording = &call->target->recording;

	if (recording->error)
		qmp_fail(call, "the recording to %s has stopped: %s", recording->path,
			 strerror(-recording->error));
}

void qmp_recording_switch(struct qmp_call *call, bool on)
{
	struct qmp_recording *recording = &call->target->recording;

	if (on && !recording->recorder)
		start(call, path_of(call->target));
	if (!on && recording->recorder)
		stop(recording, 0);
	if (!on)
		report_error(call);
}

void qmp_recording_set(struct qmp_call *call, const char *path)
{
	struct qmp_recording *recording = &call->target->recording;

	if (!recording->recorder) {
		free(recording->path);
		*recording = (struct qmp_recording){ .path = cli_need(strdup(path)) };
	} else if (strcmp(path, recording->path) != 0) {
		start(call, path);
	}
}

void qmp_recording_flush(struct qmp_call *call)
{
	struct qmp_recording *recording = &call->target->recording;
	int err = recording->recorder ? ktrace_recorder_flush(recording->recorder) : 0;

	if (err < 0)
		stop(recording, err);
	report_error(call);
}

void qmp_recording_describe(struct qmp_call *call, FILE *out)
{
	fprintf(out, "Trace file \"%s\" %s.\r\n", path_of(call->target),
		call->target->recording.recorder ? "on" : "off");
	report_error(call);
}

void qmp_recording_step(struct qmp_recording *recording)
{
	int err = recording->recorder ? ktrace_recorder_step(recording->recorder) : 0;

	if (err < 0)
		stop(recording, err);
}

int qmp_recording_end(struct qmp_recording *recording)
{
	if (recording->recorder)
		stop(recording, 0);
	free(recording->path);
	recording->path = NULL;
	return recording->error;
}
