// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "common/host.h"
#include "family.h"
#include "internal.h"

static const char module_mapping[] = " anon_inode:[ktrace:";

static bool has_mapped(const struct ktrace_family *family, __u64 id, bool in_dir)
{
	__u32 i;

	for (i = 0; i < family->nr_mapped; i++) {
		if (family->mapped[i].id == id && family->mapped[i].in_dir == in_dir)
			return true;
	}
	return false;
}

static void note_mapping(struct ktrace_family *family, const char *line)
{
	const char *file = strrchr(line, '/');
	const char *anonymous = strstr(line, module_mapping);
	bool in_dir = file;
	__u64 id = 0;

	if (file)
		ktrace_files_id(file + 1, &id);
	else if (anonymous)
		id = strtoull(anonymous + strlen(module_mapping), NULL, 10);
	if (!id || has_mapped(family, id, in_dir) || family->nr_mapped == KTRACE_FAMILY_MAX_MAPPED)
		return;
	family->mapped[family->nr_mapped].id = id;
	family->mapped[family->nr_mapped++].in_dir = in_dir;
}

static void read_maps(struct ktrace_family *family)
{
	char path[32], *line = NULL;
	size_t room = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%u/maps", family->pid);
	maps = fopen(path, "re");
	if (!maps)
		return;
	while (getline(&line, &room, maps) > 0)
		note_mapping(family, line);
	free(line);
	fclose(maps);
}

int ktrace_family_find(struct ktrace_family *family, __u32 pid)
{
	struct ktrace_process_stat process;
	int err;

	*family = (struct ktrace_family){ .pid = pid };
	if (!pid)
		return 0;
	err = ktrace_host_process(pid, &process);
	if (err)
		return err;
	family->start_time = process.start_time;
	read_maps(family);
	return 0;
}

void ktrace_family_trace(struct ktrace_producer_info *info)
{
	struct ktrace_process_stat process = { .parent = info->pid };
	int i;

	for (i = 0; i < KTRACE_MAX_ANCESTORS && !ktrace_host_process(process.parent, &process); i++)
		info->ancestors[i] = process.parent;
}

bool ktrace_family_has(const struct ktrace_family *family, const struct ktrace_entry *entry)
{
	const struct ktrace_producer_info *info = &entry->info;
	int i;

	if (!family->pid || info->pid == family->pid)
		return true;
	for (i = 0; i < KTRACE_MAX_ANCESTORS && info->ancestors[i]; i++) {
		if (info->ancestors[i] == family->pid)
			return true;
	}
	return has_mapped(family, info->id, entry->in_dir);
}
