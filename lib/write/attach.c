// SPDX-License-Identifier: MIT
/* Choosing where the producer lives, and moving to another. */
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/dir.h"
#include "common/host.h"
#include "common/instance.h"
#include "control.h"
#include "local.h"
#include "settings.h"
#include "site.h"
#include "thread.h"

#define DEVICE "/dev/ktrace"
#define MISC_MAJOR 10

const struct ktrace_function_hooks *ktrace_function_hooks;

static const char *attach_error(int err, bool is_module)
{
	if (is_module && (err == -EDQUOT || err == -ENOSPC))
		return "this user's producers have reached the module's limit (see `ktrace status`)";
	if (is_module && err == -EACCES)
		return "permission denied (join the group ktrace)";
	if (!is_module && err == -EPERM)
		return "the directory must be this user's own, and writable by nobody else";
	if (err == -ENOSPC || err == -EDQUOT)
		return "no room for the rings (lower KTRACE_BUFFER, or run `ktrace clear`)";
	if (err == -EFBIG)
		return "the file size limit (ulimit -f) is too low for the rings";
	return err == -ENOTTY ? "not a ktrace device" : strerror(-err);
}

/* Nothing but the device or a directory gets our ioctl, whatever the number has come to name. */
static int through_descriptor(struct ktrace_producer *producer, int fd, const char *what)
{
	struct stat st;
	int err;

	if (fstat(fd, &st))
		return ktrace_fail(-errno, "%s: %s", what, strerror(errno));
	if (S_ISDIR(st.st_mode)) {
		err = ktrace_dir_check(fd);
		err = err ? err : ktrace_local_attach(producer, fd);
	} else if (S_ISCHR(st.st_mode) && major(st.st_rdev) == MISC_MAJOR) {
		err = ktrace_device_attach(producer, fd);
	} else {
		err = -ENOTTY;
	}
	return err ? ktrace_fail(err, "%s: %s", what, attach_error(err, !S_ISDIR(st.st_mode))) : 0;
}

static int through_device(struct ktrace_producer *producer, const char *path)
{
	int err, fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd < 0)
		return ktrace_fail(-errno, "%s: %s", path, attach_error(-errno, true));
	err = through_descriptor(producer, fd, path);
	close(fd);
	return err;
}

static int through_directory(struct ktrace_producer *producer)
{
	char buffer[64];
	const char *path = ktrace_setting("KTRACE_DIR") ?: ktrace_dir_path(buffer, sizeof(buffer));
	int err, dir = ktrace_dir_open(path, true);

	if (dir < 0)
		return ktrace_fail(dir, "%s: %s", path, attach_error(dir, false));
	err = through_descriptor(producer, dir, path);
	close(dir);
	return err;
}

