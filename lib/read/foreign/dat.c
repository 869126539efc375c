// SPDX-License-Identifier: MIT
/* The source that reads trace-cmd's trace.dat. */
#include "dat_header.h"
#include "dat_records.h"
#include "foreign.h"
#include "marker.h"
#include "read/kernel/decoder.h"
#include "read/timeline/timeline.h"

struct dat {
	struct ktrace_source source; /* it counts records */
	struct ktrace_kernel_decoder decoder;
	struct ktrace_reader *reader;
	const char *name;
	struct ktrace_dat_header header;
	struct ktrace_dat_records records;
	struct ktrace_markers markers;
	const struct tep_record *held; /* the loss before it has been reported */
	bool damaged;
	__u64 unknown; /* records without a format */
	__u64 uncounted; /* losses of unknown size */
};

static void look_up(struct ktrace_kernel_decoder *decoder, __u32 tid,
		    struct ktrace_known_thread *thread)
{
	if (!thread->comm && tep_is_pid_registered(decoder->tep, tid))
		thread->comm = ktrace_catalog_string(decoder->catalog,
						     tep_data_comm_from_pid(decoder->tep, tid),
						     KTRACE_MAX_NAME);
}

static int finish(struct dat *dat)
{
	if (dat->damaged)
		ktrace_reader_warn(dat->reader, "%s: damaged; reading stops after %llu events",
				   dat->name, dat->source.done);
	if (dat->unknown)
		ktrace_reader_warn(dat->reader,
				   "%s: skipped %llu events whose format is not in the file",
				   dat->name, dat->unknown);
	if (dat->uncounted)
		ktrace_reader_warn(
			dat->reader,
			"%s: the kernel did not count %llu of its losses; each shows as 1",
			dat->name, dat->uncounted);
	return 0;
}

static int decode(struct dat *dat, const struct tep_record *found)
{
	const struct ktrace_kernel_record record = { found->data, found->size, found->cpu,
						     found->ts };

	dat->source.echo = 0;
	if (found->missed_events && !dat->held) {
		dat->held = found;
		dat->uncounted += found->missed_events < 0;
		return ktrace_kernel_decode_loss(&dat->decoder, &record, found->missed_events);
	}
	dat->held = NULL;
	dat->source.done++;
	return ktrace_kernel_decode(&dat->decoder, &record) ?:
		       ktrace_markers_unwrap(&dat->markers, &dat->decoder.event, &dat->source.echo);
}

static int dat_next(struct ktrace_source *source, struct ktrace_read_event **event)
{
	struct dat *dat = (struct dat *)source;

	while (source->done < source->total) {
		const struct tep_record *record = dat->held ?:
							      ktrace_dat_records_next(&dat->records);
		int error;

		if (!record)
			break;
		error = decode(dat, record);
		if (error == -ENOMEM)
			return ktrace_reader_fail(dat->reader, error, "out of memory");
		*event = &dat->decoder.event;
		if (!error)
			return 1;
		dat->unknown++;
	}
	return finish(dat);
}

static void dat_close(struct ktrace_source *source)
{
	struct dat *dat = (struct dat *)source;

	ktrace_markers_clear(&dat->markers);
	ktrace_kernel_decoder_clear(&dat->decoder);
	/* The rehearsal did not get as far as closing, so that may crash too. */
	if (!dat->damaged)
		ktrace_dat_records_close(&dat->records);
	free(dat);
}

static int check_header(struct dat *dat, const struct ktrace_input *input)
{
	const struct ktrace_dat_header *header = &dat->header;
	const char *problem = NULL;
	int error = ktrace_dat_read_header(input->fd, input->stat.st_size, &dat->header);

	if (!S_ISREG(input->stat.st_mode))
		problem = "cannot be read from a pipe: save it to a file first";
	else if (error == -EPROTONOSUPPORT)
		problem = "has a version other than 6 and 7";
	else if (error == -ENODATA)
		problem = "is cut short";
	else if (error)
		problem = "has a damaged header";
	else if (header->is_text)
		problem = "holds a latency tracer's text, and no events";
	if (problem)
		return ktrace_reader_fail(dat->reader, -EBADMSG, "%s: this trace.dat %s", dat->name,
					  problem);
	if (header->other_clock[0])
		return ktrace_reader_fail(
			dat->reader, -EINVAL,
			"%s: its buffers use the clocks '%s' and '%s': record each with -C mono",
			dat->name, header->clock, header->other_clock);
	return 0;
}

static const char *clock_of(const struct ktrace_dat_header *header)
{
	if (header->has_date)
		return KTRACE_TIMELINE_REALTIME;
	if (header->has_tsc_rate)
		return "tsc2nsec";
	return strcmp(header->clock, "mono") ? header->clock : NULL;
}

static int open_records(struct dat *dat, int fd)
{
	struct ktrace_dat_rehearsal rehearsal;
	int error = ktrace_dat_rehearse(fd, &rehearsal);

	if (!error && (!rehearsal.opened || (!rehearsal.finished && !rehearsal.records)))
		error = -EBADMSG;
	error = error ?: ktrace_dat_records_open(&dat->records, fd);
	if (error)
		return ktrace_reader_fail(
			dat->reader, error, "%s: %s", dat->name,
			error == -EBADMSG ?
				"this trace.dat is damaged, or libtracecmd lacks its compression" :
				strerror(-error));
	dat->damaged = !rehearsal.finished;
	dat->source.total = rehearsal.records;
	dat->decoder.tep = ktrace_dat_records_tep(&dat->records);
	if (!rehearsal.records)
		ktrace_reader_warn(dat->reader, "%s: holds no events", dat->name);
	return 0;
}

static bool dat_probe(const struct ktrace_input *input)
{
	return input->head_length >= strlen(KTRACE_DAT_MAGIC) &&
	       !memcmp(input->head, KTRACE_DAT_MAGIC, strlen(KTRACE_DAT_MAGIC));
}

static int dat_open(struct ktrace_reader *reader, const struct ktrace_input *input,
		    struct ktrace_source **source)
{
	struct dat *dat = calloc(1, sizeof(*dat));
	int error;

	if (!dat)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	dat->source.next = dat_next;
	dat->source.close = dat_close;
	dat->reader = reader;
	dat->name = input->name;
	dat->decoder.catalog = ktrace_reader_catalog(reader);
	dat->decoder.look_up = look_up;
	dat->markers.catalog = dat->decoder.catalog;
	error = check_header(dat, input) ?: open_records(dat, input->fd);
	if (error) {
		dat_close(&dat->source);
		return error;
	}
	dat->source.clock = clock_of(&dat->header);
	dat->source.flags = KTRACE_SOURCE_ECHOES | KTRACE_SOURCE_TIDS_ONLY;
	*source = &dat->source;
	return 0;
}

const struct ktrace_source_kind ktrace_source_dat = { dat_probe, dat_open };
