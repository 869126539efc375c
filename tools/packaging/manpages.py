# SPDX-License-Identifier: MIT
"""manpages.py VERSION OUT [BUILD]: man pages from the headers' kernel-doc and the tools' --help."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MANUAL = "The manual is in share/doc/ktrace, under the prefix that ktrace was installed in."
KERNEL_DOC = re.compile(r"^/\*\*\n \* (\w+)\(\) - (.*?)\n(.*?) \*/\n([^;{]*)", re.M | re.S)


def escaped(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", r"\(ga")
    return re.sub(r"^\.", r"\\&.", text, flags=re.M)


def verbatim(text: str) -> str:
    return ".nf\n" + escaped(text.strip("\n")) + "\n.fi"


def prose(text: str) -> str:
    text = re.sub(r"@(\w+)", r"\\fI\1\\fP", escaped(text.strip()))
    return re.sub(r"^ +", "", text, flags=re.M).replace("\n\n", "\n.PP\n")


class Manual:
    def __init__(self, version: str, folder: Path) -> None:
        self.version = version
        self.folder = folder

    def page(self, name: str, section: int, summary: str, parts: dict[str, str]) -> None:
        lines = [f'.TH {name.upper()} {section} "" "ktrace {self.version}"', ".SH NAME",
                 f"{name} \\- {escaped(summary)}"]
        for title, body in {**parts, "SEE ALSO": MANUAL}.items():
            lines += [f".SH {title}", body] if body else []
        (self.folder / f"{name}.{section}").write_text("\n".join(lines) + "\n")

    def command(self, name: str, summary: str, *program: str | Path) -> str:
        text = subprocess.check_output([*program, "--help"], text=True)
        usage, _, rest = text.partition("\n\n")
        body, *examples = re.split(r"^[Ee]xamples?:\n", rest, maxsplit=1, flags=re.M)
        self.page(name, 1, summary, {"SYNOPSIS": verbatim(usage.split(" ", 1)[1]),
                                     "DESCRIPTION": verbatim(body),
                                     "EXAMPLES": verbatim(examples[0]) if examples else ""})
        return text

    def commands(self, build: Path) -> None:
        text = self.command("ktrace", "trace a virtual machine monitor", build / "ktrace")
        listed = text.split("Commands:\n")[1].split("\n\n")[0]
        for name, summary in (line.split(None, 1) for line in listed.splitlines()):
            self.command(f"ktrace-{name}", summary, build / "ktrace", name)
        self.command("ktrace-gen", "generate trace functions from declarations",
                     build / "ktrace-gen")
        self.command("ktrace-add-to-qemu", "add ktrace's trace back end to a QEMU source tree",
                     build / "ktrace-add-to-qemu")

    def functions(self, header: Path) -> None:
        include = "ktrace.h" if header.name == "process.h" else f"ktrace/{header.name}"
        for name, summary, comment, declaration in KERNEL_DOC.findall(header.read_text()):
            text = re.sub(r"^ \* ?", "", comment, flags=re.M)
            arguments, _, text = ("\n" + text).partition("\n\n")
            text, _, result = text.partition("Return:")
            prototype = " ".join(declaration.replace("KTRACE_API ", "").split())
            listed = re.findall(r"^@(\S+): (.*(?:\n[^@].*)*)", arguments, re.M)
            self.page(name, 3, summary, {
                "SYNOPSIS": f".B #include <{include}>\n.PP\n" +
                            ("" if prototype.startswith("#") else escaped(prototype) + ";"),
                "ARGUMENTS": "\n".join(f".TP\n.I {a}\n{prose(b)}" for a, b in listed),
                "DESCRIPTION": prose(text),
                "RETURN VALUE": prose(result)})

    def macros(self) -> None:
        self.page("ktrace", 3, "annotate a program", {
            "SYNOPSIS": ".B #include <ktrace.h>",
            "DESCRIPTION": "\n".join(
                ".TP\n" + "\n.TQ\n".join(f".B {macro}" for macro in re.findall(
                    r"^#define (KTRACE_\w+\(.*?\))", block, re.M)) + "\n" +
                prose(re.sub(r"^ \*", "", comment, flags=re.M))
                for comment, block in re.findall(
                    r"^/\*((?:(?!\*/).)*)\*/\n(#define KTRACE_\w+\(.*?)\n\n",
                    (ROOT / "include/ktrace.h").read_text(), re.M | re.S))})


def main(version: str, out: str, build: str | None = None) -> None:
    manual = Manual(version, Path(out))
    manual.folder.mkdir(parents=True)
    manual.macros()
    for header in sorted((ROOT / "include/ktrace").glob("*.h")):
        manual.functions(header)
    if build:
        manual.commands(Path(build).resolve())


if __name__ == "__main__":
    main(*sys.argv[1:])
