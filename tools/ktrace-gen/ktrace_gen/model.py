# SPDX-License-Identifier: MIT
"""Declarations, whatever their syntax."""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple


class Place(NamedTuple):
    path: str
    line: int  # 0 for the file as a whole

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Problem(NamedTuple):
    place: Place
    message: str


class Invalid(Exception):
    """Something wrong with one declaration. Whoever catches it knows where that stands."""


class Value(enum.Enum):
    """How a value is recorded."""

    UNSIGNED = enum.auto()
    SIGNED = enum.auto()
    HEX = enum.auto()
    BOOL = enum.auto()
    POINTER = enum.auto()
    DOUBLE = enum.auto()
    FLOAT = enum.auto()
    STRING = enum.auto()
    SLICE = enum.auto()  # bytes, given as a pointer and a size
    WIDE = enum.auto()  # a 128-bit integer, kept as its bytes


INTEGERS = frozenset({Value.UNSIGNED, Value.SIGNED, Value.HEX, Value.BOOL})
REALS = frozenset({Value.DOUBLE, Value.FLOAT})


class Argument(NamedTuple):
    name: str
    c_type: str
    value: Value
    tcg_type: str = ""  # the code generator's type, for a value that only running code knows
    is_typedef: bool = False  # of the program's own; c_type stands in for it


class RustParameter(NamedTuple):
    """An argument as Rust declares it."""

    spelling: str
    texts: tuple[str, ...]  # of one that is recorded as text: the placeholders that make that


@dataclass(frozen=True)
class Origin:
    """What the events of one file share."""

    path: str  # as it was given
    file: str  # as traces and @PATH rules know it
    category: str


@dataclass(frozen=True)
class Event:
    name: str
    origin: Origin
    line: int
    arguments: tuple[Argument, ...]
    format: str  # bytes that are not UTF-8 stand as surrogates
    available: bool = True  # else it is compiled out
    vcpu: bool = False  # the first argument is a vCPU's index
    braces: bool = False  # the format is Rust's
    scope: bool = False
    rust: tuple[RustParameter, ...] = ()  # with braces, one for each argument

    @property
    def place(self) -> Place:
        return Place(self.origin.path, self.line)


@dataclass(frozen=True)
class Translated:
    """A tcg declaration. Both of its events are among the unit's too."""

    name: str
    translation: Event
    execution: Event


@dataclass
class Unit:
    """All that one run reads."""

    origins: list[Origin] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    translated: list[Translated] = field(default_factory=list)
    qemu_lines: list[tuple[Origin, str]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def complain(self, origin: Origin, line: int, message: object) -> None:
        self.problems.append(Problem(Place(origin.path, line), str(message)))
