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
	if (firing->ts >= watch->began)
		return false;
	return firing->ts <= watch->handled ||
	       firing->ts + watch->realtime_ahead <=
		       watch_folder_last(&watch->folder, vm->name) + CLOCK_SLACK;
}

/*
 * A crash loop without a name is a new VM each time. So such VMs draw on their command's allowance
 * for their deaths, and in their first minute if one of that command has just ended.
 */
static struct watch_allowance *allowance_of(struct watch_vm *vm, const struct watch_firing *firing)
{
	struct watch_command *command = vm->command;

	if (!command)
		return &vm->allowance;
	if (firing->kind == WATCH_DEATH)
		return &command->allowance;
	if (command->ended && firing->ts < ktrace_min(vm->came, command->ended) + WATCH_MINUTE)
		return &command->allowance;
	return &vm->allowance;
}

static bool is_allowed(const struct watch *watch, struct watch_allowance *allowance,
		       const struct watch_firing *firing)
{
	__u64 *spent = &allowance->spent[firing->kind];
	__u64 cost = WATCH_MINUTE / watch->options.max_rate;

	if (firing->is_marginal) {
		if (firing->ts < allowance->marginal_due)
			return false;
		allowance->marginal_due = firing->ts + cost;
		return true;
	}
	if (firing->kind == WATCH_SLOW && *spent <= firing->ts)
		allowance->worst = 0;
	if (analysis_elapsed(firing->ts, *spent) + cost > WATCH_MINUTE)
		return firing->duration / 2 > allowance->worst;
	*spent = ktrace_max(*spent, firing->ts) + cost;
	return true;
}

bool watch_admit(struct watch *watch, struct watch_vm *vm, const struct watch_firing *firing)
{
	struct watch_allowance *allowance = allowance_of(vm, firing);

	if (was_handled(watch, vm, firing))
		return false;
	if (vm->open.trigger && !firing->is_past) {
		vm->nr_firings++;
		if (firing->is_marginal != vm->open.is_marginal)
			return vm->open.is_marginal;
		return firing->duration > vm->open.duration;
	}
	if (is_allowed(watch, allowance, firing))
		return true;
	if (!allowance->suppressed++ && !firing->is_marginal && !watch->options.quiet)
		cli_note("%s fires too often; further triggers are counted", vm->name);
	watch->suppressed++;
	watch_count_incident(vm, firing->kind, false);
	return false;
}

static json_t *make_line(const struct watch *watch, struct watch_vm *vm,
			 const struct watch_firing *firing, __u64 until, __u64 nr_firings)
{
	json_t *line = cli_need(
		json_pack("{ss so so so so so so so so}", "file", "", "realtime",
			  cli_json_count(firing->ts + watch->realtime_ahead), "instance",
			  cli_json_text(vm->name), "trigger", cli_json_text(firing->trigger->text),
			  "pid", cli_json_count(firing->pid), "ts", cli_json_count(firing->ts),
			  "until", cli_json_count(until + watch->realtime_ahead), "firings",
			  cli_json_count(nr_firings), "suppressed",
			  cli_json_count(allowance_of(vm, firing)->suppressed)));

	if (vm->command)
		json_object_set_new(line, "command", cli_json_text(vm->command->name));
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
		allowance_of(vm, firing)->suppressed = 0;
		watch_folder_set_running(&watch->folder, vm->name, vm->nr_processes);
		watch_count_incident(vm, firing->kind, true);
		if (!watch->options.quiet)
			cli_note("%s: %s", json_string_value(json_object_get(line, "file")),
				 verdict);
		watch_hand_on(watch, line);
	}
	json_decref(line);
	json_decref(firing->details);
}

static int compare_ends(const void *left, const void *right)
{
	const struct watch_vm *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(b->until, a->until);
}

void watch_open_incident(struct watch *watch, struct watch_vm *vm,
			 const struct watch_firing *firing)
{
	struct watch_allowance *allowance = allowance_of(vm, firing);

	if (firing->is_past) {
		save(watch, vm, firing, firing->ts, 1);
		return;
	}
	if (!vm->open.trigger) {
		vm->until = firing->ts + watch->options.after;
		vm->nr_firings = 1;
		analysis_array_add(&watch->firing, vm);
		analysis_array_sort(&watch->firing, compare_ends);
	}
	json_decref(vm->open.details);
	vm->open = *firing;
	allowance->worst = ktrace_max(allowance->worst, firing->duration);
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
