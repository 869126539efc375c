// SPDX-License-Identifier: MIT
/* Checks each item of a trace, and files it. */
#include <stdlib.h>

#include "decoder_state.h"

#define MAX_NUMBER (1U << 24) /* of a type or an origin */
#define MAX_BLOB (1U << 30)

/* A counter that is read on another CPU may be a little ahead or behind. */
#define CLOCK_PLAY_NS 1000000

/* What later releases add to a struct is left out, and what earlier ones lack is zero. */
union head {
	struct ktrace_item_machine machine;
	struct ktrace_item_producer producer;
	struct ktrace_item_schema schema;
	struct ktrace_item_identity identity;
	struct ktrace_item_blob blob;
	struct ktrace_item_type type;
	struct ktrace_item_piece piece;
	struct ktrace_item_events events;
	struct ktrace_item_mark mark;
	struct ktrace_item_gone gone;
};

static size_t scan_left(const struct ktrace_scan *scan)
{
	return scan->end - scan->at;
}

static int take_machine(struct ktrace_decoder *decoder, const struct ktrace_item_machine *machine)
{
	memcpy(decoder->boot_id, machine->boot_id, sizeof(decoder->boot_id));
	decoder->clock.rate = ktrace_clock_rate(&machine->samples[0], &machine->samples[1]);
	return ktrace_clock_add(&decoder->clock, &machine->samples[1]) == -ENOMEM ? -ENOMEM : 0;
}

static int take_timebase(struct ktrace_decoder *decoder, struct ktrace_scan *tail)
{
	decoder->timebase = ktrace_catalog_string(decoder->catalog, ktrace_scan_string(tail),
						  KTRACE_MAX_NAME);
	return decoder->timebase ? 0 : -ENOMEM;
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
	return *producer ? 0 : -ENOMEM;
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
	author->other_boot = is_other_boot(decoder, item->boot_id);
	decoder->unsorted = true;
	return ktrace_array_add(&decoder->newcomers, author);
}

static int take_origin(struct ktrace_decoder *decoder, const struct ktrace_item_producer *item,
		       struct ktrace_scan *tail)
{
	struct ktrace_read_producer *origin = ktrace_array_get(&decoder->origins, item->producer);

	if (item->producer >= MAX_NUMBER)
		return -EBADMSG;
	return name_producer(decoder, &origin, item, tail) ?:
		       ktrace_array_set(&decoder->origins, item->producer, origin);
}

static void give_own_clock(const struct ktrace_decoder *decoder, struct ktrace_author *author)
{
	author->clock = &author->own_clock;
	author->clock->rate = decoder->clock.rate;
	ktrace_clock_add(author->clock, &author->item.born);
	ktrace_clock_add(author->clock, &author->item.died);
}

/* The youngest producer of an earlier boot starts that boot's clock. */
static void give_old_clock(struct ktrace_decoder *decoder, struct ktrace_author *author)
{
	__u64 key = ktrace_crc32c(0, author->item.boot_id, sizeof(author->item.boot_id));
	struct ktrace_clock *clock = ktrace_map_get(&decoder->old_clocks, key);

	if (!clock) {
		clock = calloc(1, sizeof(*clock));
		if (!clock || ktrace_map_set(&decoder->old_clocks, key, clock)) {
			free(clock);
			give_own_clock(decoder, author);
			return;
		}
		clock->rate = decoder->clock.rate;
		ktrace_clock_add(clock, &author->item.born);
	}
	author->clock = clock;
	if (!ktrace_clock_offer(clock, &author->item.born))
		give_own_clock(decoder, author);
}

/*
 * A dead producer whose samples the others contradict, as after a suspend, keeps to its own. What it
 * claims never moves another's events by more than NTP could.
 */
static void give_clock(struct ktrace_decoder *decoder, struct ktrace_author *author)
{
	const struct ktrace_item_producer *item = &author->item;
	struct ktrace_clock *clock = &decoder->clock;
	__u64 known = ktrace_clock_convert(clock, item->born.counter);

	author->clock = clock;
	if (item->flags & KTRACE_ITEM_TRUSTED_CLOCK) {
		/* Samples this close to the known ones would only add their own error. */
		if (item->died.monotonic && item->died.monotonic + CLOCK_PLAY_NS < decoder->began)
			ktrace_clock_add(clock, &item->died);
		if (item->born.monotonic + CLOCK_PLAY_NS < decoder->began)
			ktrace_clock_add(clock, &item->born);
		known = ktrace_clock_convert(clock, item->born.counter);
	} else if (ktrace_clock_offer(clock, &item->born)) {
		known = item->born.monotonic;
	}
	if (known + CLOCK_PLAY_NS - item->born.monotonic <= 2ULL * CLOCK_PLAY_NS)
		author->floor = known - ktrace_min(known, CLOCK_PLAY_NS);
	else if (item->flags & KTRACE_ITEM_DEAD && item->born.monotonic &&
		 item->born.monotonic < decoder->began && item->clock == KTRACE_CLOCK_COUNTER)
		give_own_clock(decoder, author);
}

