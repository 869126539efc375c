// SPDX-License-Identifier: MIT
#include "first_pass.h"
#include "read/source.h"

static void on_run(void *context, const struct ktrace_read_event *event)
{
	struct report_first_pass *pass = context;

	report_vms_run(&pass->vms, event);
	if (event->type->kind == KTRACE_READ_COUNTER)
		report_counters_add(&pass->counters, event);
}

static void on_span(void *context, struct analysis_span *span, const struct ktrace_read_event *end)
{
	struct report_first_pass *pass = context;

	if (!end)
		return;
	if (span->name->kind != ANALYSIS_FUNCTION || span->name->matches)
		report_vms_span(&pass->vms, span);
	if (pass->groups.field)
		report_groups_span(&pass->groups, span);
}

static void on_timed(void *context, const struct analysis_request *request)
{
	struct report_first_pass *pass = context;

	report_vms_request(&pass->vms, request);
	if (pass->groups.field)
		report_groups_request(&pass->groups, request);
}

static void on_request(void *context, const struct analysis_request *request)
{
	struct report_first_pass *pass = context;

	if (pass->job->detail.has_pictures)
		report_scatter_add(&pass->scatter, request);
	if (pass->job->nr_baselines)
		report_summary_request(&pass->summary, request);
}

static void on_vcpu_exit(void *context, const struct analysis_thread *thread, const char *reason,
			 __u64 duration)
{
	struct report_first_pass *pass = context;

	(void)reason;
	(void)duration;
	report_vms_exit(&pass->vms, thread);
}

int report_first_pass_run(struct report_first_pass *pass, struct report_job *job)
{
	struct analysis_config config = job->question;
	struct cli_reading *reading = &job->reading;
	const struct ktrace_read_event *event;
	struct analysis *totals;

	config.counts = true;
	config.keeps_values = job->by;
	config.context = pass;
	config.run = on_run;
	config.span = on_span;
	config.timed = on_timed;
	config.request = job->detail.has_pictures || job->nr_baselines ? on_request : NULL;
	config.exit = on_vcpu_exit;
	cli_choose_found_requests(&config, reading->reader);
	totals = analysis_create(&config);
	*pass = (struct report_first_pass){
		.job = job,
		.totals = totals,
		.vms = { .totals = totals,
			 .instances.catalog = ktrace_reader_catalog(reading->reader) },
		.groups = { .field = job->by, .vms = &pass->vms },
	};
	while ((event = cli_reading_next(reading)))
		analysis_feed(totals, event);
	analysis_finish(totals);
	return reading->status;
}

bool report_first_pass_is_empty(const struct report_first_pass *pass)
{
	const struct analysis *totals = pass->totals;
	size_t i;

	for (i = 0; i < totals->names.all.count; i++) {
		if (((const struct analysis_name *)totals->names.all.items[i])->latency.count)
			return false;
	}
	return totals->ordinal == totals->nr_background;
}

int report_first_pass_tables(struct report_first_pass *pass, json_t *document)
{
	const struct report_detail *detail = &pass->job->detail;
	struct analysis *totals = pass->totals;

	report_vms_settle(&pass->vms);
	report_add_tables(document, totals, detail);
	cli_set_number(document, "events", analysis_nr_events(totals));
	report_add_vms(document, &pass->vms, detail);
	report_add_counters(document, &pass->counters, detail);
	if (detail->has_pictures)
		cli_set(document, "scatter",
			report_scatter_json(&pass->scatter, &pass->vms, totals->first));
	return pass->groups.field ? report_add_groups(document, &pass->groups, detail) : 0;
}

void report_first_pass_clear(struct report_first_pass *pass)
{
	report_summary_clear(&pass->summary);
	report_scatter_clear(&pass->scatter);
	report_counters_clear(&pass->counters);
	report_groups_clear(&pass->groups);
	report_vms_clear(&pass->vms);
	analysis_free(pass->totals);
}
