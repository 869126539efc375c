# SPDX-License-Identifier: MIT
"""The C types that QEMU's syntax allows.

Generated code includes none of the program's headers, so it cannot name the program's own types.
A pointer to one becomes a pointer to void. A typedef or an enum becomes a 64-bit integer, until
printf_format.fit() sees how it is printed.
"""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from .model import Invalid, Value


class CType(NamedTuple):
    spelling: str
    value: Value
    tcg_type: str = ""
    is_typedef: bool = False


def _base_types() -> dict[tuple[str, ...], Value | None]:
    """By their words in sorted order, since C takes them in any."""
    types: dict[str, Value | None] = {
        "void": None, "bool": Value.BOOL, "float": Value.FLOAT, "double": Value.DOUBLE,
        "size_t": Value.UNSIGNED, "uintptr_t": Value.UNSIGNED, "uintmax_t": Value.UNSIGNED,
        "ssize_t": Value.SIGNED, "intptr_t": Value.SIGNED, "intmax_t": Value.SIGNED,
        "ptrdiff_t": Value.SIGNED, "off_t": Value.SIGNED, "pid_t": Value.SIGNED,
    }
    for bits in (8, 16, 32, 64):
        types[f"int{bits}_t"] = Value.SIGNED
        types[f"uint{bits}_t"] = Value.UNSIGNED
    for size in ("", "char", "int", "short", "short int", "long", "long int", "long long",
                 "long long int"):
        types[f"signed {size}"] = Value.SIGNED
        types[f"unsigned {size}"] = Value.UNSIGNED
        if size:
            types[size] = Value.SIGNED
    return {tuple(sorted(name.split())): value for name, value in types.items()}


BASE_TYPES = _base_types()
TCG_TYPES = {
    "TCGv": CType("uint64_t", Value.UNSIGNED, "TCGv"),
    "TCGv_i32": CType("uint32_t", Value.UNSIGNED, "TCGv_i32"),
    "TCGv_i64": CType("uint64_t", Value.UNSIGNED, "TCGv_i64"),
    "TCGv_ptr": CType("void *", Value.POINTER, "TCGv_ptr"),
}
OWN_TYPE = re.compile(r"(?:(struct|union|enum) )?[A-Za-z_][A-Za-z0-9_]*")
QUALIFIERS = ("const", "volatile")
# It means nothing to a caller, and C++ lacks it.
RESTRICT = re.compile(r"\b(?:restrict|__restrict|__restrict__)\b")


def _own_type(base: str, is_pointer: bool) -> CType | None:
    match = OWN_TYPE.fullmatch(" ".join(word for word in base.split() if word not in QUALIFIERS))
    if not match or match[0] in ("struct", "union", "enum"):
        return None
    if is_pointer:
        volatile = "volatile " if "volatile" in base.split() else ""
        return CType(f"const {volatile}void *", Value.POINTER)
    if match[1] in ("struct", "union"):
        raise Invalid(f"a {match[1]} cannot be recorded; pass its address or its members")
    return CType("uint64_t", Value.UNSIGNED, is_typedef=True)


@functools.cache
def parse_type(text: str) -> CType:
    """A pointer to char comes back as a string; its format may yet make it an address."""
    text = RESTRICT.sub("", text)
    spelling = re.sub(r"\*\s(?=\*)", "*", " ".join(text.replace("*", " * ").split()))
    if spelling in TCG_TYPES:
        return TCG_TYPES[spelling]
    base, star, rest = spelling.partition("*")
    words = tuple(sorted(word for word in base.split() if word != "const"))
    if (base.split().count("const") > 1
            or not re.fullmatch(r"(?: const ?)?(?:\*(?: const ?)?)*", rest)):
        raise Invalid(f"unknown type '{spelling}'")
    if words not in BASE_TYPES:
        own = _own_type(base, bool(star))
        if not own:
            raise Invalid(f"unknown type '{spelling}'")
        return own
    if star:
        is_string = words == ("char",) and "*" not in rest
        return CType(spelling, Value.STRING if is_string else Value.POINTER)
    value = BASE_TYPES[words]
    if value is None:
        raise Invalid("an argument cannot be void")
    return CType(spelling, value)


def points_to_bytes(spelling: str) -> bool:
    return spelling.count("*") == 1 and bool(re.search(r"\b(char|u?int8_t|void)\b", spelling))
