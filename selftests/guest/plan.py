# SPDX-License-Identifier: MIT
"""Find the test programs, and read from each one's source where it runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from guest import Guest

NATIVE = "native"
CROSS = "cross"  # native, but only where the arm64 build is at hand
KERNELS = ("6.1", "6.12")
MARKER = re.compile(r"^\s*(?:/\*|\*|//|#)\s*ktrace-test:(.*?)(?:\*/)?\s*$", re.M)
PLACE = re.compile(r"native|cross|guest|(debug|newest|host|\d+\.\d+)(-\w+)?")
SETTING = re.compile(r"cmdline=\S+|memory=\d+[MG]|"
                     r"parallel|icount|suite=\w+|(cpus|timeout)=[1-9]\d*")
COMPILED = (".c", ".cc")
SCRIPTS = (".py", ".sh")
DEFAULT_SECONDS = 600


class PlanError(Exception):
    pass


@dataclass(frozen=True)
class Run:
    """One test program in one place."""
    name: str
    program: Path
    guest: Guest | None
    seconds: int
    suite: str = ""  # a longer suite, which only its own target runs

    @property
    def label(self) -> str:
        place = (self.guest.kernel, *self.guest.cmdline) if self.guest else (NATIVE,)
        return f"[{' '.join(place)}] {self.name}"


def read_marker(line: str, base: Run, build: Path, where: list[str]) -> Iterator[Run]:
    """The runs that one marker line asks for, in the places that the user wants."""
    places: list[str] = []
    guest = Guest(build=build)
    for word in line.split():
        key, _, value = word.partition("=")
        if PLACE.fullmatch(word):
            places.append(word)
        elif not SETTING.fullmatch(word):
            raise PlanError(f"{base.name}: unknown word '{word}' after ktrace-test:")
        elif key == "cmdline":
            guest = replace(guest, cmdline=(*guest.cmdline, value))
        elif key == "memory":
            guest = replace(guest, memory=value)
        elif key == "parallel":
            guest = replace(guest, parallel=True)
        elif key == "icount":
            guest = replace(guest, icount=True, mended=True)
        elif key == "suite":
            base = replace(base, suite=value)
        elif key == "cpus":
            guest = replace(guest, cpus=int(value))
        else:
            base = replace(base, seconds=int(value))
    if not places:
        raise PlanError(f"{base.name}: ktrace-test: names no place (native, guest, 6.1, ...)")
    for place in where:
        on_host = place in (NATIVE, CROSS)
        if place in places or "guest" in places and not on_host:
            yield replace(base, guest=None if on_host else replace(guest, kernel=place))


def find_runs(tests: Path, build: Path, patterns: list[str], where: list[str],
              suite: str) -> list[Run]:
    for place in where:
        if not PLACE.fullmatch(place):
            raise PlanError(f"unknown place '{place}' (native, guest, debug, newest or a series)")
    where = [p for place in where or (NATIVE, "guest")
             for p in (KERNELS if place == "guest" else (place,))]
    runs: list[Run] = []
    for source in sorted(tests.glob("*/*_test.*")):
        name = f"{source.parent.name}/{source.stem}"
        if source.suffix not in COMPILED + SCRIPTS:
            continue
        if patterns and not any(pattern in name for pattern in patterns):
            continue
        program = build / "selftests" / name if source.suffix in COMPILED else source
        base = Run(name, program, None, DEFAULT_SECONDS)
        for line in MARKER.findall(source.read_text(errors="replace")) or [NATIVE]:
            runs += [run for run in read_marker(line, base, build, where) if run.suite == suite]
    if not runs:
        raise PlanError(f"no test matches '{' '.join(patterns)}' in: {' '.join(where)}")
    return list(dict.fromkeys(runs))
