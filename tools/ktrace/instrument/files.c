// SPDX-License-Identifier: MIT
/* Which files are chosen. */
#include <fnmatch.h>
#include <fts.h>

#include "instrument.h"

#define MAX_FILE_BYTES (256 << 20)

static const struct suffix {
	const char *text;
	enum language language;
	bool is_header;
} suffixes[] = {
	{ ".c", LANGUAGE_C, false },	 { ".cc", LANGUAGE_CXX, false },
	{ ".cpp", LANGUAGE_CXX, false }, { ".cxx", LANGUAGE_CXX, false },
	{ ".c++", LANGUAGE_CXX, false }, { ".C", LANGUAGE_CXX, false },
	{ ".h", LANGUAGE_EITHER, true }, { ".hh", LANGUAGE_CXX, true },
	{ ".hpp", LANGUAGE_CXX, true },	 { ".hxx", LANGUAGE_CXX, true },
	{ ".h++", LANGUAGE_CXX, true },
};

static const struct suffix *suffix_of(const char *name)
{
	const char *dot = strrchr(name, '.');

	for (size_t i = 0; dot && i < KTRACE_ARRAY_SIZE(suffixes); i++) {
		if (!strcmp(dot, suffixes[i].text))
			return &suffixes[i];
	}
	return NULL;
}

static uint64_t inode_key(uint64_t device, uint64_t inode)
{
	return inode ^ device * 0x9e3779b97f4a7c15ULL;
}

struct file *files_find(const struct job *job, uint64_t device, uint64_t inode)
{
	return ktrace_map_get(&job->files_by_inode, inode_key(device, inode));
}

/* Whether @pattern is this very file, or matches the last components of its path. */
static bool matches(const char *pattern, const FTSENT *entry)
{
	struct stat named;

	if (strchr(pattern, '/') && !stat(pattern, &named) &&
	    named.st_dev == entry->fts_statp->st_dev && named.st_ino == entry->fts_statp->st_ino)
		return true;
	if (!strncmp(pattern, "./", 2))
		pattern += 2;
	for (const char *tail = entry->fts_path; tail; tail = strchr(tail, '/')) {
		tail += *tail == '/';
		if (!fnmatch(pattern, tail, FNM_PATHNAME))
			return true;
	}
	return false;
}

static bool is_excluded(const struct job *job, const FTSENT *entry, bool *used)
{
	bool excluded = entry->fts_level && entry->fts_name[0] == '.';

	for (size_t i = 0; i < job->excludes.count; i++) {
		if (matches(job->excludes.items[i], entry))
			excluded = used[i] = true;
	}
	return excluded;
}

static int add_file(struct job *job, const FTSENT *entry)
{
	const struct suffix *suffix = suffix_of(entry->fts_name);
	const struct stat *stat = entry->fts_statp;
	struct file *file;

	if (!suffix && !entry->fts_level)
		return cli_error("%s: not named as a C or C++ file is (.c, .h, .cc, .cpp, .hpp...)",
				 entry->fts_path);
	if (!suffix || files_find(job, stat->st_dev, stat->st_ino))
		return 0;
	if (stat->st_size > MAX_FILE_BYTES)
		return cli_error("%s: larger than 256 MiB; pass over it with --exclude",
				 entry->fts_path);
	file = cli_need(calloc(1, sizeof(*file)));
	file->index = job->files.count;
	file->name =
		cli_need(strdup(entry->fts_path + (strncmp(entry->fts_path, "./", 2) ? 0 : 2)));
	file->path = realpath(entry->fts_path, NULL);
	file->stat = *stat;
	file->language = suffix->language;
	file->is_header = suffix->is_header;
	list_add(&job->files, file);
	if (!file->path ||
	    ktrace_map_set(&job->files_by_inode, inode_key(stat->st_dev, stat->st_ino), file))
		return cli_error("%s: %s", entry->fts_path, strerror(errno));
	return 0;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* A symbolic link is followed only where it is the path itself: others may lead out of the tree. */
static int walk(struct job *job, char *path, bool *used)
{
	char *roots[] = { path, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
	FTSENT *entry;
	int status = 0;

	if (!tree)
		return cli_error("'%s': %s", path, strerror(errno));
	while (!status && (entry = fts_read(tree))) {
		int kind = entry->fts_info;

		if (kind == FTS_NS || kind == FTS_ERR || kind == FTS_DNR)
			status = cli_error("%s: %s", entry->fts_path, strerror(entry->fts_errno));
		else if (is_excluded(job, entry, used))
			fts_set(tree, entry, FTS_SKIP);
		else if (kind == FTS_F)
			status = add_file(job, entry);
	}
	fts_close(tree);
	return status;
}

int files_collect(struct job *job)
{
	bool *used = cli_need(calloc(job->excludes.count + 1, sizeof(*used))), any_used = false;
	int status = 0;

	for (size_t i = 0; !status && i < job->paths.count; i++)
		status = walk(job, job->paths.items[i], used);
	for (size_t i = 0; !status && i < job->excludes.count; i++) {
		any_used |= used[i];
		if (!used[i])
			cli_warn("--exclude '%s' matches no folder or file",
				 (char *)job->excludes.items[i]);
	}
	free(used);
	if (!status && !job->files.count && !any_used)
		return cli_error("there is no C or C++ file in %s", (char *)job->paths.items[0]);
	return status;
}
