# SPDX-License-Identifier: MIT
"""A host for the tests of ktrace watch: its VMs, its service, and the list of cases."""

import json
import os
import subprocess
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

BUILD = Path(os.environ["KTRACE_TEST_BUILD"])
SOURCE = Path(__file__).resolve().parents[2]
T = TypeVar("T")
started: list[subprocess.Popen[str]] = []


def start(*words: object, **options: Any) -> subprocess.Popen[str]:
    """A process that ends with the case."""
    started.append(subprocess.Popen([str(word) for word in words], text=True, **options))
    return started[-1]


def wait_for(look: Callable[[], T]) -> T:
    deadline = time.monotonic() + 60
    while not (result := look()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return result


class Vm:
    def __init__(self, name: str, **settings: str) -> None:
        self.process = start(BUILD / "selftests/watch/progs/vm", stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE,
                             env={**os.environ, **settings, "KTRACE_INSTANCE": name})
        self.do("nothing")

    def do(self, *lines: str) -> None:
        assert self.process.stdin and self.process.stdout
        for line in lines:
            print(line, file=self.process.stdin, flush=True)
            self.process.stdout.readline()


def start_saying(ready: str, *words: object) -> subprocess.Popen[str]:
    with open("said", "w") as said:
        process = start(BUILD / "ktrace", *words, stderr=said)
    wait_for(lambda: ready in Path("said").read_text() or process.poll() is not None)
    assert process.poll() is None, Path("said").read_text()
    return process


def watch(*words: object, kernel: bool = False) -> subprocess.Popen[str]:
    return start_saying("watching", "watch", "--dir", "out", *([] if kernel else ["--no-kernel"]),
                        *words)


def index() -> list[Any]:
    lines = Path("out/incidents.jsonl").read_text().splitlines(keepends=True)
    return [json.loads(line) for line in lines if line.endswith("\n")]


def stop(service: subprocess.Popen[str]) -> list[Any]:
    """Ends the service, which first deals with all that has happened."""
    service.terminate()
    assert service.wait() == 0, Path("said").read_text()
    assert sorted(line["file"] for line in index()) == sorted(
        path.name for path in Path("out").glob("*.ktrace")), index()
    return index()


def dump(path: str) -> list[Any]:
    text = subprocess.check_output([BUILD / "ktrace", "dump", "--format", "json", path])
    return [json.loads(line) for line in text.splitlines()]


def folder_size() -> int:
    return sum(path.stat().st_size for path in Path("out").iterdir())


def run_cases(*cases: Callable[[], None]) -> None:
    print(f"1..{len(cases)}")
    for number, function in enumerate(cases, 1):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.mkdir("rings", 0o700)
            os.environ["KTRACE_DIR"] = f"{folder}/rings"
            try:
                function()
                print(f"ok {number} {function.__name__}", flush=True)
            except Exception:
                print("# " + traceback.format_exc()[-3000:].replace("\n", "\n# "))
                print(f"not ok {number} {function.__name__}", flush=True)
            while started:
                started[-1].kill()
                started.pop().wait()
