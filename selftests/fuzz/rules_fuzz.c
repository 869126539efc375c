// SPDX-License-Identifier: MIT
/* Rules as text, in a list and in a file, and as packed bytes from another process. */
#include "common/rules_text.h"
#include "fuzz.h"

static __u64 first[4096], second[4096];

static void apply(const struct ktrace_rules *rules)
{
	const struct ktrace_desc desc = { .category = "hw/virtio",
					  .name = "n\xc3\xa4me",
					  .file = "../hw/virtio/blk.c",
					  .flags = KTRACE_SCHEMA_VCPU };
	struct ktrace_rules merged = { second, 0, sizeof(second) }, none = { 0 };
	__u8 vcpus[KTRACE_VCPU_MAP_BYTES];
	bool on = ktrace_rules_decide(rules, &none, &desc, vcpus);

	/* Giving the same rules twice changes nothing, and takes no more room. */
	if (ktrace_rules_merge(&merged, rules, 1))
		return;
	FUZZ_ASSERT(!ktrace_rules_merge(&merged, rules, 2) && merged.bytes == rules->bytes);
	FUZZ_ASSERT(ktrace_rules_decide(&none, &merged, &desc, vcpus) == on);
}

static void parse(const uint8_t *data, size_t size, bool is_file)
{
	const struct ktrace_rule head = { .flags = KTRACE_RULE_ENABLE };
	struct ktrace_rules rules = { first, 0, sizeof(first) };
	struct ktrace_rules_scanner scanner;

	ktrace_rules_scan_start(&scanner, (const char *)data, size, is_file);
	while (ktrace_rules_parse(&rules, &scanner, &head)) {
	}
	FUZZ_ASSERT(!ktrace_rules_check(&rules));
	apply(&rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ktrace_rules packed = { malloc(size + 1), size, size };

	parse(data, size, false);
	parse(data, size, true);
	memcpy(packed.data, data, size);
	if (!ktrace_rules_check(&packed))
		apply(&packed);
	free(packed.data);
	return 0;
}
