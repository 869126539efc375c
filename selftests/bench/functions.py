#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Measures a traced call against rdtsc and uftrace, and compares the two tracers' call counts.

Usage: functions.py BUILD
"""

import collections
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 5
KINDS = {"pg": "-pg", "fentry": "-pg -mfentry", "instrument": "-finstrument-functions"}


def run(*command: str | Path, **settings: str) -> str:
    return subprocess.run(command, env=os.environ | settings, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def cost(*command: str | Path, **settings: str) -> tuple[float, float]:
    """The ns that the hooks add to a call, and those of one rdtsc, each at its best."""
    runs = [run(*command, **settings).split() for _ in range(ROUNDS)]
    return min(float(words[0]) for words in runs), min(float(words[1]) for words in runs)


def our_counts(build: Path, program: Path) -> dict[str, int]:
    run(build / "ktrace", "clear")
    run(program, "count")
    events = map(json.loads, run(build / "ktrace-dump", "--format", "json").splitlines())
    return collections.Counter(event["name"] for event in events if event["kind"] == "begin")


def their_counts(program: Path, data: Path) -> dict[str, int]:
    run("uftrace", "record", "--no-libcall", "--no-event", "-d", data, program, "count")
    report = run("uftrace", "report", "-d", data, "-f", "call").splitlines()[2:]
    return {line.split()[1]: int(line.split()[0]) for line in report}


def compare(build: Path, kind: str, data: Path) -> None:
    ours = build / f"selftests/func/calls.{kind}"
    theirs = ours.with_name(f"{ours.name}-plain")
    counts = our_counts(build, ours)
    if not counts or counts != their_counts(theirs, data):
        sys.exit(f"{kind}: ktrace counted {counts}, and uftrace {their_counts(theirs, data)}")

    traced, rdtsc = cost(ours)
    off, _ = cost(ours, KTRACE_EVENTS="-func")
    passed_over, _ = cost(ours, KTRACE_EVENTS="-func:traced")
    uftrace, _ = cost("uftrace", "record", "--no-libcall", "--no-event", "-d", data, theirs)
    met = traced <= 2.5 * rdtsc and uftrace >= 4 * traced
    print(f"{KINDS[kind]:<24}{traced:7.1f}{traced / rdtsc:9.2f}{uftrace:9.1f}"
          f"{uftrace / traced:7.1f}{passed_over:12.1f}{off:6.1f}{sum(counts.values()):13}"
          f"{'' if met else '  MISSED'}", flush=True)


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    print("A call and its return, in ns more than without hooks. "
          "Targets: 2.5 x rdtsc, 4 x cheaper than uftrace.")
    print(f"{'':<24} ktrace  x rdtsc  uftrace  ratio  not chosen   off  equal calls")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.environ["KTRACE_DIR"] = folder
        for kind in KINDS:
            compare(build, kind, Path(folder) / "uftrace")
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} CPUs")


if __name__ == "__main__":
    main()
