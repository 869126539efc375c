// SPDX-License-Identifier: MIT
/* Checks each item of a trace, and files it. */
#include <stdlib.h>

#include "decoder_state.h"
#include "file_set.h"

#define MAX_NUMBER (1U << 24) /* of a type or an origin */
#define MAX_BLOB (1U << 30)

/* About what a type takes of memory, besides its strings and fields; and a producer or a note. */
#define TYPE_CHARGE 512
#define NAME_CHARGE 256

/* What later releases add to a struct is left out, and what earlier ones lack is zero. */
union head {
	struct ktrace_item_machine machine;
	struct ktrace_item_producer producer;
	struct ktrace_item_schema schema;
	struct ktrace_item_identity identity;
	struct ktrace_item_blob blob;
	struct ktrace_item_type type;
	struct ktrace_item_note note;
	struct ktrace_item_format format;
	struct ktrace_item_piece piece;
	struct ktrace_item_events events;
	struct ktrace_item_mark mark;
	struct ktrace_item_gone gone;
};

/* A file has only some of a recording's numbers, but one of them must not make a huge table. */
static bool is_dense(const struct ktrace_array *table, __u32 number)
{
	return number < MAX_NUMBER && number < table->count + MAX_NUMBER / 4;
}

static size_t scan_left(const struct ktrace_scan *scan)
{
	return scan->end - scan->at;
}

static int take_timebase(struct ktrace_decoder *decoder, struct ktrace_scan *tail)
{
	decoder->timebase = ktrace_catalog_string(decoder->catalog, ktrace_scan_string(tail),
						  KTRACE_MAX_NAME);
	return decoder->timebase ? 0 : -ENOMEM;
}

static int take_note(struct ktrace_decoder *decoder, const struct ktrace_item_note *item,
		     struct ktrace_scan *tail)
{
	const struct ktrace_read_note model = { item->kind, item->pid, ktrace_scan_string(tail) };

	if (tail->failed)
		return -EBADMSG;
	return ktrace_catalog_note(decoder->catalog, &model) ? 0 : -ENOMEM;
}

void ktrace_decoder_tell_clocks(struct ktrace_decoder *decoder, struct ktrace_source *source)
{
	source->clock = decoder->timebase;
	source->counter = &decoder->clock;
}

/* Makes @producer if it is NULL, and else sets its instance. */
static int name_producer(struct ktrace_decoder *decoder, struct ktrace_read_producer **producer,
			 const struct ktrace_item_producer *item, struct ktrace_scan *tail)
{
	struct ktrace_read_producer model = {
		.pid = item->pid,
		.id = item->id,
		.uid = item->uid,
		.ancestors = item->ancestors,
	};

	model.comm = ktrace_scan_string(tail);
	model.instance = ktrace_catalog_string(decoder->catalog, ktrace_scan_string(tail),
					       KTRACE_MAX_NAME);
	if (!model.instance)
		return -ENOMEM;
	while (model.nr_ancestors < KTRACE_MAX_ANCESTORS && item->ancestors[model.nr_ancestors])
		model.nr_ancestors++;
	if (*producer)
		(*producer)->instance = model.instance;
	else
		*producer = ktrace_catalog_producer(decoder->catalog, &model);
	if (!*producer)
		return -ENOMEM;
	if (!decoder->listed)
		return 0;
	return ktrace_map_set(decoder->listed, ktrace_producer_key(*producer), *producer);
}

static bool is_other_boot(const struct ktrace_decoder *decoder, const __u8 boot_id[16])
{
	static const __u8 none[16];

	return memcmp(boot_id, none, 16) != 0 && memcmp(boot_id, decoder->boot_id, 16) != 0;
}

/* The parts of a rotated recording share their producers, so spans and flows run across them. */
static int name_author(struct ktrace_decoder *decoder, struct ktrace_author *author,
		       const struct ktrace_item_producer *item, struct ktrace_scan *tail)
{
	struct ktrace_map *births = &decoder->catalog->births;
	__u64 key = item->born.realtime + item->id;
	struct ktrace_read_producer *known = ktrace_map_get(births, key);

	if (known && known->id == item->id && known->pid == item->pid)
		author->public = known;
	return name_producer(decoder, &author->public, item, tail) ?:
		       ktrace_map_set(births, key, author->public);
}

