#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.12 icount cpus=1
"""The recorder's instructions for each of the kernel's events. This guest's clock counts them.

It counts those of all CPUs, so a second CPU's work would be put on the recorder's bill.
"""

import os
import subprocess
from pathlib import Path

BUILD = Path(os.environ["KTRACE_TEST_BUILD"])
EVENTS = 50000
AT_MOST = 200
CASES = {"the_recorder_copies_events_without_decoding_them": (),
         "a_trigger_on_a_programs_span_decodes_none": ("--trigger", "blk:read>1ms"),
         "a_trigger_on_another_kernel_event_decodes_none": ("--trigger", "sys_enter_sync")}


def instructions(events: int, *options: str) -> int:
    """Of the recorder's thread, with its system calls. It is stopped while the events are made."""
    command = [BUILD / "ktrace", "record", "--force", "-o", "/tmp/cost.ktrace", *options, "-e",
               "syscalls:sys_enter_getsid,syscalls:sys_enter_sync", "--",
               BUILD / "selftests/timeline/progs/getsids", str(events)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        assert recorder.stderr
        said = recorder.stderr.read()
        os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
        spent = int(Path(f"/proc/{recorder.pid}/schedstat").read_text().split()[0])
    assert (f"among {events} events" if options else f" {events} events, 0 lost") in said, said
    return spent


# The first run brings the programs into memory.
instructions(10)
print(f"1..{len(CASES)}")
for number, (name, options) in enumerate(CASES.items(), 1):
    each = (instructions(EVENTS + 10, *options) - instructions(10, *options)) // EVENTS
    print(f"# {each} instructions an event")
    print(f"{'ok' if each <= AT_MOST else 'not ok'} {number} {name}")
