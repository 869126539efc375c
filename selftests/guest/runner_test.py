#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: native
"""The test runner must never take a broken test, or a broken guest, for a pass."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True

import guest  # noqa: E402


def run_script(body, marker="native"):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "area/x_test.sh")
        script.parent.mkdir()
        script.write_text(f"#!/bin/sh\n# ktrace-test: {marker}\n{body}\n")
        script.chmod(0o755)
        done = subprocess.run([sys.executable, "-B", HERE / "run_tests.py", "--tests", folder],
                              capture_output=True, text=True,
                              env=os.environ | {"KTRACE_CACHE": folder})
    return done.returncode, (done.stdout + done.stderr).splitlines()[-1]


def judge(console, status="0", started=True):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "console").write_text(console)
        Path(folder, "status").write_text(status)
        if started:
            Path(folder, "started").touch()
        try:
            return guest.verdict(Path(folder), None)
        except guest.GuestError as error:
            return str(error).splitlines()[0]


FAULT = "the guest logged a kernel fault"
CASES = {
    "pass": (lambda: run_script("echo 1..1; echo ok 1"), (0, "1 passed, 0 failed")),
    "fail": (lambda: run_script("echo 1..2; echo ok 1; echo not ok 2; exit 1"),
             (1, "1 passed, 1 failed")),
    "skip": (lambda: run_script("echo 1..1; echo 'ok 1 a # SKIP why'"),
             (0, "0 passed, 0 failed, 1 skipped")),
    "crash": (lambda: run_script("echo 1..1; echo ok 1; kill -SEGV $$"), (1, "1 passed, 1 failed")),
    "no plan": (lambda: run_script("echo ok 1"), (1, "1 passed, 1 failed")),
    "short of the plan": (lambda: run_script("echo 1..2; echo ok 1"), (1, "1 passed, 1 failed")),
    "no tests": (lambda: run_script("echo 1..0"), (1, "0 passed, 1 failed")),
    "time-out": (lambda: run_script("echo 1..1; sleep 600; echo ok 1", "native timeout=1"),
                 (1, "0 passed, 1 failed")),
    "misspelt marker": (lambda: run_script("", "geust"),
                        (2, "selftests: area/x_test: unknown word 'geust' after ktrace-test:")),
    "no kernel to boot": (lambda: run_script("echo 1..1; echo ok 1", "6.1"),
                          (1, "0 passed, 2 failed")),
    "guest's status": (lambda: judge("[ 1.0] ktrace: loading out-of-tree module\n", "3"), 3),
    "WARN": (lambda: judge("[ 1.0] WARNING: CPU: 0 PID: 1 at x.c:1 f+0x1/0x2\n"), FAULT),
    "BUG": (lambda: judge("[ 1.0] BUG: KASAN: use-after-free in f\n"), FAULT),
    "no boot": (lambda: judge("", "", started=False),
                "the guest did not boot, or could not load the module"),
    "guest dies": (lambda: judge("", ""), "the guest stopped before the command ended"),
}

print(f"1..{len(CASES)}")
for number, (name, (case, expected)) in enumerate(CASES.items(), 1):
    got = case()
    if got != expected:
        print(f"# expected {expected!r}, got {got!r}")
    print(f"{'ok' if got == expected else 'not ok'} {number} {name}")
