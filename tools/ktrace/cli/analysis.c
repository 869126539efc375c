// SPDX-License-Identifier: MIT
#include "analysis/analysis.h"
#include "read/instances.h"
#include "read/source.h"
#include "reading.h"

void analysis_out_of_memory(void)
{
	cli_need(NULL);
	abort();
}

static bool is_chosen(void *reader, const struct analysis_request *request)
{
	struct ktrace_read_type type = *request->name->type;
	const struct ktrace_read_event event = {
		.type = &type,
		.values = request->args.values,
		.comm = "",
		.pid = request->name->pid,
		.cpu = -1,
		.vcpu = -1,
	};

	type.fields = request->args.fields;
	type.nr_fields = request->args.count;
	return ktrace_reader_chooses(reader, &event);
}

void cli_choose_found_requests(struct analysis_config *config, struct ktrace_reader *reader)
{
	const struct ktrace_read_options *options = ktrace_reader_options(reader);

	if (options->flags & KTRACE_READ_BACKGROUND &&
	    (options->where || options->instance || options->nr_pids)) {
		config->chooses = is_chosen;
		config->chooser = reader;
	}
}

void cli_learn_instance(struct ktrace_instances *instances, struct ktrace_reader *reader,
			const struct ktrace_read_event *event)
{
	if (ktrace_instances_learn(instances, reader, event,
				   !event->producer || !*event->producer->instance))
		exit(cli_error("%s", ktrace_reader_error(reader)));
}
