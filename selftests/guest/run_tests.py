#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Run the test programs that 'make test' has built, natively and in guests, and print TAP."""

import argparse
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import guest
import plan
import tap

GUEST_SLACK_SECONDS = 60
# So many programs are worth a boot of their own.
LONG_BATCH = 10
# No processor sets the flags from bit 22 up. The emulator that counts instructions rarely does.
GARBLED_FLAGS = re.compile(r"EFLAGS: (?!00[0-3])[0-9a-f]{8}\b")
interrupted = threading.Event()


def check_interrupt() -> None:
    if interrupted.is_set():
        raise KeyboardInterrupt


def wait_native(process: "subprocess.Popen[bytes]", seconds: int) -> int:
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            check_interrupt()
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(0.2)
        return tap.TIMED_OUT
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run_native(run: plan.Run, build: Path, report: tap.Report) -> None:
    # Neither the user's tracing settings nor make's may reach a test.
    environment = {name: value for name, value in os.environ.items()
                   if name == "KTRACE_CACHE" or not name.startswith(("KTRACE_", "MAKE", "MFLAGS"))}
    environment.update(KTRACE_TEST_SRC=str(guest.SOURCE), KTRACE_TEST_BUILD=str(build.resolve()))
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="ktrace-test-", ignore_cleanup_errors=True) as tmp, \
            tempfile.TemporaryFile("a+", errors="replace") as output:
        try:
            process = subprocess.Popen([run.program.resolve()], stdin=subprocess.DEVNULL,
                                       stdout=output, stderr=output, start_new_session=True,
                                       env=environment | {"TMPDIR": tmp})
        except OSError as error:
            report.add(run.label, [tap.Result(f"cannot run: {error.strerror}", False)])
            return
        status = wait_native(process, run.seconds)
        output.seek(0)
        report.add(run.label, tap.parse(output.read(), status))
    report.comment(f"{run.label} took {time.monotonic() - began:.1f} s")


class Batch:
    """The test programs that share one boot."""

    def __init__(self, machine: guest.Guest, runs: list[plan.Run], report: tap.Report) -> None:
        self.machine = machine
        self.runs = runs
        self.report = report
        self.done = 0
        self.began = time.monotonic()

    def collect(self, share: Path) -> None:
        check_interrupt()
        if not (share / "started").exists():
            self.began = time.monotonic()
        while status := guest.read_text(share / f"{self.done}.status"):
            label = self.runs[self.done].label
            output = guest.read_text(share / f"{self.done}.out")
            self.report.add(label, tap.parse(output, int(status)))
            self.report.comment(f"{label} took {time.monotonic() - self.began:.1f} s")
            self.began = time.monotonic()
            self.done += 1

    def run(self, may_boot_again: bool = True) -> None:
        command = [str(Path(__file__).resolve().with_name("batch.sh")), guest.SHARE]
        for run in self.runs:
            command += [str(run.seconds), str(run.program.resolve())]
        seconds = sum(run.seconds + GUEST_SLACK_SECONDS for run in self.runs)
        with tempfile.TemporaryDirectory(prefix="ktrace-share-") as folder:
            share = Path(folder)
            try:
                guest.run(self.machine, command, share, seconds, lambda: self.collect(share))
            except guest.GuestError as error:
                problem, *log = str(error).splitlines()
                if may_boot_again and self.machine.icount and GARBLED_FLAGS.search(str(error)):
                    self.report.comment("The emulator garbled the CPU's flags and crashed the "
                                        "guest, so its remaining programs get another boot.")
                    Batch(self.machine, self.runs[self.done:], self.report).run(False)
                    return
                log += guest.read_text(share / "stderr").splitlines()
                self.report.add(f"[{self.machine.kernel}]", [tap.Result(problem, False, None, log)])
            for index, run in enumerate(self.runs[self.done:], self.done):
                notes = guest.read_text(share / f"{index}.out").splitlines()
                self.report.add(run.label, [tap.Result("did not finish", False, None, notes)])


def make_batches(runs: list[plan.Run], jobs: int, report: tap.Report) -> list[Batch]:
    """A boot for each machine, or several where a long batch would leave jobs idle."""
    by_machine: dict[guest.Guest, list[plan.Run]] = {}
    for run in runs:
        if run.guest:
            by_machine.setdefault(run.guest, []).append(run)
    nr_long = sum(len(own) >= LONG_BATCH for own in by_machine.values())
    batches = []
    for machine, own in by_machine.items():
        boots = max(1, min(len(own) // LONG_BATCH, jobs // max(nr_long, 1)))
        batches += [Batch(machine, own[first::boots], report) for first in range(boots)]
    return batches


def run_all(runs: list[plan.Run], build: Path, jobs: int, report: tap.Report) -> None:
    batches = make_batches(runs, jobs, report)
    with ThreadPoolExecutor(jobs) as pool:
        # The longest jobs go first, and the short ones fill the gaps.
        futures = [pool.submit(batch.run) for batch in sorted(batches, key=lambda b: -len(b.runs))]
        futures += [pool.submit(run_native, run, build, report) for run in runs if not run.guest]
        try:
            for future in futures:
                future.result()
        finally:
            interrupted.set()
            pool.shutdown(cancel_futures=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=guest.Guest.build, help="the build folder")
    add("--tests", type=Path, default=guest.SOURCE / "selftests", help="the folder of test areas")
    add("--where", default="", help="native, guest, debug, newest, 6.12, ...; several with commas")
    add("--suite", default="", help="run the programs of this longer suite instead")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="how many run at once")
    add("--verbose", action="store_true", help="show the output of tests that pass, too")
    add("--list", action="store_true", help="run nothing; print NEED:AREA/NAME for each run")
    add("patterns", nargs="*", help="run only programs whose AREA/NAME contains one of these")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    try:
        runs = plan.find_runs(args.tests, args.build, args.patterns,
                              args.where.replace(",", " ").split(), args.suite)
    except plan.PlanError as error:
        print(f"selftests: {error}", file=sys.stderr)
        return 2
    if args.list:
        for run in runs:
            print(f"{run.guest.kernel if run.guest else plan.NATIVE}:{run.name}")
            if run.guest and run.guest.mended:
                print(f"emulator:{run.name}")
        return 0

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report = tap.Report(args.verbose)
    try:
        run_all(runs, args.build, args.jobs, report)
    except KeyboardInterrupt:
        print("Bail out! Interrupted")
        return 128 + signal.SIGINT
    return 0 if report.finish() else 1


if __name__ == "__main__":
    sys.exit(main())
