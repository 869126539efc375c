// SPDX-License-Identifier: MIT
/* --probe: events from a program that cannot be rebuilt. */
#include <fcntl.h>
#include <unistd.h>

#include "cli/host.h"
#include "record.h"
#include "record/probes/process.h"
#include "record/probes/uprobes.h"

#define RETURN_SUFFIX "%return"

/* [FILE:][PROVIDER:]NAME[(ARGUMENTS)][%return]. It cuts @text up, and returns FILE or NULL. */
static const char *parse(struct ktrace_probe_spec *spec, char *text)
{
	char *suffix = strrchr(text, '%'), *open = strchr(text, '('), *file = NULL, *colon;

	spec->is_return = suffix && !strcmp(suffix, RETURN_SUFFIX);
	if (spec->is_return) {
		*suffix = '\0';
		spec->arguments = "result=$retval:s64";
	}
	if (open) {
		if (text[strlen(text) - 1] != ')')
			cli_usage_error("--probe %s: the list of arguments does not end with ')'",
					text);
		text[strlen(text) - 1] = '\0';
		*open = '\0';
		spec->arguments = open + 1;
	}
	colon = strchr(strrchr(text, '/') ?: "", ':');
	if (colon) {
		*colon = '\0';
		file = text;
		text = colon + 1;
	}
	if (strchr(text, ':'))
		spec->provider = strsep(&text, ":");
	spec->symbol = text;
	if (!*text)
		cli_usage_error("--probe takes the name of a function or of a USDT probe");
	return file;
}

/* As execvp() would find it. */
static char *find_program(const char *name)
{
	const char *dirs = getenv("PATH") ?: "/bin:/usr/bin";
	char *path = NULL;

	while (!strchr(name, '/') && *dirs && !path) {
		int length = (int)strcspn(dirs, ":");

		path = cli_format("%.*s/%s", length, length ? dirs : ".", name);
		if (access(path, X_OK)) {
			free(path);
			path = NULL;
		}
		dirs += length + (dirs[length] == ':');
	}
	return path ?: cli_need(strdup(name));
}

/* The kernel takes no blanks in a path, so it gets the file by a descriptor of ours. */
static int add_named_file(struct ktrace_array *paths, const char *path)
{
	int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd < 0)
		return cli_error("--probe: %s: %m", path);
	if (ktrace_array_add(paths, cli_format("/proc/self/fd/%d", fd)))
		cli_need(NULL);
	return 0;
}

static int list_files(const struct record *record, const char *file, struct ktrace_array *paths)
{
	const struct ktrace_kernel_config *config = &record->kernel.config;
	char *program;
	int status, error;
	size_t i;

	if (file)
		return add_named_file(paths, file);
	if (record->command.argv) {
		program = find_program(record->command.argv[0]);
		status = add_named_file(paths, program);
		free(program);
		return status;
	}
	if (!config->nr_pids)
		cli_usage_error("--probe needs a command, -p or --vmm, or a file: ./app:NAME");
	for (i = 0; i < config->nr_pids; i++) {
		error = ktrace_process_files(config->pids[i], paths);
		if (error)
			return cli_error("cannot see the files of process %u: %s", config->pids[i],
					 strerror(-error));
	}
	return 0;
}

static int check_return(const struct record *record)
{
	const struct ktrace_kernel_config *config = &record->kernel.config;
	bool is_unsafe = ktrace_uprobe_return_is_unsafe(getpid());
	size_t i;

	for (i = 0; i < config->nr_pids; i++)
		is_unsafe |= ktrace_uprobe_return_is_unsafe(config->pids[i]);
	if (is_unsafe)
		return cli_error(
			"on this kernel, a probe of a return can kill a process that has a seccomp filter; Linux 6.12.14 mends that");
	return 0;
}

/* The first file that has the name wins, as it would for the dynamic linker. */
static int add_probe(struct record *record, const char *given)
{
	struct ktrace_probe_spec specs[2] = { 0 };
	char *text = cli_need(strdup(given));
	struct ktrace_array paths = { 0 };
	int status = list_files(record, parse(specs, text), &paths), found = 0;
	size_t i;

	if (!status && specs->is_return)
		status = check_return(record);
	for (i = 0; !status && !found && i < paths.count; i++) {
		if (!specs->is_return)
			found = cli_find_probes(&record->kernel.probes, paths.items[i], specs,
						ktrace_probes_find_usdt);
		if (!found && !specs->provider)
			found = cli_find_probes(&record->kernel.probes, paths.items[i], specs,
						ktrace_probes_find_function);
	}
	if (found < 0)
		status = cli_error("--probe %s: it names more arguments than there are", given);
	else if (!status && !found)
		status = cli_error(
			"--probe %s: the program has no USDT probe or function of that name; 'readelf -ns' lists them, and FILE:NAME looks in a library",
			given);
	ktrace_array_clear(&paths, free);
	free(text);
	return status;
}

int record_add_probes(struct record *record)
{
	const struct ktrace_array *given = &record->kernel.given_probes;
	int status = 0;
	size_t i;

	for (i = 0; !status && i < given->count; i++)
		status = add_probe(record, given->items[i]);
	return status;
}
