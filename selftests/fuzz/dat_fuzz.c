// SPDX-License-Identifier: MIT
/* A whole trace.dat: its header, its formats, its pages and their records. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_read(data, size);
	return 0;
}
