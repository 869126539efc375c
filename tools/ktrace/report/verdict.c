// SPDX-License-Identifier: MIT
/* Why a request was slow, in sentences. */
#include "document.h"

struct sentence {
	FILE *out;
	char *text;
	size_t length;
};

static FILE *begin_sentence(struct sentence *sentence)
{
	sentence->out = cli_need(open_memstream(&sentence->text, &sentence->length));
	return sentence->out;
}

static json_t *end_sentence(struct sentence *sentence)
{
	json_t *value;

	if (fclose(sentence->out))
		cli_need(NULL);
	value = json_string(sentence->text);
	free(sentence->text);
	return value;
}

static void print_name(FILE *out, const json_t *named)
{
	fprintf(out, "%s:%s", report_string(named, "category"), report_string(named, "name"));
}

static void print_thread(FILE *out, const json_t *thread)
{
	const char *comm = report_string(thread, "comm");

	fprintf(out, *comm ? "%s (%llu)" : "%s%llu", comm, report_number(thread, "tid"));
}

json_t *report_headline(const json_t *request)
{
	__u64 total = report_number(request, "total"), median = report_number(request, "median");
	double ratio = median ? (double)total / (double)median : 0;
	struct sentence sentence;
	FILE *out = begin_sentence(&sentence);

	fprintf(out, "The %s ", report_ordinal(report_number(request, "number")).text);
	print_name(out, request);
	fprintf(out, " of %s took %s µs", report_count(report_number(request, "of")).text,
		report_micros(total).text);
	if (report_number(request, "number") == report_number(request, "median_number"))
		fputs(", which is the median.", out);
	else if (median && ratio >= 9.95)
		fprintf(out, ", %s times the median of %s µs.",
			report_count((total + median / 2) / median).text,
			report_micros(median).text);
	else if (ratio >= 1.05)
		fprintf(out, ", %.1f times the median of %s µs.", ratio,
			report_micros(median).text);
	else
		fprintf(out, "; the median is %s µs.", report_micros(median).text);
	return end_sentence(&sentence);
}

static const char *describe(const json_t *stage)
{
	static const char *const phrases[][2] = {
		{ "running", "running" },
		{ "runnable", "waiting for a CPU" },
		{ "sleeping", "asleep" },
		{ "guest", "in the guest" },
		{ "kvm", "in KVM" },
		{ "halted", "halted" },
		{ "preempted", "waiting for a CPU" },
	};
	const char *where = report_string(stage, "where");
	size_t i;

	if (!strcmp(where, "vmm"))
		return 2 * report_number(stage, "sleeping") > report_number(stage, "duration") ?
			       "asleep in the VMM" :
			       "in the VMM";
	for (i = 0; i < KTRACE_ARRAY_SIZE(phrases); i++) {
		if (!strcmp(where, phrases[i][0]))
			return phrases[i][1];
	}
	return NULL;
}

static void print_stage(FILE *out, const json_t *stage, __u64 total)
{
	__u64 duration = report_number(stage, "duration"), count = report_number(stage, "count");
	const char *name = report_string(stage, "name");

	fprintf(out, "%s µs (%s) ", report_micros(duration).text,
		report_percent(duration, total).text);
	if (json_object_get(stage, "from"))
		fprintf(out, "passed between %s and %s", report_string(stage, "from"),
			report_string(stage, "to"));
	else if (!strcmp(name, "unattributed"))
		fputs("passed in more steps than could be kept", out);
	else
		fprintf(out, "passed in %s", name);
	if (count > 1)
		fprintf(out, ", in %s pieces", report_count(count).text);
	if (json_is_integer(json_object_get(stage, "median")))
		fprintf(out, " (median: %s µs).",
			report_micros(report_number(stage, "median")).text);
	else
		fputs(", a stage that the median request lacks.", out);
}

static void print_doing(FILE *out, const json_t *stage)
{
	const json_t *span = json_object_get(stage, "span");
	const char *doing = describe(stage), *where = report_string(stage, "where");
	__u64 duration = report_number(stage, "duration");
	__u64 part = report_number(json_object_get(stage, "vcpu"), where) ?:
			     report_number(stage, where);

	fputs(" Thread ", out);
	print_thread(out, json_object_get(stage, "thread"));
	if (doing && 2 * part <= duration)
		fprintf(out, " was %s for the largest share, %s%s", doing,
			report_percent(part, duration).text, span ? ", and" : "");
	else if (doing)
		fprintf(out, " was mostly %s%s", doing, span ? "," : "");
	else
		fputs(span ? " was" : " came next", out);
	if (span) {
		fputs(" inside ", out);
		print_name(out, span);
	}
	fputs(doing ? "." : "; what held it up is unattributed.", out);
}

static void print_aside(FILE *out, const json_t *aside)
{
	fputs(" Meanwhile thread ", out);
	print_thread(out, json_object_get(aside, "thread"));
	fprintf(out, " spent %s µs ", report_micros(report_number(aside, "duration")).text);
	if (json_object_get(aside, "span")) {
		fputs("in ", out);
		print_name(out, json_object_get(aside, "span"));
	} else {
		fprintf(out, "between %s and %s", report_string(aside, "from"),
			report_string(aside, "to"));
	}
	fputc('.', out);
}

json_t *report_verdict(const json_t *request)
{
	const json_t *stage = json_array_get(json_object_get(request, "stages"),
					     report_number(request, "culprit"));
	const json_t *aside = json_object_get(stage, "meanwhile");
	__u64 lost = report_number(request, "lost");
	struct sentence sentence;
	FILE *out = begin_sentence(&sentence);

	print_stage(out, stage, report_number(request, "total"));
	if (aside && json_object_get(stage, "vcpu") && !describe(stage))
		fputs(" It is unattributed: the vCPU may only have been waiting.", out);
	else
		print_doing(out, stage);
	if (aside)
		print_aside(out, aside);
	if (lost)
		fprintf(out,
			" Beware: %s record%s went missing during it, so it may lack steps or be two requests.",
			report_count(lost).text, report_plural(lost));
	return end_sentence(&sentence);
}
