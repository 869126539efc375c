# SPDX-License-Identifier: MIT
"""The Rust types of StratoVirt's arguments, and how C passes each."""

import re
from typing import NamedTuple

from .model import Argument, Invalid, Value


class RustType(NamedTuple):
    c_type: str
    value: Value
    traits: tuple[str, ...]  # what may end its placeholders
    hint: str = ""  # what the formatter must be told of it: see lib/common/format/braces.c
    ready_made: bool = False  # C cannot format it, and passes its text


class RustArgument(NamedTuple):
    name: str
    spelling: str
    type: RustType

    def to_argument(self) -> Argument:
        return Argument(self.name, self.type.c_type, self.type.value)


DEBUG = ("?", "x?", "X?")
PLAIN = ("", *DEBUG)
REAL = (*PLAIN, "e", "E")
INTEGER = (*REAL, "x", "X", "o", "b")

TEXT = RustType("const char *", Value.STRING, PLAIN)
READY_MADE = RustType("const char *", Value.STRING, (*INTEGER, "p"), ready_made=True)
POINTER = RustType("const void *", Value.POINTER, (*DEBUG, "p"))
SLICE = RustType("const void *", Value.SLICE, DEBUG)
TYPES = {
    **{f"u{bits}": RustType(f"uint{bits}_t", Value.UNSIGNED, INTEGER) for bits in (8, 16, 32, 64)},
    **{f"i{bits}": RustType(f"int{bits}_t", Value.SIGNED, INTEGER, f"i{bits}")
       for bits in (8, 16, 32)},
    "i64": RustType("int64_t", Value.SIGNED, INTEGER),
    "u128": RustType("__uint128_t", Value.WIDE, INTEGER, "u128"),
    "i128": RustType("__int128_t", Value.WIDE, INTEGER, "i128"),
    "usize": RustType("size_t", Value.UNSIGNED, INTEGER),
    "isize": RustType("ptrdiff_t", Value.SIGNED, INTEGER),
    "RawFd": RustType("int", Value.SIGNED, INTEGER, "i32"),
    "bool": RustType("bool", Value.BOOL, PLAIN),
    "char": RustType("uint32_t", Value.UNSIGNED, PLAIN, "char"),
    "f32": RustType("float", Value.FLOAT, REAL),
    "f64": RustType("double", Value.DOUBLE, REAL),
    "str": TEXT,
    "String": TEXT,
}

REFERENCES = re.compile(r"(?:& ?(?:'\w+ ?)?(?:mut\b ?)?)*")
BYTES = re.compile(r"\[ ?u8 ?(?:;[^\]]+)?\]|Vec ?< ?u8 ?>")
COMPOUND = re.compile(r"(?:dyn|impl) \S.*|\[.+\]|\(.*\)|[A-Z]\w* ?<.+>")


def parse_type(spelling: str) -> RustType:
    references = REFERENCES.match(spelling)
    behind = references.end() if references else 0
    target = re.sub(r"^(?:\w*::)+", "", spelling[behind:])
    if target in TYPES:
        return TYPES[target]
    if BYTES.fullmatch(target):
        return SLICE
    if target.startswith(("*const ", "*mut ")):
        return POINTER
    is_named = re.fullmatch(r"[A-Z]\w*", target)
    if COMPOUND.fullmatch(target) or is_named and behind:
        return READY_MADE
    raise Invalid(f"unknown type '{spelling}'" +
                  (f"; declare it as &{spelling} to pass its text" if is_named else ""))


def split_arguments(text: str) -> list[str]:
    """At the commas outside brackets. One may end the list."""
    items = [""]
    depth = 0
    for token in re.findall(r"->|[^-,<>()\[\]]+|.", " ".join(text.split())):
        depth += (token in ("<", "(", "[")) - (token in (">", ")", "]"))
        if token == "," and not depth:
            items.append("")
        else:
            items[-1] += token
    if depth:
        raise Invalid("the brackets in args do not match")
    return items if items[-1].strip() else items[:-1]


def parse_arguments(text: str) -> list[RustArgument]:
    arguments = []
    for item in split_arguments(text):
        name, colon, spelling = (part.strip() for part in item.partition(":"))
        if not (name and colon and spelling):
            raise Invalid(f"argument '{item.strip()}' is not of the form 'name: type'")
        arguments.append(RustArgument(name.removeprefix("r#"), spelling, parse_type(spelling)))
    return arguments
