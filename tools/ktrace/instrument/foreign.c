// SPDX-License-Identifier: MIT
/* A VMM's tree has a folder for each architecture, and only this machine's parses with its headers. */
#include <fnmatch.h>
#include <sys/utsname.h>

#include "instrument.h"

/* Each glob fits both a folder's name and that of the machine. */
static const char *const architectures[] = {
	"@(x86|x86_64|amd64|i[3-6]86)",
	"@(arm|arm64|armv[0-9]*|aarch32|aarch64)",
	"@(ppc|powerpc)?(64)?(le)",
	"mips?(64)?(el)",
	"riscv?(32|64)",
	"s390?(x)",
	"loongarch?(64)",
	"sparc?(64)",
};

static bool is_foreign(const char *folder, const char *machine)
{
	for (size_t i = 0; i < KTRACE_ARRAY_SIZE(architectures); i++) {
		if (!fnmatch(architectures[i], folder, FNM_EXTMATCH))
			return fnmatch(architectures[i], machine, FNM_EXTMATCH);
	}
	return false;
}

/* Returns the name of the first such folder in @path, to be freed, or NULL. */
static char *find_foreign_folder(const char *path, const char *machine)
{
	for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
		char *folder = cli_need(strndup(path, slash - path));

		if (is_foreign(folder, machine))
			return folder;
		free(folder);
	}
	return NULL;
}

static void add_once(char **list, const char *name)
{
	char *longer, *item = cli_format(",%s,", name);

	if (!strstr(*list, item)) {
		longer = cli_format("%s%s,", *list, name);
		free(*list);
		*list = longer;
	}
	free(item);
}

size_t foreign_explain(const struct job *job)
{
	char *list = cli_need(strdup(","));
	struct utsname system = { 0 };
	size_t count = 0;

	uname(&system);
	for (size_t i = 0; i < job->files.count; i++) {
		const struct file *file = job->files.items[i];
		char *folder = file->parsed ? NULL :
					      find_foreign_folder(file->name, system.machine);

		if (folder) {
			add_once(&list, folder);
			count++;
		}
		free(folder);
	}
	if (count)
		cli_note(
			"other architectures' folders hold %zu of the files that do not parse; --exclude %.*s leaves them out",
			count, (int)strlen(list) - 2, list + 1);
	free(list);
	return count;
}
