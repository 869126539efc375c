# SPDX-License-Identifier: MIT
"""QEMU's trace-events syntax: [properties] name(type argument, ...) "format"."""

import re

from . import checks, printf_format
from .c_literals import parse_formats
from .c_types import parse_type
from .model import Argument, Event, Invalid, Origin, Translated, Unit, Value

HEAD = re.compile(r'([^()"]*)\(')
ARRAY = re.compile(r"([^(\[]*[\s*])(\w+)\s*\[[^\]]*\]\s*")
# A pointer to a function or to an array, and an array of arrays, which is such a pointer too.
INDIRECT = re.compile(r"[\w\s*]+\(\s*\*[\w\s*]*?(\w+)\s*[)\[].+|"
                      r"[\w\s*]+[\s*](\w+)\s*\[.+\]\s*")
PROPERTIES = ("disable", "tcg", "vcpu")


def split_declaration(text: str) -> tuple[str, list[str], str]:
    """What stands before the parentheses, the arguments in them, and what follows."""
    if head := HEAD.match(text):
        arguments, start, depth = [], head.end(), 0
        for at, character in enumerate(text.partition('"')[0][start:], start):
            if character in ",)" and not depth:
                arguments.append(text[start:at])
                start = at + 1
                if character == ")":
                    return head[1], arguments, text[start:]
            depth += (character == "(") - (character == ")")
    raise Invalid('expected a declaration such as: name(int argument) "format %d"')


def parse_argument(text: str) -> Argument:
    if match := ARRAY.fullmatch(text):
        # It need not hold a NUL, so only %s makes it a string.
        return Argument(match[2], parse_type(match[1] + "*").spelling, Value.POINTER)
    if match := INDIRECT.fullmatch(text):
        return Argument(match[1] or match[2], "const void *", Value.POINTER)
    words = text.replace("*", " * ").split()
    if not words:
        raise Invalid("an argument is missing beside a comma")
    if len(words) < 2 or words[-1] == "*":
        raise Invalid(f"argument '{text.strip()}' needs both a type and a name")
    return Argument(words[-1], *parse_type(" ".join(words[:-1])))


def parse_head(text: str) -> tuple[list[str], str]:
    if not text.strip():
        raise Invalid("the event has no name")
    *properties, name = text.split()
    for word in properties:
        if word not in PROPERTIES:
            raise Invalid(f"unknown property '{word}'; there are {', '.join(PROPERTIES)}")
    checks.check_name(name, "event name")
    return properties, name


def with_vcpu(arguments: tuple[Argument, ...], text: str) -> tuple[tuple[Argument, ...], str]:
    name = "vcpu"
    while any(argument.name == name for argument in arguments):
        name += "_"
    if text or not arguments:
        text = printf_format.after_argument("cpu=%u ", text)
    return (Argument(name, "unsigned int", Value.UNSIGNED), *arguments), text


class Line:
    """One declaration, which makes one event or, with tcg, two."""

    def __init__(self, origin: Origin, number: int, text: str) -> None:
        head, listed, rest = split_declaration(text)
        declared = " ".join(",".join(listed).split()) or "void"
        self.origin = origin
        self.number = number
        self.properties, self.name = parse_head(head)
        self.arguments = [] if declared == "void" else list(map(parse_argument, listed))
        self.formats, length = parse_formats(rest)
        self.tidy = f"{' '.join(head.split())}({declared}) {rest[:length].strip()}".rstrip()

    def event(self, suffix: str, declared: list[Argument], text: str) -> Event:
        checks.check_format_text(text)
        arguments = printf_format.fit(text, declared)
        vcpu = "vcpu" in self.properties
        if vcpu:
            arguments, text = with_vcpu(arguments, text)
        checks.check_arguments(arguments)
        return Event(self.name + suffix, self.origin, self.number, arguments, text,
                     available="disable" not in self.properties, vcpu=vcpu)

    def plain(self) -> Event:
        for argument in self.arguments:
            if argument.tcg_type:
                raise Invalid(f"type '{argument.tcg_type}' needs the tcg property")
        if len(self.formats) > 1:
            raise Invalid("only an event with the tcg property has more than one format")
        return self.event("", self.arguments, "".join(self.formats))

    def translated(self) -> Translated:
        if len(self.formats) != 2:
            raise Invalid("the tcg property needs two formats: for translation, for execution")
        native = [argument for argument in self.arguments if not argument.tcg_type]
        return Translated(self.name, self.event("_trans", native, self.formats[0]),
                          self.event("_exec", self.arguments, self.formats[1]))


def add_line(unit: Unit, line: Line) -> None:
    if "tcg" in line.properties:
        pair = line.translated()
        unit.translated.append(pair)
        unit.events += [pair.translation, pair.execution]
    else:
        unit.events.append(line.plain())
    unit.qemu_lines.append((line.origin, line.tidy))


def read(unit: Unit, origin: Origin, text: str) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        try:
            add_line(unit, Line(origin, number, line))
        except Invalid as error:
            unit.complain(origin, number, error)
