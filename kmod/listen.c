// SPDX-License-Identifier: GPL-2.0-only
#include <linux/moduleparam.h>
#include <linux/trace_events.h>
#include <linux/workqueue.h>

#include "listen.h"

#define POLL_INTERVAL (HZ / 10)

enum {
	FOLLOW_OFF,
	FOLLOW_KVM,
	FOLLOW_ALWAYS
};

static const char *const follow_names[] = { "off", "kvm", "always" };
static int follow = IS_ENABLED(CONFIG_KTRACE_FOLLOW_KVM) ? FOLLOW_KVM : FOLLOW_OFF;

/* A module cannot list a system's events, so these stand for all of kvm's. */
static const char *const kvm_events[] = {
	"kvm_userspace_exit", "kvm_exit", "kvm_entry", "kvm_mmio", "kvm_pio",
};

static const char *const own_events[] = {
	"ktrace_begin", "ktrace_end",	  "ktrace_instant",
	"ktrace_print", "ktrace_counter", "ktrace_flow",
};

/* In the top instance, which keeps them until after this module's exit function. */
static struct trace_event_file *own_files[ARRAY_SIZE(own_events)];

/* Keeps an older look at kvm's events from undoing a newer. Taken outside tracing's event_mutex. */
static DEFINE_MUTEX(look_lock);

/* For the next two, and the producers' copies. Taken inside event_mutex. */
static DEFINE_MUTEX(listen_lock);
static unsigned int nr_tracepoints;
static u32 listen;

static void poll_kvm(struct work_struct *work);
/* Not deferrable: its timer would wait on an idle CPU while the program runs on another. */
static DECLARE_DELAYED_WORK(poll_work, poll_kvm);

static int follow_set(const char *value, const struct kernel_param *param)
{
	int index = sysfs_match_string(follow_names, value);

	if (index < 0)
		return index;
	WRITE_ONCE(follow, index);
	return 0;
}

static int follow_get(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", follow_names[READ_ONCE(follow)]);
}

static const struct kernel_param_ops follow_ops = { .set = follow_set, .get = follow_get };
module_param_cb(follow, &follow_ops, NULL, 0644);
MODULE_PARM_DESC(follow, "When events become print lines: off, kvm (while it is traced) or always");

/* Goes by the page, as the producer's lock may be held for long. */
static void tell(struct ktrace_producer *producer)
{
	struct page *page = ktrace_memory_find(&producer->memory, 0);
	struct ktrace_header *header;

	if (IS_ERR_OR_NULL(page))
		return;
	header = page_address(page);
	WRITE_ONCE(header->listen, listen);
	put_page(page);
}

static void set_listener(u32 flag, bool on)
{
	struct ktrace_producer *producer;

	lockdep_assert_held(&listen_lock);
	if (on == !!(listen & flag))
		return;
	WRITE_ONCE(listen, listen ^ flag);
	ktrace_for_each_producer(producer) {
		if (!ktrace_producer_is_dead(producer))
			tell(producer);
	}
}

int ktrace_listen_tracepoint_on(void)
{
	mutex_lock(&listen_lock);
	set_listener(KTRACE_LISTEN_TRACEPOINTS, ++nr_tracepoints);
	mutex_unlock(&listen_lock);
	return 0;
}

void ktrace_listen_tracepoint_off(void)
{
	mutex_lock(&listen_lock);
	set_listener(KTRACE_LISTEN_TRACEPOINTS, --nr_tracepoints);
	mutex_unlock(&listen_lock);
}

/* An event that is only there for a trigger is enabled too, but records nothing. */
static bool file_records(const struct trace_event_file *file)
{
	return (READ_ONCE(file->flags) & (EVENT_FILE_FL_ENABLED | EVENT_FILE_FL_SOFT_DISABLED)) ==
	       EVENT_FILE_FL_ENABLED;
}

/* Each file is put at once: it pins kvm's module. */
static bool kvm_is_traced(void)
{
	struct trace_event_file *file;
	bool on = false;
	int i;

	for (i = 0; i < ARRAY_SIZE(kvm_events) && !on; i++) {
		file = trace_get_event_file(NULL, "kvm", kvm_events[i]);
		if (IS_ERR(file))
			break;
		on = file_records(file);
		trace_put_event_file(file);
	}
	return on;
}

static void look(void)
{
	bool print;
	int mode;

	mutex_lock(&look_lock);
	mode = READ_ONCE(follow);
	print = mode == FOLLOW_ALWAYS || (mode == FOLLOW_KVM && kvm_is_traced());
	mutex_lock(&listen_lock);
	set_listener(KTRACE_LISTEN_PRINT, print);
	mutex_unlock(&listen_lock);
	mutex_unlock(&look_lock);
}

/* Nothing tells a module that another's events were enabled. */
static void poll_kvm(struct work_struct *work)
{
	look();
	if (ktrace_producers_any_open())
		queue_delayed_work(system_dfl_wq, &poll_work, POLL_INTERVAL);
}

/* Looks now, so that a program started under trace-cmd is heard from its first event. */
void ktrace_listen_attach(struct ktrace_producer *producer)
{
	look();
	mutex_lock(&listen_lock);
	tell(producer);
	mutex_unlock(&listen_lock);
	queue_delayed_work(system_dfl_wq, &poll_work, POLL_INTERVAL);
}

void ktrace_listen_status(struct ktrace_status_args *status)
{
	look();
	status->listen = READ_ONCE(listen);
	status->flags |= KTRACE_STATUS_TRACEFS;
	if (READ_ONCE(follow) != FOLLOW_OFF)
		status->flags |= KTRACE_STATUS_FOLLOW_KVM;
}

bool ktrace_listen_wants_tracepoints(void)
{
	return READ_ONCE(listen) & KTRACE_LISTEN_TRACEPOINTS;
}

/* Not while the tracepoints record into the same buffer, or events would show twice. */
bool ktrace_listen_wants_print(void)
{
	int i;

	if (!(READ_ONCE(listen) & KTRACE_LISTEN_PRINT))
		return false;
	for (i = 0; i < ARRAY_SIZE(own_files); i++) {
		if (own_files[i] && file_records(own_files[i]))
			return false;
	}
	return true;
}

/* Holding these files would pin this module for ever. They are missing where tracefs is locked. */
void ktrace_listen_init(void)
{
	struct trace_event_file *file;
	int i;

	for (i = 0; i < ARRAY_SIZE(own_events); i++) {
		file = trace_get_event_file(NULL, "ktrace", own_events[i]);
		if (IS_ERR(file))
			continue;
		own_files[i] = file;
		trace_put_event_file(file);
	}
}

void ktrace_listen_exit(void)
{
	cancel_delayed_work_sync(&poll_work);
}
