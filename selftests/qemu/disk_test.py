#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.12 newest icount suite=qemu timeout=1800
"""A Linux guest's disk reads, under a QEMU that is built on ktrace, as trace-cmd shows them."""

import contextlib
import re
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[1] / "nested"))

import nested  # noqa: E402
from support import RELEASES, qemu_path, run, run_cases, same  # noqa: E402

READS = 50

# A doorbell is a write of the queue's number, in two bytes.
STEPS = {
    "doorbell": r"kvm_mmio: +mmio write len 2 gpa \S+ val 0x0$",
    "read": r"virtio_blk_handle_read - vdev \S+ req (\S+) sector (\d+) nsectors 8$",
    "done": r"virtio_blk_rw_complete - vdev \S+ req (\S+) ret 0$",
    "answered": r"virtio_blk_req_complete - vdev \S+ req (\S+) status 0$",
    "interrupt": r"kvm_msi_set_irq:",
}


@contextlib.contextmanager
def recording():
    # The module looks every 100 ms whether kvm is traced.
    command = ["trace-cmd", "record", "-e", "kvm", "sh", "-c", "sleep 0.5; echo ready; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as recorder:
        assert "ready\n" in iter(recorder.stdout.readline, "")
        yield
        recorder.communicate()
    same(recorder.returncode, 0)


def recorded_steps():
    return [(step, *match.groups())
            for line in run("trace-cmd", "report", "-N").stdout.splitlines()
            for step, pattern in STEPS.items() if (match := re.search(pattern, line))]


def each_read_lies_between_its_doorbell_and_its_interrupt(release):
    # An iothread that polls would find some requests without a doorbell.
    options = ["-trace", "virtio_blk_*", "-object", "iothread,id=io,poll-max-ns=0",
               *nested.disk(nested.loop_device(16 << 20), "a", "io_uring", iothread=False)]
    options[-1] += ",iothread=io"
    options += nested.disk(nested.loop_device(16 << 20), "b", "threads", iothread=False)
    with nested.Machine(options, qemu=[qemu_path(release)]) as vm:
        with recording():
            vm.run(f"diskload -n {READS} /dev/vda >log && diskload -s 2 -n {READS} /dev/vdb >>log")
        requests = nested.parse_requests(vm.run("cat log"))
    same(len(requests), 2 * READS)

    steps = recorded_steps()
    for number, request in enumerate(requests):
        own = steps[number * len(STEPS):][:len(STEPS)]
        same([step[0] for step in own], list(STEPS))
        address = own[1][1]
        same(own[1:4], [("read", address, str(request.sector)), ("done", address),
                        ("answered", address)])
    same(len(steps), len(requests) * len(STEPS))


run_cases([(each_read_lies_between_its_doorbell_and_its_interrupt, release)
           for release in RELEASES])
