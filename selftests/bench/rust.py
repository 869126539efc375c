#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""rust.py BUILD: what the crate's sites cost, beside a bare read of the clock."""

import json
import sys
from pathlib import Path

from results import heading, output, ratios, require, row, samples_of, trace_directory


def main() -> None:
    build = Path(sys.argv[1])
    heading("One event in Rust, through the static library")
    with trace_directory():
        ns = samples_of(output(build / "selftests/rust/on/release/events"))
        events = map(json.loads, output(build / "ktrace-dump", "--format", "json").splitlines())
        require([sum(event.get("count", 1) for event in events)] == ns["records"],
                "the events were not all recorded")
    clock = ns["clock"]
    row("a bare read of the clock", clock, "ns")
    row("Rust: event of two u64", ratios(ns["two"], clock), "x clock", at_most=1.3)
    row("Rust: begin + end", ratios(ns["scope"], clock), "x clock")
    row("Rust: event of a u64 and a 16-byte string", ratios(ns["string"], clock), "x clock")
    row("Rust: print of a u64 and a 16-byte string", ratios(ns["print"], clock), "x clock")
    row("Rust: event of an Option<u64>, through Debug", ratios(ns["debug"], clock), "x clock")
    row("Rust: disabled site", ns["off"], "ns")


if __name__ == "__main__":
    main()