static int youngest_first(const void *left, const void *right)
{
	__u64 a = (*(struct ktrace_author *const *)left)->item.born.monotonic;
	__u64 b = (*(struct ktrace_author *const *)right)->item.born.monotonic;

	return (a < b) - (a > b);
}

void ktrace_decoder_give_clocks(struct ktrace_decoder *decoder)
{
	size_t i;

	if (!decoder->newcomers.count)
		return;
	qsort(decoder->newcomers.items, decoder->newcomers.count, sizeof(void *), youngest_first);
	for (i = 0; i < decoder->newcomers.count; i++) {
		struct ktrace_author *author = decoder->newcomers.items[i];

		if (author->other_boot)
			give_old_clock(decoder, author);
		else
			give_clock(decoder, author);
		if (author->gone && !author->nr_pieces)
			ktrace_decoder_drop_author(decoder, author);
	}
	decoder->newcomers.count = 0;
}

void ktrace_decoder_drop_author(struct ktrace_decoder *decoder, struct ktrace_author *author)
{
	size_t i;

	for (i = 0; i < author->lanes.room; i++)
		ktrace_lane_free(decoder, author->lanes.slots[i].value);
	ktrace_map_clear(&author->lanes, NULL);
	ktrace_array_clear(&author->types, NULL);
	ktrace_array_clear(&author->names, free);
	ktrace_functions_clear(&author->functions);
	ktrace_clock_clear(&author->own_clock);
	ktrace_map_remove(&decoder->authors, author->item.producer);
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

static int take_blob(struct ktrace_author *author, const struct ktrace_item_blob *item,
		     const struct ktrace_scan *tail)
{
	struct ktrace_buffer *blob;
	size_t old_length;
	int error;

	if (item->kind >= KTRACE_BLOB_KINDS_)
		return 0;
	blob = &author->functions.blobs[item->kind];
	old_length = blob->length;
	if (item->offset > old_length || item->offset + scan_left(tail) > MAX_BLOB)
		return -EBADMSG;
	blob->length = item->offset;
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
	if (tail->failed || item->id >= MAX_NUMBER || item->source > KTRACE_READ_GUEST ||
	    item->kind > KTRACE_READ_LOST ||
	    (!item->nr_fields &&
	     (item->kind == KTRACE_READ_COUNTER || item->flags & KTRACE_READ_TYPE_VCPU)))
		return -EBADMSG;
	type = ktrace_catalog_type(decoder->catalog, &model);
	return type ? ktrace_array_set(&decoder->types, item->id, (void *)type) : -ENOMEM;
}

static struct ktrace_lane *get_lane(struct ktrace_map *lanes, __u32 number)
{
	struct ktrace_lane *lane = ktrace_map_get(lanes, number);

	if (lane)
		return lane;
	lane = calloc(1, sizeof(*lane));
	if (lane && ktrace_map_set(lanes, number, lane)) {
		free(lane);
		return NULL;
	}
	return lane;
}

static int enqueue(struct ktrace_decoder *decoder, struct ktrace_lane *lane,
		   const struct ktrace_parcel *model, const void *data, size_t length)
{
	struct ktrace_parcel *parcel = malloc(sizeof(*parcel));

	if (!parcel)
		return -ENOMEM;
	*parcel = *model;
	parcel->marks = decoder->marks;
	if (ktrace_store_put(&decoder->store, &parcel->stored, data, length)) {
		free(parcel);
		return -ENOMEM;
	}
	if (lane->first) {
		lane->last->next = parcel;
		lane->last = parcel;
		return 0;
	}
	lane->first = parcel;
	lane->last = parcel;
	decoder->unsorted = true;
	return ktrace_array_add(&decoder->heap, lane);
}

/* What a damaged chunk held shows as a gap in the running count. */
static void count_gap(const struct ktrace_decoder *decoder, struct ktrace_lane *lane,
		      struct ktrace_item_piece *piece)
{
	__u64 gap = piece->sequence - piece->lost - lane->sequence;

	if (lane->damages && lane->damages != decoder->damages + 1 && gap <= INT64_MAX)
		piece->lost += gap;
	lane->damages = decoder->damages + 1;
	lane->sequence = piece->sequence + piece->count;
}

static int take_piece(struct ktrace_decoder *decoder, struct ktrace_author *author,
		      const struct ktrace_item_piece *piece, const struct ktrace_scan *tail)
{
	struct ktrace_parcel parcel = { .piece = *piece };
	size_t length = scan_left(tail), packed = 0;
	struct ktrace_lane *lane;

	if (piece->words > KTRACE_PIECE_MAX_WORDS || piece->encoding > KTRACE_PIECE_PACKED ||
	    (piece->encoding == KTRACE_PIECE_RAW && length != (size_t)piece->words * 8))
		return -EBADMSG;
	lane = get_lane(&author->lanes, piece->ring);
	if (!lane)
		return -ENOMEM;
	lane->author = author;
	count_gap(decoder, lane, &parcel.piece);
	if (piece->encoding == KTRACE_PIECE_RAW &&
	    decoder->store.in_memory > KTRACE_STORE_BUDGET / 2)
		packed = ktrace_pack(decoder->scratch, piece, (const __u64 *)tail->at);
	if (packed)
		parcel.piece.encoding = KTRACE_PIECE_PACKED;
	author->nr_pieces++;
	return enqueue(decoder, lane, &parcel, packed ? decoder->scratch : tail->at,
		       packed ?: length);
}

static int take_events(struct ktrace_decoder *decoder, const struct ktrace_item_events *events,
		       const struct ktrace_scan *tail)
{
	struct ktrace_lane *lane;

	if (!events->count || !scan_left(tail))
		return -EBADMSG;
	lane = get_lane(&decoder->streams, events->stream);
	if (!lane)
		return -ENOMEM;
	return enqueue(decoder, lane, &(struct ktrace_parcel){ .events = *events }, tail->at,
		       scan_left(tail));
}

/* Each data chunk starts with a copy of the last mark, which then says nothing new. */
static int take_mark(struct ktrace_decoder *decoder, const struct ktrace_item_mark *mark)
{
	__u64 now = ktrace_min(mark->sample.monotonic, INT64_MAX - CLOCK_PLAY_NS);

	decoder->watermark = ktrace_max(decoder->watermark, ktrace_min(mark->watermark, INT64_MAX) |
								    KTRACE_ORDER_THIS_BOOT);
	if (!now || now + CLOCK_PLAY_NS <= decoder->latest)
		return 0;
	decoder->latest = now + CLOCK_PLAY_NS;
	ktrace_reader_extend(decoder->reader, now);
	decoder->marks++;
	decoder->unsorted = true;
	ktrace_clock_trim(&decoder->clock, decoder->event.ts);
	return ktrace_clock_add(&decoder->clock, &mark->sample) == -ENOMEM ? -ENOMEM : 0;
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
		return take_blob(author, &head->blob, tail);
	case KTRACE_ITEM_PIECE:
		return take_piece(decoder, author, &head->piece, tail);
	default:
		author->gone = true;
		if (author->clock && !author->nr_pieces)
			ktrace_decoder_drop_author(decoder, author);
		return 0;
	}
}

