// SPDX-License-Identifier: MIT
/* Where the recorded producers live: the usual stores, or a directory of the command's own. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "record.h"

#define MIB (1ULL << 20)
#define BUFFER_PER_CPU (32 * MIB)
#define MAX_DEFAULT_BUFFER (256 * MIB)

/* The inode of the first PID namespace is fixed. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

/* So many dead producers stay in a private directory, to check the rules against at the end. */
#define KEPT_DEAD 4

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static char *make_dir_in(const char *parent, bool only_in_memory)
{
	struct statfs fs;
	char *path, *absolute;

	if (!parent || statfs(parent, &fs) || (only_in_memory && fs.f_type != TMPFS_MAGIC))
		return NULL;
	if (asprintf(&path, "%s/ktrace-record.XXXXXX", parent) < 0)
		cli_need(NULL);
	absolute = mkdtemp(path) ? cli_need(realpath(path, NULL)) : NULL;
	free(path);
	return absolute;
}

static int make_private_dir(struct record_command *command)
{
	const char *const parents[] = { "/dev/shm", setting("XDG_RUNTIME_DIR"), setting("TMPDIR"),
					"/tmp" };
	const size_t count = KTRACE_ARRAY_SIZE(parents);
	int status = 0;
	char *rings;
	size_t i;

	for (i = 0; !command->dir && i < 2 * count; i++)
		command->dir = make_dir_in(parents[i % count], i < count);
	if (!command->dir)
		return cli_error(
			"the module is out of reach, and no directory can be made in /dev/shm, $TMPDIR or /tmp; name one in KTRACE_DIR");
	/* The rings are memory, which must be given back even if the recorder is killed. */
	cli_start_janitor(&command->janitor, cli_remove_dir, command->dir);
	/* A late program makes a missing KTRACE_DIR again, but not its parent. */
	rings = cli_format("%s/rings", command->dir);
	if (mkdir(rings, 0700) || setenv("KTRACE_DIR", rings, 1))
		status = cli_error("cannot make %s: %s", rings, strerror(errno));
	free(rings);
	return status;
}

/* The command may change its working directory before it starts a program. */
static void make_dir_absolute(void)
{
	const char *dir = setting("KTRACE_DIR");
	char *here = dir && *dir != '/' ? get_current_dir_name() : NULL;
	char *absolute = here ? cli_format("%s/%s", here, dir) : NULL;

	if (absolute)
		setenv("KTRACE_DIR", absolute, 1);
	free(absolute);
	free(here);
}

static bool needs_private_dir(void)
{
	return !setting("KTRACE_DIR") && !setting("KTRACE_DEVICE") && !setting("KTRACE_FD") &&
	       access(KTRACE_STORES_DEVICE, R_OK | W_OK);
}

/*
 * The default is enough for a fast writer to outlast a recorder that is kept off the CPU for tens of
 * ms. It is a wish: each program takes less where room is short.
 */
static void choose_buffer(const struct record *record)
{
	uint64_t wish = ktrace_min(BUFFER_PER_CPU * ktrace_max(get_nprocs_conf(), 2),
				   MAX_DEFAULT_BUFFER);
	char text[24];

	if (!record->buffer && setting("KTRACE_BUFFER"))
		return;
	snprintf(text, sizeof(text), "%llu", (unsigned long long)(record->buffer ?: wish));
	setenv(record->buffer ? "KTRACE_BUFFER" : "KTRACE_BUFFER_UP_TO", text, 1);
}

/* The module numbers processes as the first PID namespace does, and tells only a producer. */
static uint32_t own_pid_for_module(struct ktrace_stores *stores)
{
	struct ktrace_attach_args args = { .size = sizeof(args), .budget = 1, .spares = 1 };
	struct stat namespace;
	struct ktrace_entry entry = { 0 };

	if (stores->device < 0 ||
	    (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino == INITIAL_PID_NAMESPACE) ||
	    ioctl(stores->device, KTRACE_IOC_ATTACH, &args))
		return getpid();
	close(args.fd);
	entry.info = args.info;
	entry.info.flags |= KTRACE_PRODUCER_DEAD;
	ktrace_stores_forget(stores, &entry);
	return args.info.pid;
}

static void forget_dead(void *context, const struct ktrace_producer_info *info, __u64 when)
{
	struct record *record = context;

	(void)when;
	if (++record->command.deaths > KEPT_DEAD)
		ktrace_stores_forget(&record->stores,
				     &(struct ktrace_entry){ .info = *info, .in_dir = true });
}

bool record_has_forgotten(const struct record *record)
{
	return record->command.deaths > KEPT_DEAD;
}

/* As a subreaper, the recorder stays the ancestor of all that the command starts, daemons too. */
static void follow_descendants(struct record *record)
{
	struct ktrace_collector_config *collector = &record->config.collector;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (record->command.dir) {
		collector->died = forget_dead;
		collector->context = record;
		return;
	}
	record->command.ancestor = own_pid_for_module(&record->stores);
	collector->pids = &record->command.ancestor;
	collector->nr_pids = 1;
}

int record_open_stores(struct record *record)
{
	struct record_command *command = &record->command;

	if (command->argv)
		make_dir_absolute();
	if (command->argv && needs_private_dir() && make_private_dir(command))
		return EXIT_FAILURE;
	if (cli_open_stores(&record->stores, NULL))
		return EXIT_FAILURE;
	record->config.collector.stores = &record->stores;
	record->config.collector.trims_dead = true;
	if (command->argv) {
		choose_buffer(record);
		follow_descendants(record);
	}
	return 0;
}

void record_close_stores(struct record *record)
{
	struct record_command *command = &record->command;

	if (record->config.collector.stores)
		ktrace_stores_close(&record->stores);
	cli_end_janitor(&command->janitor);
	free(command->dir);
}