static int take_producer(struct ktrace_decoder *decoder, const struct ktrace_item_producer *item,
			 struct ktrace_scan *tail)
{
	struct ktrace_author *author = ktrace_map_get(&decoder->authors, item->producer);

	if (author)
		return name_producer(decoder, &author->public, item, tail);
	author = calloc(1, sizeof(*author));
	if (!author || name_author(decoder, author, item, tail) ||
	    ktrace_map_set(&decoder->authors, item->producer, author)) {
		free(author);
		return -ENOMEM;
	}
	author->item = *item;
	/* One that was born before the counter's reset still has its samples from then. */
	if (item->born.monotonic > decoder->reset_at)
		author->item.born.counter += decoder->counter_bias;
	if (item->died.monotonic > decoder->reset_at)
		author->item.died.counter += decoder->counter_bias;
	author->other_boot = is_other_boot(decoder, item->boot_id);
	decoder->unsorted = true;
	return ktrace_array_add(&decoder->newcomers, author);
}

static int take_origin(struct ktrace_decoder *decoder, const struct ktrace_item_producer *item,
		       struct ktrace_scan *tail)
{
	struct ktrace_read_producer *origin = ktrace_array_get(&decoder->origins, item->producer);

	if (!is_dense(&decoder->origins, item->producer))
		return -EBADMSG;
	return name_producer(decoder, &origin, item, tail) ?:
		       ktrace_array_set(&decoder->origins, item->producer, origin);
}

void ktrace_decoder_drop_author(struct ktrace_decoder *decoder, struct ktrace_author *author)
{
	size_t i;

	for (i = 0; i < author->queues.room; i++)
		ktrace_queue_free(decoder, author->queues.slots[i].value);
	ktrace_map_clear(&author->queues, NULL);
	ktrace_array_clear(&author->types, NULL);
	ktrace_array_clear(&author->names, free);
	ktrace_functions_clear(&author->functions);
	ktrace_clock_clear(&author->own_clock);
	ktrace_map_remove(&decoder->authors, author->item.producer);
	decoder->catalog->charged -= author->charged;
	free(author);
}

static int take_schema(struct ktrace_decoder *decoder, struct ktrace_author *author, __u32 id,
		       const struct ktrace_scan *tail)
{
	const struct ktrace_read_type *type;
	struct ktrace_desc desc;

	if (id < KTRACE_ID_FIRST || id >= KTRACE_MAX_EVENTS ||
	    ktrace_schema_unpack(&desc, tail->at, scan_left(tail)) < 0)
		return -EBADMSG;
	if (desc.kind == KTRACE_KIND_GATE)
		return 0;
	type = ktrace_catalog_schema(decoder->catalog, KTRACE_READ_USER, &desc);
	return type ? ktrace_array_set(&author->types, id, (void *)type) : -ENOMEM;
}

static int take_identity(struct ktrace_decoder *decoder, struct ktrace_author *author,
			 const struct ktrace_item_identity *item)
{
	const char *comm = ktrace_catalog_string(decoder->catalog, item->comm, sizeof(item->comm));
	struct ktrace_thread_name *name;

	if (!item->index || item->index >= KTRACE_MAX_IDENTITIES)
		return -EBADMSG;
	if (ktrace_array_get(&author->names, item->index))
		return 0;
	name = malloc(sizeof(*name));
	if (!comm || !name || ktrace_array_set(&author->names, item->index, name)) {
		free(name);
		return -ENOMEM;
	}
	*name = (struct ktrace_thread_name){ item->pid, comm };
	return 0;
}

/* Each part starts its symbols anew, while records of the one before may still wait for theirs. */
static int take_blob(const struct ktrace_decoder *decoder, struct ktrace_author *author,
		     const struct ktrace_item_blob *item, const struct ktrace_scan *tail)
{
	__u64 offset = ktrace_min(item->offset, MAX_BLOB);
	struct ktrace_buffer *blob;
	size_t old_length;
	int error;

	if (item->kind >= KTRACE_BLOB_KINDS_)
		return 0;
	blob = &author->functions.blobs[item->kind];
	old_length = blob->length;
	if (item->kind == KTRACE_BLOB_SYMBOLS) {
		if (author->part != decoder->part)
			author->symbol_base = old_length;
		author->part = decoder->part;
		offset += author->symbol_base;
	}
	if (offset > old_length || offset + scan_left(tail) > MAX_BLOB)
		return -EBADMSG;
	blob->length = offset;
	error = ktrace_buffer_add(blob, tail->at, scan_left(tail));
	blob->length = ktrace_max(blob->length, old_length);
	return error;
}

