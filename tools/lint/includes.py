# SPDX-License-Identifier: MIT
"""Holds the direction of includes between the tree's folders, as architecture.md draws it."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ABI = ["lib/common/abi"]
UTIL = ["lib/util", *ABI]
STORE = ["lib/store", "lib/util", "lib/common"]
READ = ["lib/read", *STORE]
TOOLS = ["tools/ktrace/cli", "lib/analysis", "lib/record", *READ]

# What each folder may include from, besides itself. The longest folder that matches decides.
ALLOWED: dict[str, list[str]] = {
    "kmod": ABI,
    "lib/common/abi": [],
    "lib/common/format": ABI,
    "lib/common": [],
    "lib/write": ["lib/common"],
    "lib/func": ["lib/write", "lib/common"],
    "lib/guest": ["lib/common"],
    "lib/util": ABI,
    "lib/store": STORE,
    "lib/read": READ,
    "lib/record": ["lib/analysis", *READ],
    "lib/analysis": UTIL,
    **{str(path): TOOLS for path in Path("tools/ktrace").iterdir()},
}


def includes(source: Path) -> Iterator[tuple[int, Path]]:
    for number, line in enumerate(source.read_text().splitlines(), 1):
        match = re.match(r'#\s*include "(.*)"', line)
        if not match:
            continue
        for root in source.parent, Path("lib"), Path("tools/ktrace"):
            if (root / match[1]).exists():
                yield number, (root / match[1]).resolve().relative_to(Path.cwd())
                break


def problems() -> Iterator[str]:
    siblings: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for top in "kmod", "lib", "tools/ktrace":
        for source in sorted(Path(top).rglob("*.[chS]")):
            folders = [folder for folder in ALLOWED if source.is_relative_to(folder)]
            if not folders:
                yield f"{source}: its folder has no row in {sys.argv[0]}"
                continue
            own = max(folders, key=len)
            for number, header in includes(source):
                if not any(header.is_relative_to(folder) for folder in [own, *ALLOWED[own]]):
                    yield f"{source}:{number}: {own} may not include {header}"
                if source.parent != header.parent and source.parent.parent == header.parent.parent:
                    siblings.add(str(source.parent), str(header.parent))
    try:
        siblings.prepare()
    except graphlib.CycleError as error:
        yield "these folders include each other: " + ", ".join(error.args[1][1:])


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or 0)
