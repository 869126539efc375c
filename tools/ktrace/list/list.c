// SPDX-License-Identifier: MIT
/* ktrace list: the events that programs have, and their states. */
#include "cli/cli.h"
#include "cli/json.h"
#include "cli/rules.h"
#include "list.h"

#define MAX_NAME_COLUMN 48

struct listing {
	struct ktrace_family family;
	struct cli_rules filter;
	bool json;
	bool only_live;
	bool only_on;
};

struct row {
	const struct ktrace_desc *desc;
	__u32 id;
};

static const char *const kind_names[KTRACE_KIND_COUNT_] = {
	[KTRACE_KIND_INSTANT] = "instant", [KTRACE_KIND_PRINT] = "print",
	[KTRACE_KIND_COUNTER] = "counter", [KTRACE_KIND_BEGIN] = "span",
	[KTRACE_KIND_FLOW_BEGIN] = "flow", [KTRACE_KIND_FLOW_STEP] = "flow",
	[KTRACE_KIND_FLOW_END] = "flow",   [KTRACE_KIND_CALL] = "span",
};

static const char *const type_names[KTRACE_TYPE_COUNT_] = {
	[KTRACE_TYPE_UNSIGNED] = "unsigned", [KTRACE_TYPE_SIGNED] = "signed",
	[KTRACE_TYPE_HEX] = "hex",	     [KTRACE_TYPE_BOOL] = "bool",
	[KTRACE_TYPE_POINTER] = "pointer",   [KTRACE_TYPE_DOUBLE] = "double",
	[KTRACE_TYPE_FLOAT] = "float",	     [KTRACE_TYPE_ERRNO] = "errno",
	[KTRACE_TYPE_STRING] = "string",     [KTRACE_TYPE_BYTES] = "bytes",
	[KTRACE_TYPE_FLOAT80] = "float80",   [KTRACE_TYPE_FLOAT128] = "float128",
};

const char *list_type_name(__u32 type)
{
	return type_names[type];
}

/* A filter that starts by leaving something out starts from everything. */
static bool passes(const struct ktrace_rules *filter, const struct ktrace_desc *desc)
{
	const struct ktrace_rule *first = ktrace_rules_next(filter, NULL);
	struct ktrace_desc probe = *desc;

	probe.flags = first && first->flags & KTRACE_RULE_ENABLE ? 0 : KTRACE_SCHEMA_DEFAULT_ON;
	return ktrace_rules_decide(filter, &(struct ktrace_rules){ 0 }, &probe, NULL);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = strcmp(a->desc->category, b->desc->category);

	if (!order)
		order = strcmp(a->desc->name, b->desc->name);
	if (!order)
		order = strcmp(a->desc->file, b->desc->file);
	return order ? order : (a->desc->line > b->desc->line) - (a->desc->line < b->desc->line);
}

static size_t choose_rows(struct row *rows, const struct listing *listing,
			  const struct ktrace_stock *stock)
{
	size_t count = 0;
	__u32 id;

	for (id = 0; id < stock->schemas.end; id++) {
		const struct ktrace_desc *desc = ktrace_stock_event(stock, id);

		if (desc && passes(&listing->filter.list, desc) &&
		    (!listing->only_on || stock->states[id]))
			rows[count++] = (struct row){ desc, id };
	}
	qsort(rows, count, sizeof(*rows), compare_rows);
	return count;
}

/* The vCPUs that an event is on for, as "0-2,5". The caller frees it. */
static char *vcpu_ranges(const struct ktrace_holding *holding, __u32 id)
{
	__u8 map[KTRACE_VCPU_MAP_BYTES];
	char *text = NULL;
	int first, end;
	size_t length;
	FILE *out = cli_need(open_memstream(&text, &length));

	ktrace_stock_vcpus(&holding->stock, &holding->view, id, map);
	for (first = 0; first < KTRACE_MAX_VCPUS; first = end + 1) {
		for (end = first; end < KTRACE_MAX_VCPUS && map[end / 8] >> end % 8 & 1; end++)
			;
		if (end > first)
			fprintf(out, "%s%d", ftell(out) ? "," : "", first);
		if (end > first + 1)
			fprintf(out, "-%d", end - 1);
	}
	fclose(out);
	return cli_need(text);
}

static void print_json(const struct ktrace_holding *holding, const struct row *row)
{
	json_t *object = cli_json_producer(holding), *fields = json_array();
	const struct ktrace_desc *desc = row->desc;
	__u32 i, rate = ktrace_holding_rate(holding, row->id);

	for (i = 0; i < desc->nr_fields; i++)
		json_array_append_new(fields,
				      json_pack("{so ss}", "name", cli_json_text(desc->fields[i]),
						"type", type_names[desc->types[i]]));
	json_object_set_new(object, "category", cli_json_text(desc->category));
	json_object_set_new(object, "name", cli_json_text(desc->name));
	json_object_set_new(object, "kind", json_string(kind_names[desc->kind]));
	json_object_set_new(object, "enabled", json_boolean(holding->stock.states[row->id]));
	json_object_set_new(object, "available",
			    json_boolean(!(desc->flags & KTRACE_SCHEMA_UNAVAILABLE)));
	json_object_set_new(object, "file", cli_json_text(desc->file));
	json_object_set_new(object, "line", cli_json_count(desc->line));
	json_object_set_new(object, "fields", fields);
	if (rate)
		json_object_set_new(object, "rate", cli_json_count(rate));
	if (*desc->format)
		json_object_set_new(object, "format", cli_json_text(desc->format));
	if (desc->flags & KTRACE_SCHEMA_VCPU) {
		char *ranges = vcpu_ranges(holding, row->id);

		json_object_set_new(object, "vcpus", json_string(ranges));
		free(ranges);
	}
	cli_json_print(object);
}

