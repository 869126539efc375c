# SPDX-License-Identifier: MIT
"""What the tests of inputs share: running the tools, comparing, and the list of cases."""

import json
import os
import re
import subprocess
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

BUILD = Path(os.environ["KTRACE_TEST_BUILD"])
CASES: list[Callable[[], None]] = []


def case(function: Callable[[], None]) -> None:
    CASES.append(function)


def same(got: object, expected: object) -> None:
    assert got == expected, f"expected {expected!r}, got {got!r}"


def save(name: str, data: bytes) -> str:
    Path(name).write_bytes(data)
    return name


def run(*words: object, **options: Any) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([str(word) for word in words], capture_output=True, check=True, **options)


def ktrace(*words: object, status: int = 0, says: str | None = None) -> str:
    done = subprocess.run([BUILD / "ktrace", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == status, f"status {done.returncode}: {done.stderr}"
    assert re.search(says, done.stderr, re.S) if says else not done.stderr, done.stderr
    return done.stdout


def dump(*words: object, **expected: Any) -> list[Any]:
    return [json.loads(line) for line in ktrace("dump", "--format", "json", *words,
                                                **expected).splitlines()]


def pick(events: list[Any], *keys: str) -> list[Any]:
    return [tuple(event.get(key) for key in keys) if keys[1:] else event.get(keys[0])
            for event in events]


def run_cases() -> None:
    print(f"1..{len(CASES)}")
    for number, function in enumerate(CASES, 1):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                function()
                print(f"ok {number} {function.__name__}")
            except Exception:
                print("# " + traceback.format_exc()[-3000:].replace("\n", "\n# "))
                print(f"not ok {number} {function.__name__}")
