// SPDX-License-Identifier: MIT
#include <sys/stat.h>
#include <unistd.h>

#include "changes.h"
#include "first_pass.h"
#include "read/source.h"

#define MAX_WARNINGS 20

/* The report may be read far from the terminal that showed its warnings. */
static void keep_warning(void *document, const char *message)
{
	json_t *warnings = json_object_get(document, "warnings");

	cli_warn("%s", message);
	if (json_array_size(warnings) < MAX_WARNINGS) {
		cli_append(warnings, cli_json_escaped(message));
		cli_append(json_object_get(document, "notes"), cli_json_escaped(message));
	}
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

static int follow_all(struct cli_reading *reading, struct report_slowest_pass *pass)
{
	const struct ktrace_read_event *event;

	while ((event = cli_reading_next(reading))) {
		if (!report_slowest_pass_event(pass, reading->reader, event))
			break;
	}
	return reading->status ?: report_slowest_pass_finish(pass);
}

/* The first pass's reader stays open, as the totals point to its types. */
static int add_slowest(const struct report_job *job, struct analysis *totals,
		       const struct ktrace_array *slowest, json_t *document)
{
	struct cli_reading again = job->reading;
	struct report_slowest_pass pass;
	int status = 0;

	again.reader = NULL;
	again.options.warn = drop_warning;
	report_slowest_pass_init(&pass, totals, slowest, job->detail.has_pictures);
	if (pass.followers.count || pass.nr_timelines)
		status = cli_reading_open(&again, job->nr_paths, job->paths) ?:
				 follow_all(&again, &pass);
	if (!status)
		cli_set(document, "slowest", report_slowest_json(&pass));
	report_slowest_pass_clear(&pass);
	ktrace_reader_free(again.reader);
	return status;
}

/* A page is looked at far from the terminal, so it is made even to say that there is nothing. */
static int refuse_empty(const struct report_job *job, json_t *document)
{
	char *message;
	int status = 0;

	if (cli_reading_is_filtered(&job->reading))
		message = cli_format("no events match");
	else if (!job->nr_paths)
		message = cli_format("no live events; give a file, or ask 'ktrace status' why");
	else if (job->nr_paths > 1)
		message = cli_format("the traces hold no events");
	else
		message = cli_format("%s: the trace holds no events", job->paths[0]);
	if (job->detail.has_pictures)
		keep_warning(document, message);
	else
		status = cli_error("%s", message);
	free(message);
	return status;
}

/* Unasked, only a follower's requests are kept, and the report leads with one. */
static void pick_slowest(const struct report_first_pass *pass, struct ktrace_array *slowest)
{
	const struct report_job *job = pass->job;
	size_t limit = job->question.slowest ?: !job->has_slowest, kept = 0, i;

	analysis_picks_slowest(&pass->totals->names, slowest);
	for (i = 0; i < slowest->count && kept < limit; i++) {
		struct analysis_request *request = slowest->items[i];

		if (!report_vms_is_request(&pass->vms, request->name,
					   analysis_request_producer(request),
					   analysis_request_owner(request)))
			continue;
		request->instance = report_vms_label(&pass->vms, request);
		slowest->items[kept++] = request;
	}
	slowest->count = kept;
}

static json_t *paths_json(int count, char *const *paths)
{
	json_t *list = cli_need(json_array());
	int i;

	for (i = 0; i < count; i++)
		cli_append(list, cli_json_escaped(paths[i]));
	return list;
}

static void keep_baseline_warning(void *document, const char *message)
{
	cli_warn("--baseline: %s", message);
	if (json_array_size(json_object_get(document, "notes")) < MAX_WARNINGS)
		report_add_note(document, "In the baseline, %s", message);
}

static void describe_baseline(json_t *document, const struct report_job *job,
			      const struct analysis *totals)
{
	json_t *baseline = cli_need(json_object());

	cli_set(baseline, "inputs", paths_json(job->nr_baselines, job->baselines));
	cli_set_number(baseline, "events", analysis_nr_events(totals));
	cli_set_number(baseline, "lost", totals->lost);
	cli_set_number(baseline, "duration", analysis_elapsed(totals->first, totals->last));
	cli_set(document, "baseline", baseline);
	if (totals->lost)
		report_add_note(document, "The baseline lost %s record%s. Its counts lack them.",
				cli_count(totals->lost).text, cli_plural(totals->lost));
}

/* The baseline is read with the same options, and is asked the same question. */
static int read_baseline(const struct report_job *asked, json_t *document,
			 struct report_summary *summary)
{
	struct report_first_pass pass = { 0 };
	struct report_job job = *asked;
	int status;

	job.by = NULL;
	job.detail.has_pictures = false;
	job.question.slowest = 0;
	job.reading.options.warn = keep_baseline_warning;
	status = cli_reading_open(&job.reading, job.nr_baselines, job.baselines);
	status = status ?: report_first_pass_run(&pass, &job);
	if (!status && report_first_pass_is_empty(&pass))
		status = cli_error("--baseline: %s: %s", job.baselines[0],
				   cli_reading_is_filtered(&job.reading) ?
					   "no events match" :
					   "the trace holds no events");
	if (!status) {
		analysis_choose_requests(pass.totals);
		report_vms_settle(&pass.vms);
		report_summary_finish(&pass.summary, &pass.vms);
		describe_baseline(document, &job, pass.totals);
		*summary = pass.summary;
		pass.summary = (struct report_summary){ 0 };
	}
	report_first_pass_clear(&pass);
	job.reading.pids = job.reading.rules = (struct ktrace_buffer){ 0 };
	cli_reading_close(&job.reading);
	return status;
}

/* @asked is the job as the user gave it, and @job may be the reading of its copy. */
static int analyse(struct report_job *job, const struct report_job *asked, json_t *document)
{
	struct ktrace_array slowest = { 0 };
	struct report_first_pass pass;
	int status = report_first_pass_run(&pass, job);

	cli_set(document, "damaged", json_boolean(ktrace_reader_is_damaged(asked->reading.reader)));
	if (!status && report_first_pass_is_empty(&pass))
		status = refuse_empty(asked, document);
	status = status ?: report_choose_requests(pass.totals);
	status = status ?: report_first_pass_tables(&pass, document);
	if (!status && job->nr_baselines) {
		report_summary_finish(&pass.summary, &pass.vms);
		report_add_changes(document, &asked->baseline, &pass.summary, &job->detail);
	}
	if (!status) {
		pick_slowest(&pass, &slowest);
		report_add_caveats(document, pass.totals, asked->reading.reader, slowest.count);
		cli_set(document, "slowest", json_array());
	}
	if (slowest.count)
		status = add_slowest(job, pass.totals, &slowest, document);
	ktrace_array_clear(&slowest, NULL);
	report_first_pass_clear(&pass);
	return status;
}

/* A VM and values are chosen from the copy, so that their background is there for both passes. */
static int analyse_copy(struct report_job *job, json_t *document)
{
	const struct ktrace_read_options asked = job->reading.options;
	struct ktrace_read_options *options = &job->reading.options;
	struct report_job copy = *job;
	char name[32], *path = name;
	int fd, status;

	options->instance = options->where = NULL;
	options->nr_pids = 0;
	status = cli_reading_open(&job->reading, job->nr_paths, job->paths);
	*options = asked;
	fd = status ? -1 : report_spool(&job->reading);
	if (fd < 0)
		return EXIT_FAILURE;
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	copy.nr_paths = 1;
	copy.paths = &path;
	copy.reading = (struct cli_reading){ .options = asked };
	options = &copy.reading.options;
	options->rules = NULL;
	options->since = options->until = options->min_duration = 0;
	status = cli_reading_open(&copy.reading, 1, &path) ?: analyse(&copy, job, document);
	cli_reading_close(&copy.reading);
	close(fd);
	return status;
}

int report_run(struct report_job *job, json_t *document)
{
	int status;

	cli_set(document, "inputs", paths_json(job->nr_paths, job->paths));
	cli_set(document, "notes", json_array());
	cli_set(document, "warnings", json_array());
	job->reading.options.flags |= KTRACE_READ_BACKGROUND;
	job->reading.options.warn = keep_warning;
	job->reading.options.context = document;
	if (job->nr_baselines && read_baseline(job, document, &job->baseline))
		return EXIT_FAILURE;
	if (needs_spool(job))
		status = analyse_copy(job, document);
	else if (cli_reading_open(&job->reading, job->nr_paths, job->paths))
		status = EXIT_FAILURE;
	else
		status = analyse(job, job, document);
	report_summary_clear(&job->baseline);
	return status;
}
