# SPDX-License-Identifier: MIT
"""The tables of a TOML file with their lines, which tomllib does not keep."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .model import Origin, Unit

# Strings and comments are matched only so that nothing inside them is taken for a header or a key.
LANDMARK = re.compile(r'''
    ^[ \t]*(?:(?P<header>\[)|["']?(?P<key>[\w-]+)["']?[ \t]*=)
    | \#.* | """(?:[^\\]|\\[\s\S])*?""" | \'\'\'[\s\S]*?\'\'\' | "(?:[^"\\\n]|\\.)*" | '[^'\n]*'
    ''', re.VERBOSE | re.MULTILINE)
ERROR_PLACE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")


@dataclass
class Section:
    """A header and what follows it, or what precedes the first."""

    line: int
    offset: int
    key_lines: dict[str, int]

    def line_of(self, key: str) -> int:
        return self.key_lines.get(key, self.line)


def find_sections(text: str) -> list[Section]:
    sections = [Section(1, 0, {})]
    line, offset = 1, 0
    for match in LANDMARK.finditer(text):
        line += text.count("\n", offset, match.start())
        offset = match.start()
        if match["header"]:
            sections.append(Section(line, offset, {}))
        elif match["key"]:
            sections[-1].key_lines.setdefault(match["key"], line)
    return sections


def parse_sections(unit: Unit, origin: Origin,
                   text: str) -> Iterator[tuple[Section, dict[str, Any]]]:
    """Each is parsed alone, so that a broken one hides no fault in the others."""
    sections = find_sections(text)
    ends = [section.offset for section in sections[1:]] + [len(text)]
    for section, end in zip(sections, ends):
        part = text[section.offset:end]
        try:
            yield section, tomllib.loads(part)
        except (ValueError, RecursionError) as error:
            place = ERROR_PLACE.search(str(error))
            inside = int(place[1]) - 1 if place and place[1] else part.rstrip().count("\n")
            culprit = part.split("\n")[inside].strip(" \t")[:60]
            unit.complain(origin, section.line + inside,
                          f"broken TOML: {ERROR_PLACE.sub('', str(error))} in: {culprit}")
