/* SPDX-License-Identifier: MIT */
/* Whatever takes the items of a trace: a file's writer, or the decoder. */
#ifndef KTRACE_READ_FILE_SINK_H
#define KTRACE_READ_FILE_SINK_H

#include "common/chunk.h"

struct ktrace_sink {
	/* Copies the item. Returns 0 or a negative errno. */
	int (*put)(struct ktrace_sink *sink, const struct ktrace_item *item, const void *head,
		   const void *tail);
};

/* @head points to the struct of the tag KTRACE_ITEM_@tag. */
#define ktrace_sink_put(sink, tag, head, tail, length)                                         \
	(sink)->put(sink, &(struct ktrace_item){ KTRACE_ITEM_##tag, sizeof(*(head)), length }, \
		    head, tail)

#endif
