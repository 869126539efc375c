#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""watch.py BUILD: what ktrace watch takes on a busy host, and on an idle one."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from results import heading, require, row, trace_directory

SECONDS = 5


def cpu_time(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def total(metrics: Path, name: str) -> int:
    return sum(int(line.split()[-1]) for line in metrics.read_text().splitlines()
               if line.startswith(name + "{"))


def measure(build: Path, count: int, requests: int, buffer: str, most: float,
            limit: str) -> None:
    """Each VM makes so many requests, of two events, every 10 ms."""
    with trace_directory(), tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        metrics = Path(folder, "ktrace.prom")
        vms = [stack.enter_context(subprocess.Popen(
            build / "selftests/watch/progs/vm", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
            env={**os.environ, "KTRACE_INSTANCE": f"vm{number}", "KTRACE_BUFFER": buffer}))
            for number in range(count)]
        service = stack.enter_context(subprocess.Popen(
            [build / "ktrace", "watch", "-q", "--no-kernel", "--dir", folder, "--metrics", metrics,
             "--trigger", f"request>{limit}", "--trigger", "death"]))
        stack.callback(service.terminate)
        time.sleep(3)
        for vm in vms if requests else []:
            assert vm.stdin
            os.write(vm.stdin.fileno(), f"serve {requests} {SECONDS}\n".encode())
        began, used = time.monotonic(), cpu_time(service.pid)
        time.sleep(SECONDS)
        share = (cpu_time(service.pid) - used) / (time.monotonic() - began)
        time.sleep(2)
        status = Path(f"/proc/{service.pid}/status").read_text()
        require(total(metrics, "ktrace_events_total") >= count * requests * 200 * SECONDS,
                "watch has missed events")
        case = f"{count} VMs, {count * requests * 200} events/s, request>{limit}"
        row(case, 100 * share, "% of a CPU", at_most=most)
        row(case, int(status.split("VmHWM:")[1].split()[0]) / 1024, "MiB", at_most=128)


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    heading("ktrace watch, with metrics, without the kernel's events")
    measure(build, 50, 10, "1M", 5, "100ms")
    # Each VM spends its whole allowance of incidents in these first seconds.
    measure(build, 50, 10, "1M", 5, "p99.9")
    measure(build, 2000, 0, "128K", 3, "p99.9")


if __name__ == "__main__":
    main()
