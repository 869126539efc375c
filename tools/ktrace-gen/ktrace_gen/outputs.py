# SPDX-License-Identifier: MIT
"""Writes a run's files: all of them, or none."""

import contextlib
import errno
import os


def check_targets(paths: list[str], inputs: list[str]) -> None:
    for path in filter(os.path.exists, paths):
        if os.path.isdir(path):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), path)
        if any(os.path.samefile(path, source) for source in inputs):
            raise OSError(errno.EEXIST, "it is also an input; choose another -o", path)


def write_files(directory: str, files: dict[str, str], inputs: list[str]) -> None:
    """Nothing is replaced until everything has been written."""
    check_targets([os.path.join(directory, name) for name in files], inputs)
    os.makedirs(directory, exist_ok=True)
    drafts = {name: os.path.join(directory, f".{name}.{os.getpid()}") for name in files}
    try:
        for name, text in files.items():
            with open(drafts[name], "wb") as file:
                file.write(text.encode("utf-8", "surrogateescape"))
        for name, draft in drafts.items():
            os.replace(draft, os.path.join(directory, name))
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                os.unlink(draft)
