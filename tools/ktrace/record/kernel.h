/* SPDX-License-Identifier: MIT */
/* The options that add the kernel's and guests' events to a recording. */
#ifndef KTRACE_RECORD_KERNEL_H
#define KTRACE_RECORD_KERNEL_H

#include "cli/cli.h"
#include "cli/janitor.h"
#include "record/kernel/live.h"
#include "record/probes/probe.h"

enum {
	OPTION_VM = 0x400,
	OPTION_VMM,
	OPTION_PROBE,
	OPTION_GUEST,
	OPTION_GUEST_ELF,
	OPTION_KERNEL_BUFFER,
};

/* clang-format off */
#define RECORD_KERNEL_OPTIONS \
	{ "event", required_argument, NULL, 'e' }, \
	{ "vmm", required_argument, NULL, OPTION_VMM }, \
	{ "probe", required_argument, NULL, OPTION_PROBE }, \
	{ "guest", required_argument, NULL, OPTION_GUEST }, \
	{ "guest-elf", required_argument, NULL, OPTION_GUEST_ELF }, \
	{ "kernel-buffer", required_argument, NULL, OPTION_KERNEL_BUFFER }, \
	{ "vm", no_argument, NULL, OPTION_VM }

#define RECORD_KERNEL_HELP \
	"The kernel and guests (as root):\n" \
	"      --vmm PID          a running VMM and its back ends, built on ktrace or not, with\n" \
	"                         all that 'ktrace report' needs to follow its disk requests\n" \
	"      --probe PROBE      a USDT probe or a function, with names for its arguments:\n" \
	"                         [FILE:]NAME[(fd:s32,_,path:string)][%return]; may be repeated\n" \
	"  -e, --event EVENTS     the kernel's: kvm, sched:sched_switch, 'block:*,-*_remap'\n" \
	"      --vm               kvm, scheduling and wake-ups, and guests that trace themselves\n" \
	"      --guest FILE       --vm, and the guest buffer that a VMM maps from FILE\n" \
	"      --guest-elf FILE   the guest's program, for its functions' names\n" \
	"      --kernel-buffer SIZE  the kernel's buffer for each CPU (8M)\n"
/* clang-format on */

/* The kernel's events and the guests'. */
struct record_kernel {
	struct ktrace_kernel_config config;
	struct ktrace_array patterns;
	struct ktrace_array guests;
	struct ktrace_array given_probes;
	bool vm;
	__u32 vmm; /* its pid, or 0 */

	struct ktrace_array probes;
	struct ktrace_array notes;
	char instance[KTRACE_MAX_INSTANCE + 1];
	struct ktrace_kernel_events events;
	char name[KTRACE_INSTANCE_NAME_SIZE];
	char *guest_dir;
	struct ktrace_extra *extra; /* NULL for none */
	struct cli_janitor janitor; /* removes the instance, the probes and .guest_dir */
};

struct record;

/* Takes one of RECORD_KERNEL_OPTIONS; false for any other. */
bool record_kernel_option(struct record_kernel *kernel, int option);
void record_check_kernel_options(const struct record *record);

/* A failure gives an exit status, after a message. */
int record_prepare_kernel(struct record *record);
int record_start_kernel(const struct record_kernel *kernel);
/* After the extras have been closed, and the command has ended. */
void record_end_kernel(struct record_kernel *kernel);

/* vmm.c: adds the VMM and its back ends to the recording's pids, with their rules or probes. */
int record_attach_vmm(struct record *record);

/* probes.c: finds what --probe names. */
int record_add_probes(struct record *record);

#endif
