// SPDX-License-Identifier: MIT
/* ktrace status: whether tracing works, and why not. */
#include "cli/cli.h"
#include "status.h"

#define MAX_PRINTED_RULES 12

static void count_in(json_t *counts, const char *key, bool counted)
{
	json_int_t count = json_integer_value(json_object_get(counts, key));

	json_object_set_new(counts, key, json_integer(count + counted));
}

void status_tally(struct status_tally *tally, const struct ktrace_stock *stock)
{
	__u32 id;

	*tally = (struct status_tally){ .categories = cli_need(json_object()) };
	for (id = 0; id < stock->schemas.end; id++) {
		const struct ktrace_desc *desc = ktrace_stock_event(stock, id);
		json_t *name, *counts;

		if (!desc)
			continue;
		name = cli_json_text(desc->category);
		counts = json_object_get(tally->categories, json_string_value(name));
		if (!counts) {
			counts = cli_need(json_object());
			if (json_object_set_new(tally->categories, json_string_value(name), counts))
				cli_need(NULL);
		}
		json_decref(name);
		count_in(counts, "events", true);
		count_in(counts, "enabled", stock->states[id]);
		count_in(counts, "available", !(desc->flags & KTRACE_SCHEMA_UNAVAILABLE));
		tally->events++;
		tally->enabled += !!stock->states[id];
	}
}

static json_t *rules_in(const struct ktrace_view *view, enum ktrace_area_id area)
{
	struct ktrace_rules rules = { .data = cli_need(malloc(KTRACE_MAX_RULE_BYTES)),
				      .room = KTRACE_MAX_RULE_BYTES };
	json_t *array = cli_need(json_array());
	const struct ktrace_rule *rule;

	ktrace_view_rules(view, area, &rules);
	ktrace_rules_for_each(rule, &rules) {
		json_t *vcpu = rule->flags & KTRACE_RULE_VCPU ? json_integer(rule->vcpu) : NULL;
		__u32 rate;

		/* A cap comes right after the rule that it was given with. */
		if (ktrace_rule_cap(rule, &rate)) {
			json_object_set_new(json_array_get(array, json_array_size(array) - 1),
					    "rate", cli_json_count(rate));
			json_decref(vcpu);
			continue;
		}
		json_array_append_new(array,
				      json_pack("{so sb so*}", "pattern",
						cli_json_text(ktrace_rule_pattern(rule)), "enable",
						rule->flags & KTRACE_RULE_ENABLE, "vcpu", vcpu));
	}
	free(rules.data);
	return array;
}

static json_t *producer_json(const struct ktrace_holding *holding)
{
	const struct ktrace_header *header = &holding->header;
	json_t *object = cli_json_producer(holding);
	const struct ktrace_view *view = &holding->view;
	struct status_tally tally;

	status_tally(&tally, &holding->stock);
	json_object_set_new(object, "uid", cli_json_count(header->info.uid));
	json_object_set_new(object, "home",
			    json_string(view->entry.in_dir ? "directory" : "module"));
	json_object_set_new(object, "events", cli_json_count(tally.events));
	json_object_set_new(object, "enabled", cli_json_count(tally.enabled));
	json_object_set_new(object, "refused", cli_json_count(header->refused_events));
	json_object_set_new(object, "written", cli_json_count(ktrace_view_written(view)));
	json_object_set_new(object, "resident", cli_json_count(header->info.resident));
	json_object_set_new(object, "rseq", json_boolean(header->info.layout.cpu_rings));
	json_object_set_new(object, "sealed", json_boolean(header->notices & KTRACE_NOTICE_SEALED));
	json_object_set_new(object, "categories", tally.categories);
	json_object_set_new(object, "own_rules", rules_in(view, KTRACE_AREA_OWN_RULES));
	json_object_set_new(object, "tool_rules", rules_in(view, KTRACE_AREA_TOOL_RULES));
	return object;
}

static json_t *store_json(const char *path, int error, const char *problem)
{
	return cli_need(json_pack("{so sb ss*}", "path", cli_json_text(path), "available",
				  error >= 0, "error", error < 0 ? problem : NULL));
}

