// SPDX-License-Identifier: MIT
/* Why a request was slow, in sentences. */
#include "document.h"

#define MAX_MORE_DIGITS 3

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

/* A request's time and its cause's, in words. */
struct close_times {
	struct cli_word total;
	struct cli_word part;
};

/* Where the two would read alike and are not, the part gets more digits. */
static struct close_times tell_apart(const json_t *request)
{
	__u64 total = cli_get_number(request, "total");
	__u64 part = cli_get_number(json_object_get(request, "cause"), "duration");
	struct close_times times = { cli_duration(total), cli_duration(part) };
	struct close_times finer = times;
	int more = 0;

	while (more < MAX_MORE_DIGITS && !strcmp(finer.total.text, finer.part.text)) {
		finer.total = cli_fine_duration(total, ++more);
		finer.part = cli_fine_duration(part, more);
	}
	if (!more || !strcmp(finer.total.text, finer.part.text))
		return times;
	/* The total keeps its short form unless the part would then seem no smaller. */
	if (strtod(finer.part.text, NULL) < strtod(times.total.text, NULL))
		finer.total = times.total;
	return finer;
}

static void print_name(FILE *out, const json_t *named)
{
	fprintf(out, "%s:%s", cli_get_string(named, "category"), cli_get_string(named, "name"));
}

static void print_thread(FILE *out, const json_t *thread)
{
	const char *comm = cli_get_string(thread, "comm");

	fprintf(out, *comm ? "%s (%llu)" : "%s%llu", comm, cli_get_number(thread, "tid"));
	if (*cli_get_string(thread, "instance"))
		fprintf(out, " of vm \"%s\"", cli_get_string(thread, "instance"));
}

static void print_place(FILE *out, const json_t *args)
{
	if (json_object_get(args, "sector"))
		fprintf(out, ": sector %llu", cli_get_number(args, "sector"));
	if (json_object_get(args, "guest_pid"))
		fprintf(out, ", for the guest's %s (%llu)", cli_get_string(args, "guest_comm"),
			cli_get_number(args, "guest_pid"));
}

static json_t *disk_headline(const json_t *request)
{
	__u64 total = cli_get_number(request, "total"), median = cli_get_number(request, "median");
	__u64 count = cli_get_number(request, "of"), rank = cli_get_number(request, "rank");
	const char *name = cli_get_string(request, "name");
	struct sentence sentence;
	FILE *out = begin_sentence(&sentence);

	fprintf(out, "Of %s %s%s%s", cli_count(count).text,
		strcmp(name, "round") ? name : "doorbell round",
		!strcmp(name, "flush") && count != 1 ? "e" : "", cli_plural(count));
	if (*cli_get_string(request, "instance"))
		fprintf(out, " of vm \"%s\"", cli_get_string(request, "instance"));
	fputs(", the ", out);
	if (rank > 1)
		fprintf(out, "%s ", cli_ordinal(rank).text);
	fprintf(out, "slowest took %s", tell_apart(request).total.text);
	if (median && total / median >= 10)
		fprintf(out, ", %s times the median",
			cli_count((total + median / 2) / median).text);
	else if (median && count > 1)
		fprintf(out, ", %.1f times the median", (double)total / (double)median);
	print_place(out, json_object_get(request, "args"));
	fputc('.', out);
	return end_sentence(&sentence);
}

static json_t *marked_headline(const json_t *request)
{
	__u64 total = cli_get_number(request, "total"), median = cli_get_number(request, "median");
	double ratio = median ? (double)total / (double)median : 0;
	struct sentence sentence;
	FILE *out = begin_sentence(&sentence);

	fprintf(out, "The %s ", cli_ordinal(cli_get_number(request, "number")).text);
	print_name(out, request);
	fprintf(out, " of %s", cli_count(cli_get_number(request, "of")).text);
	if (*cli_get_string(request, "instance"))
		fprintf(out, ", in vm \"%s\",", cli_get_string(request, "instance"));
	fprintf(out, " took %s µs", cli_micros(total).text);
	if (cli_get_number(request, "number") == cli_get_number(request, "median_number"))
		fputs(", which is the median.", out);
	else if (median && ratio >= 9.95)
		fprintf(out, ", %s times the median of %s µs.",
			cli_count((total + median / 2) / median).text, cli_micros(median).text);
	else if (ratio >= 1.05)
		fprintf(out, ", %.1f times the median of %s µs.", ratio, cli_micros(median).text);
	else
		fprintf(out, "; the median is %s µs.", cli_micros(median).text);
	return end_sentence(&sentence);
}

