// SPDX-License-Identifier: MIT
/* Opening the homes of producers, and saying why one is out of reach. */
#include <unistd.h>

#include "cli.h"
#include "read/host/homes.h"

const char *cli_device_problem(int error)
{
	switch (error) {
	case -ENOENT:
		if (!access("/sys/module/ktrace", F_OK))
			return "the module is loaded, but this node is missing; in a container, pass it in";
		/* fallthrough */
	case -ENODEV:
	case -ENXIO:
		return "the module is not loaded; load it with 'sudo insmod ktrace.ko'";
	case -EACCES:
	case -EPERM:
		return "no permission; use sudo, or install the udev rule and join the group 'ktrace'";
	case -ENOTTY:
		return "this is not the ktrace device";
	case -EPROTO:
		return "the module is of another version; load the one that was built with this tool";
	default:
		return strerror(-error);
	}
}

const char *cli_dir_problem(int error)
{
	if (error == -EPERM)
		return "it must be your own, and nobody else may write to it (chmod 700)";
	return strerror(-error);
}

int cli_open_homes(struct ktrace_homes *homes, const char *dir)
{
	bool dir_is_bad;
	int status = 0;

	if (ktrace_homes_open(homes, dir))
		cli_need(NULL);
	homes->warn = cli_warn_callback;

	dir_is_bad = homes->dir < 0 && homes->dir != -ENOENT;
	if (dir_is_bad && homes->dir_is_named)
		status = cli_error("%s: %s", homes->dir_path, cli_dir_problem(homes->dir));
	else if (dir_is_bad)
		cli_warn("%s: %s", homes->dir_path, cli_dir_problem(homes->dir));

	if (homes->device_path && homes->device < 0) {
		const char *problem = cli_device_problem(homes->device);

		if (strcmp(homes->device_path, KTRACE_HOMES_DEVICE) != 0)
			status = cli_error("%s: %s", homes->device_path, problem);
		else if (homes->device != -ENOENT)
			cli_warn("%s: %s", homes->device_path, problem);
	}
	if (status)
		ktrace_homes_close(homes);
	return status;
}

bool cli_device_is_denied(const struct ktrace_homes *homes)
{
	return homes->device == -EACCES || homes->device == -EPERM;
}

void cli_print_producer(const struct ktrace_header *header)
{
	cli_print_column(stdout, header->info.comm, 0);
	printf(" (pid %u", header->info.pid);
	if (*header->instance) {
		fputs(", instance ", stdout);
		cli_print_column(stdout, header->instance, 0);
	}
	fputs(header->info.flags & KTRACE_PRODUCER_DEAD ? ", ended)" : ")", stdout);
}
