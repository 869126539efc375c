#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""declared_events.py BUILD: what 5,600 declared events cost a build and a program's start."""

import itertools
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from results import heading, row

QEMU_EVENTS = Path("/usr/share/qemu/trace-events-all")
INCLUDE = Path(__file__).resolve().parents[2] / "include"
EVENTS = 5600
STARTS = 101

MAIN = """\
#include <stdio.h>
#include <time.h>
int main(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return printf("%lld", now.tv_sec * 1000000000LL + now.tv_nsec) < 0;
}
"""


def declarations(count: int) -> str:
    """QEMU's own, and then the same again under other names."""
    lines = [line for line in QEMU_EVENTS.read_text().splitlines() if re.match(r"\w", line)]
    again = (line.replace("(", "_again(", 1) for line in lines)
    return "\n".join(itertools.islice(itertools.chain(lines, again), count))


def make_program(build: Path, folder: Path, count: int) -> float:
    """Makes FOLDER/main, and returns the seconds that generating took."""
    folder.mkdir()
    (folder / "trace-events").write_text(declarations(count))
    (folder / "main.c").write_text(MAIN)
    times = []
    for _ in range(3):
        start = time.monotonic()
        subprocess.run([build / "ktrace-gen", "-o", ".", "trace-events"], cwd=folder, check=True)
        times.append(time.monotonic() - start)
    subprocess.run(["cc", "-O2", "-I", str(INCLUDE), "-o", "main", "main.c", "trace.c",
                    str(build / "libktrace.a")], cwd=folder, check=True)
    return statistics.median(times)


def time_to_main(program: Path, traced: bool) -> float:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        settings = {"KTRACE_DIR": directory, "KTRACE_EVENTS": "virtio_*"} if traced else {}
        start = time.monotonic_ns()
        return (int(subprocess.check_output([program], env=settings)) - start) / 1e6


def added_to_start(many: Path, one: Path, traced: bool) -> list[float]:
    """In ms. The two take turns, so that a change in the machine's load meets both."""
    return [time_to_main(many, traced) - time_to_main(one, traced) for _ in range(STARTS)]


def main(build: Path) -> None:
    heading(f"{EVENTS:,} declared events")
    with tempfile.TemporaryDirectory() as name:
        many, one = Path(name, "many"), Path(name, "one")
        make_program(build, one, 1)
        row("generating them", make_program(build, many, EVENTS), "s", at_most=2)
        for case, traced in ("not traced", False), ("registering in a directory", True):
            row(f"added to the start, {case}", added_to_start(many / "main", one / "main", traced),
                "ms", at_most=2)


if __name__ == "__main__":
    main(Path(os.path.abspath(sys.argv[1])))