json_t *report_headline(const json_t *request, bool is_found)
{
	return is_found ? disk_headline(request) : marked_headline(request);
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
	const char *where = cli_get_string(stage, "where");
	size_t i;

	if (!strcmp(where, "vmm"))
		return 2 * cli_get_number(stage, "sleeping") > cli_get_number(stage, "duration") ?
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
	__u64 duration = cli_get_number(stage, "duration"), count = cli_get_number(stage, "count");
	const char *name = cli_get_string(stage, "name");

	fprintf(out, "%s µs (%s) ", cli_micros(duration).text, cli_percent(duration, total).text);
	if (json_object_get(stage, "from"))
		fprintf(out, "passed between %s and %s", cli_get_string(stage, "from"),
			cli_get_string(stage, "to"));
	else if (!strcmp(name, "unattributed"))
		fputs("passed in more steps than could be kept", out);
	else
		fprintf(out, "passed in %s", name);
	if (count > 1)
		fprintf(out, ", in %s pieces", cli_count(count).text);
	if (json_is_integer(json_object_get(stage, "median")))
		fprintf(out, " (median: %s µs).", cli_micros(cli_get_number(stage, "median")).text);
	else
		fputs(", a stage that the median request lacks.", out);
}

static void print_doing(FILE *out, const json_t *stage)
{
	const json_t *span = json_object_get(stage, "span");
	const char *doing = describe(stage), *where = cli_get_string(stage, "where");
	__u64 duration = cli_get_number(stage, "duration");
	__u64 part = cli_get_number(json_object_get(stage, "vcpu"), where) ?:
			     cli_get_number(stage, where);

	if (!cli_get_number(json_object_get(stage, "thread"), "tid")) {
		fputs(" The trace does not say which thread it waited for.", out);
		return;
	}
	fputs(" Thread ", out);
	print_thread(out, json_object_get(stage, "thread"));
	if (doing && 2 * part <= duration)
		fprintf(out, " was %s for the largest share, %s%s", doing,
			cli_percent(part, duration).text, span ? ", and" : "");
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
	fprintf(out, " spent %s µs ", cli_micros(cli_get_number(aside, "duration")).text);
	if (json_object_get(aside, "span")) {
		fputs("in ", out);
		print_name(out, json_object_get(aside, "span"));
	} else {
		fprintf(out, "between %s and %s", cli_get_string(aside, "from"),
			cli_get_string(aside, "to"));
	}
	fputc('.', out);
}

static void print_cause(FILE *out, const json_t *request)
{
	/* The words before its thread, and after. */
	static const char *const phrases[ANALYSIS_NR_CAUSES][2] = {
		[ANALYSIS_CAUSE_UNKNOWN] = { "somewhere that the trace cannot tell", "" },
		[ANALYSIS_CAUSE_GUEST] = { "in the guest", "" },
		[ANALYSIS_CAUSE_KVM] = { "in KVM", "" },
		[ANALYSIS_CAUSE_RUNNING] = { "work done by a thread", "" },
		[ANALYSIS_CAUSE_CPU_WAIT] = { "a wait for a thread", " that had no CPU" },
		[ANALYSIS_CAUSE_DISK] = { "in the host's disk", "" },
		[ANALYSIS_CAUSE_STOPPED] = { "a wait for a thread", " that was stopped" },
		[ANALYSIS_CAUSE_HELD] = { "spent held by the VMM while no thread worked on it, as throttling does",
					  "" },
		[ANALYSIS_CAUSE_SLEEPING] = { "a wait for a thread",
					      " that slept for a reason which the trace does not show" },
	};
	const json_t *cause = json_object_get(request, "cause");
	const json_t *thread = json_object_get(cause, "thread");
	size_t kind = ANALYSIS_NR_CAUSES - 1;

	while (kind && strcmp(analysis_cause_names[kind], cli_get_string(cause, "kind")))
		kind--;
	fprintf(out, "%s of it were %s", tell_apart(request).part.text, phrases[kind][0]);
	if (thread) {
		fputs(", ", out);
		print_thread(out, thread);
		fputs(*phrases[kind][1] ? "," : "", out);
	}
	fputs(phrases[kind][1], out);
	if (json_object_get(cause, "device"))
		fprintf(out, " %s", cli_get_string(cause, "device"));
	if (json_object_get(cause, "holder")) {
		fputs("; ", out);
		print_thread(out, json_object_get(cause, "holder"));
		fputs(" held that CPU longest", out);
	}
	fputc('.', out);
}

