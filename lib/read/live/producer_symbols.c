// SPDX-License-Identifier: MIT
/* A trace carries the names of the functions that it mentions, and of no others. */
#include "producer_copy.h"

/* A scribbling producer must not be able to fill a recording with names. */
#define MAX_SYMBOL_BYTES (32U << 20)
#define MAX_TEXT 2047
#define CALL_WORDS 3

struct packed_symbol {
	struct ktrace_blob_symbol head;
	char text[2 * (MAX_TEXT + 1)];
};

static char *add_text(char *at, const char *text)
{
	return (char *)mempcpy(at, text, strnlen(text, MAX_TEXT)) + 1;
}

static int send_symbol(struct ktrace_producer_copy *copy, __u64 word)
{
	struct ktrace_item_blob item = { copy->number, KTRACE_BLOB_SYMBOLS, copy->symbol_bytes };
	struct packed_symbol packed = { .head.word = word };
	const struct ktrace_symbol *symbol;
	int error = ktrace_map_set(&copy->named, word, copy);
	char *end;

	if (!error && KTRACE_FUNCTION_OBJECT(word) >= KTRACE_OBJECT_NUMBER(copy->objects.length))
		error = ktrace_producer_copy_send_objects(copy);
	if (error)
		return error;
	symbol = ktrace_namer_find(&copy->shared->namer, &copy->objects, copy->view.entry.info.pid,
				   word);
	end = add_text(add_text(packed.text, symbol->name), symbol->file);
	packed.head.line = symbol->line;
	packed.head.size = ktrace_round_up(end - (char *)&packed, 8);
	copy->symbol_bytes += packed.head.size;
	return ktrace_sink_put(copy->shared->sink, BLOB, &item, &packed, packed.head.size);
}

int ktrace_producer_copy_send_symbols(struct ktrace_producer_copy *copy, const __u64 *words,
				      __u32 count)
{
	__u32 at, size;
	int error = 0;

	if (!copy->function_events[0])
		return 0;
	for (at = 0; !error && at + CALL_WORDS <= count; at += size) {
		__u32 event = KTRACE_RECORD_EVENT(words[at]);

		size = KTRACE_RECORD_WORDS(words[at]);
		if (!size || copy->symbol_bytes > MAX_SYMBOL_BYTES)
			break;
		if ((event == copy->function_events[0] || event == copy->function_events[1]) &&
		    !ktrace_map_get(&copy->named, words[at + 2]))
			error = send_symbol(copy, words[at + 2]);
	}
	return error;
}
