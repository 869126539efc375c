/* SPDX-License-Identifier: MIT */
/* Packs a piece's records as differences from earlier ones. It needs no schemas. */
#ifndef KTRACE_READ_FILE_PACK_H
#define KTRACE_READ_FILE_PACK_H

#include "common/chunk.h"
#include "util/varint.h"

/* What ktrace_pack() may write beyond the size of the raw words. */
#define KTRACE_PACK_SLACK (512 * KTRACE_VARINT_MAX)

/* Returns the length, or 0 if the records are malformed or would not shrink. */
size_t ktrace_pack(__u8 *to, const struct ktrace_item_piece *piece, const __u64 *words);
/* Writes at most .words. Returns how many, which is less for bad input. */
__u32 ktrace_unpack(__u64 *words, const struct ktrace_item_piece *piece, const __u8 *from,
		    size_t length);

#endif
