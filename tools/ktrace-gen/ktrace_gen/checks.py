# SPDX-License-Identifier: MIT
"""What must hold of declarations in either syntax."""

import re
from collections.abc import Iterator, Sequence

from .model import Argument, Event, Invalid, Unit, Value

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

# These follow from include/uapi/linux/ktrace.h, and leave room for a schema's own parts.
MAX_ARGUMENTS = 12
MAX_NAME = 200
MAX_CATEGORY = 255
MAX_FORMAT = 4000
MAX_PATH = 1024
MAX_EVENTS = 65528

# The names behind "trace_" that every generated header uses.
RESERVED = ("event_get_state", "event_get_state_backends", "scope_start")


def byte_length(text: str) -> int:
    return len(text.encode("utf-8", "surrogateescape"))


def check_name(name: str, what: str) -> None:
    if not IDENTIFIER.fullmatch(name):
        raise Invalid(f"{what} '{name}' is not a C identifier")
    if len(name) > MAX_NAME:
        raise Invalid(f"{what} '{name[:20]}...' is longer than {MAX_NAME} characters")


def check_arguments(arguments: Sequence[Argument]) -> None:
    count = sum(2 if argument.value in (Value.SLICE, Value.WIDE) else 1 for argument in arguments)
    if count > MAX_ARGUMENTS:
        raise Invalid(f"there are {count} arguments, and the limit is {MAX_ARGUMENTS}")
    seen = set()
    for argument in arguments:
        check_name(argument.name, "argument name")
        if argument.name in seen:
            raise Invalid(f"two arguments are named '{argument.name}'")
        seen.add(argument.name)


def check_format_text(text: str) -> None:
    if "\0" in text:
        raise Invalid("the format holds a NUL")
    if byte_length(text) > MAX_FORMAT:
        raise Invalid(f"the format is longer than {MAX_FORMAT} bytes")


def claims(unit: Unit) -> Iterator[tuple[str, Event]]:
    """The names that follow "trace_" in generated code, each with the event that takes it."""
    for event in unit.events:
        yield event.name, event
        if event.scope:
            for suffix in ("_begin", "_begin_async", "_end"):
                yield event.name + suffix, event
    for pair in unit.translated:
        yield pair.name + "_tcg", pair.execution


def check_names_differ(unit: Unit) -> None:
    owners: dict[str, tuple[str, Event]] = {}
    blamed = set()
    for name, event in claims(unit):
        first_name, first = owners.setdefault(name.upper(), (name, event))
        if name in RESERVED:
            message = f"the name '{name}' is reserved: every header defines trace_{name}()"
        elif first is event:
            continue
        elif first_name == name:
            message = f"duplicate name '{name}', first declared at {first.place}"
        else:
            message = f"'{name}' differs only in case from '{first_name}' at {first.place}"
        if event.place not in blamed:
            blamed.add(event.place)
            unit.complain(event.origin, event.line, message)


def check_unit(unit: Unit) -> None:
    check_names_differ(unit)
    for origin in unit.origins:
        if byte_length(origin.category) > MAX_CATEGORY or byte_length(origin.file) > MAX_PATH:
            unit.complain(origin, 0, f"a category has at most {MAX_CATEGORY} bytes, "
                          f"and a path {MAX_PATH}")
    sites = 0
    for event in unit.events:
        sites += 1 + event.scope
        if sites > MAX_EVENTS:
            unit.complain(event.origin, event.line, f"a program has at most {MAX_EVENTS} events")
            break