static int take_type(struct ktrace_decoder *decoder, const struct ktrace_item_type *item,
		     struct ktrace_scan *tail)
{
	const __u8 *types = ktrace_scan_bytes(tail, item->nr_fields);
	struct ktrace_read_field fields[KTRACE_READ_MAX_FIELDS];
	const struct ktrace_read_type *type;
	struct ktrace_read_type model = {
		.source = item->source,
		.kind = item->kind,
		.flags = item->flags,
		.line = item->line,
		.fields = fields,
		.nr_fields = item->nr_fields,
	};
	__u32 i;

	model.category = ktrace_scan_string(tail);
	model.name = ktrace_scan_string(tail);
	model.file = ktrace_scan_string(tail);
	model.format = ktrace_scan_string(tail);
	for (i = 0; types && i < item->nr_fields; i++) {
		fields[i] = (struct ktrace_read_field){ ktrace_scan_string(tail), types[i], 0 };
		tail->failed |= !types[i] || types[i] >= KTRACE_TYPE_COUNT_;
	}
	if (tail->failed || !is_dense(&decoder->types, item->id) ||
	    item->source > KTRACE_READ_GUEST || item->kind > KTRACE_READ_LOST ||
	    (!item->nr_fields &&
	     (item->kind == KTRACE_READ_COUNTER || item->flags & KTRACE_READ_TYPE_VCPU)))
		return -EBADMSG;
	type = ktrace_catalog_type(decoder->catalog, &model);
	return type ? ktrace_array_set(&decoder->types, item->id, (void *)type) : -ENOMEM;
}

static struct ktrace_queue *get_queue(struct ktrace_map *queues, __u32 number)
{
	struct ktrace_queue *queue = ktrace_map_get(queues, number);

	if (queue)
		return queue;
	queue = calloc(1, sizeof(*queue));
	if (queue && ktrace_map_set(queues, number, queue)) {
		free(queue);
		return NULL;
	}
	return queue;
}

static int enqueue(struct ktrace_decoder *decoder, struct ktrace_queue *queue,
		   const struct ktrace_parcel *model, const void *data, size_t length)
{
	struct ktrace_parcel *parcel = malloc(sizeof(*parcel));

	if (!parcel)
		return -ENOMEM;
	*parcel = *model;
	parcel->marks = decoder->marks;
	parcel->counter_bias = decoder->counter_bias;
	if (ktrace_spill_put(&decoder->spill, &parcel->spilled, data, length)) {
		free(parcel);
		return -ENOMEM;
	}
	decoder->catalog->charged += KTRACE_PARCEL_CHARGE;
	if (queue->first) {
		queue->last->next = parcel;
		queue->last = parcel;
		return 0;
	}
	queue->first = parcel;
	queue->last = parcel;
	decoder->unsorted = true;
	return ktrace_array_add(&decoder->heap, queue);
}

/* What a damaged chunk held shows as a gap in the running count. */
static void count_gap(const struct ktrace_decoder *decoder, struct ktrace_queue *queue,
		      struct ktrace_item_piece *piece)
{
	__u64 gap = piece->sequence - piece->lost - queue->sequence;

	if (queue->damages && queue->damages != decoder->damages + 1 && gap <= INT64_MAX)
		piece->lost += gap;
	queue->damages = decoder->damages + 1;
	queue->sequence = piece->sequence + piece->count;
}

static int take_piece(struct ktrace_decoder *decoder, struct ktrace_author *author,
		      const struct ktrace_item_piece *piece, const struct ktrace_scan *tail)
{
	struct ktrace_parcel parcel = { .piece = *piece };
	size_t length = scan_left(tail), packed = 0;
	struct ktrace_queue *queue;

	if (piece->words > KTRACE_PIECE_MAX_WORDS || piece->encoding > KTRACE_PIECE_PACKED ||
	    (piece->encoding == KTRACE_PIECE_RAW && length != (size_t)piece->words * 8))
		return -EBADMSG;
	queue = get_queue(&author->queues, piece->ring);
	if (!queue)
		return -ENOMEM;
	queue->author = author;
	count_gap(decoder, queue, &parcel.piece);
	if (parcel.piece.lost != piece->lost)
		parcel.reason = KTRACE_READ_LOSS_DAMAGE;
	else if (piece->ring == KTRACE_PIECE_NO_RING)
		parcel.reason = KTRACE_READ_LOSS_NO_RING;
	else if (piece->ring == KTRACE_PIECE_RATE_CAP)
		parcel.reason = KTRACE_READ_LOSS_RATE_CAP;
	if (piece->encoding == KTRACE_PIECE_RAW &&
	    decoder->spill.in_memory > KTRACE_SPILL_BUDGET / 2)
		packed = ktrace_pack(decoder->scratch, piece, (const __u64 *)tail->at);
	if (packed)
		parcel.piece.encoding = KTRACE_PIECE_PACKED;
	author->nr_pieces++;
	return enqueue(decoder, queue, &parcel, packed ? decoder->scratch : tail->at,
		       packed ?: length);
}