static json_t *module_json(const struct status_facts *facts)
{
	const struct ktrace_status_args *module = &facts->module;
	json_t *object;

	if (!facts->stores.device_path)
		return json_null();
	object = store_json(facts->stores.device_path, facts->module_error,
			    cli_device_problem(facts->module_error));
	if (facts->module_error)
		return object;
	json_object_set_new(object, "hidden", cli_json_count(facts->inventory.hidden));
	json_object_set_new(object, "evicted", cli_json_count(module->evicted));
	json_object_set_new(object, "max_producers", cli_json_count(module->max_producers));
	json_object_set_new(object, "live_bytes", cli_json_count(module->live_bytes));
	json_object_set_new(object, "max_live_bytes", cli_json_count(module->max_live_bytes));
	json_object_set_new(object, "dead_bytes", cli_json_count(module->dead_bytes));
	json_object_set_new(object, "max_dead_bytes", cli_json_count(module->max_dead_bytes));
	json_object_set_new(object, "tracefs",
			    json_pack("{sb sb sb sb}", "built",
				      module->flags & KTRACE_STATUS_TRACEFS, "follow_kvm",
				      module->flags & KTRACE_STATUS_FOLLOW_KVM, "tracepoints",
				      module->listen & KTRACE_LISTEN_TRACEPOINTS, "print",
				      module->listen & KTRACE_LISTEN_PRINT));
	return object;
}

static void print_json(const struct status_facts *facts)
{
	const struct ktrace_stores *stores = &facts->stores;
	json_t *producers = cli_need(json_array());
	size_t i;

	for (i = 0; i < facts->inventory.count; i++)
		json_array_append_new(producers, producer_json(&facts->inventory.producers[i]));
	cli_json_print(
		json_pack("{so so so so}", "module", module_json(facts), "directory",
			  store_json(stores->dir_path, stores->dir, cli_dir_problem(stores->dir)),
			  "producers", producers, "hints", status_hints(facts)));
}

static const char *listeners(const struct ktrace_status_args *module)
{
	if (!(module->flags & KTRACE_STATUS_TRACEFS))
		return "the module was built without it (CONFIG_KTRACE_TRACEFS)";
	if (module->listen & KTRACE_LISTEN_TRACEPOINTS && module->listen & KTRACE_LISTEN_PRINT)
		return "listening, to the ktrace tracepoints and to print lines";
	if (module->listen & KTRACE_LISTEN_TRACEPOINTS)
		return "listening, to the ktrace tracepoints";
	if (module->listen & KTRACE_LISTEN_PRINT)
		return "listening, to print lines beside kvm's events";
	if (module->flags & KTRACE_STATUS_FOLLOW_KVM)
		return "nobody listens; 'trace-cmd record -e kvm' or '-e ktrace' would";
	return "nobody listens; 'trace-cmd record -e ktrace' would (following kvm is off)";
}

static void print_module(const struct status_facts *facts)
{
	const struct ktrace_status_args *module = &facts->module;
	char sizes[4][CLI_SIZE_TEXT];

	fputs("Module:     ", stdout);
	if (!facts->stores.device_path) {
		puts("not looked at, because KTRACE_DIR is set");
		return;
	}
	cli_print_column(stdout, facts->stores.device_path, 0);
	if (facts->module_error) {
		puts(" is not available");
		return;
	}
	printf("; live producers take %s of %s, dead ones %s of %s\nTracefs:    %s\n",
	       cli_format_size(sizes[0], module->live_bytes),
	       cli_format_size(sizes[1], module->max_live_bytes),
	       cli_format_size(sizes[2], module->dead_bytes),
	       cli_format_size(sizes[3], module->max_dead_bytes), listeners(module));
}

