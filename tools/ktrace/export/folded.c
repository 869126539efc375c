// SPDX-License-Identifier: MIT
/* Folded stacks: "outer;inner NS" for each stack's own time, as in the report's flame graph. */
#include "analysis/analysis.h"
#include "words.h"

struct folded {
	struct export_job *job;
	struct analysis *analysis;
};

static void *open_folded(struct export_job *job)
{
	struct folded *folded = export_new(struct folded);

	folded->job = job;
	folded->analysis = analysis_create(&(struct analysis_config){ .counts = true });
	return folded;
}

static void put_folded(void *state, const struct ktrace_read_event *event)
{
	struct folded *folded = state;
	__u32 kind = event->type->kind;

	if (kind == KTRACE_READ_BEGIN || kind == KTRACE_READ_END || kind == KTRACE_READ_LOST)
		analysis_feed(folded->analysis, event);
}

/* The format has no way to quote a semicolon. */
static void add_name(struct ktrace_text *out, const struct ktrace_read_type *type)
{
	size_t at = out->length;

	export_add_title(out, type);
	for (; at < out->length; at++) {
		if (out->data[at] == ';')
			out->data[at] = ',';
	}
}

static void add_line(struct ktrace_text *out, const struct analysis_frame *leaf)
{
	const struct analysis_frame *path[ANALYSIS_MAX_DEPTH], *frame;
	size_t depth = 0;

	for (frame = leaf; frame->name; frame = frame->parent)
		path[depth++] = frame;
	while (depth--) {
		add_name(out, path[depth]->name->type);
		ktrace_text_char(out, depth ? ';' : ' ');
	}
	ktrace_text_unsigned(out, leaf->self);
	ktrace_text_char(out, '\n');
}

static void close_folded(void *state)
{
	struct folded *folded = state;
	const struct analysis_stacks *stacks = &folded->analysis->stacks;
	struct export_file file;
	__u32 i;

	export_file_open(&file, folded->job->output->main.fd);
	for (i = 1; i < stacks->count; i++) {
		if (stacks->frames[i].self)
			add_line(&file.text, &stacks->frames[i]);
		export_file_pace(&file);
	}
	if (!file.written && !file.text.length && folded->job->end)
		cli_warn("no span or call both begins and ends here, so there are no stacks");
	if (stacks->is_cut)
		cli_warn("past %u stacks, or %u frames in one, time is counted for the caller",
			 ANALYSIS_MAX_FRAMES, ANALYSIS_MAX_DEPTH);
	export_file_close(&file);
	analysis_free(folded->analysis);
	free(folded);
}

const struct export_format export_folded = {
	.name = "folded",
	.shape = { .is_text = true },
	.open = open_folded,
	.put = put_folded,
	.close = close_folded,
};