int ktrace_decoder_put(struct ktrace_sink *sink, const struct ktrace_item *item, const void *given,
		       const void *bytes)
{
	struct ktrace_decoder *decoder = (struct ktrace_decoder *)sink;
	struct ktrace_scan tail = { .at = item->tail ? bytes : given };
	union head head;

	tail.end = tail.at + item->tail;
	memset(&head, 0, sizeof(head));
	memcpy(&head, given, ktrace_min(item->head, sizeof(head)));
	switch (item->tag) {
	case KTRACE_ITEM_MACHINE:
		decoder->began = ktrace_min(head.machine.samples[1].monotonic, INT64_MAX);
		return take_machine(decoder, &head.machine);
	case KTRACE_ITEM_PRODUCER:
		return take_producer(decoder, &head.producer, &tail);
	case KTRACE_ITEM_ORIGIN:
		return take_origin(decoder, &head.producer, &tail);
	case KTRACE_ITEM_TYPE:
		return take_type(decoder, &head.type, &tail);
	case KTRACE_ITEM_TIMEBASE:
		return take_timebase(decoder, &tail);
	case KTRACE_ITEM_EVENTS:
		return take_events(decoder, &head.events, &tail);
	case KTRACE_ITEM_MARK:
		return take_mark(decoder, &head.mark);
	case KTRACE_ITEM_SCHEMA:
	case KTRACE_ITEM_IDENTITY:
	case KTRACE_ITEM_BLOB:
	case KTRACE_ITEM_PIECE:
	case KTRACE_ITEM_GONE:
		return take_authored(decoder, item->tag, &head, &tail);
	default:
		return 0;
	}
}
