// SPDX-License-Identifier: MIT
/* Trace files. Checksums are put right, unless the salt is odd, so that changes reach the decoder. */
#include "common/chunk.h"
#include "fuzz.h"

static void reseal(uint8_t *file, size_t size, __u32 salt)
{
	size_t at = sizeof(struct ktrace_file_header);
	struct ktrace_chunk chunk;

	for (; size - at >= sizeof(chunk); at += sizeof(chunk) + chunk.stored) {
		memcpy(&chunk, file + at, sizeof(chunk));
		chunk.stored = ktrace_min(chunk.stored, size - at - sizeof(chunk));
		ktrace_chunk_seal(&chunk, file + at + sizeof(chunk), salt);
		memcpy(file + at, &chunk, sizeof(chunk));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ktrace_file_header header;
	uint8_t *file;

	if (size < sizeof(header))
		return 0;
	file = malloc(size);
	FUZZ_ASSERT(file);
	memcpy(&header, data, sizeof(header));
	memcpy(file, data, size);
	memcpy(file, KTRACE_FILE_MAGIC, sizeof(header.magic));
	if (!(header.salt & 1))
		reseal(file, size, header.salt);
	fuzz_read(file, size);
	free(file);
	return 0;
}