static int take_events(struct ktrace_decoder *decoder, const struct ktrace_item_events *events,
		       const struct ktrace_scan *tail)
{
	struct ktrace_queue *queue;

	if (!events->count || !scan_left(tail))
		return -EBADMSG;
	queue = get_queue(&decoder->streams, events->stream);
	if (!queue)
		return -ENOMEM;
	return enqueue(decoder, queue, &(struct ktrace_parcel){ .events = *events }, tail->at,
		       scan_left(tail));
}

/* Its .time puts a record after the decoded events of the same moment, such as the loss before it. */
static int take_kernel(struct ktrace_decoder *decoder, const struct ktrace_item_events *events,
		       const struct ktrace_scan *tail)
{
	struct ktrace_queue *queue;

	if (!events->count || !scan_left(tail) || events->stream > INT32_MAX)
		return -EBADMSG;
	if (decoder->choice && !decoder->chosen.count)
		return 0;
	queue = get_queue(&decoder->cpus, events->stream);
	if (queue && !queue->runs) {
		queue->runs = calloc(1, sizeof(*queue->runs));
		queue->time = 1;
	}
	if (!queue || !queue->runs)
		return -ENOMEM;
	return enqueue(decoder, queue, &(struct ktrace_parcel){ .events = *events }, tail->at,
		       scan_left(tail));
}

static int add_break(struct ktrace_decoder *decoder, __u64 ts, __u32 reason)
{
	const struct ktrace_parcel parcel = { .events = { .count = 1, .first = ts } };
	struct ktrace_buffer bytes = { 0 };
	struct ktrace_read_event event;
	struct ktrace_codec codec;
	int error = ktrace_catalog_break(decoder->catalog, &event, ts, reason);

	ktrace_codec_start(&codec, ts);
	error = error ?: ktrace_codec_put(&codec, &bytes, &event);
	error = error ?: enqueue(decoder, &decoder->breaks, &parcel, bytes.data, bytes.length);
	ktrace_buffer_clear(&bytes);
	return error;
}

/* A part's first item of data is a copy of the last mark, unless all its events are decoded ones. */
static int mark_missing_part(struct ktrace_decoder *decoder, __u32 tag, const union head *head)
{
	__u64 ts = decoder->horizon;

	if (tag == KTRACE_ITEM_MARK)
		ts = ktrace_max(head->mark.sample.monotonic, head->mark.watermark);
	else if (ktrace_item_has_events(tag))
		ts = head->events.first - 1;
	decoder->after_gap = false;
	return add_break(decoder, ktrace_min(ts, INT64_MAX), KTRACE_READ_BREAK_PART);
}

/* For the items whose struct starts with a producer's number. */
static int take_authored(struct ktrace_decoder *decoder, __u32 tag, const union head *head,
			 const struct ktrace_scan *tail)
{
	struct ktrace_author *author = ktrace_map_get(&decoder->authors, head->gone.producer);

	if (!author)
		return tag == KTRACE_ITEM_GONE ? 0 : -EBADMSG;
	switch (tag) {
	case KTRACE_ITEM_SCHEMA:
		return take_schema(decoder, author, head->schema.id, tail);
	case KTRACE_ITEM_IDENTITY:
		return take_identity(decoder, author, &head->identity);
	case KTRACE_ITEM_BLOB:
		return take_blob(decoder, author, &head->blob, tail);
	case KTRACE_ITEM_PIECE:
		return take_piece(decoder, author, &head->piece, tail);
	default:
		author->gone = true;
		if (author->clock && !author->nr_pieces)
			ktrace_decoder_drop_author(decoder, author);
		return 0;
	}
}

