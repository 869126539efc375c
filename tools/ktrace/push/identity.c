// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/stat.h>

#include "analysis/base.h"
#include "identity.h"

struct input {
	__u64 hash;
	const char *path;
	const char *pid;
};

/* Servers keep these hashes, so the function must never change. */
static __u64 hash_bytes(__u64 hash, const char *data, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(hash)) {
		__u64 word = 0;

		memcpy(&word, data + at, ktrace_min(size - at, sizeof(word)));
		hash = analysis_mix(hash ^ word) + 1;
	}
	return analysis_mix(hash ^ size);
}

static int hash_file(const char *path, __u64 *hash)
{
	char block[65536];
	struct stat status;
	size_t size;
	FILE *file;
	int error;

	if (!strcmp(path, "-") || (!stat(path, &status) && !S_ISREG(status.st_mode)))
		return cli_error("%s: only a regular file can be pushed; 'ktrace merge' makes one",
				 path);
	file = fopen(path, "re");
	if (!file)
		return cli_error("%s: %s", path, strerror(errno));
	while ((size = fread(block, 1, sizeof(block), file)))
		*hash = hash_bytes(*hash, block, size);
	error = ferror(file) ? cli_error("%s: %s", path, strerror(errno)) : 0;
	fclose(file);
	return error;
}

/* Unmixed, the seeds of two options could cancel against a digit of their arguments. */
static __u64 hash_text(__u64 seed, const char *text)
{
	return hash_bytes(analysis_mix(seed), text, strlen(text));
}

/* A rule can change places only with those next to it that have its sign. */
static void add_rules(struct push_identity *identity, const char *rules)
{
	while (*rules) {
		size_t length = strcspn(rules, ",");

		if ((*rules == '-') != identity->nr_turns % 2)
			identity->nr_turns++;
		identity->options += hash_bytes(analysis_mix('e' + (identity->nr_turns << 32)),
						rules, length);
		rules += length + (rules[length] == ',');
	}
}

/* The order within one option counts: the last --since holds, and the first --key that fits. */
static void add_ordered(struct push_identity *identity, int option, const char *argument)
{
	__u64 *hash = ktrace_map_get(&identity->repeats, option) ?: analysis_new(__u64);

	analysis_map_set(&identity->repeats, option, hash);
	*hash += option;
	if (option != CLI_INPUT_EVENTS && option != CLI_INPUT_GUEST_ELF)
		*hash = hash_text(*hash, argument);
	else if (hash_file(argument, hash))
		exit(EXIT_FAILURE);
	identity->options += *hash;
}

void push_identity_option(struct push_identity *identity, int option, const char *argument)
{
	if (option == 'e')
		add_rules(identity, argument);
	else if (option == 'p' || option == CLI_INPUT_GUEST_PID || option == CLI_INPUT_CLOCK_OFFSET)
		identity->options += hash_text(option, argument);
	else if (option != CLI_INPUT_GUEST_TRACE)
		add_ordered(identity, option, argument);
}

static int compare_inputs(const void *left, const void *right)
{
	const struct input *a = left, *b = right;

	return analysis_descending(a->hash, b->hash);
}

/* Each .hash starts as its seed. */
static int add_inputs(struct input *inputs, size_t count, __u64 *sum)
{
	for (size_t i = 0; i < count; i++) {
		if (hash_file(inputs[i].path, &inputs[i].hash))
			return EXIT_FAILURE;
		*sum += inputs[i].hash;
	}
	qsort(inputs, count, sizeof(*inputs), compare_inputs);
	return 0;
}

int push_identity_guests(struct push_identity *identity, struct cli_inputs *inputs)
{
	struct input guests[KTRACE_ARRAY_SIZE(inputs->guests)];
	int status;

	for (unsigned int i = 0; i < inputs->nr_guests; i++) {
		const char *pid = inputs->guests[i].pid ?: inputs->guest_pid;

		guests[i] = (struct input){ CLI_INPUT_GUEST_TRACE, inputs->guests[i].path, pid };
		if (pid)
			guests[i].hash = hash_text(guests[i].hash, pid);
	}
	status = add_inputs(guests, inputs->nr_guests, &identity->options);
	for (unsigned int i = 0; i < inputs->nr_guests; i++) {
		inputs->guests[i].path = guests[i].path;
		inputs->guests[i].pid = guests[i].pid;
	}
	return status;
}

int push_identity_files(const struct push_identity *identity, int count, char **paths, __u64 *trace)
{
	struct input *files = cli_need(calloc(count, sizeof(*files)));
	int status;

	for (int i = 0; i < count; i++)
		files[i] = (struct input){ identity->options, paths[i], NULL };
	*trace = 0;
	status = add_inputs(files, count, trace);
	for (int i = 0; i < count; i++)
		paths[i] = (char *)files[i].path;
	free(files);
	return status;
}

void push_identity_clear(struct push_identity *identity)
{
	ktrace_map_clear(&identity->repeats, free);
}