/* A launcher may hand over a descriptor that can also read other producers. A jail gets less. */
static void narrow_descriptor(int fd)
{
	int narrow;

	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
		return;
	narrow = ioctl(fd, (int)KTRACE_IOC_NARROW);
	if (narrow < 0)
		return;
	dup3(narrow, fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
	close(narrow);
}

static int through_inherited(struct ktrace_producer *producer, const char *number)
{
	int err, fd = ktrace_setting_fd(number);

	if (fd < 0)
		return ktrace_fail(-EINVAL, "KTRACE_FD is '%.32s', not a descriptor's number",
				   number);
	err = through_descriptor(producer, fd, "KTRACE_FD");
	if (!err && producer->store == &ktrace_device_store)
		narrow_descriptor(fd);
	return err;
}

static int as_settings_say(struct ktrace_producer *producer)
{
	const char *fd = ktrace_setting("KTRACE_FD");
	const char *node = ktrace_setting("KTRACE_DEVICE");
	int err;

	if (fd)
		return through_inherited(producer, fd);
	if (node)
		return through_device(producer, node);
	if (ktrace_setting("KTRACE_DIR"))
		return through_directory(producer);
	err = through_device(producer, DEVICE);
	if (err && (ktrace_setting("KTRACE_EVENTS") || ktrace_setting("KTRACE_EVENTS_FILE")))
		return through_directory(producer);
	if (err == -ENOENT)
		ktrace_fail(err, "the module is not loaded (no " DEVICE
				 "), and neither KTRACE_DIR nor KTRACE_EVENTS is set");
	return err;
}

static bool clock_would_fault(void)
{
#ifdef __x86_64__
	int mode = PR_TSC_ENABLE;

	return !prctl(PR_GET_TSC, &mode) && mode != PR_TSC_ENABLE;
#else
	return false;
#endif
}

static void begin_tracing(void)
{
	ktrace_notice(KTRACE_NOTICE_HEEDS_CAPS);
	ktrace_threads_reset();
	ktrace_publish_warning();
	if (ktrace_setting_is_on("KTRACE_PREFAULT"))
		ktrace_memory_prefault();
	ktrace_sites_register_all();
	if (ktrace_function_hooks)
		ktrace_function_hooks->attached();
}

/*
 * A jail has no /proc, and musl gives constructors no arguments. But the kernel lays the arguments out
 * between two things that the auxiliary vector points at. The environment follows them, and holds no
 * option.
 */
static void name_from_command_line(void)
{
	uintptr_t start = (uintptr_t)program_invocation_name, end = getauxval(AT_EXECFN);
	uintptr_t below = getauxval(AT_RANDOM);
	char name[KTRACE_MAX_INSTANCE + 1];

	if (!below || start <= below || start >= end || getauxval(AT_SECURE))
		return;
	ktrace_instance_from_arguments(name, program_invocation_name, end - start);
	ktrace_write_instance(name);
}

static int attach_first(bool is_private)
{
	static struct ktrace_attach_args args;
	const char *instance = ktrace_setting("KTRACE_INSTANCE");
	struct ktrace_producer producer = { 0 };
	int err;

	if (ktrace_load(&ktrace_quiet) & KTRACE_QUIET_SEALED)
		return -EPERM;
	if (clock_would_fault())
		return ktrace_fail(-EPERM, "this process may not read the TSC (PR_SET_TSC)");
	if (!args.size) {
		args.size = sizeof(args);
		args.flags = ktrace_rseq_setup() ? 0 : KTRACE_ATTACH_NO_RSEQ;
		ktrace_spares_setup();
		ktrace_settings_geometry(&args);
	}
	ktrace_host_find_time_offset();
	producer.args = args;
	err = is_private ? ktrace_local_attach(&producer, -1) : as_settings_say(&producer);
	if (err)
		return err;

	ktrace_memory_adopt(&producer);
	name_from_command_line();
	if (instance && ktrace_write_instance(instance))
		ktrace_warn("KTRACE_INSTANCE is longer than %d bytes", KTRACE_MAX_INSTANCE);
	ktrace_settings_apply_rules();
	begin_tracing();
	return 0;
}

void ktrace_attach_at_start(void)
{
	attach_first(false);
	ktrace_backends_start();
}

/* For a program that wants its events for itself: with nowhere to put them, memory of its own. */
int ktrace_attach_if_none(void)
{
	return ktrace_producer.store ? 0 : attach_first(true);
}

/* Makes another producer where the present one lives. */
static int make_sibling(struct ktrace_producer *producer)
{
	struct ktrace_who who;

	producer->args = ktrace_producer.args;
	if (ktrace_producer.is_private)
		return ktrace_local_attach(producer, -1);
	/* The call shows that the descriptor is still ours. */
	if (ktrace_producer.store == &ktrace_device_store && !ktrace_device_store.identify(&who))
		return ktrace_device_attach(producer, ktrace_producer.fd);
	return as_settings_say(producer);
}

/*
 * The new memory takes the old one's address, and the new descriptor the old one's number: no thread
 * is left with a dangling pointer, and a jail's list of descriptors stays right.
 */
static int replace_with(struct ktrace_producer *producer)
{
	bool keeps_fd = ktrace_producer.fd >= 0 &&
			!(ktrace_load(&ktrace_quiet) & KTRACE_QUIET_FD_LOST);
	struct ktrace_header *old = ktrace_producer.header;
	int err = -EXDEV;

	if (!memcmp(&producer->layout, &ktrace_producer.layout, sizeof(producer->layout))) {
		ktrace_sites_detach_all();
		producer->header->span_batches = old->span_batches;
		memcpy(producer->header->instance, old->instance, sizeof(old->instance));
		err = ktrace_memory_move(producer, old);
		if (err)
			ktrace_sites_register_all();
	}
	if (err) {
		ktrace_memory_unmap(producer);
		if (producer->fd >= 0)
			close(producer->fd);
		return err;
	}
	if (keeps_fd && producer->fd >= 0 &&
	    dup3(producer->fd, ktrace_producer.fd, O_CLOEXEC) >= 0) {
		close(producer->fd);
		producer->fd = ktrace_producer.fd;
	}
	__atomic_fetch_and(&ktrace_quiet, ~KTRACE_QUIET_FD_LOST, __ATOMIC_RELAXED);
	ktrace_memory_adopt(producer);
	return 0;
}

int ktrace_attach_again(void)
{
	struct ktrace_rules rules = { .room = KTRACE_MAX_RULE_BYTES };
	struct ktrace_producer producer = { 0 };
	int err;

	if (!ktrace_producer.store)
		return attach_first(false);
	if (ktrace_load(&ktrace_quiet) & KTRACE_QUIET_SEALED)
		return -EPERM;
	/* A program that has no heap is not given one, nor its page tables. */
	rules.data = mmap(NULL, rules.room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			  0);
	if (rules.data == MAP_FAILED)
		return -ENOMEM;
	ktrace_copy_rules(KTRACE_AREA_OWN_RULES, &rules);
	ktrace_host_find_time_offset();
	err = make_sibling(&producer);
	if (!err && producer.header)
		err = replace_with(&producer);
	if (!err) {
		if (rules.bytes && ktrace_producer.store->add_rules(&rules, true))
			ktrace_warn("the parent's rules were refused");
		begin_tracing();
	}
	munmap(rules.data, rules.room);
	return err;
}
