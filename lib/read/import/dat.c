// SPDX-License-Identifier: MIT
/* The source that reads trace-cmd's trace.dat. */
#include "dat_header.h"
#include "dat_records.h"
#include "import.h"
#include "marker.h"
#include "read/kernel/decoder.h"
#include "read/timeline.h"

struct dat {
	struct ktrace_source source; /* it counts bytes */
	struct ktrace_kernel_decoder decoder;
	struct ktrace_reader *reader;
	const char *name;
	struct ktrace_dat_header header;
	struct ktrace_dat_contents contents;
	struct ktrace_dat_records records;
	struct ktrace_markers markers;
	struct ktrace_dat_record *held; /* the loss before it has been reported */
	__u64 nr_records;
	__u64 unknown; /* records without a format */
	__u64 uncounted; /* losses of unknown size */
};

static void look_up(struct ktrace_kernel_decoder *decoder, __u32 tid,
		    struct ktrace_known_thread *thread)
{
	const struct dat *dat = (void *)((char *)decoder - offsetof(struct dat, decoder));
	const char *name = ktrace_map_get(&dat->contents.thread_names, tid);

	if (!thread->comm && name)
		thread->comm = ktrace_catalog_string(decoder->catalog, name, KTRACE_MAX_NAME);
}

static int fail(const struct dat *dat, int error)
{
	const char *problem = "has a damaged header";

	if (error == -ENOMEM)
		return ktrace_reader_fail(dat->reader, error, "out of memory");
	if (error == -ESPIPE)
		problem = "cannot be read from a pipe: save it to a file first";
	else if (error == -EPROTONOSUPPORT)
		problem = "has a version other than 6 and 7";
	else if (error == -ENOTSUP)
		problem = "has a compression other than zstd and zlib";
	else if (error == -E2BIG)
		problem = "is damaged, or takes more than the limit of 128 MiB at a time";
	else if (error == -ENODATA)
		problem = "is cut short";
	else if (error == -ENOMSG)
		problem = "holds a latency tracer's text, and no events";
	return ktrace_reader_fail(dat->reader, -EBADMSG, "%s: this trace.dat %s", dat->name,
				  problem);
}

static int finish(struct dat *dat)
{
	if (dat->records.error)
		return fail(dat, dat->records.error);
	if (dat->records.damaged)
		ktrace_reader_warn_of_damage(dat->reader,
					     "%s: damaged in %llu places, whose events are skipped",
					     dat->name, dat->records.damaged);
	else if (!dat->nr_records)
		ktrace_reader_warn(dat->reader, "%s: holds no events", dat->name);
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

static int decode(struct dat *dat, struct ktrace_dat_record *record)
{
	dat->source.copy_key = 0;
	if (record->lost && !dat->held) {
		dat->held = record;
		dat->uncounted += record->lost < 0;
		return ktrace_kernel_decode_loss(&dat->decoder, &record->kernel, record->lost);
	}
	dat->held = NULL;
	dat->nr_records++;
	dat->source.done = dat->records.bytes_read;
	return ktrace_kernel_decode(&dat->decoder, &record->kernel) ?:
		       ktrace_markers_unwrap(&dat->markers, &dat->decoder.event,
					     &dat->source.copy_key);
}

static int dat_next(struct ktrace_source *source, struct ktrace_read_event **event)
{
	struct dat *dat = (struct dat *)source;
	struct ktrace_dat_record *record;

	while ((record = dat->held ?: ktrace_dat_records_next(&dat->records))) {
		int error = decode(dat, record);

		*event = &dat->decoder.event;
		if (error != -ENOENT)
			return error ? fail(dat, error) : 1;
		dat->unknown++;
	}
	return finish(dat);
}

static void dat_close(struct ktrace_source *source)
{
	struct dat *dat = (struct dat *)source;

	ktrace_markers_clear(&dat->markers);
	ktrace_kernel_decoder_clear(&dat->decoder);
	ktrace_dat_records_close(&dat->records);
	ktrace_dat_contents_clear(&dat->contents);
	free(dat);
}

static int check_header(struct dat *dat, const struct ktrace_input *input)
{
	const struct ktrace_dat_header *header = &dat->header;
	int error = -ESPIPE;

	if (S_ISREG(input->stat.st_mode))
		error = ktrace_dat_read_header(input->fd, input->stat.st_size, &dat->header,
					       &dat->contents);
	if (error || header->is_text)
		return fail(dat, error ?: -ENOMSG);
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
	dat->decoder.formats = &dat->contents.formats;
	dat->decoder.addresses = &dat->contents.addresses;
	dat->decoder.look_up = look_up;
	dat->markers.catalog = dat->decoder.catalog;
	error = check_header(dat, input);
	if (error) {
		dat_close(&dat->source);
		return error;
	}
	dat->records.fd = input->fd;
	dat->records.contents = &dat->contents;
	ktrace_dat_records_open(&dat->records);
	dat->source.total = dat->header.data_size;
	dat->source.clock = clock_of(&dat->header);
	dat->source.flags = KTRACE_SOURCE_TRACEFS_COPIES | KTRACE_SOURCE_TIDS_ONLY;
	*source = &dat->source;
	return 0;
}

const struct ktrace_source_kind ktrace_source_dat = { dat_probe, dat_open };
