// SPDX-License-Identifier: MIT
/* Getting and setting states. To a client, all sites of one name in all producers are one event. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "common/abi/glob.h"
#include "qmp.h"

#define FULL_NAME (2 * KTRACE_MAX_NAME + 2)
#define REGEX_STEPS 10000

struct event {
	const struct ktrace_desc *desc;
	bool chosen;
	bool available;
	bool enabled;
	bool ambiguous; /* another category has an event of this name */
};

/* Sorted by name, and then by category. */
struct table {
	struct ktrace_inventory inventory;
	struct event *events;
	size_t count;
};

bool qmp_check_vcpu(struct qmp_call *call, json_int_t index)
{
	if (index >= 0 && index < KTRACE_MAX_VCPUS)
		return true;
	qmp_fail(call, "invalid vCPU index %lld", (long long)index);
	return false;
}

static int compare_events(const void *left, const void *right)
{
	const struct event *a = left, *b = right;
	int order = strcmp(a->desc->name, b->desc->name);

	return order ? order : strcmp(a->desc->category, b->desc->category);
}

static bool is_on(const struct ktrace_holding *holding, __u32 id, int vcpu)
{
	__u8 map[KTRACE_VCPU_MAP_BYTES];

	if (vcpu == QMP_NO_VCPU || ktrace_stock_vcpus(&holding->stock, &holding->view, id, map))
		return holding->stock.states[id];
	return map[vcpu / 8] >> vcpu % 8 & 1;
}

static void gather(struct table *table, const struct ktrace_holding *holding, const char *text,
		   int vcpu)
{
	struct ktrace_pattern pattern;
	__u32 id;

	ktrace_pattern_split(&pattern, text);
	table->events = cli_need(reallocarray(table->events,
					      table->count + holding->stock.schemas.end + 1,
					      sizeof(*table->events)));
	for (id = 0; id < holding->stock.schemas.end; id++) {
		const struct ktrace_desc *desc = ktrace_stock_event(&holding->stock, id);
		struct event event = { .desc = desc };

		if (!desc)
			continue;
		event.chosen = ktrace_pattern_match(&pattern, desc->category, desc->name,
						    desc->file);
		event.available = event.chosen && !(desc->flags & KTRACE_SCHEMA_UNAVAILABLE);
		event.enabled = event.chosen && is_on(holding, id, vcpu);
		table->events[table->count++] = event;
	}
}

static void merge_sites(struct table *table)
{
	size_t kept = 0, i;

	if (table->count)
		qsort(table->events, table->count, sizeof(*table->events), compare_events);
	for (i = 0; i < table->count; i++) {
		struct event *event = &table->events[i],
			     *last = kept ? &table->events[kept - 1] : NULL;

		if (last && !compare_events(last, event)) {
			last->chosen |= event->chosen;
			last->available |= event->available;
			last->enabled |= event->enabled;
			continue;
		}
		if (last && !strcmp(last->desc->name, event->desc->name)) {
			last->ambiguous = true;
			event->ambiguous = true;
		}
		table->events[kept++] = *event;
	}
	table->count = kept;
}

static bool table_load(struct table *table, struct qmp_call *call, const char *pattern, int vcpu)
{
	struct qmp_target *target = call->target;
	int err = ktrace_inventory_take(&table->inventory, &target->stores, &target->family, false);
	size_t i;

	if (err) {
		qmp_fail(call, "cannot list the producers: %s", strerror(-err));
		return false;
	}
	for (i = 0; i < table->inventory.count; i++)
		gather(table, &table->inventory.producers[i], pattern, vcpu);
	merge_sites(table);
	return true;
}

static void table_free(struct table *table)
{
	ktrace_inventory_free(&table->inventory);
	free(table->events);
}

/* The bare name, which is what QEMU's clients know, wherever that says enough. */
static const char *name_of(const struct event *event, char full[FULL_NAME])
{
	if (!event->ambiguous)
		return event->desc->name;
	snprintf(full, FULL_NAME, "%s:%s", event->desc->category, event->desc->name);
	return full;
}

/* As in QEMU, only a name without a star has to match something. */
static bool choose_by_glob(struct table *table, struct qmp_call *call, const char *pattern,
			   int vcpu)
{
	bool known = false, usable = false;
	size_t i;

	if (strlen(pattern) > KTRACE_MAX_PATTERN) {
		qmp_fail(call, "the name is longer than %d bytes", KTRACE_MAX_PATTERN);
		return false;
	}
	if (*pattern && !table_load(table, call, pattern, vcpu))
		return false;
	for (i = 0; i < table->count; i++) {
		struct event *event = &table->events[i];

		known |= event->chosen;
		event->chosen &= vcpu == QMP_NO_VCPU || event->desc->flags & KTRACE_SCHEMA_VCPU;
		usable |= event->chosen;
	}
	if (usable || strchr(pattern, '*'))
		return true;
	if (known)
		qmp_fail(call, "event \"%s\" is not vCPU-specific", pattern);
	else
		qmp_fail(call, "unknown event \"%s\"", pattern);
	return false;
}

static const char *state_of(const struct event *event)
{
	if (!event->available)
		return "unavailable";
	return event->enabled ? "enabled" : "disabled";
}

json_t *qmp_get_states(struct qmp_call *call, const char *pattern, int vcpu)
{
	struct table table = { 0 };
	json_t *list = choose_by_glob(&table, call, pattern, vcpu) ? json_array() : NULL;
	char full[FULL_NAME];
	size_t i;

	for (i = 0; list && i < table.count; i++) {
		const struct event *event = &table.events[i];

		if (event->chosen)
			json_array_append_new(list,
					      json_pack("{so sb ss}", "name",
							cli_json_text(name_of(event, full)), "vcpu",
							event->desc->flags & KTRACE_SCHEMA_VCPU,
							"state", state_of(event)));
	}
	table_free(&table);
	return list;
}

