// SPDX-License-Identifier: MIT
/* Listing and switching the program's own events. */
#include <stdarg.h>
#include <stdio.h>

#include "common/abi/glob.h"
#include "control.h"
#include "event_index.h"

#define MAX_MESSAGE 3072

int ktrace_report(const struct ktrace_reporter *reporter, int error, const char *format, ...)
{
	char message[MAX_MESSAGE];
	struct ktrace_text text = { .data = message, .room = sizeof(message) - 1 };
	va_list args;

	if (!reporter->report)
		return error;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text.length = strlen(message);
	ktrace_text_escape_from(&text, 0);
	message[text.length] = '\0';
	reporter->report(reporter->context, message);
	return error;
}

int ktrace_need_producer(void)
{
	struct ktrace_locked locked = ktrace_lock();
	int err = ktrace_attach_if_none();

	ktrace_unlock(locked);
	return err;
}

void ktrace_fill_event_info(struct ktrace_event_info *info, const struct ktrace_desc *desc,
			    bool enabled)
{
	*info = (struct ktrace_event_info){
		.category = desc->category,
		.name = desc->name,
		.file = desc->file,
		.format = desc->format,
		.line = desc->line,
		.kind = desc->kind,
		.flags = desc->flags,
		.enabled = enabled,
	};
}

static bool is_on(__u32 id, int vcpu)
{
	const __u8 *map = vcpu == KTRACE_ANY_VCPU ? NULL : ktrace_vcpu_map(id);

	if (map)
		return ktrace_load(&map[vcpu / 8]) >> vcpu % 8 & 1;
	return ktrace_id_is_on(id);
}

int ktrace_for_each_event(const char *pattern, ktrace_event_fn *visit, void *context)
{
	int result = visit ? ktrace_need_producer() : -EINVAL;
	struct ktrace_pattern parts;
	__u32 id;

	ktrace_pattern_split(&parts, pattern ? pattern : "*");
	for (id = KTRACE_ID_FIRST; !result && id < ktrace_end_of_ids(); id++) {
		struct ktrace_event_info info;
		struct ktrace_desc desc;

		if (!ktrace_describe_id(id, &desc) || !ktrace_kind_is_listed(desc.kind) ||
		    !ktrace_pattern_match(&parts, desc.category, desc.name, desc.file))
			continue;
		ktrace_fill_event_info(&info, &desc, ktrace_id_is_on(id));
		result = visit(context, &info);
	}
	return result;
}

struct tally {
	int matched;
	int available;
	int enabled;
};

static void count_matches(struct tally *tally, const char *pattern, int vcpu)
{
	struct ktrace_matches matches;

	ktrace_matches_start(&matches, pattern);
	while (ktrace_matches_next(&matches)) {
		if (!ktrace_kind_is_listed(matches.desc.kind) ||
		    (vcpu != KTRACE_ANY_VCPU && !(matches.desc.flags & KTRACE_SCHEMA_VCPU)))
			continue;
		tally->matched++;
		tally->available += !(matches.desc.flags & KTRACE_SCHEMA_UNAVAILABLE);
		tally->enabled += is_on(matches.id, vcpu);
	}
}

static int count_events(struct tally *tally, const char *pattern, int vcpu)
{
	struct ktrace_locked locked;
	int err;

	if (!pattern || vcpu < KTRACE_ANY_VCPU || vcpu >= KTRACE_MAX_VCPUS)
		return -EINVAL;
	locked = ktrace_lock();
	err = ktrace_attach_if_none();
	if (!err)
		count_matches(tally, pattern, vcpu);
	ktrace_unlock(locked);
	return err;
}

int ktrace_get_state(const char *pattern, int vcpu)
{
	struct tally tally = { 0 };
	int err = count_events(&tally, pattern, vcpu);

	if (err)
		return err;
	return tally.matched ? !!tally.enabled : -ENOENT;
}

int ktrace_set_state(const char *pattern, int vcpu, int enable)
{
	struct ktrace_rule head = { .flags = enable ? KTRACE_RULE_ENABLE : 0 };
	__u64 room[(sizeof(head) + KTRACE_MAX_PATTERN + 1) / 8];
	struct ktrace_rules rules = { .data = room, .room = sizeof(room) };
	struct tally tally = { 0 };
	int err;

	if (vcpu != KTRACE_ANY_VCPU) {
		head.flags |= KTRACE_RULE_VCPU;
		head.vcpu = vcpu;
	}
	err = pattern ? ktrace_rules_append(&rules, &head, pattern, strlen(pattern)) : -EINVAL;
	if (!err)
		err = ktrace_add_own_rules(&rules);
	if (!err)
		err = count_events(&tally, pattern, vcpu);
	return err ? err : tally.available;
}

int ktrace_add_own_rules(const struct ktrace_rules *rules)
{
	struct ktrace_locked locked = ktrace_lock();
	int err = ktrace_attach_if_none();

	if (!err && rules->bytes)
		err = ktrace_producer.store->add_rules(rules, false);
	ktrace_unlock(locked);
	return err;
}
