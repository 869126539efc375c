#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Measures recording and reading, with files on tmpfs. Usage: recording.py BUILD"""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from results import heading, output, require, row, trace_directory

MILLION = 1_000_000


@dataclass
class Run:
    out: str
    err: str
    seconds: float
    cpu: float
    mib: float


@dataclass
class Recording:
    began: float
    rate: float
    saved: int
    lost: int
    mib: float


def run(*command: str | Path, quiet: bool = False) -> Run:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.monotonic()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL if quiet else out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        result = Run(out.read(), err.read(), seconds, usage.ru_utime + usage.ru_stime,
                     usage.ru_maxrss / 1024)
    require(not process.returncode, result.err)
    return result


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.ktrace = build / "ktrace"
        self.flood = build / "selftests/bench/progs/flood"
        self.trace = folder / "trace"

    def record(self, count: int, rate: int, *options: str) -> Recording:
        output(self.ktrace, "clear")
        result = run(self.ktrace, "record", "--force", "-o", self.trace, *options, "--",
                     self.flood, str(count), str(rate))
        began, ended = map(float, result.out.split())
        saved, lost = map(int, re.findall(r"(\d+) events, (\d+) lost, in", result.err)[0])
        require(saved + lost == count, f"of {count} events, {saved} were saved and {lost} lost")
        return Recording(began, count / (ended - began) / MILLION, saved, lost, result.mib)

    def recording(self) -> None:
        cases = (12, 5, ()), (25, 2, ()), (25, 2, ("-z",)), (50, 1, ()), (0, 0, ())
        for millions, seconds, options in cases:
            heading(f"{' '.join(['ktrace record', *options])}, one writer " +
                    (f"at {millions} M events/s for {seconds} s" if millions else "flat out"))
            made = self.record((millions * seconds or 50) * MILLION, millions * MILLION, *options)
            row("written", made.rate, "M events/s", at_least=0.99 * millions or None)
            row("lost", made.lost, "events", at_most=0 if millions else None)
            row("file", self.trace.stat().st_size / made.saved, "bytes an event", at_most=8)
            row("the larger of the writer and the recorder", made.mib, "MiB")

        heading("ktrace record --trigger, one writer at 5 M events/s for 4 s")
        result = run(self.ktrace, "record", "-o", os.devnull, "--trigger", "none", "--",
                     self.flood, str(20 * MILLION), str(5 * MILLION))
        row("lost", 20 * MILLION - int(re.findall(r"among (\d+) events", result.err)[0]), "events")

    def dump(self, case: str, count: int, *options: str) -> Run:
        result = run(self.ktrace, "dump", *options, self.trace, quiet=True)
        row(case, count / result.cpu / MILLION, "M events/s")
        row(case + ": memory", result.mib, "MiB", at_most=256)
        return result

    def reading(self) -> None:
        heading("ktrace-dump, by CPU time")
        made = self.record(10 * MILLION, 10 * MILLION)
        self.dump("10 M events as JSON", made.saved, "--format=json")
        self.dump("10 M events as text", made.saved)
        # A window costs its share of the events, so 1 s is under 1% only of a long recording.
        made = self.record(100 * MILLION, MILLION // 2)
        whole = self.dump("100 M events as text", made.saved)
        for length, name in (0.001, "1 ms"), (1, "1 s"):
            window = run(self.ktrace, "dump", "--since", f"{made.began + 150:.9f}", "--until",
                         f"{made.began + 150 + length:.9f}", self.trace, quiet=True)
            row(f"{name} of those 200 s", 100 * window.cpu / whole.cpu, "% of the whole", at_most=1)

    def many_producers(self) -> None:
        for producers in 10, 1000:
            output(self.ktrace, "clear")
            each = 10 * MILLION // producers
            settings = {**os.environ, "KTRACE_BUFFER": str(each * 80 * (os.cpu_count() or 1))}
            for _ in range(producers):
                subprocess.run([self.flood, str(each), "0"], check=True, stdout=subprocess.DEVNULL,
                               env=settings)
            summary = run(self.ktrace, "record", "--snapshot", "--force", "-o", self.trace).err
            require(f" {10 * MILLION} events, 0 lost" in summary, summary)
            self.dump(f"10 M events from {producers} producers", 10 * MILLION)

    def idle(self) -> None:
        heading("A quiet machine")
        output(self.ktrace, "clear")
        with subprocess.Popen([self.flood, "2", "0.001"]) as sleeper:
            result = run(self.ktrace, "record", "-d", "10s", "-o", os.devnull)
            sleeper.kill()
        row("idle recorder, one producer", 100 * result.cpu / result.seconds, "% of a CPU",
            at_most=1)

    def latency(self) -> None:
        output(self.ktrace, "clear")
        delays = []
        with subprocess.Popen([self.ktrace, "dump", "-f"], stdout=subprocess.PIPE) as dump:
            assert dump.stdout
            with subprocess.Popen([self.flood, "40", "7"], stdout=subprocess.DEVNULL):
                for _ in range(40):
                    written = float(dump.stdout.readline().split()[0])
                    delays.append((time.monotonic() - written) * 1000)
            dump.terminate()
        row("one event through 'ktrace-dump -f |'", delays, "ms")
        row("the slowest of 40", max(delays), "ms", at_most=100)


def main() -> None:
    with trace_directory() as folder:
        bench = Bench(Path(sys.argv[1]).resolve(), folder)
        bench.recording()
        bench.reading()
        bench.many_producers()
        bench.idle()
        bench.latency()


if __name__ == "__main__":
    main()
