#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Measures a traced call against rdtsc and uftrace, and the two tracers' reports on the same calls.

Usage: functions.py BUILD
"""

import collections
import json
import sys
from pathlib import Path

from results import cpu_seconds, heading, output, ratios, require, row, trace_directory

ROUNDS = 21
KINDS = {"pg": "-pg", "fentry": "-pg -mfentry", "instrument": "-finstrument-functions"}
UFTRACE = ["uftrace", "record", "--no-libcall", "--no-event", "-d"]

# The subject's argument: a Fibonacci number, to work out in 1973 calls and in 635621.
FEW, MANY = "15", "27"


def cost(build: Path, *command: str | Path) -> list[float]:
    """The ns that the hooks add to a call, and those of one rdtsc."""
    output(build / "ktrace", "clear")
    return [float(word) for word in output(*command).split()]


def our_counts(build: Path, program: Path) -> dict[str, int]:
    output(build / "ktrace", "clear")
    output(program, FEW)
    events = map(json.loads, output(build / "ktrace-dump", "--format", "json").splitlines())
    return collections.Counter(event["name"] for event in events if event["kind"] == "begin")


def their_counts(program: Path, data: Path) -> dict[str, int]:
    output(*UFTRACE, data, program, FEW)
    report = output("uftrace", "report", "-d", data, "-f", "call").splitlines()[2:]
    return {line.split()[1]: int(line.split()[0]) for line in report}


def calls(build: Path, kind: str, data: Path) -> None:
    ours = build / f"selftests/func/calls.{kind}"
    theirs = ours.with_name(f"{ours.name}-plain")
    counts = our_counts(build, ours)
    require(bool(counts) and counts == their_counts(theirs, data), "uftrace counts other calls")

    heading(f"A call and its return with {KINDS[kind]}; all {sum(counts.values())} calls of a "
            "second run are uftrace's")
    rounds = [(*cost(build, ours), cost(build, *UFTRACE, data, theirs)[0]) for _ in range(ROUNDS)]
    traced, rdtsc, uftrace = zip(*rounds, strict=True)
    row(f"{kind}: traced call", traced, "ns")
    row(f"{kind}: traced call", ratios(traced, rdtsc), "x rdtsc", at_most=2.3)
    # A busy neighbour on the same core slows ordinary instructions, but not rdtsc.
    row(f"{kind}: traced call, quickest round", min(ratios(traced, rdtsc)), "x rdtsc")
    row(f"{kind}: uftrace", uftrace, "ns")
    row(f"{kind}: uftrace", ratios(uftrace, traced), "x ktrace", at_least=4)
    row(f"{kind}: uftrace, quickest rounds", min(uftrace) / min(traced), "x ktrace")
    for case, rule in ("a function that is not chosen", "-func:traced"), ("all off", "-func"):
        row(f"{kind}: {case}", cost(build, "env", f"KTRACE_EVENTS={rule}", ours)[0], "ns")


def reading(build: Path, folder: Path) -> None:
    heading("The same calls, read")
    ktrace, program = build / "ktrace", build / "selftests/func/calls.instrument"
    trace, data = folder / "trace", folder / "uftrace"
    output(ktrace, "record", "-q", "--buffer", "256M", "-o", trace, "--", program, MANY)
    output(*UFTRACE, data, f"{program}-plain", MANY)
    require("635621" in output(ktrace, "report", "--format", "json", trace), "calls were lost")
    pairs: dict[str, tuple[list[str | Path], list[str]]] = {
        "report": (["report"], ["report"]),
        "dump --chrome": (["export", "--format", "chrome", "-o", "-"], ["dump", "--chrome"]),
        "replay": (["dump", "--format", "tree"], ["replay"]),
    }
    for case, (ours, theirs) in pairs.items():
        row(f"uftrace {case}", [cpu_seconds("uftrace", *theirs, "--no-pager", "-d", data) /
                                cpu_seconds(ktrace, *ours, trace) for _ in range(9)],
            "x ktrace", at_least={"report": 3.5, "dump --chrome": 3}.get(case))


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    with trace_directory() as folder:
        for kind in KINDS:
            calls(build, kind, folder / "uftrace")
        reading(build, folder)


if __name__ == "__main__":
    main()
