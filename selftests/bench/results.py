# SPDX-License-Identifier: MIT
"""What benchmarks share: rows of a table, which also go to a file as JSON lines."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


def heading(text: str) -> None:
    print(f"{text} (load {os.getloadavg()[0]:.1f})", flush=True)


def row(case: str, samples: float | Sequence[float], unit: str, at_most: float | None = None,
        at_least: float | None = None) -> float:
    """Shows the median of the samples with their quartiles and the target, and returns it."""
    values = list(samples) if isinstance(samples, Sequence) else [samples]
    median = statistics.median(values)
    quartiles = statistics.quantiles(values, method="inclusive")[::2] if values[1:] else []
    met = (at_most is None or median <= at_most) and (at_least is None or median >= at_least)
    spread = "({:.2f}-{:.2f})".format(*quartiles) if quartiles else ""
    target = (f"<= {at_most:g}" if at_most is not None else
              f">= {at_least:g}" if at_least is not None else "")
    print(f"  {case:<50}{median:>9.2f} {unit:<15}{spread:<19}{target}"
          f"{'' if met else '  MISSED'}".rstrip(), flush=True)
    if path := os.environ.get("BENCH_JSON"):
        with open(path, "a") as file:
            print(json.dumps({"case": case, "median": median, "unit": unit, "quartiles": quartiles,
                              "at_most": at_most, "at_least": at_least, "met": met}), file=file)
    return median


def ratios(over: Sequence[float], under: Sequence[float]) -> list[float]:
    """Round by round, so that a change in the machine's speed meets both sides."""
    return [a / b for a, b in zip(over, under, strict=True)]


def require(condition: bool, what: str) -> None:
    if not condition:
        sys.exit(f"the benchmark is void: {what}")


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def cpu_seconds(*command: str | Path) -> float:
    """What a command takes with its output thrown away."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    require(not process.returncode, f"{command[0]} failed")
    return float(usage.ru_utime + usage.ru_stime)


def samples_of(text: str) -> dict[str, list[float]]:
    """Reads lines of a name and a number."""
    samples: dict[str, list[float]] = {}
    for name, value in map(str.split, text.splitlines()):
        samples.setdefault(name, []).append(float(value))
    return samples


@contextmanager
def trace_directory() -> Iterator[Path]:
    """A folder on tmpfs, which is also KTRACE_DIR."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.environ["KTRACE_DIR"] = folder
        yield Path(folder)
