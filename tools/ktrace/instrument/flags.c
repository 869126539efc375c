// SPDX-License-Identifier: MIT
/* The compiler's arguments for a file: from compile_commands.json, or else by convention. */
#include <libgen.h>
#include <unistd.h>

#include "instrument.h"

#define DATABASE "compile_commands.json"

static char *join(const char *dir, const char *name)
{
	char *path;

	return cli_need(asprintf(&path, "%s/%s", dir, name) < 0 ? NULL : path);
}

static bool has_database(const char *dir)
{
	char *path = join(dir, DATABASE);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

/* Returns the folder, or NULL. It looks no higher than the top of a repository. */
static char *find_database(const char *start)
{
	char *dir = realpath(start, NULL), *found = NULL;

	for (bool top = !dir; !top && !found;) {
		char *build = join(dir, "build"), *git = join(dir, ".git"), *slash;

		if (has_database(dir) || has_database(build))
			found = cli_need(strdup(has_database(dir) ? dir : build));
		slash = strrchr(dir, '/');
		top = !access(git, F_OK) || !slash;
		if (slash)
			*slash = '\0';
		free(build);
		free(git);
	}
	free(dir);
	return found;
}

static int open_database(struct job *job)
{
	char *dir = job->database_path ? cli_need(strdup(job->database_path)) :
					 find_database(job->paths.items[0]);
	CXCompilationDatabase_Error error;
	const char *slash = dir ? strrchr(dir, '/') : NULL, *folder = dir;
	int status = 0;

	if (!dir)
		return 0;
	if (!strcmp(slash ? slash + 1 : dir, DATABASE))
		folder = dirname(dir);
	if (has_database(folder)) {
		job->database = clang.CompilationDatabase_fromDirectory(folder, &error);
		if (error)
			status = cli_error("%s/" DATABASE ": not a list of compile commands",
					   folder);
	} else {
		status = cli_error("%s: neither " DATABASE " nor a folder that has one",
				   job->database_path);
	}
	free(dir);
	return status;
}

static void add_pair(struct ktrace_array *flags, const char *option, const char *value)
{
	list_add(flags, option);
	list_add(flags, value);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* They take a value, joined to them or in the next argument. */
static const char *const path_options[] = { "-I",	"-isystem", "-iquote",	 "-idirafter",
					    "-include", "-imacros", "-isysroot", "--sysroot" };

/* The user's paths are relative to where they stand, and a child may move to a build's folder. */
static void anchor_paths(struct ktrace_array *flags, const char *here)
{
	for (size_t i = 0; i < flags->count; i++) {
		for (size_t k = 0; k < KTRACE_ARRAY_SIZE(path_options); k++) {
			const char *option = path_options[k], *value = flags->items[i];

			if (!starts_with(value, option))
				continue;
			value += strlen(option);
			if (!*value && i + 1 < flags->count) {
				option = "";
				value = flags->items[++i];
			}
			if (*value != '/' && !access(value, F_OK) &&
			    asprintf((char **)&flags->items[i], "%s%s/%s", option, here, value) < 0)
				cli_need(NULL);
			break;
		}
	}
}

int flags_prepare(struct job *job)
{
	char *program, *here;

	if (open_database(job))
		return EXIT_FAILURE;
	program = realpath("/proc/self/exe", NULL);
	here = get_current_dir_name();
	if (here)
		anchor_paths(&job->flags, here);
	for (size_t i = 0; i < job->paths.count; i++) {
		char *dir = realpath(job->paths.items[i], NULL);

		if (dir) {
			/* A tree's include/ may replace system headers, as linux/types.h. */
			add_pair(&job->guessed_paths, job->database ? "-idirafter" : "-I",
				 join(dir, "include"));
			add_pair(&job->guessed_paths, "-idirafter", dir);
		}
	}
	/* <ktrace.h> is there, both in a checkout and after an installation. */
	if (program)
		add_pair(&job->guessed_paths, "-idirafter", join(dirname(program), "../include"));
	free(program);
	free(here);
	return 0;
}

static bool takes_next(const char *flag)
{
	for (size_t i = 0; i < KTRACE_ARRAY_SIZE(path_options); i++) {
		if (!strcmp(flag, path_options[i]))
			return true;
	}
	return !strcmp(flag, "-D") || !strcmp(flag, "-U") || !strcmp(flag, "-target");
}

/* Only what changes the meaning of the text: nothing that writes a file or loads code. */
static bool matters(const char *flag)
{
	static const char *const unwanted[] = { "-fplugin", "-fpass-plugin", "-fmodule",
						"-ftime-",  "-fprofile",     "-fsanitize",
						"-mllvm",   "-include-pch",  "-fcrash" };
	static const char *const wanted[] = {
		"-D",	    "-U",	"-I",	  "-i",	       "-f",
		"-m",	    "-O",	"-std=",  "-ansi",     "-nostdinc",
		"-pthread", "-stdlib=", "-Wp,-D", "--target=", "--sysroot="
	};

	for (size_t i = 0; i < KTRACE_ARRAY_SIZE(unwanted); i++) {
		if (starts_with(flag, unwanted[i]))
			return false;
	}
	for (size_t i = 0; i < KTRACE_ARRAY_SIZE(wanted); i++) {
		if (starts_with(flag, wanted[i]))
			return true;
	}
	return false;
}

/* For a file that the database lacks, libclang gives the command of the most similar one. */
static void add_command(const struct job *job, const struct file *file, struct ktrace_array *flags,
			bool is_cxx)
{
	CXCompileCommands commands = clang.CompilationDatabase_getCompileCommands(job->database,
										  file->path);
	CXCompileCommand command;
	unsigned int count;

	if (!clang.CompileCommands_getSize(commands))
		return;
	command = clang.CompileCommands_getCommand(commands, 0);
	if (chdir(libclang_string(clang.CompileCommand_getDirectory(command))))
		cli_warn("%s: the folder that " DATABASE " gives for it is gone", file->name);
	count = clang.CompileCommand_getNumArgs(command);
	for (unsigned int i = 1; i < count; i++) {
		char *flag = libclang_string(clang.CompileCommand_getArg(command, i));

		if (takes_next(flag) && i + 1 < count)
			add_pair(flags, flag,
				 libclang_string(clang.CompileCommand_getArg(command, ++i)));
		else if (matters(flag) &&
			 (!starts_with(flag, "-std=") || is_cxx == !!strstr(flag, "++")))
			list_add(flags, flag);
	}
}

static bool is_searched(const struct ktrace_array *flags, const char *dir)
{
	struct stat wanted, named;

	if (stat(dir, &wanted))
		return false;
	for (size_t i = 0; i < flags->count; i++) {
		const char *value = flags->items[i];

		if (!starts_with(value, "-I"))
			continue;
		value = !value[2] && i + 1 < flags->count ? flags->items[i + 1] : value + 2;
		if (!stat(value, &named) && named.st_dev == wanted.st_dev &&
		    named.st_ino == wanted.st_ino)
			return true;
	}
	return false;
}

/* A folder that is named by both -I and -idirafter would lose its place before the system's. */
static void add_guessed_paths(const struct job *job, struct ktrace_array *flags)
{
	void **pairs = job->guessed_paths.items;

	for (size_t i = 0; i < job->guessed_paths.count; i += 2) {
		if (!is_searched(flags, pairs[i + 1]))
			add_pair(flags, pairs[i], pairs[i + 1]);
	}
}

/* A later -std wins, so these hold only where the user and the database name none. */
static const struct {
	const char *language, *standard;
} attempts[] = { { "c", "-std=gnu17" }, { "c++", "-std=gnu++17" }, { "c++", "-std=gnu++20" } };

bool flags_for(const struct job *job, const struct file *file, int attempt,
	       struct ktrace_array *flags, bool *is_cxx)
{
	attempt += file->language == LANGUAGE_CXX;
	if (attempt >= (file->language == LANGUAGE_C ? 1 : (int)KTRACE_ARRAY_SIZE(attempts)))
		return false;
	*is_cxx = attempt;
	ktrace_array_clear(flags, NULL);
	add_pair(flags, "-x", attempts[attempt].language);
	add_pair(flags, attempts[attempt].standard, "-w");
	if (job->database)
		add_command(job, file, flags, *is_cxx);
	for (size_t i = 0; i < job->flags.count; i++) {
		const char *flag = job->flags.items[i];

		/* One tree may hold both languages. */
		if (!starts_with(flag, "-std=") || *is_cxx == !!strstr(flag, "++"))
			list_add(flags, flag);
	}
	add_guessed_paths(job, flags);
	return true;
}
