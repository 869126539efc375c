# SPDX-License-Identifier: MIT
"""The command line."""

import argparse
import gc
import os
import sys

from . import c_unit, checks, inputs, listings, outputs, rust_unit
from .backend import Options
from .model import Unit


def backend_list(text: str) -> list[str]:
    names = text.replace(",", " ").split()
    for name in names or [text]:
        if name not in c_unit.BACKENDS:
            raise argparse.ArgumentTypeError(
                f"unknown back end '{name}'; there are {', '.join(c_unit.BACKENDS)}")
    return names


def identifier(text: str) -> str:
    if not checks.IDENTIFIER.fullmatch(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a C identifier")
    return text


def parse_arguments(argv: list[str], version: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ktrace-gen", allow_abbrev=False,
        description="Generate trace_NAME() functions from QEMU's trace-events files and "
        "StratoVirt's TOML files.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="It writes trace.h, trace.c and trace-events-all, or for Rust trace.rs, and\n"
        "trace.d. If any declaration is wrong, it lists every fault and writes nothing.\n\n"
        "Examples:\n  ktrace-gen --root . -o build/trace hw/*/trace-events\n"
        "  ktrace-gen --lang rust -o build/trace trace_info/*.toml")
    parser.add_argument("declarations", nargs="+", metavar="DECLARATIONS")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="where to write")
    parser.add_argument("--lang", choices=("c", "rust"), default="c",
                        help="the language to write; by default c. rust takes only TOML files")
    parser.add_argument("--backend", "--backends", type=backend_list, action="extend",
                        metavar="LIST",
                        help=f"any of {', '.join(c_unit.BACKENDS)}; by default ktrace")
    parser.add_argument("--root", metavar="DIR",
                        help="name categories by their path below DIR: hw/virtio, not virtio")
    parser.add_argument("--provider", type=identifier, default="ktrace", metavar="NAME",
                        help="the provider's name for dtrace and ust; by default ktrace")
    parser.add_argument("--binary", metavar="PATH",
                        help="with dtrace, also write trace.stp, a SystemTap tapset for PATH")
    parser.add_argument("--version", action="version", version=f"ktrace-gen {version}")
    arguments = parser.parse_intermixed_args(argv)
    arguments.backend = arguments.backend or ["ktrace"]
    if arguments.lang == "rust" and set(arguments.backend) != {"ktrace"}:
        parser.error("--lang rust has only the back end ktrace; KTRACE_BACKENDS adds others "
                     "when the program runs")
    if arguments.binary is not None and "dtrace" not in arguments.backend:
        parser.error("--binary needs --backend dtrace")
    return arguments


def generate(unit: Unit, arguments: argparse.Namespace) -> dict[str, str]:
    options = Options(frozenset(arguments.backend), arguments.provider, arguments.binary)
    if arguments.lang == "rust":
        files = rust_unit.emit(unit)
    else:
        files = c_unit.emit(unit, options)
        files["trace-events-all"] = listings.combined(unit)
    paths = [os.path.join(arguments.output, name) for name in files]
    files["trace.d"] = listings.dependencies(paths, arguments.declarations)
    return files


def report(message: str) -> None:
    print(listings.printable(message), file=sys.stderr)


def main(argv: list[str], version: str) -> int:
    arguments = parse_arguments(argv, version)
    # All that a run makes lives until its end, so collecting only takes time.
    gc.disable()
    unit = inputs.read_unit(arguments.declarations, arguments.root)
    if arguments.lang == "rust":
        rust_unit.check(unit)
    for place, message in unit.problems:
        report(f"{place}: {message}")
    if unit.problems:
        return 1
    try:
        outputs.write_files(arguments.output, generate(unit, arguments), arguments.declarations)
    except OSError as error:
        report(f"ktrace-gen: cannot write {error.filename or arguments.output}: {error.strerror}")
        return 1
    return 0
