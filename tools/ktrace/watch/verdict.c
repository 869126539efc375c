// SPDX-License-Identifier: MIT
/* What the index says of an incident: its values, and its verdict in words. */
#include <sys/wait.h>

#include "cli/values.h"
#include "watch.h"

static json_t *with_verdict(json_t *details, char *verdict)
{
	json_object_set_new(cli_need(details), "verdict", cli_json_escaped(verdict));
	free(verdict);
	return details;
}

static void print_who(FILE *out, const char *words, const struct analysis_who *who)
{
	fprintf(out, "%s %s (%u)", words, who->comm, who->tid);
	if (who->instance && *who->instance)
		fprintf(out, " of vm \"%s\"", who->instance);
}

static void print_cause(FILE *out, const struct analysis_cause *cause)
{
	static const char *const places[ANALYSIS_NR_CAUSES] = {
		[ANALYSIS_CAUSE_UNKNOWN] = "where the trace cannot tell",
		[ANALYSIS_CAUSE_GUEST] = "in the guest",
		[ANALYSIS_CAUSE_KVM] = "in KVM",
		[ANALYSIS_CAUSE_RUNNING] = "working",
		[ANALYSIS_CAUSE_CPU_WAIT] = "waiting for a CPU",
		[ANALYSIS_CAUSE_DISK] = "in the host's disk",
		[ANALYSIS_CAUSE_STOPPED] = "stopped",
		[ANALYSIS_CAUSE_HELD] = "held by the VMM",
		[ANALYSIS_CAUSE_SLEEPING] = "asleep",
	};
	const struct analysis_stage *stage = cause->stage;

	fprintf(out, " %s of it were spent", cli_duration(cause->duration).text);
	if (analysis_cause_has_thread(cause->kind) && stage->thread.comm) {
		print_who(out, " on", &stage->thread);
		fputs(", which was", out);
	}
	fprintf(out, " %s", places[cause->kind]);
	if (cause->kind == ANALYSIS_CAUSE_CPU_WAIT && stage->holder.comm)
		print_who(out, "; the CPU was held longest by", &stage->holder);
	if (cause->kind == ANALYSIS_CAUSE_DISK && *stage->device)
		fprintf(out, " %s", stage->device);
	if (stage->name)
		fprintf(out, ", mostly in the stage '%s'", stage->name);
	else if (stage->from && stage->to && stage->from->name != stage->to->name)
		fprintf(out, ", mostly between %s and %s", stage->from->name, stage->to->name);
	fputc('.', out);
}

/* A disk that stays slow soon makes slow requests ordinary, and the operator still asks why. */
json_t *watch_describe_request(struct watch *watch, const struct analysis_request *request)
{
	const struct ktrace_read_type *type = request->name->type;
	json_t *details = cli_type_json(type);
	struct analysis_cause found = request->cause;
	const struct watch_vm *holding;
	struct analysis_stage stage;
	char *verdict;
	size_t length;
	FILE *out = cli_need(open_memstream(&verdict, &length));

	fprintf(out, "%s:%s took %s", type->category, type->name,
		cli_duration(request->duration).text);
	if (found.is_ordinary) {
		fputs(", which is not much more than those before it", out);
		found = analysis_find_cause(request->stages, request->nr_stages, NULL, 0);
	}
	fputc('.', out);
	/* The service knows each VM's name, also of one that the analysis has not seen. */
	stage = *found.stage;
	holding = watch_pid_vm(watch, stage.holder.pid);
	stage.holder.instance = holding ? holding->name : NULL;
	found.stage = &stage;
	print_cause(out, &found);
	if (fclose(out))
		cli_need(NULL);
	cli_set(details, "args", cli_args_json(request->args));
	cli_set(details, "cause", cli_cause_json(found));
	cli_set(details, "ordinary", json_boolean(request->cause.is_ordinary));
	return with_verdict(details, verdict);
}

json_t *watch_describe_event(const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	json_t *details = cli_type_json(type);

	if (event->flags & KTRACE_READ_HAS_DURATION)
		return with_verdict(details,
				    cli_format("%s:%s took %s.", type->category, type->name,
					       cli_duration(event->duration).text));
	cli_set(details, "args", cli_args_json(analysis_event_args(event)));
	return with_verdict(details, cli_format("%s:%s occurred in thread %u.", type->category,
						type->name, event->tid));
}

json_t *watch_describe_death(const struct watch_process *process)
{
	int status = process->status;

	if (status == WATCH_NO_STATUS)
		return with_verdict(json_object(),
				    cli_format("Process %u ended; whether by a signal is unknown.",
					       process->pid));
	if (WIFSIGNALED(status))
		return with_verdict(json_pack("{si}", "signal", WTERMSIG(status)),
				    cli_format("Process %u was killed by signal %d (%s).",
					       process->pid, WTERMSIG(status),
					       strsignal(WTERMSIG(status))));
	return with_verdict(json_pack("{si}", "status", WEXITSTATUS(status)),
			    cli_format("Process %u exited with status %d.", process->pid,
				       WEXITSTATUS(status)));
}
