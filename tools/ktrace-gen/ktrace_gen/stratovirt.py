# SPDX-License-Identifier: MIT
"""StratoVirt's syntax: TOML with [[events]] and [[scopes]] tables."""

from typing import Any

from . import checks, rust_format, rust_types
from .model import Event, Invalid, Origin, Unit
from .toml_tables import Section, parse_sections

DEFAULTS: dict[str, Any] = {"name": "", "args": "", "message": "", "enabled": True}


def check_keys(unit: Unit, origin: Origin, section: Section, table: dict[str, Any]) -> bool:
    count = len(unit.problems)
    for key, value in table.items():
        if key not in DEFAULTS:
            message = f"unknown key '{key}'; there are {', '.join(DEFAULTS)}"
        elif not isinstance(value, type(DEFAULTS[key])):
            message = f"'{key}' must be {'true or false' if key == 'enabled' else 'a string'}"
        else:
            continue
        unit.complain(origin, section.line_of(key), message)
    if "name" not in table:
        unit.complain(origin, section.line, "the table has no name")
    return len(unit.problems) == count


def add_table(unit: Unit, origin: Origin, section: Section, table: dict[str, Any],
              scope: bool) -> None:
    table = DEFAULTS | table
    key = "name"
    try:
        checks.check_name(table[key], "event name")
        key = "args"
        declared = rust_types.parse_arguments(table[key])
        arguments = tuple(argument.to_argument() for argument in declared)
        checks.check_arguments(arguments)
        key = "message"
        text, rust = rust_format.fit(table[key].strip(), declared)
        checks.check_format_text(text)
    except Invalid as error:
        unit.complain(origin, section.line_of(key), error)
        return
    unit.events.append(Event(table["name"], origin, section.line_of("name"), arguments, text,
                             available=table["enabled"], braces=True, scope=scope, rust=rust))


def read(unit: Unit, origin: Origin, text: str) -> None:
    for section, document in parse_sections(unit, origin, text):
        for key, tables in document.items():
            if (key not in ("events", "scopes") or not isinstance(tables, list)
                    or not all(isinstance(table, dict) for table in tables)):
                unit.complain(origin, section.line_of(key),
                              f"expected [[events]] or [[scopes]], but found '{key}'")
                continue
            for table in tables:
                if check_keys(unit, origin, section, table):
                    add_table(unit, origin, section, table, scope=key == "scopes")
