# SPDX-License-Identifier: MIT
"""Checks a printf format against its arguments."""

import itertools
import re
from collections.abc import Iterator, Sequence

from .c_types import points_to_bytes
from .model import INTEGERS, REALS, Argument, Invalid, Value

CONVERSION = re.compile(r"""
    %(?P<position>[1-9][0-9]{0,8}\$)?[-+ \#0'I]*
    (?:(?P<width>\*(?:[1-9][0-9]{0,8}\$)?)|[0-9]*)
    (?:\.(?:(?P<precision>\*(?:[1-9][0-9]{0,8}\$)?)|[0-9]*))?
    (?P<length>hh|ll|[hlLqjzZt]?)(?P<letter>.?)""", re.VERBOSE | re.DOTALL)

POINTERS = frozenset({Value.POINTER, Value.STRING})
NEEDS = {
    **dict.fromkeys("diouxXbBc*", (INTEGERS, "an integer")),
    **dict.fromkeys("aAeEfFgG", (REALS, "a double")),
    "s": (POINTERS, "a string"),
    "p": (POINTERS, "a pointer"),
}

# What a typedef is taken for, by the letter that prints it. Any other leaves it unsigned.
TYPEDEFS = {
    **dict.fromkeys("di*", ("int64_t", Value.SIGNED)),
    **dict.fromkeys("aAeEfFgG", ("double", Value.DOUBLE)),
    **dict.fromkeys("sp", ("const void *", Value.POINTER)),
}


def _uses(text: str) -> Iterator[tuple[int, str, str]]:
    """For each argument that is taken: its index, the conversion's letter or *, and all of it."""
    indexes = itertools.count()
    numbered = set()
    for match in CONVERSION.finditer(text):
        position, width, precision, length, letter = match.groups()
        if letter == "n":
            raise Invalid("%n is not allowed in a format")
        if letter not in NEEDS and letter not in ("%", "m") or letter == "*":
            raise Invalid(f"bad conversion '{match[0]}' in the format; write %% for a % sign")
        if letter == "s" and length:
            raise Invalid(f"'{match[0]}' needs a wide string, which cannot be declared")
        takers = [(star[1:], "*") for star in (width, precision) if star]
        if letter in NEEDS:
            takers.append((position, letter))
        for number, use in takers:
            numbered.add(bool(number))
            yield int(number[:-1]) - 1 if number else next(indexes), use, match[0]
    if len(numbered) > 1:
        raise Invalid("the format mixes numbered and unnumbered conversions")


def _settle(argument: Argument, letters: set[str]) -> Argument:
    """Only %s may read through a pointer, and only it makes one worth reading."""
    if letters == {"s", "p"}:
        raise Invalid(f"'{argument.name}' cannot be printed both as a string and as a pointer")
    value = argument.value
    if value in POINTERS:
        value = Value.STRING if "s" in letters else Value.POINTER
    elif value is Value.UNSIGNED and letters <= {"x", "X"}:
        value = Value.HEX
    return argument if value is argument.value else argument._replace(value=value)


def fit(text: str, arguments: Sequence[Argument]) -> tuple[Argument, ...]:
    """The arguments as the format has them recorded. Their widths need not match it."""
    if not text:
        return tuple(arguments)
    uses = list(_uses(text))
    wanted = max((index + 1 for index, _, _ in uses), default=0)
    if wanted != len(arguments):
        raise Invalid(f"the format takes {wanted} argument{'s' * (wanted != 1)}, "
                      f"but there {'is' if len(arguments) == 1 else 'are'} {len(arguments)}")
    arguments = list(arguments)
    for index, letter, _ in uses:
        if arguments[index].is_typedef and letter in TYPEDEFS:
            arguments[index] = Argument(arguments[index].name, *TYPEDEFS[letter])
    letters: list[set[str]] = [set() for _ in arguments]
    for index, letter, conversion in uses:
        argument = arguments[index]
        values, need = NEEDS[letter]
        if argument.value not in values or letter == "s" and not points_to_bytes(argument.c_type):
            raise Invalid(f"'{conversion}' in the format needs {need}, but argument "
                          f"'{argument.name}' is {argument.tcg_type or argument.c_type}")
        letters[index].add(letter)
    for argument, used in zip(arguments, letters):
        if not used:
            raise Invalid(f"the format does not use argument '{argument.name}'")
    return tuple(map(_settle, arguments, letters))


def after_argument(prefix: str, text: str) -> str:
    """The format behind a prefix, whose one conversion takes a new first argument."""
    def shift(match: re.Match[str]) -> str:
        return re.sub(r"([0-9]+)\$", lambda number: f"{int(number[1]) + 1}$", match[0])

    shifted = CONVERSION.sub(shift, text)
    return (prefix if shifted == text else prefix.replace("%", "%1$")) + shifted


def steers_capture(text: str) -> bool:
    """Whether it has %m, which records errno, or a precision that bounds a string."""
    return any(match["letter"] == "m" or match["letter"] == "s" and "." in match[0]
               for match in CONVERSION.finditer(text))
