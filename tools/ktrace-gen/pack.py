# SPDX-License-Identifier: MIT
"""pack.py OUTPUT VERSION MAIN PYTHON FILE...: make an executable archive, the same bytes each time.

MAIN is the module whose main() it runs, and PYTHON the oldest release that will do. A file's folder
becomes its package.
"""

import sys
import zipfile
from pathlib import Path

# It runs before any module is compiled, so an old Python gets as far as the message.
LAUNCHER = """\
import sys
if sys.version_info < ({python_tuple}):
    sys.exit("{name}: Python {python} or later is needed")
from {main} import main
sys.exit(main(sys.argv[1:], {version!r}))
"""


def pack(output: Path, version: str, main: str, python: str, files: list[Path]) -> None:
    members = {f"{path.parent.name}/{path.name}": path.read_bytes() for path in files}
    members["__main__.py"] = LAUNCHER.format(name=output.name, version=version, main=main,
                                             python=python,
                                             python_tuple=python.replace(".", ", ")).encode()
    with output.open("wb") as file:
        file.write(b"#!/usr/bin/env python3\n")
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content)
    output.chmod(0o755)


if __name__ == "__main__":
    pack(Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4], list(map(Path, sys.argv[5:])))
