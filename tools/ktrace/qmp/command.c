// SPDX-License-Identifier: MIT
/* ktrace qmp: its options. */
#include "qmp.h"

static int run_qmp(int argc, char **argv)
{
	static const struct option options[] = {
		{ "socket", required_argument, NULL, 's' },
		{ "pid", required_argument, NULL, 'p' },
		{ 0 },
	};
	struct qmp_target target = { 0 };
	const char *path = NULL;
	int option, status;
	__u32 pid = 0;

	while ((option = cli_getopt(argc, argv, "s:p:", options)) != -1) {
		if (option == 's')
			path = optarg;
		else
			pid = cli_parse_pid("-p", optarg);
	}
	cli_no_more_arguments(argc, argv);
	if (!path)
		cli_usage_error("say where to listen, with --socket PATH");
	if (ktrace_family_find(&target.family, pid))
		return cli_error("there is no process %u", pid);
	if (cli_open_stores(&target.stores, NULL))
		return EXIT_FAILURE;
	status = qmp_serve(&target, path);
	if (qmp_recording_end(&target.recording))
		status = EXIT_FAILURE;
	ktrace_stores_close(&target.stores);
	return status;
}

CLI_COMMAND(qmp) = {
	.name = "qmp",
	.summary = "serve QEMU's and StratoVirt's tracing commands on a socket",
	.usage = "--socket PATH [-p PID]",
	.help = "Serve QMP until interrupted: trace-event-get-state, trace-event-set-state,\n"
		"trace-get-state, trace-set-state, and through human-monitor-command\n"
		"'info trace-events', 'trace-event' and 'trace-file'.\n"
		"\n"
		"  -s, --socket PATH  the Unix socket to make; only you may connect to it\n"
		"  -p, --pid PID      only this process and its descendants\n",
	.examples = "  ktrace qmp --socket /run/vm1-trace.sock -p 4242\n",
	.run = run_qmp,
};
