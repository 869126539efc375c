#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""events.py BUILD: what an event costs and how fast it is read, beside LTTng and a log line."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from results import cpu_seconds, heading, output, ratios, require, row, samples_of, trace_directory

READ_EVENTS = 1_000_000

# LTTng finds its daemon by user and by fixed paths, so ours gets a user and paths of its own.
ISOLATE = ["unshare", "--map-user=1000", "--map-group=1000", "--keep-caps", "--mount", "--pid",
           "--fork", "--kill-child", "--mount-proc", "sh", "-ec",
           'mount -t tmpfs none /run; mount -t tmpfs none /dev/shm; exec "$@"', "sh"]


@contextmanager
def lttng_daemon(home: Path) -> Iterator[None]:
    os.environ.update(LTTNG_HOME=str(home), LTTNG_UST_REGISTER_TIMEOUT="-1")
    with subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"]) as daemon:
        try:
            while subprocess.run(["lttng", "-n", "list"], capture_output=True).returncode:
                require(daemon.poll() is None, "lttng-sessiond did not start")
                time.sleep(0.05)
            yield
        finally:
            daemon.terminate()


@contextmanager
def lttng_session(folder: Path, subbuffer: str) -> Iterator[None]:
    """A flight recorder, as ktrace's rings are: nothing reads it while the program runs."""
    output("lttng", "-n", "create", "bench", "--snapshot", "-o", folder)
    output("lttng", "-n", "enable-channel", "-u", "--subbuf-size", subbuffer, "--num-subbuf", "4",
           "rings")
    output("lttng", "-n", "enable-event", "-u", "-c", "rings", "bench:on")
    # Each of ktrace's records says which thread wrote it.
    output("lttng", "-n", "add-context", "-u", "-c", "rings", "-t", "vtid")
    output("lttng", "-n", "start")
    yield
    output("lttng", "-n", "snapshot", "record")
    output("lttng", "-n", "destroy")


def costs(build: Path, folder: Path) -> None:
    heading("One event, through the shared library")
    with lttng_session(folder / "costs", "1M"):
        ns = samples_of(output(build / "selftests/bench/progs/events", "costs", folder / "log"))
    require("bench:on" in output("babeltrace2", folder / "costs"), "LTTng recorded nothing")
    clock = ns["clock"]
    row("a bare read of the clock", clock, "ns")
    row("event of two u64", ns["two"], "ns")
    row("event of two u64", ratios(ns["two"], clock), "x clock", at_most=1.1)
    row("begin + end", ratios(ns["scope"], clock), "x clock", at_most=2.2)
    row("event of a u64 and a 16-byte string", ratios(ns["string"], clock), "x clock", at_most=1.3)
    row("print of a u64 and a 16-byte string", ratios(ns["print"], clock), "x clock", at_most=1.3)
    row("event of a u64 and two strings", ratios(ns["strings"], clock), "x clock", at_most=1.8)
    row("99.9th percentile of one event", ns["tail"], "x median", at_most=3)
    row("disabled site", ns["off"], "ns")
    row("LTTng-UST, two u64", ns["lttng"], "ns")
    row("LTTng-UST, two u64", ratios(ns["lttng"], ns["two"]), "x ktrace", at_least=14)
    row("a log line to tmpfs", ns["log"], "ns")
    row("a log line to tmpfs", ratios(ns["log"], ns["two"]), "x ktrace")

    heading("CPU time an event, with more writers")
    for case, name, limit in ("two writers", "2", 1.05), ("64 threads", "64", 1.15):
        row(case, ratios(ns[f"writers{name}"], ns["writers1"]), "x one writer", at_most=limit)
    row("two threads that read the clock", ratios(ns["clocks2"], ns["clocks1"]), "x one thread")

    heading("A request of 2 us with a scope and two events")
    row("the request alone", ns["request"], "ns")
    for case in "ktrace_off", "ktrace_on", "lttng_off", "lttng_on":
        slower = [100 * (ratio - 1) for ratio in ratios(ns[case], ns["request"])]
        row("request with " + case.replace("_", " ").replace("lttng", "LTTng"), slower, "% slower")


def reading(build: Path, folder: Path) -> None:
    heading("The same million events, read as text")
    ours, theirs = folder / "trace", folder / "reading"
    with lttng_session(theirs, "16M"):
        output(build / "ktrace", "record", "-q", "--buffer", "256M", "-o", ours, "--",
               build / "selftests/bench/progs/events", "both", str(READ_EVENTS))
    commands = (build / "ktrace-dump", ours), (Path("babeltrace2"), theirs)
    for command in commands:
        require(output(*command).count("\n") == READ_EVENTS, f"{command[0]} misses events")
    rates = [[READ_EVENTS / cpu_seconds(*command) / 1e6 for command in commands] for _ in range(5)]
    row("ktrace-dump", [rate[0] for rate in rates], "M events/s")
    row("babeltrace2", [rate[1] for rate in rates], "M events/s")
    row("ktrace-dump", [a / b for a, b in rates], "x babeltrace2", at_least=15)
    row("ktrace's file", ours.stat().st_size / READ_EVENTS, "bytes an event", at_most=8)
    row("LTTng's files", sum(path.stat().st_size for path in theirs.rglob("rings_*")) / READ_EVENTS,
        "bytes an event")


def main() -> None:
    if "--isolated" not in sys.argv:
        os.execvp(ISOLATE[0], [*ISOLATE, sys.executable, "-B", *sys.argv, "--isolated"])
    with trace_directory() as folder, lttng_daemon(folder):
        costs(Path(sys.argv[1]), folder)
        reading(Path(sys.argv[1]), folder)


if __name__ == "__main__":
    main()
