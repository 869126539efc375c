#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The end of 'make demo': one slow read among hundreds, on an unchanged QEMU with a Linux guest.

Usage: demo.py DIR, in the guest of 'make demo'. It leaves the trace and its page in DIR.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[3] / "selftests/disk"))

import planting  # noqa: E402


def step(comment: str, command: str) -> None:
    print(f"\n# {comment}\n$ {command}", flush=True)


def run_step(comment: str, command: str) -> None:
    step(comment, command)
    subprocess.run(command, shell=True, check=True)


os.chdir(sys.argv[1])
print("\n# Now Debian's own QEMU boots a Linux guest, whose disk on the host has one slow spot.",
      flush=True)
with planting.bench(has_back_end=False) as bench:
    step("Attach to it while four processes read in the guest. QEMU is not restarted or rebuilt.",
         f"ktrace record --vmm {bench.vm.pid} -o vm.ktrace")
    trial = bench.trial("disk", "io_uring", 1)
    print(bench.said.replace(str(bench.trace), "vm.ktrace"), end="")
    shutil.copy(bench.trace, "vm.ktrace")
run_step("Why was a read slow?", "ktrace report vm.ktrace")
run_step("Make a page of that, to open in a browser.", "ktrace report --html report.html vm.ktrace")
run_step("The report's first lines are the answer.", "ktrace report vm.ktrace | sed -n 1,4p")
slowest = trial.slowest[-1]
print(f"\nThe guest's own clock agrees: its read of sector {slowest.sector} took "
      f"{slowest.duration / 1e6:.1f} ms. These times are those of an emulated machine.")