static void print_rules(const char *label, json_t *rules)
{
	size_t count = json_array_size(rules), i;

	if (count)
		printf("    %s:", label);
	if (count > MAX_PRINTED_RULES)
		printf(" (%zu more, and then)", count - MAX_PRINTED_RULES);
	for (i = count - ktrace_min(count, MAX_PRINTED_RULES); i < count; i++) {
		json_t *rule = json_array_get(rules, i), *vcpu = json_object_get(rule, "vcpu");
		json_t *rate = json_object_get(rule, "rate");

		fputs(json_is_true(json_object_get(rule, "enable")) ? " " : " -", stdout);
		cli_print_column(stdout, json_string_value(json_object_get(rule, "pattern")), 0);
		if (vcpu)
			printf(" (vCPU %d)", (int)json_integer_value(vcpu));
		if (json_integer_value(rate))
			printf(" (at most %d/s)", (int)json_integer_value(rate));
		else if (rate)
			fputs(" (no cap)", stdout);
		putchar(i + 1 < count ? ',' : '\n');
	}
	json_decref(rules);
}

static void print_producer(const struct ktrace_holding *holding)
{
	struct status_tally tally;
	char size[CLI_SIZE_TEXT];

	status_tally(&tally, &holding->stock);
	json_decref(tally.categories);
	fputs("  ", stdout);
	cli_print_producer(&holding->header);
	printf(": %u of %u events on, %llu records written, %s\n", tally.enabled, tally.events,
	       ktrace_view_written(&holding->view),
	       cli_format_size(size, holding->header.info.resident));
	if (!ktrace_holding_is_alive(holding))
		return;
	print_rules("its own rules", rules_in(&holding->view, KTRACE_AREA_OWN_RULES));
	print_rules("rules from tools", rules_in(&holding->view, KTRACE_AREA_TOOL_RULES));
}

static void print_text(const struct status_facts *facts)
{
	const struct ktrace_inventory *inventory = &facts->inventory;
	json_t *hints = status_hints(facts), *hint;
	size_t i, alive = 0;

	print_module(facts);
	fputs("Directory:  ", stdout);
	cli_print_column(stdout, facts->stores.dir_path, 0);
	if (facts->stores.dir < 0)
		fputs(facts->stores.dir == -ENOENT ? " does not exist" : " cannot be used", stdout);
	for (i = 0; i < inventory->count; i++)
		alive += ktrace_holding_is_alive(&inventory->producers[i]);
	printf("\nProducers:  %zu running, %zu ended\n", alive, inventory->count - alive);
	for (i = 0; i < inventory->count; i++)
		print_producer(&inventory->producers[i]);
	json_array_foreach(hints, i, hint) {
		fputs(i ? "* " : "\n* ", stdout);
		cli_print_column(stdout, json_string_value(json_object_get(hint, "message")), 0);
		putchar('\n');
	}
	json_decref(hints);
}

static int run_status(int argc, char **argv)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "format", required_argument, NULL, 'F' },
		{ 0 },
	};
	struct status_facts facts = { 0 };
	bool json = false;
	int option, err;

	while ((option = cli_getopt(argc, argv, "p:", options)) != -1) {
		if (option == 'p')
			ktrace_family_find(&facts.family, cli_parse_pid("-p", optarg));
		else
			json = cli_parse_is_json(optarg);
	}
	cli_no_more_arguments(argc, argv);
	if (ktrace_stores_open(&facts.stores, NULL))
		cli_need(NULL);
	facts.stores.warn = cli_warn_callback;
	facts.module_error = ktrace_stores_status(&facts.stores, &facts.module);
	err = ktrace_inventory_take(&facts.inventory, &facts.stores, &facts.family, true);
	if (!err)
		(json ? print_json : print_text)(&facts);
	ktrace_inventory_free(&facts.inventory);
	ktrace_stores_close(&facts.stores);
	return err ? cli_error("cannot list the producers: %s", strerror(-err)) : 0;
}

CLI_COMMAND(status) = {
	.name = "status",
	.summary = "say whether tracing works, and why events do not appear",
	.usage = "[-p PID] [--format text|json]",
	.help = "Show the module, the directory, who listens in tracefs and each traced program, and\n"
		"then whatever keeps events from appearing, with its cure.\n"
		"\n"
		"  -p, --pid PID        only this process and its descendants\n"
		"      --format FORMAT  text, or json for one object\n",
	.examples = "  ktrace status\n"
		    "  ktrace status -p 4242 --format json\n",
	.run = run_status,
};
