# SPDX-License-Identifier: MIT
"""ktrace-add-to-qemu: gives a QEMU source tree the trace back end "ktrace".

It copies in the back end's files, which its own archive carries, and adds the lines of
additions.py to QEMU's. Those lines stand between marks, so that a later run can replace them or
take them out. Nothing is written until every addition has found its place.
"""

from __future__ import annotations

import argparse
import os
import pkgutil
import re
import shutil
import sys
from pathlib import Path

from . import additions

GENERATOR_MODULES = ("__init__", "backend", "backend_ktrace", "c_code", "c_literals", "c_types",
                     "checks", "model", "printf_format", "qemu")

# By their path in the tree: the package and the name that they have in the archive.
NEW_FILES = {
    "trace/ktrace-backend.c": (__package__, "ktrace-backend.c"),
    "trace/ktrace-backend.h": (__package__, "ktrace-backend.h"),
    "scripts/tracetool/backend/ktrace.py": (__package__, "tracetool_backend.py"),
    **{f"scripts/ktrace_gen/{name}.py": ("ktrace_gen", f"{name}.py") for name in GENERATOR_MODULES},
}

OPTIONS = "meson_options.txt"
CHOICES = re.compile(r"(option\('trace_backends'[^)]*?choices *: *\[)(?:'ktrace', )?")
MARKED = re.compile(r"^.*ktrace-add-to-qemu: begin.*\n(?:.*\n)*?.*ktrace-add-to-qemu: end.*\n",
                    re.MULTILINE)


class Unsupported(Exception):
    """The tree is not as expected."""


def read(path: Path) -> str:
    return path.read_bytes().decode("utf-8", "surrogateescape")


def marked(addition: additions.Addition) -> str:
    comment = {".build": "# {}", ".hx": "HXCOMM {}"}.get(Path(addition.path).suffix, "/* {} */")
    begin, end = (comment.format(f"ktrace-add-to-qemu: {word}") for word in ("begin", "end"))
    return f"{begin}\n{addition.text}\n{end}\n"


def insert(text: str, addition: additions.Addition) -> str:
    matches = list(re.finditer(addition.place, text, re.MULTILINE))
    if len(matches) != 1:
        raise Unsupported(f"{addition.path} has {len(matches)} places that match "
                          f"{addition.place}, where one was expected")
    at = matches[0].end()
    return text[:at] + marked(addition) + text[at:]


def additions_for(tree: Path) -> list[additions.Addition]:
    scripts = [path for path in NEW_FILES if path.endswith(".py")]
    rules = additions.Addition("trace/meson.build", additions.START, additions.build_rules(scripts))
    has_vcpu_events = (tree / additions.VCPU_HEADER).exists()
    return [rules, *additions.FOR_ALL, *(additions.FOR_VCPU_EVENTS if has_vcpu_events else [])]


def edited_files(tree: Path, remove: bool) -> dict[str, str]:
    """The new text of QEMU's own files, by their path in the tree."""
    wanted = additions_for(tree)
    files = {addition.path: MARKED.sub("", read(tree / addition.path)) for addition in wanted}
    files[OPTIONS], count = CHOICES.subn(r"\1" if remove else r"\1'ktrace', ", read(tree / OPTIONS))
    if count != 1:
        raise Unsupported(f"{OPTIONS} has no option trace_backends")
    if not remove:
        for addition in wanted:
            files[addition.path] = insert(files[addition.path], addition)
    return files


def write(path: Path, content: bytes) -> None:
    """A file that would not change keeps its time, so that QEMU is not built again."""
    if path.exists() and path.read_bytes() == content:
        return
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def change_tree(tree: Path, remove: bool) -> None:
    for path, text in edited_files(tree, remove).items():
        write(tree / path, text.encode("utf-8", "surrogateescape"))
    for path, (package, name) in NEW_FILES.items():
        if remove:
            (tree / path).unlink(missing_ok=True)
        else:
            write(tree / path, pkgutil.get_data(package, name) or b"")
    if remove:
        shutil.rmtree(tree / "scripts/ktrace_gen", ignore_errors=True)


def main(argv: list[str], version: str) -> int:
    parser = argparse.ArgumentParser(
        prog="ktrace-add-to-qemu", allow_abbrev=False,
        description="Add the trace back end ktrace to a source tree of QEMU 7.2 or later.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="Run it again after an upgrade of ktrace.\n\nExample:\n  ktrace-add-to-qemu qemu\n"
        "  cd qemu && ./configure --enable-trace-backends=ktrace && make")
    parser.add_argument("tree", type=Path, metavar="TREE", help="the folder that has configure")
    parser.add_argument("--remove", action="store_true", help="take the back end out again")
    parser.add_argument("--version", action="version", version=f"ktrace-add-to-qemu {version}")
    arguments = parser.parse_args(argv)
    if not (arguments.tree / "scripts/tracetool.py").exists():
        sys.exit(f"{parser.prog}: {arguments.tree} is not the top of a QEMU source tree: "
                 "it has no scripts/tracetool.py")
    try:
        change_tree(arguments.tree, arguments.remove)
    except Unsupported as error:
        sys.exit(f"{parser.prog}: this QEMU is not supported, and nothing was changed: {error}")
    except OSError as error:
        sys.exit(f"{parser.prog}: {error.filename}: {error.strerror}")
    if not arguments.remove:
        print("Now configure QEMU with --enable-trace-backends=ktrace.")
    return 0
