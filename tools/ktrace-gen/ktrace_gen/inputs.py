# SPDX-License-Identifier: MIT
"""Reads files as people save them, and hands each to the reader of its syntax."""

import codecs
import os
import re

from . import checks, qemu, stratovirt
from .model import Invalid, Origin, Unit

MAX_FILE_SIZE = 16 << 20
TOML_TABLE = re.compile(r"^[ \t]*\[\[", re.MULTILINE)


def decode(data: bytes) -> str:
    """The text, with plain newlines and no byte order marks."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    else:
        text = data.decode("utf-8", "surrogateescape")
    if "\0" in text:
        raise Invalid("this is not a text file: it holds a NUL byte (save it as UTF-8)")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined keep their marks at the starts of lines.
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff")


def read_text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_SIZE + 1)
    except OSError as error:
        raise Invalid(f"cannot read it: {error.strerror}") from error
    if len(data) > MAX_FILE_SIZE:
        raise Invalid(f"it is larger than {MAX_FILE_SIZE >> 20} MiB")
    return decode(data)


def find_origin(path: str, root: str | None, is_toml: bool) -> Origin:
    if root is None:
        file = os.path.normpath(path)
        directory = os.path.basename(os.path.dirname(os.path.abspath(path)))
    else:
        file = os.path.relpath(path, root)
        if file.startswith("../"):
            raise Invalid(f"it is not under --root {root}")
        directory = os.path.dirname(file)
    stem = os.path.splitext(os.path.basename(path))[0]
    return Origin(path, file, stem if is_toml else directory or "root")


def read_unit(paths: list[str], root: str | None) -> Unit:
    """Everything that is wrong is in the result's problems, in the order of the input."""
    unit = Unit()
    for path in paths:
        try:
            text = read_text(path)
            is_toml = path.lower().endswith(".toml") or bool(TOML_TABLE.search(text))
            origin = find_origin(path, root, is_toml)
        except Invalid as error:
            unit.complain(Origin(path, path, ""), 0, error)
            continue
        unit.origins.append(origin)
        (stratovirt.read if is_toml else qemu.read)(unit, origin, text)
    checks.check_unit(unit)
    order = {path: index for index, path in enumerate(paths)}
    unit.problems.sort(key=lambda problem: (order[problem.place.path], problem.place.line))
    return unit
