#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""bursts.py BUILD: events in bursts and after cold caches, beside a busy CPU, and under musl."""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from results import heading, output, require, row, trace_directory

HOOKS = {"pg": ("-pg", 2.8), "fentry": ("-pg -mfentry", None),
         "return": ("-minstrument-return=call", 2.15)}


def clocks(build: Path, program: str, case: str) -> list[float]:
    output(build / "ktrace", "clear")
    samples = output(build / "selftests/bench/progs" / program, case).split()
    recorded = output(build / "ktrace-dump", "-e", "traced" if case == "call" else "two")
    require(recorded.count("\n") >= len(samples), f"{program} {case} recorded too little")
    return [float(sample) for sample in samples]


@contextmanager
def busy(cpu: int) -> Iterator[None]:
    with subprocess.Popen(["sha256sum", "/dev/zero"]) as neighbour:
        try:
            os.sched_setaffinity(neighbour.pid, {cpu})
            yield
        finally:
            neighbour.kill()


def cases(build: Path, suffix: str) -> None:
    glibc = row(f"two u64 in bursts{suffix}", clocks(build, "bursts", "two"), "x clock",
                at_most=1.1)
    musl = clocks(build, "bursts-musl", "two")
    row(f"two u64 in bursts, musl{suffix}", musl, "x clock")
    row(f"two u64 in bursts, musl{suffix}", statistics.median(musl) / glibc, "x glibc", at_most=1.5)
    row(f"one event with cold caches{suffix}", clocks(build, "bursts", "cold"), "x clock")
    for kind, (flags, target) in HOOKS.items():
        row(f"a call, {flags}{suffix}", clocks(build, f"bursts-{kind}", "call"), "x clock",
            at_most=target)


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    own, *others = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {own})
    with trace_directory():
        heading("Bursts of 1,000 with 2 ms of sleep between, and one event after 1 ms of work")
        cases(build, "")
        if not others:
            print("There is no other CPU to keep busy.")
            return
        heading("The same, with another CPU kept busy")
        with busy(others[0]):
            cases(build, ", busy")


if __name__ == "__main__":
    main()