static int take_item(struct ktrace_decoder *decoder, __u32 tag, const union head *head,
		     struct ktrace_scan *tail)
{
	switch (tag) {
	case KTRACE_ITEM_MACHINE:
		return ktrace_decoder_take_machine(decoder, &head->machine);
	case KTRACE_ITEM_PRODUCER:
		return take_producer(decoder, &head->producer, tail);
	case KTRACE_ITEM_ORIGIN:
		return take_origin(decoder, &head->producer, tail);
	case KTRACE_ITEM_TYPE:
		return take_type(decoder, &head->type, tail);
	case KTRACE_ITEM_TIMEBASE:
		return take_timebase(decoder, tail);
	case KTRACE_ITEM_NOTE:
		return take_note(decoder, &head->note, tail);
	case KTRACE_ITEM_EVENTS:
		return take_events(decoder, &head->events, tail);
	case KTRACE_ITEM_FORMAT:
		return ktrace_decoder_take_format(decoder, head->format.id, tail);
	case KTRACE_ITEM_KERNEL:
		return take_kernel(decoder, &head->events, tail);
	case KTRACE_ITEM_MARK:
		return ktrace_decoder_take_mark(decoder, &head->mark);
	case KTRACE_ITEM_SCHEMA:
	case KTRACE_ITEM_IDENTITY:
	case KTRACE_ITEM_BLOB:
	case KTRACE_ITEM_PIECE:
	case KTRACE_ITEM_GONE:
		return take_authored(decoder, tag, head, tail);
	default:
		return 0;
	}
}

/* What the decoder's and the catalog's tables take of memory, apart from strings and fields. */
static __u64 table_bytes(const struct ktrace_decoder *decoder)
{
	const struct ktrace_catalog *catalog = decoder->catalog;

	return catalog->types.count * TYPE_CHARGE +
	       (catalog->producers.count + catalog->notes.count) * NAME_CHARGE +
	       (decoder->types.room + decoder->origins.room) * sizeof(void *) +
	       (decoder->streams.count + decoder->cpus.count) *
		       (sizeof(struct ktrace_queue) + sizeof(struct ktrace_codec)) +
	       decoder->cpus.count * sizeof(struct ktrace_kernel_runs) +
	       decoder->clock.samples.room;
}

static void charge_author(struct ktrace_decoder *decoder, __u32 number)
{
	struct ktrace_author *author = ktrace_map_get(&decoder->authors, number);
	__u64 bytes = sizeof(*author);
	size_t i;

	if (!author)
		return;
	bytes += (author->types.room + 4 * author->names.room) * sizeof(void *);
	bytes += author->queues.count * (sizeof(struct ktrace_queue) + 64);
	for (i = 0; i < KTRACE_BLOB_KINDS_; i++)
		bytes += author->functions.blobs[i].length;
	decoder->catalog->charged += bytes - author->charged;
	author->charged = bytes;
}

/* Compression lets a small file hold huge names, so what each item takes of memory is counted. */
int ktrace_decoder_put(struct ktrace_sink *sink, const struct ktrace_item *item, const void *given,
		       const void *bytes)
{
	struct ktrace_decoder *decoder = (struct ktrace_decoder *)sink;
	struct ktrace_catalog *catalog = decoder->catalog;
	struct ktrace_scan tail = { .at = item->tail ? bytes : given };
	size_t strings = catalog->strings.count, types = catalog->types.count;
	__u64 before = table_bytes(decoder);
	union head head;
	int error;

	decoder->stride.queue = NULL;
	tail.end = tail.at + item->tail;
	memset(&head, 0, sizeof(head));
	memcpy(&head, given, ktrace_min(item->head, sizeof(head)));
	if (decoder->after_gap && item->tag >= KTRACE_ITEM_FIRST_DATA_ &&
	    mark_missing_part(decoder, item->tag, &head))
		return -ENOMEM;
	error = take_item(decoder, item->tag, &head, &tail);
	if (!error && decoder->choice)
		error = decoder->choice->copy->put(decoder->choice->copy, item, given, bytes);
	catalog->charged += table_bytes(decoder) - before;
	if (catalog->strings.count > strings)
		catalog->charged += item->tail + (catalog->strings.count - strings) * 64;
	if (catalog->types.count > types && item->tag == KTRACE_ITEM_TYPE)
		catalog->charged += head.type.nr_fields * sizeof(struct ktrace_read_field);
	charge_author(decoder, head.gone.producer);
	return error;
}
