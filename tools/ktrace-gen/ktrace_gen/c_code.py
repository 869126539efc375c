# SPDX-License-Identifier: MIT
"""Pieces of C that the emitters share."""

import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .model import Argument, Unit, Value

BANNER = "/* Made by ktrace-gen. Change the declarations, not this file. */"

# Other tracers' macros expand a name before they quote it, and these would not survive that.
MACRO_NAMES = frozenset("linux unix errno bool true false stdin stdout stderr NULL EOF".split())


class Parameter(NamedTuple):
    c_type: str
    name: str

    def __str__(self) -> str:
        return self.c_type + ("" if self.c_type.endswith("*") else " ") + self.name


def variable(argument: Argument) -> str:
    """The prefix keeps a name clear of keywords and of the program's macros."""
    return "arg_" + argument.name


def size_variable(argument: Argument) -> str:
    return "size_of_" + argument.name


def parameters(arguments: Iterable[Argument]) -> list[Parameter]:
    result = []
    for argument in arguments:
        result.append(Parameter(argument.c_type, variable(argument)))
        if argument.value is Value.SLICE:
            result.append(Parameter("size_t", size_variable(argument)))
    return result


def probe_name(name: str) -> str:
    return name + "_" if name in MACRO_NAMES else name


def indent(lines: Iterable[str]) -> list[str]:
    return ["\t" + line for line in lines]


def block(opening: str, body: Iterable[str]) -> list[str]:
    return [f"{opening} {{", *indent(body), "}"]


def inline_function(result: str, name: str, formals: Sequence[Parameter],
                    body: Iterable[str]) -> list[str]:
    listed = ", ".join(map(str, formals)) or "void"
    return [f"KTRACE_DECLARED_INLINE_ {result} {name}({listed})", "{", *indent(body), "}"]


def discard(formals: Iterable[Parameter]) -> list[str]:
    return [f"(void){formal.name};" for formal in formals]


def unit_tag(unit: Unit) -> str:
    """Tells apart the outputs of several runs, which one program or source file may all use."""
    names = " ".join(event.name for event in unit.events).encode()
    return f"{zlib.crc32(names):08x}"


def join(lines: Iterable[str]) -> str:
    return "\n".join(lines) + "\n"
