# SPDX-License-Identifier: MIT
"""Read one program's TAP output, and merge many into one report."""

import re
import signal
import threading
from dataclasses import dataclass, field

RESULT = re.compile(r"(not )?ok\b\s*\d*\s*(?:- )?(.*?)(?:\s*#\s*(SKIP)\S*\s*(.*))?", re.I)
PLAN = re.compile(r"1\.\.(\d+)\s*(?:#\s*(?:SKIP\S*)?\s*(.*))?", re.I)
HARNESS_CHATTER = re.compile(r"TAP version|#\s+(RUN|OK|Starting \d+|PASSED:|FAILED:|Totals:) ")
TIMED_OUT = 124


@dataclass
class Result:
    name: str
    passed: bool
    skip: str | None = None
    notes: list[str] = field(default_factory=list)


def describe_status(status: int) -> str:
    if status == TIMED_OUT:
        return "timed out"
    number = -status if status < 0 else status - 128
    if number in signal.valid_signals():
        return f"killed by signal {number} ({signal.strsignal(number)})"
    return f"exit status {status}"


def parse(output: str, status: int) -> list[Result]:
    """The program's results, and one more failure if it did not end as a test should."""
    results: list[Result] = []
    notes: list[str] = []
    plan = problem = None
    for line in output.splitlines():
        if match := RESULT.fullmatch(line):
            skip = (match[4] or "no reason given") if match[3] and not match[1] else None
            results.append(Result(match[2], not match[1], skip, notes))
            notes = []
        elif match := PLAN.fullmatch(line):
            plan = match
        elif line.startswith("Bail out!"):
            problem = line
        elif not HARNESS_CHATTER.match(line):
            notes.append(line)

    explained = status == 1 and not all(result.passed for result in results)
    if status and not explained:
        problem = problem or describe_status(status)
    elif not plan:
        problem = problem or "no plan"
    elif int(plan[1]) != len(results):
        problem = problem or f"planned {plan[1]} tests, ran {len(results)}"
    elif not results and not problem:
        return [Result("all" if plan[2] else "no tests", bool(plan[2]), plan[2] or None, notes)]

    if problem:
        results.append(Result(problem, False, None, notes))
    else:
        results[-1].notes += notes
    return results


class Report:
    """Numbers and prints results as they come, from any thread."""

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.lock = threading.Lock()
        self.passed = self.skipped = 0
        self.failed: list[str] = []
        print("TAP version 13", flush=True)

    @property
    def count(self) -> int:
        return self.passed + self.skipped + len(self.failed)

    def comment(self, text: str) -> None:
        with self.lock:
            print(f"# {text}", flush=True)

    def add(self, label: str, results: list[Result]) -> None:
        with self.lock:
            for result in results:
                self.print_result(f"{label}: {result.name}", result)

    def print_result(self, title: str, result: Result) -> None:
        if self.verbose or not result.passed:
            for note in result.notes:
                print(note if note.startswith("#") else f"# {note}")
        if not result.passed:
            self.failed.append(title)
        elif result.skip:
            self.skipped += 1
            title += f" # SKIP {result.skip}"
        else:
            self.passed += 1
        print(f"{'ok' if result.passed else 'not ok'} {self.count} {title}", flush=True)

    def finish(self) -> bool:
        print(f"1..{self.count}")
        for title in self.failed:
            print(f"# failed: {title}")
        skipped = f", {self.skipped} skipped" if self.skipped else ""
        print(f"{self.passed} passed, {len(self.failed)} failed{skipped}")
        return not self.failed
