// SPDX-License-Identifier: MIT
/* Whatever unpacks must pack again, and come out the same. */
#include "common/abi/schema.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char packed[KTRACE_MAX_SCHEMA];
	struct ktrace_desc desc, again;
	int length = ktrace_schema_unpack(&desc, data, size);
	__u32 i;

	if (length < 0)
		return 0;
	FUZZ_ASSERT((size_t)length <= size);
	length = ktrace_schema_pack(packed, sizeof(packed), &desc);
	FUZZ_ASSERT(length > 0 && ktrace_schema_unpack(&again, packed, length) == length);
	FUZZ_ASSERT(!strcmp(desc.category, again.category) && !strcmp(desc.name, again.name));
	FUZZ_ASSERT(!strcmp(desc.format, again.format) && desc.nr_fields == again.nr_fields);
	for (i = 0; i < desc.nr_fields; i++)
		FUZZ_ASSERT(desc.types[i] == again.types[i] &&
			    !strcmp(desc.fields[i], again.fields[i]));
	return 0;
}
