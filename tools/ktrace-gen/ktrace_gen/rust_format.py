# SPDX-License-Identifier: MIT
"""Checks a Rust format against its arguments, and adapts it to how they are recorded."""

import re

from .model import Invalid, RustParameter, Value
from .rust_types import RustArgument

PIECE = re.compile(r"\{\{|\}\}|\{[^{}]*\}|[{}]")
PLACEHOLDER = re.compile(r"""
    \{(?P<argument>\w*)\ *(?::(?P<options>
        (?:.?[<^>])?[-+]?\#?(?:0(?!\$))?
        (?:(?P<width>\w+)\$|[0-9]*)
        (?:\.(?:(?P<star>\*)|(?P<precision>\w+)\$|[0-9]+))?
        (?P<trait>[xX]?\?|[xXobeEp]?)
    ))?\ *\}""", re.VERBOSE | re.ASCII | re.DOTALL)


class Fitter:
    def __init__(self, arguments: list[RustArgument]) -> None:
        self.arguments = arguments
        self.next = 0
        self.used: set[str] = set()
        self.texts: dict[str, dict[str, None]] = {argument.name: {} for argument in arguments}

    def take(self, reference: str, placeholder: str) -> RustArgument:
        if not reference:
            reference = str(self.next)
            self.next += 1
        for index, argument in enumerate(self.arguments):
            if reference in (str(index), argument.name):
                self.used.add(argument.name)
                return argument
        raise Invalid(f"the message has no argument for '{placeholder}'; "
                      f"args declares {len(self.arguments)}")

    def take_counts(self, match: re.Match[str]) -> bool:
        """Whether arguments give the placeholder's width or precision."""
        references = [name for name in (match["width"], match["precision"]) if name]
        references += [""] * bool(match["star"])
        for reference in references:
            argument = self.take(reference, match[0])
            if argument.type.c_type != "size_t":
                raise Invalid(f"'{match[0]}' needs '{argument.name}' to be a usize")
        return bool(references)

    def adapt(self, piece: re.Match[str]) -> str:
        if piece[0] in ("{{", "}}"):
            return piece[0]
        match = PLACEHOLDER.fullmatch(piece[0])
        if not match:
            raise Invalid(f"bad placeholder '{piece[0]}' in the message; "
                          "write {{ or }} for a brace")
        counted = self.take_counts(match)
        argument = self.take(match["argument"], match[0])
        trait = match["trait"] or ""
        if trait not in argument.type.traits:
            raise Invalid(f"'{match[0]}' in the message does not fit argument "
                          f"'{argument.name}', which is {argument.spelling}")
        self.texts[argument.name][f"{{:{match['options']}}}" if trait else "{}"] = None
        if argument.type.ready_made and trait:
            if counted:
                raise Invalid(f"'{match[0]}' cannot be applied to the text of '{argument.name}'")
            return f"{{{match['argument']}}}"
        in_decimal = argument.type.value is Value.SIGNED and trait in ("", "?", "e", "E")
        if argument.type.hint and not in_decimal:
            return f"{{{match['argument']}:{match['options'] or ''}:{argument.type.hint}}}"
        return match[0]

    def parameter(self, argument: RustArgument) -> RustParameter:
        texts = tuple(self.texts[argument.name]) or ("{:?}",)
        return RustParameter(argument.spelling, texts if argument.type.ready_made else ())


def fit(text: str, arguments: list[RustArgument]) -> tuple[str, tuple[RustParameter, ...]]:
    """The format that gives Rust's text from the recorded values, and how Rust records each."""
    fitter = Fitter(arguments)
    adapted = PIECE.sub(fitter.adapt, text)
    for argument in arguments:
        if text and argument.name not in fitter.used:
            raise Invalid(f"the message does not use argument '{argument.name}'")
    return adapted, tuple(map(fitter.parameter, arguments))
