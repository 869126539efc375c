// SPDX-License-Identifier: MIT
/* Opening the stores of producers, and saying why one is out of reach. */
#include <unistd.h>

#include "cli.h"
#include "store/stores.h"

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

int cli_open_stores(struct ktrace_stores *stores, const char *dir)
{
	bool dir_is_bad;
	int status = 0;

	if (ktrace_stores_open(stores, dir))
		cli_need(NULL);
	stores->warn = cli_warn_callback;

	dir_is_bad = stores->dir < 0 && stores->dir != -ENOENT;
	if (dir_is_bad && stores->dir_is_named)
		status = cli_error("%s: %s", stores->dir_path, cli_dir_problem(stores->dir));
	else if (dir_is_bad)
		cli_warn("%s: %s", stores->dir_path, cli_dir_problem(stores->dir));

	if (stores->device_path && stores->device < 0) {
		const char *problem = cli_device_problem(stores->device);

		if (strcmp(stores->device_path, KTRACE_STORES_DEVICE) != 0)
			status = cli_error("%s: %s", stores->device_path, problem);
		else if (stores->device != -ENOENT)
			cli_warn("%s: %s", stores->device_path, problem);
	}
	if (status)
		ktrace_stores_close(stores);
	return status;
}

bool cli_device_is_denied(const struct ktrace_stores *stores)
{
	return stores->device == -EACCES || stores->device == -EPERM;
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
