#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""tracefs.py BUILD: an event while tracefs listens, beside trace_marker, in an emulated guest."""

import sys
from pathlib import Path

from results import heading, output, ratios, row, samples_of

GUEST = Path(__file__).resolve().parents[1] / "guest/guest.py"


def main(build: Path) -> None:
    heading("With tracefs listening; emulated, so only the ratios mean anything")
    ns = samples_of(output(sys.executable, "-B", GUEST, "--build", build, "--",
                           build / "selftests/bench/progs/marker"))
    row("event of two u64, to a tracepoint", ratios(ns["tracepoint"], ns["marker"]),
        "x trace_marker", at_most=1)
    row("event of two u64, as a print line", ratios(ns["print"], ns["marker"]),
        "x trace_marker", at_most=1)
    row("trace_marker", ratios(ns["marker"], ns["ring"]), "x ring alone")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
