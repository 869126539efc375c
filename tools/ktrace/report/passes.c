// SPDX-License-Identifier: MIT
#include <sys/stat.h>
#include <unistd.h>

#include "passes.h"

#define MAX_WARNINGS 20

/* The report may be read far from the terminal that showed its warnings. */
static void keep_warning(void *notes, const char *message)
{
	cli_warn("%s", message);
	if (json_array_size(notes) < MAX_WARNINGS)
		report_append(notes, report_text(message));
}

static void drop_warning(void *context, const char *message)
{
	(void)context;
	(void)message;
}

static bool is_repeatable(const char *path)
{
	struct stat status;

	return strcmp(path, "-") && !stat(path, &status) &&
	       (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static bool needs_spool(const struct report_job *job)
{
	const struct cli_inputs *inputs = &job->reading.inputs;
	bool repeats = job->nr_paths;
	int i;

	for (i = 0; i < job->nr_paths; i++)
		repeats &= is_repeatable(job->paths[i]);
	for (i = 0; i < (int)inputs->nr_events; i++)
		repeats &= is_repeatable(inputs->events[i]);
	return job->question.slowest && !repeats;
}

static int survey_all(struct ktrace_reader *reader, struct report_survey *survey)
{
	const struct ktrace_read_event *event;
	struct cli_progress progress = { 0 };
	int result;

	while ((result = ktrace_reader_next(reader, &event)) > 0) {
		cli_progress_step(&progress, reader);
		report_survey_event(survey, event);
	}
	cli_progress_end(&progress);
	return result ? cli_error("%s", ktrace_reader_error(reader)) : 0;
}

static int inquire(struct ktrace_reader *reader, struct report_inquiry *inquiry)
{
	const struct ktrace_read_event *event;
	struct cli_progress progress = { 0 };
	int result;

	while ((result = ktrace_reader_next(reader, &event)) > 0 &&
	       report_inquiry_event(inquiry, reader, event))
		cli_progress_step(&progress, reader);
	cli_progress_end(&progress);
	if (result < 0)
		return cli_error("%s", ktrace_reader_error(reader));
	return report_inquiry_finish(inquiry);
}

/* The first pass's reader stays open, as the survey points to its types. */
static int add_slowest(const struct report_job *job, struct report_survey *survey, json_t *document)
{
	struct cli_reading again = job->reading;
	struct report_inquiry inquiry;
	int status;

	report_survey_shrink(survey);
	again.reader = NULL;
	again.options.warn = drop_warning;
	report_inquiry_init(&inquiry, survey, job->detail.has_pictures);
	status = cli_reading_open(&again, job->nr_paths, job->paths) ?:
			 inquire(again.reader, &inquiry);
	if (!status)
		report_set(document, "slowest", report_slowest_json(&inquiry));
	report_inquiry_clear(&inquiry);
	ktrace_reader_free(again.reader);
	return status;
}

static int refuse_empty(const struct report_job *job)
{
	const struct ktrace_read_options *options = &job->reading.options;

	if (options->nr_pids || options->rules || options->since || options->until)
		return cli_error("no events match");
	if (!job->nr_paths)
		return cli_error("no live events; give a file, or ask 'ktrace status' why");
	if (job->nr_paths > 1)
		return cli_error("the traces hold no events");
	return cli_error("%s: the trace holds no events", job->paths[0]);
}

/* @asked is the job as the user gave it, and @job may be the reading of its copy. */
static int analyse(const struct report_job *job, const struct report_job *asked, json_t *document)
{
	struct report_survey survey;
	int status;

	report_survey_init(&survey, &job->question);
	status = survey_all(job->reading.reader, &survey);
	if (!status && !survey.walk.ordinal)
		status = refuse_empty(asked);
	status = status ?: report_survey_finish(&survey);
	if (!status) {
		report_add_tables(document, &survey, &job->detail);
		report_add_caveats(document, &survey);
		report_set(document, "slowest", json_array());
	}
	if (!status && survey.slowest.count)
		status = add_slowest(job, &survey, document);
	report_survey_clear(&survey);
	return status;
}

static int analyse_copy(const struct report_job *job, json_t *document)
{
	struct report_job copy = { .question = job->question, .detail = job->detail };
	int fd = report_spool(job->reading.reader), status;
	char name[32], *path = name;

	if (fd < 0)
		return EXIT_FAILURE;
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	copy.nr_paths = 1;
	copy.paths = &path;
	status = cli_reading_open(&copy.reading, 1, &path) ?: analyse(&copy, job, document);
	cli_reading_close(&copy.reading);
	close(fd);
	return status;
}

int report_run(struct report_job *job, json_t *document)
{
	json_t *inputs = json_array(), *notes = json_array();
	int i;

	for (i = 0; i < job->nr_paths; i++)
		report_append(inputs, report_text(job->paths[i]));
	report_set(document, "inputs", inputs);
	report_set(document, "notes", notes);
	job->reading.options.warn = keep_warning;
	job->reading.options.context = notes;
	if (cli_reading_open(&job->reading, job->nr_paths, job->paths))
		return EXIT_FAILURE;
	return needs_spool(job) ? analyse_copy(job, document) : analyse(job, job, document);
}