/* The stage's thread and its state come first. The cause follows where it tells more. */
static void print_blame(FILE *out, const json_t *request, const json_t *stage)
{
	const json_t *cause = json_object_get(request, "cause");
	const json_t *aside = json_object_get(stage, "meanwhile");
	const char *kind = cli_get_string(cause, "kind");

	if (aside && json_object_get(stage, "vcpu") && !describe(stage))
		fputs(" It is unattributed: the vCPU may only have been waiting.", out);
	else if (describe(stage) &&
		 !strcmp(cli_get_string(json_object_get(stage, "cause"), "kind"), "unknown"))
		fputs(" The cause is unknown: its thread's state says nothing about this request. More steps with its ID would tell.",
		      out);
	else
		print_doing(out, stage);
	if (aside)
		print_aside(out, aside);
	if (json_object_get(cause, "holder") || !strcmp(kind, "disk") || !strcmp(kind, "stopped")) {
		fputc(' ', out);
		print_cause(out, request);
	}
}

/* What would tell more about a disk request next time. */
static void print_advice(FILE *out, const json_t *request, const json_t *stage)
{
	const char *kind = cli_get_string(request, "kind");

	if (!strcmp(kind, "doorbell"))
		fputs(" A round runs from a doorbell to its queue's next interrupt: it is one request only while one is in flight.",
		      out);
	if (strcmp(cli_get_string(json_object_get(request, "cause"), "kind"), "unknown"))
		return;
	fprintf(out, " It was between %s and %s.", cli_get_string(stage, "from"),
		cli_get_string(stage, "to"));
	if (!strcmp(kind, "doorbell") || !strcmp(kind, "guest-block"))
		fputs(" The trace has no events from inside the VMM; 'ktrace record --vmm PID' adds QEMU's.",
		      out);
	else
		fputs(" 'ktrace record --vmm PID' records the host's events that follow a request further, and --guest-trace adds the guest's.",
		      out);
}

json_t *report_verdict(const json_t *request, bool is_found)
{
	const json_t *stage = json_array_get(json_object_get(request, "stages"),
					     cli_get_number(request, "culprit"));
	bool is_ordinary = json_is_true(json_object_get(request, "ordinary"));
	__u64 lost = cli_get_number(request, "lost");
	struct sentence sentence;
	FILE *out;

	if (!cli_get_number(request, "total"))
		return json_string(
			"The trace gives its events no times apart, so it cannot be judged.");
	out = begin_sentence(&sentence);
	if (!is_found)
		print_stage(out, stage, cli_get_number(request, "total"));
	if (is_ordinary && is_found)
		fputs("A host's scheduler may delay any request by so much, so nothing is to blame. The stages show where its time went.",
		      out);
	else if (is_ordinary)
		fputs(" The request is not out of the ordinary, and nothing is to blame.", out);
	else if (is_found)
		print_cause(out, request);
	else
		print_blame(out, request, stage);
	if (is_found && !is_ordinary)
		print_advice(out, request, stage);
	else if (!strcmp(cli_get_string(request, "kind"), "doorbell"))
		fputs(" But with several requests in flight, one slow one does not show in the rounds; 'ktrace record --vmm PID' follows each of QEMU's.",
		      out);
	if (json_object_get(request, "untimed"))
		fprintf(out,
			" Beware: another had already taken %s when the trace lost sight of it, and is not counted.",
			cli_duration(cli_get_number(request, "untimed")).text);
	if (lost)
		fprintf(out,
			" Beware: %s record%s went missing during it, so it may lack steps or be two requests.",
			cli_count(lost).text, cli_plural(lost));
	return end_sentence(&sentence);
}