static json_t *apply(struct qmp_call *call, const struct ktrace_rules *rules, int err)
{
	struct qmp_target *target = call->target;

	if (!err)
		err = ktrace_stores_add_rules(&target->stores, rules, target->family.pid);
	if (err == -ESRCH)
		return qmp_fail(call, "process %u has ended", target->family.pid);
	if (err == -E2BIG)
		return qmp_fail(call, "the rules would take more than 256 KiB");
	return err ? qmp_fail(call, "cannot switch events: %s", strerror(-err)) : json_object();
}

static bool all_available(const struct table *table, struct qmp_call *call)
{
	char full[FULL_NAME];
	size_t i;

	for (i = 0; i < table->count; i++) {
		if (table->events[i].chosen && !table->events[i].available) {
			qmp_fail(call, "event \"%s\" is disabled",
				 name_of(&table->events[i], full));
			return false;
		}
	}
	return true;
}

json_t *qmp_set_states(struct qmp_call *call, const char *pattern, int vcpu, bool enable,
		       bool ignore_unavailable)
{
	struct ktrace_rule head = { .flags = enable ? KTRACE_RULE_ENABLE : 0 };
	__u64 room[(sizeof(head) + KTRACE_MAX_PATTERN + 1) / 8];
	struct ktrace_rules rules = { .data = room, .room = sizeof(room) };
	struct table table = { 0 };
	json_t *result = NULL;

	if (vcpu != QMP_NO_VCPU) {
		head.flags |= KTRACE_RULE_VCPU;
		head.vcpu = vcpu;
	}
	if (choose_by_glob(&table, call, pattern, vcpu) &&
	    (ignore_unavailable || all_available(&table, call)))
		result = apply(call, &rules,
			       ktrace_rules_append(&rules, &head, pattern, strlen(pattern)));
	table_free(&table);
	return result;
}

/* An expression that backtracks without end fails at its first name, and so holds nobody up. */
static bool match_all(struct table *table, const char *expression)
{
	pcre2_match_context *limits = cli_need(pcre2_match_context_create(NULL));
	pcre2_match_data *match = cli_need(pcre2_match_data_create(1, NULL));
	char full[FULL_NAME];
	size_t offset, i;
	int result;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, 0, &result,
					 &offset, NULL);
	bool valid = code;

	pcre2_set_match_limit(limits, REGEX_STEPS);
	for (i = 0; valid && i < table->count; i++) {
		struct event *event = &table->events[i];

		result = pcre2_match(code, (PCRE2_SPTR)name_of(event, full), PCRE2_ZERO_TERMINATED,
				     0, 0, match, limits);
		event->chosen = result >= 0 && event->available;
		valid = result >= 0 || result == PCRE2_ERROR_NOMATCH;
	}
	pcre2_code_free(code);
	pcre2_match_data_free(match);
	pcre2_match_context_free(limits);
	return valid;
}

static bool choose_by_regex(struct table *table, struct qmp_call *call, const char *expression,
			    const char *verb)
{
	if (!table_load(table, call, "*", QMP_NO_VCPU))
		return false;
	if (strlen(expression) <= KTRACE_MAX_PATTERN && match_all(table, expression))
		return true;
	qmp_fail(call, "Failed to %s trace state", verb);
	return false;
}

json_t *qmp_get_states_by_regex(struct qmp_call *call, const char *expression)
{
	struct table table = { 0 };
	json_t *list = choose_by_regex(&table, call, expression, "get") ? json_array() : NULL;
	char full[FULL_NAME];
	size_t i;

	for (i = 0; list && i < table.count; i++) {
		const struct event *event = &table.events[i];

		if (event->chosen)
			json_array_append_new(list, json_pack("{so sb}", "name",
							      cli_json_text(name_of(event, full)),
							      "state", event->enabled));
	}
	table_free(&table);
	return list;
}

/* Rules have no escapes, so a character of their syntax is matched by '?'. */
static char *put_literal(char *at, const char *text)
{
	for (; *text; text++)
		*at++ = strchr("*:@", *text) ? '?' : *text;
	return at;
}

/* One rule an event, or a single one for all: thousands of names would not fit in a list. */
static int add_exact_rules(struct ktrace_rules *rules, const struct table *table, bool enable)
{
	const struct ktrace_rule head = { .flags = enable ? KTRACE_RULE_ENABLE : 0 };
	bool all = table->count;
	char full[FULL_NAME];
	int err = 0;
	size_t i;

	for (i = 0; i < table->count; i++)
		all &= table->events[i].chosen || !table->events[i].available;
	if (all)
		return ktrace_rules_append(rules, &head, "*", 1);
	for (i = 0; !err && i < table->count; i++) {
		const struct ktrace_desc *desc = table->events[i].desc;
		char *at = put_literal(full, desc->category);

		*at++ = ':';
		at = put_literal(at, desc->name);
		if (table->events[i].chosen)
			err = ktrace_rules_append(rules, &head, full, at - full);
	}
	return err;
}

json_t *qmp_set_states_by_regex(struct qmp_call *call, const char *expression, bool enable)
{
	struct ktrace_rules rules = { .data = cli_need(malloc(KTRACE_MAX_RULE_BYTES)),
				      .room = KTRACE_MAX_RULE_BYTES };
	struct table table = { 0 };
	json_t *result = NULL;

	if (choose_by_regex(&table, call, expression, "set"))
		result = apply(call, &rules, add_exact_rules(&rules, &table, enable));
	table_free(&table);
	free(rules.data);
	return result;
}
