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
PLACE = re.compile(r"native|cross|guest|(debug|\d+\.\d+)(-\w+)?")
SETTING = re.compile(r"cmdline=\S+|memory=\d+[MG]|parallel|(cpus|timeout)=[1-9]\d*")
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
        elif key == "cpus":
            guest = replace(guest, cpus=int(value))
        else:
            base = replace(base, seconds=int(value))
    if not places:
        raise PlanError(f"{base.name}: ktrace-test: names no place (native, guest, 6.1, ...)")
    for place in where:
        if place in places or "guest" in places and place in (*KERNELS, "debug", "6.12-arm64"):
            on_host = place in (NATIVE, CROSS)
            yield replace(base, guest=None if on_host else replace(guest, kernel=place))


def find_runs(tests: Path, build: Path, patterns: list[str], where: list[str]) -> list[Run]:
    for place in where:
        if not PLACE.fullmatch(place):
            raise PlanError(f"unknown place '{place}' (native, guest, 6.1, 6.12 or debug)")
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
            runs += read_marker(line, base, build, where)
    if not runs:
        raise PlanError(f"no test matches '{' '.join(patterns)}' in: {' '.join(where)}")
    return list(dict.fromkeys(runs))
