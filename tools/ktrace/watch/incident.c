// SPDX-License-Identifier: MIT
/*
 * From a firing to a saved incident. What fires while a VM's window is open joins that incident,
 * which is about the slowest of them. A VM may have --max-rate incidents of each kind at once, and
 * regains them over a minute. Past that, firings are only counted, unless one is twice as slow as
 * any that was saved: a storm of small delays must not hide the great one. Nor may the marginal
 * firings that a percentile always has use that allowance up, so they are only sampled, evenly.
 */
#include "watch.h"

/* Two runs may put one event this far apart. */
#define CLOCK_SLACK 1000000

static bool was_handled(const struct watch *watch, const struct watch_vm *vm,
			const struct watch_firing *firing)
{
	json_t *name;
	__u64 until;

	if (firing->ts >= watch->began)
		return false;
	name = cli_json_text(vm->name);
	until = watch_folder_last(&watch->folder, json_string_value(name));
	json_decref(name);
	return firing->ts <= watch->handled ||
	       firing->ts + watch->realtime_ahead <= until + CLOCK_SLACK;
}

static bool is_allowed(const struct watch *watch, struct watch_vm *vm,
		       const struct watch_firing *firing)
{
	__u64 *spent = &vm->spent[firing->kind], cost = WATCH_MINUTE / watch->options.max_rate;

	if (firing->is_marginal) {
		if (firing->ts < vm->marginal_due)
			return false;
		vm->marginal_due = firing->ts + cost;
		return true;
	}
	if (firing->kind == WATCH_SLOW && *spent <= firing->ts)
		vm->worst = 0;
	if (analysis_elapsed(firing->ts, *spent) + cost > WATCH_MINUTE)
		return firing->duration / 2 > vm->worst;
	*spent = ktrace_max(*spent, firing->ts) + cost;
	return true;
}

bool watch_admit(struct watch *watch, struct watch_vm *vm, const struct watch_firing *firing)
{
	if (was_handled(watch, vm, firing))
		return false;
	if (vm->open.trigger && firing->kind != WATCH_DEATH) {
		vm->nr_firings++;
		if (firing->is_marginal != vm->open.is_marginal)
			return vm->open.is_marginal;
		return firing->duration > vm->open.duration;
	}
	if (is_allowed(watch, vm, firing))
		return true;
	if (!vm->suppressed++ && !firing->is_marginal && !watch->options.quiet)
		cli_note("%s fires too often; further triggers are counted", vm->name);
	watch->suppressed++;
	watch_count_incident(vm, firing->kind, false);
	return false;
}

static json_t *make_line(const struct watch *watch, const struct watch_vm *vm,
			 const struct watch_firing *firing, __u64 until, __u64 nr_firings)
{
	json_t *line = cli_need(
		json_pack("{ss so so so so so so so so}", "file", "", "realtime",
			  cli_json_count(firing->ts + watch->realtime_ahead), "instance",
			  cli_json_text(vm->name), "trigger", cli_json_text(firing->trigger->text),
			  "pid", cli_json_count(firing->pid), "ts", cli_json_count(firing->ts),
			  "until", cli_json_count(until + watch->realtime_ahead), "firings",
			  cli_json_count(nr_firings), "suppressed",
			  cli_json_count(vm->suppressed)));

	if (firing->kind == WATCH_SLOW)
		json_object_set_new(line, "duration", cli_json_count(firing->duration));
	json_object_update(line, firing->details);
	return line;
}

static void save(struct watch *watch, struct watch_vm *vm, const struct watch_firing *firing,
		 __u64 until, __u64 nr_firings)
{
	json_t *line = make_line(watch, vm, firing, until, nr_firings);
	const char *verdict = json_string_value(json_object_get(line, "verdict"));
	int error = watch_save_window(watch, vm, firing, line);

	if (error) {
		watch->failed++;
		cli_warn("cannot save an incident of %s in %s: %s. %s", vm->name,
			 watch->folder.path, strerror(-error), verdict);
	} else {
		watch->saved++;
		vm->suppressed = 0;
		watch_count_incident(vm, firing->kind, true);
		if (!watch->options.quiet)
			cli_note("%s: %s", json_string_value(json_object_get(line, "file")),
				 verdict);
		watch_hand_on(watch, line);
	}
	json_decref(line);
	json_decref(firing->details);
}

/* A death comes here once its window has passed, and never joins another incident. */
void watch_open_incident(struct watch *watch, struct watch_vm *vm,
			 const struct watch_firing *firing)
{
	if (firing->kind == WATCH_DEATH) {
		save(watch, vm, firing, firing->ts, 1);
		return;
	}
	if (!vm->open.trigger) {
		vm->until = firing->ts + watch->options.after;
		vm->nr_firings = 1;
		analysis_array_add(&watch->firing, vm);
	}
	json_decref(vm->open.details);
	vm->open = *firing;
	vm->worst = ktrace_max(vm->worst, firing->duration);
}

void watch_close_incidents(struct watch *watch, __u64 watermark)
{
	struct ktrace_array *firing = &watch->firing;

	while (firing->count) {
		struct watch_vm *vm = firing->items[0];

		if (vm->until >= watermark)
			return;
		save(watch, vm, &vm->open, vm->until, vm->nr_firings);
		vm->open = (struct watch_firing){ 0 };
		memmove(firing->items, firing->items + 1, --firing->count * sizeof(*firing->items));
	}
}
