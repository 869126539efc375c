// SPDX-License-Identifier: MIT
/* Reporting the findings, and writing the files. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cli/output.h"
#include "instrument.h"

struct totals {
	size_t lines;
	size_t files;
	size_t skipped;
	size_t failed;
};

static int by_offset(const void *left, const void *right)
{
	const struct finding *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->offset != b->offset)
		return a->offset < b->offset ? -1 : 1;
	return (int)a->kind - (int)b->kind;
}

static void sort_findings(const struct file *file, struct ktrace_array *sorted)
{
	for (size_t i = 0; i < file->findings.room; i++) {
		if (file->findings.slots[i].value)
			list_add(sorted, file->findings.slots[i].value);
	}
	if (sorted->count)
		qsort(sorted->items, sorted->count, sizeof(void *), by_offset);
}

static bool is_edit(const struct finding *finding)
{
	return finding->kind >= FINDING_ADD_INCLUDE && finding->kind <= FINDING_REMOVE_LINE;
}

static void write_edited(FILE *out, const char *text, size_t size,
			 const struct ktrace_array *findings)
{
	size_t at = 0;

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *edit = findings->items[i];

		if (!is_edit(edit) || edit->offset < at || edit->offset + edit->length > size)
			continue;
		fwrite(text + at, 1, edit->offset - at, out);
		fputs(edit->text, out);
		at = edit->offset + edit->length;
	}
	fwrite(text + at, 1, size - at, out);
}

/* Returns NULL and the whole text, or what went wrong. */
static const char *read_unchanged(const struct file *file, char *text)
{
	FILE *in = fopen(file->path, "r+e");
	size_t size = file->stat.st_size;
	struct stat now;
	bool same;

	if (!in)
		return strerror(errno);
	same = fread(text, 1, size + 1, in) == size && !fstat(fileno(in), &now) &&
	       !memcmp(&now.st_mtim, &file->stat.st_mtim, sizeof(now.st_mtim));
	fclose(in);
	return same ? NULL : "it changed while it was being parsed";
}

/* Makes @fd hold just @text. The room is taken first, so a full disk changes nothing. */
static int store(int fd, const char *text, size_t size)
{
	int err = size ? -posix_fallocate(fd, 0, size) : 0;

	if (!err)
		err = cli_write(fd, text, size);
	if (!err && (ftruncate(fd, size) || fsync(fd)))
		err = -errno;
	return err;
}

static int overwrite(const char *path, const char *text, size_t size)
{
	int err, fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	err = store(fd, text, size);
	close(fd);
	return err;
}

/*
 * The new text is written whole beside the file. It then takes the file's place, unless that would
 * part the file from its other names or from its owner. Such a file is overwritten, and the draft
 * stays until that has succeeded, so that the text is on the disk at every moment.
 */
static int replace(const struct file *file, char *draft, const char *text, size_t size)
{
	const struct stat *old = &file->stat;
	int err, fd = mkstemp(draft);
	bool can_rename;

	if (fd < 0)
		return -errno;
	can_rename = old->st_nlink == 1 && !fchown(fd, old->st_uid, old->st_gid) &&
		     !fchmod(fd, old->st_mode & ALLPERMS);
	err = store(fd, text, size);
	close(fd);
	if (!err && can_rename) {
		if (!rename(draft, file->path))
			return 0;
		err = -errno;
	} else if (!err) {
		err = overwrite(file->path, text, size);
		if (err) {
			cli_note("the new text of %s is kept as %s", file->name, draft);
			return err;
		}
	}
	unlink(draft);
	return err;
}

static const char *write_back(const struct file *file, const char *text,
			      const struct ktrace_array *findings)
{
	char *edited, *draft;
	sigset_t all, before;
	size_t size;
	FILE *out = cli_need(open_memstream(&edited, &size));
	int err;

	write_edited(out, text, file->stat.st_size, findings);
	if (ferror(out) || fclose(out) || asprintf(&draft, "%s.XXXXXX", file->path) < 0)
		return cli_need(NULL);
	/* Ctrl-C takes effect between two files. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	err = replace(file, draft, edited, size);
	sigprocmask(SIG_SETMASK, &before, NULL);
	free(draft);
	free(edited);
	return err ? strerror(-err) : NULL;
}

static int rewrite(const struct file *file, const struct ktrace_array *findings)
{
	char *text = cli_need(malloc(file->stat.st_size + 1));
	const char *problem = read_unchanged(file, text) ?: write_back(file, text, findings);

	free(text);
	return problem ? cli_error("%s: cannot be rewritten: %s", file->name, problem) : 0;
}

static void print_finding(const struct file *file, const struct finding *finding, const char *what,
			  const char *why)
{
	cli_print_column(stdout, file->name, 0);
	printf(":%u: ", finding->line);
	cli_print_column(stdout, finding->function, 0);
	printf(" %s%s\n", what, why);
}

static void finish_file(const struct job *job, const struct file *file, struct totals *totals)
{
	struct ktrace_array findings = { 0 };
	bool loses_include = false;
	size_t lines = 0;

	sort_findings(file, &findings);
	for (size_t i = 0; i < findings.count; i++) {
		const struct finding *finding = findings.items[i];

		lines += finding->kind == FINDING_ADD_LINE || finding->kind == FINDING_REMOVE_LINE;
		loses_include |= finding->kind == FINDING_REMOVE_INCLUDE;
		totals->skipped += finding->kind == FINDING_SKIP;
		if (finding->kind == FINDING_SKIP && job->verbose)
			print_finding(file, finding, "is passed over: ", finding->text);
		else if (finding->kind == FINDING_ADD_LINE && job->action == ACTION_CHECK)
			print_finding(file, finding, "lacks ", MARKER);
		else if (finding->kind == FINDING_WARNING)
			cli_warn("%s: %s", file->name, finding->text);
	}
	if ((lines || loses_include) && job->action != ACTION_CHECK && rewrite(file, &findings)) {
		totals->failed++;
	} else {
		totals->lines += lines;
		totals->files += lines || loses_include;
	}
	ktrace_array_clear(&findings, NULL);
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static void print_totals(const struct job *job, const struct totals *totals)
{
	static const char *const verbs[] = { "Added", "Missing:", "Removed" };

	printf("%s %zu line%s in %zu of %zu file%s", verbs[job->action], totals->lines,
	       plural(totals->lines), totals->files, job->files.count, plural(job->files.count));
	if (totals->skipped)
		printf("; passed over %zu function%s%s", totals->skipped, plural(totals->skipped),
		       job->verbose ? "" : " (-v says why)");
	if (totals->failed)
		printf("; left %zu file%s alone", totals->failed, plural(totals->failed));
	puts(".");
}

int edits_finish(struct job *job)
{
	struct totals totals = { 0 };
	size_t unparsed = 0;

	for (size_t i = 0; i < job->files.count; i++) {
		const struct file *file = job->files.items[i];

		if (file->parsed) {
			finish_file(job, file, &totals);
			continue;
		}
		cli_error("%s does not parse, and is left alone: %s", file->name,
			  file->error ?: "it was replaced meanwhile");
		unparsed++;
		totals.failed++;
	}
	if (unparsed > foreign_explain(job) && !job->database)
		cli_note(
			"if a file lacks its compiler flags, give them after --, or use --compile-commands");
	print_totals(job, &totals);
	return totals.failed || (job->action == ACTION_CHECK && totals.lines);
}
