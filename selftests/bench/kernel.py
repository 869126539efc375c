#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""kernel.py BUILD: what recording the kernel's events costs a VM's disk reads, beside trace-cmd.

It runs in a guest whose clock counts the instructions of all its CPUs. A nested Linux guest reads
its disk with enough processes that the machine is hardly ever idle, so the time of a load is the
work of the whole machine: the nested guest, QEMU, the kernel's tracing and the recorder.
"""

import contextlib
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from results import heading, output, ratios, require, row, samples_of

sys.path.append(str(Path(__file__).resolve().parents[1] / "nested"))

import nested  # noqa: E402

GUEST = Path(__file__).resolve().parents[1] / "guest/guest.py"
ROUNDS = 3
READS = 3000
PROBES = Path("/sys/kernel/tracing/uprobe_events")
# Those of record --vm.
EVENTS = ("kvm", "sched:sched_switch", "sched:sched_waking", "sched:sched_wakeup",
          "sched:sched_wakeup_new")


@contextlib.contextmanager
def recording(command: list[str], said: list[str]) -> Iterator[None]:
    """Each recorder names Ctrl-C, or says that it is watching, once it has started."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True) as recorder:
        assert recorder.stdout
        try:
            while not re.search(r"Ctrl.C|watching", line := recorder.stdout.readline()):
                require(bool(line), f"{command} did not start")
            time.sleep(0.05)
            yield
        finally:
            recorder.send_signal(signal.SIGINT)
            said.append(recorder.stdout.read())
    require(not recorder.returncode, said[-1])


def load(vm: nested.Machine) -> float:
    """Instructions a read. The nested guest's clock runs with the machine's."""
    both_ends = "sed -n '2p;$p'"
    printed = vm.run(f"diskload -j 4 -n {READS} /dev/vda | grep -v '#' | sort -nk6 | {both_ends}")
    first, last = nested.parse_requests(printed)
    return (last.start - first.start) / (READS - 2)


def wait_for_probes(vm: nested.Machine) -> None:
    """watch sets them once it has seen the VM's vCPU, and this one last."""
    for _ in range(100):
        vm.run("true")
        if "virtqueue_poll" in PROBES.read_text():
            return
    require(False, "ktrace watch set no probes")


def measure(build: Path, folder: str) -> None:
    """Runs in the guest, and prints lines of a case's name and a number."""
    record = [str(build / "ktrace"), "record", "--force", "-o", f"{folder}/trace"]
    with nested.Machine(nested.disk(nested.loop_device(64 << 20))) as vm:
        cases = {"trace-cmd": ["stdbuf", "-oL", "trace-cmd", "record", "-o", f"{folder}/trace.dat",
                               *(word for event in EVENTS for word in ("-e", event))],
                 "vm": [*record, "--vm"],
                 "vmm": [*record, "--vmm", str(vm.pid)],
                 "span": [*record, "--vm", "--trigger", "blk:read>1s"],
                 "request": [*record, "--vmm", str(vm.pid), "--trigger", "request>1s"],
                 "watch": [str(build / "ktrace"), "watch", "--dir", f"{folder}/incidents",
                           "--trigger", "request>1s"]}
        load(vm)
        for _ in range(ROUNDS):
            print("untraced", load(vm), flush=True)
            for name, command in cases.items():
                said: list[str] = []
                with recording(command, said):
                    if name == "watch":
                        wait_for_probes(vm)
                    print(name, load(vm), flush=True)
                if name == "trace-cmd":
                    require("events lost" not in said[0], said[0])
                elif name in ("vm", "vmm"):
                    saved, lost = map(int, re.findall(r"(\d+) events, (\d+) lost", said[0])[0])
                    require(saved > READS and not lost, said[0])
                elif name != "watch":
                    require(int(re.findall(r"among (\d+) events", said[0])[0]) > READS, said[0])


def main(build: Path) -> None:
    heading("A VM's disk reads under a recorder, in instructions of the whole machine")
    inside = [sys.executable, "-B", str(Path(__file__).resolve()), str(build), "--inside"]
    each = samples_of(output(sys.executable, "-B", GUEST, "--build", build, "--icount", "--mended",
                             "--", *inside))
    row("untraced", each["untraced"], "a read")
    row("trace-cmd record, the events of --vm", ratios(each["trace-cmd"], each["untraced"]),
        "x untraced")
    row("ktrace record --vm", ratios(each["vm"], each["untraced"]), "x untraced")
    row("ktrace record --vm, beside trace-cmd", ratios(each["vm"], each["trace-cmd"]),
        "x trace-cmd", at_most=1)
    row("ktrace record --vmm, on an unchanged QEMU", ratios(each["vmm"], each["untraced"]),
        "x untraced", at_most=1.5)
    for name, case in (("span", "ktrace record --vm, with a trigger on a span"),
                       ("request", "ktrace record --vmm, with a trigger on a request"),
                       ("watch", "ktrace watch")):
        row(case, ratios(each[name], each["untraced"]), "x untraced")


if __name__ == "__main__":
    if sys.argv[2:] == ["--inside"]:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(sys.argv[1]), scratch)
    else:
        main(Path(sys.argv[1]).resolve())
