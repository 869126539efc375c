// SPDX-License-Identifier: MIT
/* ktrace watch: its start, its loop and its end. */
#include <signal.h>

#include "analysis/disk/expire.h"
#include "common/host.h"
#include "read/live/live.h"
#include "watch.h"

#define MS 1000000ULL
/* Nobody waits for these events, so polls are rare while the rings allow it. */
#define PAUSE (100 * MS)
#define PATIENCE (100 * MS)
/*
 * How far back a slow request began shows only at its end, so more is kept: this much of the
 * kernel's events, and as much again shared among the VMs.
 */
#define HISTORY_ROOM (16U << 20)
#define EVENTS_BETWEEN_SHARINGS 8192

static volatile sig_atomic_t is_stopping;

static void stop(int signal)
{
	(void)signal;
	is_stopping = 1;
}

static void catch_signals(void)
{
	const struct sigaction action = { .sa_handler = stop, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static __u64 read_clocks(struct watch *watch)
{
	struct ktrace_clock_sample now;

	ktrace_host_sample(&now);
	watch->realtime_ahead = now.realtime - now.monotonic;
	return now.monotonic;
}

static void start_analysis(struct watch *watch)
{
	const struct watch_options *options = &watch->options;
	__u64 threshold = 0;
	size_t i;

	for (i = 0; i < options->nr_triggers; i++) {
		const struct ktrace_trigger *trigger = &options->triggers[i];

		threshold = ktrace_max(threshold, trigger->threshold);
		if (trigger->rules && ktrace_filter_set_rules(&watch->filters[i], trigger->rules))
			cli_need(NULL);
	}
	watch->history = (struct ktrace_history){
		.catalog = watch->catalog,
		.length = options->before + 2 * threshold + options->after + WATCH_SECOND,
		.room = HISTORY_ROOM,
	};
	watch->analysis = analysis_create(&(struct analysis_config){
		.keeps_values = true,
		.context = watch,
		.span = watch_see_span,
		.request = watch_see_request,
		.vcpu_period = options->metrics ? watch_count_period : NULL,
		.exit = options->metrics ? watch_count_exit : NULL,
	});
}

static int start_reading(struct watch *watch)
{
	const struct ktrace_read_options options = {
		.size = sizeof(options),
		.flags = KTRACE_READ_FOLLOW | KTRACE_READ_NONBLOCK,
		.warn = cli_warn_callback,
	};
	struct ktrace_collector_config config = {
		.stores = &watch->stores,
		.patience = PATIENCE,
		.pause = PAUSE,
		.found = watch_producer_found,
		.died = watch_producer_died,
		.trims_dead = true,
		.context = watch,
	};

	if (ktrace_reader_new(&watch->reader, &options))
		cli_need(NULL);
	watch->catalog = ktrace_reader_catalog(watch->reader);
	watch->began = read_clocks(watch);
	watch->handled = analysis_elapsed(watch->realtime_ahead, watch->folder.handled);
	start_analysis(watch);
	watch->host = (struct cli_host){
		.without_kernel = watch->options.without_kernel,
		.without_probes = watch->options.without_probes,
		.back_end = watch_back_end_found,
		.context = watch,
	};
	cli_host_open(&watch->host);
	config.extras = watch->host.extra;
	if (config.extras)
		watch_listen_for_exits(watch);
	if (ktrace_live_add(watch->reader, &config, &watch->collector))
		return cli_error("%s", ktrace_reader_error(watch->reader));
	cli_host_start(&watch->host, &watch->stores, watch->collector);
	return 0;
}

static void take_event(struct watch *watch, const struct ktrace_read_event *event)
{
	struct watch_vm *vm;

	if (event->flags & KTRACE_READ_OTHER_BOOT)
		return;
	if (watch->firing.count)
		watch_close_incidents(watch, event->ts);
	analysis_feed(watch->analysis, event);
	vm = watch_event_vm(watch, event);
	if (event->producer && !vm)
		return;
	if (ktrace_history_add(event->producer ? &vm->history : &watch->history, event))
		cli_need(NULL);
	if (!(++watch->nr_events % EVENTS_BETWEEN_SHARINGS))
		watch_share_room(watch, event->ts);
	if (event->type->source == KTRACE_READ_KERNEL && event->type->kind == KTRACE_READ_LOST)
		watch->kernel_lost += event->count;
	if (!vm)
		return;
	if (event->ts >= watch->began)
		watch_count_event(vm, event);
	watch_see_event(watch, vm, event);
}

static void advance(struct watch *watch, __u64 watermark)
{
	analysis_snapshot(watch->analysis, watermark);
	analysis_disks_expire(watch->analysis->disks, watermark);
	watch_close_incidents(watch, watermark);
	watch_settle_deaths(watch, watermark);
	watch_pump_handoff(watch);
}

/* An open incident or death must fire again if the service is killed now. */
static void tend(struct watch *watch, __u64 watermark, __u64 now)
{
	__u64 handled = analysis_elapsed(watch->options.after + PATIENCE, watermark);

	watch_sweep_vms(watch, now);
	watch_folder_tend(&watch->folder,
			  ktrace_max(handled, watch->handled) + watch->realtime_ahead);
}

static int follow(struct watch *watch)
{
	__u64 tended = 0, written = 0, without_vms = watch->began, watermark, now;
	const struct ktrace_read_event *event;
	bool has_warned = false;
	int result;

	for (;;) {
		while ((result = ktrace_reader_next(watch->reader, &event)) > 0)
			take_event(watch, event);
		now = read_clocks(watch);
		if (result != -EAGAIN)
			break;
		watermark = ktrace_collector_totals(watch->collector).watermark;
		advance(watch, watermark);
		cli_host_tend(&watch->host);
		if (now - tended >= WATCH_SECOND / 4) {
			tend(watch, watermark, now);
			tended = now;
		}
		if (now - written >= watch->options.interval) {
			watch_write_metrics(watch);
			written = now;
		}
		if (!watch->vms.count)
			without_vms = now;
		if (!has_warned && now - without_vms > WATCH_MINUTE) {
			watch_warn_of_unknown_names(watch);
			has_warned = true;
		}
		if (is_stopping)
			ktrace_reader_stop(watch->reader);
		ktrace_reader_wait(watch->reader);
	}
	advance(watch, INT64_MAX);
	tend(watch, ktrace_collector_totals(watch->collector).watermark, now);
	watch_write_metrics(watch);
	if (!has_warned)
		watch_warn_of_unknown_names(watch);
	return result ? cli_error("%s", ktrace_reader_error(watch->reader)) : 0;
}

static int serve(struct watch *watch)
{
	const struct watch_options *options = &watch->options;
	struct ktrace_lease *lease = NULL;
	int error = 0, status;

	if (watch_check_pushing(watch) || watch_write_metrics(watch) || start_reading(watch))
		return EXIT_FAILURE;
	if (options->rules.count)
		error = ktrace_stores_lease_rules(&watch->stores, &options->rules.list, 0, &lease);
	if (error)
		return cli_rules_error(&watch->stores, 0, error);
	if (!options->quiet)
		cli_note("watching; incidents go to %s", options->dir);
	status = follow(watch);
	if (lease)
		ktrace_lease_end(lease);
	watch_finish_handoff(watch);
	if (!options->quiet)
		cli_note("incidents saved: %llu, not saved: %llu; triggers suppressed: %llu",
			 watch->saved, watch->failed, watch->suppressed);
	return status;
}

static int run_watch(int argc, char **argv)
{
	struct watch watch = { .exits = -1 };
	int status;
	size_t i;

	watch_parse_options(&watch.options, argc, argv);
	catch_signals();
	watch.folder.path = watch.options.dir;
	watch.folder.max_size = watch.options.max_size;
	watch.folder.max_age = watch.options.max_age;
	watch.folder.is_pushed = watch.options.push.count;
	status = watch_folder_open(&watch.folder) ?: cli_open_stores(&watch.stores, NULL);
	if (!status) {
		status = serve(&watch);
		watch_free_vms(&watch);
		analysis_free(watch.analysis);
		ktrace_history_clear(&watch.history);
		ktrace_reader_free(watch.reader);
		watch_stop_listening(&watch);
		cli_host_close(&watch.host);
		ktrace_stores_close(&watch.stores);
	}
	for (i = 0; i < watch.options.nr_triggers; i++)
		ktrace_filter_clear(&watch.filters[i]);
	watch_folder_close(&watch.folder);
	watch_free_options(&watch.options);
	return status;
}

CLI_COMMAND(watch) = {
	.name = "watch",
	.summary = "keep watch over all VMs, and save each incident",
	.usage = "--dir DIR [OPTION...]",
	.help = "Follow every VM of this host. When a trigger fires, save that VM's events around it as\n"
		"DIR/*.ktrace, with a line in DIR/incidents.jsonl that says what happened.\n"
		"\n"
		"      --dir DIR          the folder for the incidents\n"
		"      --trigger WHAT     a slow request ('request>5ms', 'request>p99.9'), a slow span\n"
		"                         ('RULES>TIME'), an event (RULES) or a VM's end (death); may be\n"
		"                         repeated. The default is 'request>100ms' and death\n"
		"      --where EXPR       only events and requests with such values fire\n"
		"      --before TIME      how much to save before it (1s)\n"
		"      --after TIME       how much after it (200ms)\n"
		"      --max-size SIZE    of the folder (1G)\n"
		"      --max-age TIME     of an incident (14d)\n"
		"      --max-rate N       incidents a minute, for each VM and kind of trigger (10)\n"
		"      --exec COMMAND     run this for each incident, with its file as $1\n"
		"      --clickhouse URL   push each incident; --create, --cluster, --database, --host,\n"
		"                         --user, --password-file and --ca-file are as in ktrace push\n"
		"      --metrics FILE     keep Prometheus metrics here, for node_exporter\n"
		"      --interval TIME    between updates of the metrics (1s)\n"
		"      --enable RULES     turn events on, while this runs\n" CLI_HOST_HELP
		"  -q, --quiet            say only what goes wrong\n",
	.examples =
		"  ktrace watch --dir /var/lib/ktrace --trigger 'request>p99.9' --trigger death\n"
		"  ktrace watch --dir incidents --metrics /var/lib/prometheus/node-exporter/ktrace.prom\n",
	.run = run_watch,
};
