# SPDX-License-Identifier: MIT
"""The outputs that are not code."""

import itertools
import re
from collections.abc import Iterable

from .model import Unit


def printable(text: str) -> str:
    """Names and messages quote the input, which must not drive a terminal or start a line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def combined(unit: Unit) -> str:
    """trace-events-all: the declarations in QEMU's syntax, as its scripts can read them."""
    lines = ["# Made by ktrace-gen. Change the declarations, not this file."]
    for origin, declarations in itertools.groupby(unit.qemu_lines, lambda item: item[0]):
        lines += ["", f"# {printable(origin.file)}", *(text for _, text in declarations)]
    return "\n".join(lines) + "\n"


def make_word(path: str) -> str:
    return re.sub(r"([ \t#:*?\[\]])", r"\\\1", path).replace("$", "$$")


def dependencies(outputs: Iterable[str], inputs: list[str]) -> str:
    """Each input is a target too, so that make goes on when one is removed."""
    words = [make_word(path) for path in inputs]
    rule = " ".join(map(make_word, outputs)) + ": \\\n " + " \\\n ".join(words) + "\n"
    return rule + "".join(f"\n{word}:\n" for word in words)
