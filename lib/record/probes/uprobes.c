// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <tracefs.h>
#include <unistd.h>

#include "common/host.h"
#include "uprobes.h"

#define GROUP_PREFIX "ktrace_record_"

static void replace_all(char *text, char old, char new)
{
	while ((text = strchr(text, old)))
		*text = new;
}

/* Opening the file to truncate it would remove everybody's probes. */
static int command(const char *line)
{
	errno = 0;
	if (tracefs_instance_file_append(NULL, "uprobe_events", line) < 0)
		return errno ? -errno : -EIO;
	return 0;
}

int ktrace_uprobe_define(const struct ktrace_probe *probe, const char *instance, size_t index,
			 char group[KTRACE_UPROBE_GROUP_SIZE])
{
	char *line;
	int error;

	snprintf(group, KTRACE_UPROBE_GROUP_SIZE, "%s_%zu", instance, index);
	replace_all(group, '-', '_');
	if (asprintf(&line, "%c:%s/%s %s\n", probe->is_return ? 'r' : 'p', group, probe->name,
		     probe->definition) < 0)
		return -ENOMEM;
	error = command(line);
	free(line);
	return error;
}

static bool has_instance(const char *group)
{
	char name[KTRACE_UPROBE_GROUP_SIZE];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(group, "/"), group);
	*strrchr(name, '_') = '\0';
	replace_all(name, '_', '-');
	return tracefs_instance_exists(name);
}

/* Each line starts with "p:GROUP/EVENT ", and "-:GROUP/EVENT" removes it. */
void ktrace_uprobes_sweep(void)
{
	char *text = tracefs_instance_file_read(NULL, "uprobe_events", NULL), *rest = text, *line;

	while (rest && (line = strsep(&rest, "\n"))) {
		if (!*line || strncmp(line + 1, ":" GROUP_PREFIX, strlen(":" GROUP_PREFIX)) != 0 ||
		    has_instance(line + 2))
			continue;
		*line = '-';
		command(strsep(&line, " "));
	}
	free(text);
}

static bool has_seccomp_filter(__u32 pid)
{
	char path[32], status[4096];

	snprintf(path, sizeof(path), "/proc/%u/status", pid);
	return ktrace_host_read(AT_FDCWD, path, status, sizeof(status)) <= 0 ||
	       strstr(status, "\nSeccomp:\t2");
}

/* The call came with 6.11 on x86-64. Filters let it pass from 6.12.14, 6.13.3 and 6.14 on. */
bool ktrace_uprobe_return_is_unsafe(__u32 pid)
{
	struct utsname host;
	const char *release = host.release;

	if (uname(&host) || strcmp(host.machine, "x86_64") != 0 || !has_seccomp_filter(pid))
		return false;
	return (strverscmp(release, "6.11") >= 0 && strverscmp(release, "6.12.14") < 0) ||
	       (strverscmp(release, "6.13") >= 0 && strverscmp(release, "6.13.3") < 0);
}