static size_t print_name(FILE *out, const struct ktrace_desc *desc)
{
	char name[2 * KTRACE_MAX_NAME + 2];

	return cli_print_safe(out, name,
			      snprintf(name, sizeof(name), "%s:%s", desc->category, desc->name));
}

static void print_row(const struct ktrace_holding *holding, const struct row *row, size_t width)
{
	const struct ktrace_desc *desc = row->desc;
	const char *state = holding->stock.states[row->id] ? "on" : "off";
	__u32 i, rate = ktrace_holding_rate(holding, row->id);
	size_t used;

	printf("  %-6s", desc->flags & KTRACE_SCHEMA_UNAVAILABLE ? "never" : state);
	used = print_name(stdout, desc);
	printf("%*s  %-8s ", (int)(used < width ? width - used : 0), "", kind_names[desc->kind]);
	cli_print_column(stdout, desc->file, 0);
	printf(":%u", desc->line);
	for (i = 0; i < desc->nr_fields; i++) {
		fputs(i ? ", " : "  (", stdout);
		cli_print_column(stdout, desc->fields[i], 0);
	}
	if (desc->nr_fields)
		putchar(')');
	if (desc->flags & KTRACE_SCHEMA_VCPU && holding->stock.states[row->id]) {
		char *ranges = vcpu_ranges(holding, row->id);

		printf("  vCPUs %s", ranges);
		free(ranges);
	}
	if (rate && holding->stock.states[row->id])
		printf("  at most %u/s", rate);
	if (desc->flags & KTRACE_SCHEMA_UNAVAILABLE)
		fputs("  unavailable", stdout);
	putchar('\n');
}

static void print_table(const struct ktrace_holding *holding, const struct row *rows, size_t count)
{
	size_t width = 0, i;

	for (i = 0; i < count; i++)
		width = ktrace_max(width, print_name(NULL, rows[i].desc));
	cli_print_producer(&holding->header);
	putchar('\n');
	for (i = 0; i < count; i++)
		print_row(holding, &rows[i], ktrace_min(width, MAX_NAME_COLUMN));
}

static void list_producer(const struct listing *listing, const struct ktrace_holding *holding)
{
	struct row *rows = cli_need(calloc(holding->stock.schemas.end + 1, sizeof(*rows)));
	size_t count = choose_rows(rows, listing, &holding->stock), i;

	for (i = 0; listing->json && i < count; i++)
		print_json(holding, &rows[i]);
	if (!listing->json && count)
		print_table(holding, rows, count);
	free(rows);
}

static int list_all(const struct listing *listing, struct ktrace_stores *stores)
{
	struct ktrace_inventory inventory;
	int err = ktrace_inventory_take(&inventory, stores, &listing->family, !listing->only_live);
	size_t i;

	if (err)
		return cli_error("cannot list the producers: %s", strerror(-err));
	for (i = 0; i < inventory.count; i++)
		list_producer(listing, &inventory.producers[i]);
	if (inventory.count)
		cli_rules_warn_unmatched(&listing->filter, &inventory);
	else
		cli_note("there is no traced program; 'ktrace status' says why");
	ktrace_inventory_free(&inventory);
	return 0;
}

static int list_live(const struct listing *listing)
{
	struct ktrace_stores stores;
	int status = cli_open_stores(&stores, NULL);

	if (status)
		return status;
	status = list_all(listing, &stores);
	ktrace_stores_close(&stores);
	return status;
}

static int run_list(int argc, char **argv)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "format", required_argument, NULL, 'F' },
		{ "live", no_argument, NULL, 'l' },
		{ "enabled", no_argument, NULL, 'e' },
		{ 0 },
	};
	struct listing listing = { 0 };
	struct cli_reading reading = { 0 };
	int option, status, nr_files = 0, i;

	while ((option = cli_getopt(argc, argv, "p:", options)) != -1) {
		if (option == 'p') {
			ktrace_family_find(&listing.family, cli_parse_pid("-p", optarg));
			cli_reading_option(&reading, 'p', optarg);
		}
		if (option == 'F')
			listing.json = cli_parse_is_json(optarg);
		listing.only_live |= option == 'l';
		listing.only_on |= option == 'e';
	}
	for (i = optind; i < argc; i++) {
		if (cli_reading_take_device(argv[i]))
			continue;
		if (list_is_trace(argv[i])) {
			argv[optind + nr_files++] = argv[i];
			continue;
		}
		cli_rules_add(&listing.filter, argv[i], true);
		cli_reading_option(&reading, 'e', argv[i]);
	}
	if (nr_files && (listing.only_live || listing.only_on))
		cli_usage_error("--live and --enabled are about programs, not about a file");
	if (nr_files)
		status = list_files(&reading, nr_files, argv + optind, listing.json);
	else
		status = list_live(&listing);
	cli_reading_close(&reading);
	cli_rules_free(&listing.filter);
	return status;
}

CLI_COMMAND(list) = {
	.name = "list",
	.summary = "show the events that programs have, and which are on",
	.usage = "[-p PID] [--live] [--enabled] [--format text|json] [FILE...] [RULE...]",
	.help = "Show each traced program's events: state, name, kind, source line and fields.\n"
		"With rules, show only the events that 'ktrace enable' would switch on for them.\n"
		"With trace files, show the events that they hold, and how many of each.\n"
		"\n"
		"  -p, --pid PID        only this process and its descendants\n"
		"      --live           leave out programs that have ended\n"
		"      --enabled        leave out events that are off\n"
		"      --format FORMAT  text, or json for one object a line\n",
	.examples = "  ktrace list\n"
		    "  ktrace list vm.ktrace kvm\n"
		    "  ktrace list -p 4242 'virtio_*,-*_notify'\n",
	.run = run_list,
};
