// SPDX-License-Identifier: MIT
/*
 * Why a running process has no producer. The library never prints, so this retraces its steps from
 * outside, through /proc: is the library there, is the device in the process's own root, and may its
 * user open that? A security profile cannot be asked, so it is named last, and only as a suspect.
 */
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "status.h"

/* Every copy of libktrace holds this text. */
#define LIBRARY_MARK "KTRACE_DEVICE"

static FILE *open_in_proc(__u32 pid, const char *name)
{
	char path[PATH_MAX + 32];

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	return fopen(path, "re");
}

char *status_process_field(__u32 pid, const char *file, const char *key, int separator)
{
	FILE *in = open_in_proc(pid, file);
	char *entry = NULL, *value = NULL;
	size_t room = 0;

	if (!in)
		return NULL;
	while (!value && getdelim(&entry, &room, separator, in) > 0) {
		*strchrnul(entry, separator) = '\0';
		if (!strncmp(entry, key, strlen(key)) && entry[strlen(key)])
			value = strdup(entry + strlen(key));
	}
	free(entry);
	fclose(in);
	return value;
}

static bool has_field(__u32 pid, const char *file, const char *key, int separator)
{
	char *value = status_process_field(pid, file, key, separator);
	bool found = value;

	free(value);
	return found;
}

/* A file that cannot be read might hold it. */
static bool may_hold_library(__u32 pid, const char *name)
{
	FILE *in = open_in_proc(pid, name);
	char *string = NULL;
	bool found = !in;
	size_t room = 0;

	while (!found && getdelim(&string, &room, '\0', in) > 0)
		found = strstr(string, LIBRARY_MARK);
	free(string);
	if (in)
		fclose(in);
	return found;
}

static bool may_have_library(__u32 pid)
{
	FILE *maps = open_in_proc(pid, "maps");
	char *line = NULL, name[PATH_MAX];
	bool found = !maps;
	size_t room = 0;

	while (!found && getline(&line, &room, maps) > 0) {
		const char *path = strchr(line, '/');

		if (!path || !strstr(line, " r-xp "))
			continue;
		snprintf(name, sizeof(name), "root%.*s", (int)strcspn(path, "\n"), path);
		found = may_hold_library(pid, name);
	}
	free(line);
	if (maps)
		fclose(maps);
	return found;
}

/* The real ID on the line @key of /proc/PID/status, or -1. */
static long id_of(__u32 pid, const char *key)
{
	char *ids = status_process_field(pid, "status", key, '\n');
	long id = ids ? strtol(ids, NULL, 10) : -1;

	free(ids);
	return id;
}

static int take_ids_of(__u32 pid)
{
	static gid_t groups[NGROUPS_MAX];
	char *list = status_process_field(pid, "status", "Groups:", '\n');
	long uid = id_of(pid, "Uid:"), gid = id_of(pid, "Gid:");
	size_t count = 0;

	for (char *word, *rest = list; (word = strsep(&rest, " \t")) && count < NGROUPS_MAX;) {
		if (*word)
			groups[count++] = strtoul(word, NULL, 10);
	}
	free(list);
	return setgroups(count, groups) || setgid(gid) || setuid(uid);
}

/* A child with the process's IDs asks the kernel, which knows about ACLs. Only root can ask. */
static bool is_denied(__u32 pid, int node)
{
	char path[32];
	pid_t child = fork();
	int status;

	if (!child) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", node);
		_exit(!take_ids_of(pid) && access(path, W_OK) && errno == EACCES);
	}
	return child > 0 && waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 1;
}

static const char *judge_node(__u32 pid, int node, const char *device, dev_t module, char *why)
{
	struct statvfs mount;
	struct stat st;

	if (!fstat(node, &st) && (!S_ISCHR(st.st_mode) || st.st_rdev != module)) {
		snprintf(
			why, STATUS_WHY_TEXT,
			"its %s is not the module's device, whose number can change each time that "
			"the module is loaded. Make the node again",
			device);
		return "stale-node";
	}
	if (!fstatvfs(node, &mount) && mount.f_flag & ST_NODEV) {
		snprintf(why, STATUS_WHY_TEXT, "its %s is on a file system that is mounted nodev",
			 device);
		return "node-denied";
	}
	if (is_denied(pid, node)) {
		snprintf(
			why, STATUS_WHY_TEXT,
			"its owner, user %ld, may not write to its %s. Grant that with setfacl, or "
			"in a jail through the node's group",
			id_of(pid, "Uid:"), device);
		return "node-denied";
	}
	return NULL;
}

static const char *judge_device(__u32 pid, const char *device, dev_t module, char *why)
{
	char path[PATH_MAX + 32];
	const char *code;
	int node;

	snprintf(path, sizeof(path), "/proc/%u/%s/%s", pid, *device == '/' ? "root" : "cwd",
		 device);
	node = open(path, O_PATH | O_CLOEXEC);
	if (node < 0 && errno == ENOENT) {
		snprintf(why, STATUS_WHY_TEXT,
			 "it sees no %s. Under libvirt, add it to cgroup_device_acl in qemu.conf; "
			 "under Firecracker's jailer, run prepare-jail first",
			 device);
		return "no-node";
	}
	if (node < 0) {
		snprintf(why, STATUS_WHY_TEXT, "its files cannot be looked at (%s). Ask as root",
			 strerror(errno));
		return "no-producers";
	}
	code = judge_node(pid, node, device, module, why);
	close(node);
	return code;
}

static const char *judge_profile(__u32 pid, char *why)
{
	char *profile = status_process_field(pid, "attr/apparmor/current", "", '\n');
	char *mode = profile ? strstr(profile, " (enforce)") : NULL;
	const char *code = mode ? "confined" : NULL;

	if (mode)
		snprintf(
			why, STATUS_WHY_TEXT,
			"it can see the device, but runs under the AppArmor profile %.*s. If dmesg "
			"shows a denial, add the rule '/dev/ktrace w,'",
			(int)(mode - profile), profile);
	free(profile);
	return code;
}

const char *status_why_untraced(const struct status_facts *facts, char why[STATUS_WHY_TEXT])
{
	__u32 pid = facts->family.pid;
	const char *code;
	struct stat module;
	char *device;

	if (!may_have_library(pid)) {
		strcpy(why, "it is not linked with libktrace");
		return "no-producers";
	}
	if (!facts->stores.device_path || stat(facts->stores.device_path, &module)) {
		strcpy(why, "it could reach neither the module nor a directory when it started");
		return "no-producers";
	}
	if (has_field(pid, "environ", "KTRACE_FD=", '\0')) {
		strcpy(why, "it was started with KTRACE_FD, and could not attach through that "
			    "descriptor. Its launcher may have closed it");
		return "no-producers";
	}
	device = status_process_field(pid, "environ", "KTRACE_DEVICE=", '\0');
	code = judge_device(pid, device ?: "/dev/ktrace", module.st_rdev, why);
	free(device);
	code = code ?: judge_profile(pid, why);
	if (!code)
		strcpy(why,
		       "it may be older than the module or its access to it, or a device cgroup, "
		       "SELinux or a limit refused it. Its own ktrace_status() says which");
	return code ?: "no-producers";
}
