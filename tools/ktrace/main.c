// SPDX-License-Identifier: MIT
/* Finds the subcommand and runs it. Each one registers itself with CLI_COMMAND(). */
#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "cli/cli.h"
#include "common/nearest.h"

#define PROGRAM "ktrace"

/* The linker defines these. */
extern const struct cli_command *const first_command[] __asm__("__start_cli_commands");
extern const struct cli_command *const end_of_commands[] __asm__("__stop_cli_commands");

static const struct cli_command *current;
static char full_name[64] = PROGRAM;

const char *cli_name(void)
{
	return full_name;
}

/* The first command, in alphabetical order, whose name comes after @name. */
static const struct cli_command *command_after(const char *name)
{
	const struct cli_command *const *entry, *best = NULL;

	for (entry = first_command; entry < end_of_commands; entry++) {
		if (strcmp((*entry)->name, name) > 0 &&
		    (!best || strcmp((*entry)->name, best->name) < 0))
			best = *entry;
	}
	return best;
}

static const struct cli_command *find_command(const char *name)
{
	const struct cli_command *const *entry;

	for (entry = first_command; entry < end_of_commands; entry++) {
		if (!strcmp((*entry)->name, name))
			return *entry;
	}
	return NULL;
}

static void print_overview(FILE *out)
{
	const struct cli_command *command;

	fputs("Usage: ktrace COMMAND [ARGUMENT...]\n\n"
	      "Trace a virtual machine monitor on one timeline with the kernel's kvm events.\n\n"
	      "Commands:\n",
	      out);
	for (command = command_after(""); command; command = command_after(command->name))
		fprintf(out, "  %-12s%s\n", command->name, command->summary);
	fputs("\nExamples:\n"
	      "  ktrace record -o vm.ktrace -- ./vmm\n"
	      "  ktrace dump vm.ktrace\n\n"
	      "'ktrace COMMAND --help' describes a command. If no events appear, try 'ktrace status'.\n",
	      out);
}

/* Output that was lost must not pass for success. */
static int finish(int status)
{
	errno = 0;
	if ((!fflush(stdout) && !ferror(stdout)) || errno == EPIPE || status)
		return status;
	return cli_error("cannot write the output: %s", strerror(errno ? errno : EIO));
}

void cli_show_help(void)
{
	if (current)
		printf("Usage: %s %s\n\n%s\nExamples:\n%s", full_name, current->usage,
		       current->help, current->examples);
	else
		print_overview(stdout);
	exit(finish(EXIT_SUCCESS));
}

void cli_show_version(void)
{
	puts(PROGRAM " " KTRACE_VERSION);
	exit(finish(EXIT_SUCCESS));
}

static struct rlimit first_limit;

/* A reader holds a descriptor for each producer. */
static void raise_descriptor_limit(void)
{
	if (!getrlimit(RLIMIT_NOFILE, &first_limit))
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ first_limit.rlim_max, first_limit.rlim_max });
}

void cli_restore_limits(void)
{
	if (first_limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &first_limit);
}

static _Noreturn void refuse_command(const char *name)
{
	const struct cli_command *command;
	struct ktrace_nearest nearest;
	char text[KTRACE_NEAREST_TEXT];

	ktrace_nearest_start(&nearest, name);
	if (*name == '-') {
		ktrace_nearest_offer(&nearest, "--help", "--version");
	} else {
		for (command = command_after(""); command; command = command_after(command->name))
			ktrace_nearest_offer(&nearest, "", command->name);
	}
	cli_usage_error("there is no %s '%s'%s", *name == '-' ? "option" : "command", name,
			ktrace_nearest_text(&nearest, text));
}

static void choose(const char *name, char separator)
{
	current = find_command(name);
	if (!current)
		refuse_command(name);
	snprintf(full_name, sizeof(full_name), PROGRAM "%c%s", separator, current->name);
}

/* Deals with all that may stand in place of a command. */
static void choose_by_argument(int argc, char **argv)
{
	if (argc < 2) {
		print_overview(stderr);
		exit(EXIT_USAGE);
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version"))
		cli_show_version();
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		if (argc > 2)
			choose(argv[2], ' ');
		cli_show_help();
	}
	choose(argv[1], ' ');
}

int main(int argc, char **argv)
{
	if (argc && !strcmp(basename(argv[0]), PROGRAM "-dump")) {
		choose("dump", '-');
	} else {
		choose_by_argument(argc, argv);
		argc--;
		argv++;
	}
	raise_descriptor_limit();
	return finish(current->run(argc, argv));
}
