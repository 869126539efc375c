#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Measures recording and reading. Usage: recording.py BUILD, or 'make bench B=recording'."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

MILLION = 1_000_000
CPUS = os.cpu_count() or 1


@dataclass
class Run:
    out: str
    err: str
    seconds: float
    cpu: float
    mib: float


@dataclass
class Recording:
    path: Path
    began: float
    rate: float
    lost: int
    bytes_each: float


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.ktrace = str(build / "ktrace")
        self.flood = str(build / "selftests/bench/progs/flood")
        self.folder = folder

    def report(self, what: str, figure: str, met: bool = True) -> None:
        print(f"{what:<52}{figure}{'' if met else '  MISSED'}", flush=True)

    def new_home(self) -> None:
        subprocess.run([self.ktrace, "clear"], check=True, stdout=subprocess.DEVNULL)

    def run(self, *command: str, quiet: bool = False) -> Run:
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            began = time.monotonic()
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL if quiet else out,
                                       stderr=err)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.monotonic() - began
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            if process.returncode:
                sys.exit(f"{' '.join(command)}: {err.read()}")
            return Run(out.read(), err.read(), seconds, usage.ru_utime + usage.ru_stime,
                       usage.ru_maxrss / 1024)

    def record(self, count: int, rate: int, *options: str) -> tuple[Recording, Run]:
        path = self.folder / "trace"
        self.new_home()
        run = self.run(self.ktrace, "record", "--force", "-o", str(path), *options, "--",
                       self.flood, str(count), str(rate))
        began, ended = map(float, run.out.split())
        saved, lost = map(int, re.findall(r"(\d+) events, (\d+) lost, in", run.err)[0])
        if saved + lost != count:
            sys.exit(f"{count} events were written, but {saved} saved and {lost} lost")
        return Recording(path, began, count / (ended - began), lost,
                         path.stat().st_size / saved), run

    def recording(self) -> None:
        for millions, seconds, options in (12, 5, ()), (25, 2, ()), (25, 2, ("-z",)):
            trace, run = self.record(millions * seconds * MILLION, millions * MILLION, *options)
            self.report(f"record {' '.join(options):<3}{millions} M events/s for {seconds} s",
                        f"{trace.rate / MILLION:.1f} M/s, {trace.lost} lost, "
                        f"{trace.bytes_each:.2f} bytes each, largest process {run.mib:.0f} MiB",
                        not trace.lost and trace.rate > 0.99 * millions * MILLION
                        and trace.bytes_each <= 8)
        trace, _ = self.record(50 * MILLION, 0)
        self.report("record    flat out", f"{trace.rate / MILLION:.1f} M/s, {trace.lost} lost")
        self.new_home()
        run = self.run(self.ktrace, "record", "-o", os.devnull, "--trigger", "none", "--",
                       self.flood, str(20 * MILLION), str(5 * MILLION))
        seen = int(re.findall(r"among (\d+) events", run.err)[0])
        self.report("wait for a trigger at 5 M events/s for 4 s", f"{20 * MILLION - seen} lost")

    def reading(self) -> None:
        for millions in 10, 100:
            trace, _ = self.record(millions * MILLION, 10 * MILLION if millions > 10 else 0)
            count = millions * MILLION - trace.lost
            whole = self.run(self.ktrace, "dump", str(trace.path), quiet=True)
            self.report(f"dump {millions} M events as text",
                        f"{count / whole.cpu / MILLION:.1f} M/s of CPU time, {whole.mib:.0f} MiB",
                        count / whole.cpu >= 7 * MILLION and whole.mib < 256)
            if millions == 10:
                run = self.run(self.ktrace, "dump", "--format=json", str(trace.path), quiet=True)
                self.report("the same as JSON", f"{count / run.cpu / MILLION:.1f} M/s of CPU time")
        start = trace.began + 9
        run = self.run(self.ktrace, "dump", "--since", f"{start:.9f}", "--until",
                       f"{start + 0.001:.9f}", str(trace.path), quiet=True)
        self.report("find a window near their end", f"{run.cpu / whole.cpu:.2%} of the whole",
                    run.cpu < whole.cpu / 100)

    def many_producers(self) -> None:
        for producers in 10, 1000:
            path = str(self.folder / "trace")
            self.new_home()
            each = 10 * MILLION // producers
            for _ in range(producers):
                subprocess.run([self.flood, str(each), "0"], check=True, stdout=subprocess.DEVNULL,
                               env={**os.environ, "KTRACE_BUFFER": str(each * 64 * CPUS)})
            self.run(self.ktrace, "record", "--snapshot", "--force", "-o", path)
            run = self.run(self.ktrace, "dump", path, quiet=True)
            self.report(f"dump a snapshot of 10 M events from {producers} producers",
                        f"{10 / run.cpu:.1f} M/s of CPU time, {run.mib:.0f} MiB", run.mib < 256)

    def idle(self) -> None:
        self.new_home()
        with subprocess.Popen([self.flood, "2", "0.001"]) as sleeper:
            time.sleep(0.5)
            run = self.run(self.ktrace, "record", "-d", "10s", "-o", os.devnull)
            sleeper.kill()
        self.report("idle recorder, one producer", f"{run.cpu / run.seconds:.2%} of a CPU",
                    run.cpu < run.seconds / 100)

    def latency(self) -> None:
        self.new_home()
        delays = []
        with subprocess.Popen([self.ktrace, "dump", "-f"], stdout=subprocess.PIPE) as dump:
            assert dump.stdout
            with subprocess.Popen([self.flood, "40", "7"], stdout=subprocess.DEVNULL):
                for _ in range(40):
                    written = float(dump.stdout.readline().split()[0])
                    delays.append((time.monotonic() - written) * 1000)
            dump.terminate()
        self.report("one event to the far end of 'ktrace-dump -f |'",
                    f"median {statistics.median(delays):.0f} ms, longest {max(delays):.0f} ms",
                    max(delays) < 100)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.environ["KTRACE_DIR"] = folder
        bench = Bench(Path(sys.argv[1]).resolve(), Path(folder))
        print(f"{CPUS} CPUs, load {os.getloadavg()[0]:.1f} before the start; files on tmpfs")
        bench.recording()
        bench.reading()
        bench.many_producers()
        bench.idle()
        bench.latency()


if __name__ == "__main__":
    main()
