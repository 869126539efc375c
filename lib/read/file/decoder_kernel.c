// SPDX-License-Identifier: MIT
/* Decodes the kernel's records, which a recording holds as the kernel wrote them. */
#include "decoder_state.h"

/* About what a format takes of memory, with its layout and type: so much, and times its text. */
#define FORMAT_CHARGE 4096
#define FORMAT_CHARGE_PER_BYTE 4

static int ask_choice(struct ktrace_decoder *decoder, __u16 id)
{
	const struct ktrace_read_type *type = ktrace_kernel_type(&decoder->kernel, id);

	if (!type)
		return -ENOMEM;
	if (!decoder->choice->wants(decoder->choice->context, type))
		return 0;
	return ktrace_array_set(&decoder->chosen, id, (void *)type);
}

/* Each part of a recording repeats its formats. */
int ktrace_decoder_take_format(struct ktrace_decoder *decoder, __u16 id, struct ktrace_scan *tail)
{
	size_t size = tail->end - tail->at, known = decoder->formats.by_id.count;
	const char *category = ktrace_scan_string(tail);
	int error;

	if (tail->failed)
		return -EBADMSG;
	error = ktrace_kernel_formats_add(&decoder->formats, category, (const char *)tail->at,
					  tail->end - tail->at);
	if (decoder->formats.by_id.count > known)
		decoder->catalog->charged += FORMAT_CHARGE + FORMAT_CHARGE_PER_BYTE * size;
	return !error && decoder->choice ? ask_choice(decoder, id) : error;
}

static bool is_passed_over(const struct ktrace_decoder *decoder,
			   const struct ktrace_kernel_record *record)
{
	return decoder->choice && record->data &&
	       !ktrace_array_get(&decoder->chosen, ktrace_kernel_word(record->data, 2, false));
}

static int next_record(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	const struct ktrace_codec_tables tables = { .producers = &decoder->origins,
						    .catalog = decoder->catalog };
	int error = ktrace_kernel_runs_next(queue->runs, &tables);

	while (!error && is_passed_over(decoder, &queue->runs->record)) {
		queue->left--;
		error = ktrace_kernel_runs_next(queue->runs, &tables);
	}
	return error;
}

int ktrace_decoder_open_kernel(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	const struct ktrace_parcel *parcel = queue->first;
	const __u8 *data = parcel->spilled.data;

	*queue->runs = (struct ktrace_kernel_runs){
		.scan = { data, data + parcel->spilled.length, false },
		.first = parcel->events.first,
		.record = { .cpu = (__s32)parcel->events.stream, .ts = parcel->events.first },
	};
	queue->left = parcel->events.count;
	return next_record(decoder, queue);
}

int ktrace_decoder_read_kernel(struct ktrace_decoder *decoder, struct ktrace_queue *queue)
{
	const struct ktrace_kernel_runs *runs = queue->runs;
	int error = -EBADMSG;

	if (runs->owner)
		error = ktrace_kernel_decode_for(&decoder->kernel, &runs->record,
						 &runs->owner->thread);
	if (!error) {
		decoder->event = decoder->kernel.event;
		decoder->event.producer = runs->owner->producer;
		decoder->event.realtime = ktrace_clock_realtime(&decoder->clock, runs->record.ts);
	}
	return next_record(decoder, queue) ?: error == -ENOENT ? -EBADMSG : error;
}
