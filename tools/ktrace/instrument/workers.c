// SPDX-License-Identifier: MIT
/* A child for each translation unit: that uses every CPU, and survives a crash of the parser. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "instrument.h"

struct worker {
	struct file *file;
	FILE *findings;
};

static int start(const struct job *job, struct file *file, struct ktrace_map *running)
{
	int fd = memfd_create("findings", MFD_CLOEXEC);
	FILE *findings = fd < 0 ? NULL : fdopen(fd, "w+");
	pid_t pid = findings ? fork() : -1;
	struct worker *worker;

	if (pid < 0)
		return cli_error("cannot start a parser: %s", strerror(errno));
	if (!pid) {
		unit_examine(job, file, findings);
		_exit(fflush(findings) || ferror(findings));
	}
	worker = cli_need(malloc(sizeof(*worker)));
	*worker = (struct worker){ file, findings };
	if (ktrace_map_set(running, pid, worker))
		cli_need(NULL);
	return 0;
}

/* A header's findings come from every unit that includes it. */
static void keep(struct file *file, const struct finding *finding)
{
	bool of_function = finding->kind == FINDING_SKIP || finding->kind == FINDING_ADD_LINE;
	uint64_t key = (uint64_t)finding->place << 8 | (of_function ? 0 : finding->kind);
	struct finding *kept = ktrace_map_get(&file->findings, key);

	if (kept && kept->kind <= finding->kind)
		return;
	kept = kept ?: cli_need(malloc(sizeof(*kept)));
	*kept = *finding;
	if (ktrace_map_set(&file->findings, key, kept))
		cli_need(NULL);
}

static void read_findings(struct job *job, FILE *findings)
{
	struct finding finding;

	rewind(findings);
	while (fread(&finding, sizeof(finding), 1, findings)) {
		struct file *file = job->files.items[finding.file];

		if (finding.kind == FINDING_PARSED)
			file->parsed = true;
		else if (finding.kind == FINDING_ERROR)
			file->error = cli_need(strdup(finding.text));
		else
			keep(file, &finding);
	}
}

static int finish_one(struct job *job, struct ktrace_map *running)
{
	int status;
	pid_t pid = TEMP_FAILURE_RETRY(wait(&status));
	struct worker *worker;

	if (pid < 0)
		return cli_error("cannot wait for a parser: %s", strerror(errno));
	worker = ktrace_map_remove(running, pid);
	if (!worker)
		return 0;
	if (status)
		worker->file->error = "the parser crashed";
	else
		read_findings(job, worker->findings);
	fclose(worker->findings);
	free(worker);
	return 0;
}

static int run_round(struct job *job, bool headers)
{
	struct ktrace_map running = { 0 };
	struct ktrace_array unparsed = { 0 };
	size_t next = 0;
	int status = 0;

	for (size_t i = 0; i < job->files.count; i++) {
		const struct file *file = job->files.items[i];

		if (file->is_header == headers && !file->parsed)
			list_add(&unparsed, file);
	}
	while (!status && (next < unparsed.count || running.count)) {
		if (next < unparsed.count && running.count < job->workers)
			status = start(job, unparsed.items[next++], &running);
		else
			status = finish_one(job, &running);
	}
	ktrace_map_clear(&running, free);
	ktrace_array_clear(&unparsed, NULL);
	return status;
}

/* Many headers parse only where they are included, so they are tried alone last. */
int workers_run(struct job *job)
{
	signal(SIGCHLD, SIG_DFL);
	return run_round(job, false) ?: run_round(job, true);
}
