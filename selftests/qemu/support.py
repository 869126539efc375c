# SPDX-License-Identifier: MIT
"""What the tests of QEMU on ktrace share."""

import os
import subprocess
import tempfile
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

BUILD = Path(os.environ["KTRACE_TEST_BUILD"])
RELEASES = ("7.2", "10")

# QEMU was linked against a copy in the cache, but it is this build's library that is tested.
os.environ["LD_LIBRARY_PATH"] = str(BUILD)


def qemu_path(release: str) -> str:
    return str(BUILD / "qemu" / release / "qemu-system-x86_64")


def same(got: object, expected: object) -> None:
    assert got == expected, f"expected {expected!r}, got {got!r}"


def run(*words: object, status: int = 0) -> "subprocess.CompletedProcess[str]":
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    assert done.returncode == status, f"{words[0]} ended with {done.returncode}: {done.stderr}"
    return done


def run_cases(runs: Sequence[tuple[Callable[[str], None], str]]) -> None:
    """Prints TAP. Each case is called with its release, in a new folder."""
    print(f"1..{len(runs)}", flush=True)
    for number, (case, release) in enumerate(runs, 1):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            verdict = "ok"
            try:
                case(release)
            except Exception:
                print("# " + traceback.format_exc()[-3000:].replace("\n", "\n# "))
                verdict = "not ok"
            print(f"{verdict} {number} {release}: {case.__name__}", flush=True)
