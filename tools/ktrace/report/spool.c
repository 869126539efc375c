// SPDX-License-Identifier: MIT
/* A pipe or a ring gives its events only once, so two passes read a copy. */
#include <unistd.h>

#include "passes.h"
#include "read/file/encoder.h"
#include "read/source.h"
#include "record/writer.h"

/* /tmp is often memory, and a trace may be large. */
static const char *spool_dir(void)
{
	const char *dir = getenv("TMPDIR");

	if (dir && *dir)
		return dir;
	return access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
}

static int fail(int error)
{
	return cli_error("cannot keep a copy of the input in %s: %s; TMPDIR names another folder",
			 spool_dir(), strerror(-error));
}

static int copy_events(struct cli_reading *reading, struct ktrace_writer *writer)
{
	struct ktrace_encoder *encoder = cli_need(ktrace_encoder_new(
		ktrace_writer_sink(writer), ktrace_reader_catalog(reading->reader)));
	const struct ktrace_read_event *event;
	int error = 0;

	while (!error && (event = cli_reading_next(reading)))
		error = ktrace_encoder_append(encoder, event);
	error = error ?: ktrace_encoder_flush(encoder) ?: ktrace_writer_end(writer);
	ktrace_encoder_free(encoder);
	return reading->status ?: error ? fail(error) : 0;
}

static int open_unnamed(void)
{
	char *path = cli_format("%s/ktrace-report.XXXXXX", spool_dir());
	int fd = mkstemp(path);

	if (fd < 0)
		fail(-errno);
	else
		unlink(path);
	free(path);
	return fd;
}

int report_spool(struct cli_reading *reading)
{
	const struct ktrace_writer_config config = { .fd = open_unnamed() };
	struct ktrace_writer *writer;
	int error;

	if (config.fd < 0)
		return -1;
	error = ktrace_writer_new(&writer, &config);
	if (error) {
		fail(error);
	} else {
		error = copy_events(reading, writer);
		ktrace_writer_free(writer);
	}
	if (!error)
		return config.fd;
	close(config.fd);
	return -1;
}
