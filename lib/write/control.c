// SPDX-License-Identifier: MIT
/* Listing and switching the program's own events. */
#include <stdarg.h>
#include <stdio.h>

#include "common/glob.h"
#include "control.h"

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
	return ktrace_load((__u8 *)ktrace_area(KTRACE_AREA_STATES) + id);
}

static int walk(const char *text, int vcpu, ktrace_event_fn *visit, void *context)
{
	struct ktrace_pattern pattern;
	int result;
	__u32 id;

	if (!text || vcpu < KTRACE_ANY_VCPU || vcpu >= KTRACE_MAX_VCPUS)
		return -EINVAL;
	result = ktrace_need_producer();
	ktrace_pattern_split(&pattern, text);
	for (id = KTRACE_ID_FIRST; !result && id < ktrace_end_of_ids(); id++) {
		struct ktrace_event_info info;
		struct ktrace_desc desc;

		if (!ktrace_describe_id(id, &desc) || !ktrace_kind_is_listed(desc.kind) ||
		    (vcpu != KTRACE_ANY_VCPU && !(desc.flags & KTRACE_SCHEMA_VCPU)) ||
		    !ktrace_pattern_match(&pattern, desc.category, desc.name, desc.file))
			continue;
		ktrace_fill_event_info(&info, &desc, is_on(id, vcpu));
		result = visit(context, &info);
	}
	return result;
}

int ktrace_for_each_event(const char *pattern, ktrace_event_fn *visit, void *context)
{
	return visit ? walk(pattern ? pattern : "*", KTRACE_ANY_VCPU, visit, context) : -EINVAL;
}

struct tally {
	int matched;
	int available;
	int enabled;
};

static int count_event(void *context, const struct ktrace_event_info *event)
{
	struct tally *tally = context;

	tally->matched++;
	tally->available += !(event->flags & KTRACE_SITE_UNAVAILABLE);
	tally->enabled += !!event->enabled;
	return 0;
}

int ktrace_get_state(const char *pattern, int vcpu)
{
	struct tally tally = { 0 };
	int err = walk(pattern, vcpu, count_event, &tally);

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
		err = walk(pattern, vcpu, count_event, &tally);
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
