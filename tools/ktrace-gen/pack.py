# SPDX-License-Identifier: MIT
"""pack.py OUTPUT VERSION MODULE...: make the executable archive, the same bytes every time."""

import sys
import zipfile
from pathlib import Path

# It runs before any module is compiled, so an old Python gets as far as the message.
LAUNCHER = """\
import sys
if sys.version_info < (3, 11):
    sys.exit("ktrace-gen: Python 3.11 or later is needed")
from ktrace_gen.cli import main
sys.exit(main(sys.argv[1:], {version!r}))
"""


def pack(output: Path, version: str, modules: list[Path]) -> None:
    members = {f"{path.parent.name}/{path.name}": path.read_bytes() for path in modules}
    members["__main__.py"] = LAUNCHER.format(version=version).encode()
    with output.open("wb") as file:
        file.write(b"#!/usr/bin/env python3\n")
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content)
    output.chmod(0o755)


if __name__ == "__main__":
    pack(Path(sys.argv[1]), sys.argv[2], [Path(name) for name in sys.argv[3:]])
