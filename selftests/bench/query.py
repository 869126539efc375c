#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""query.py BUILD: grouped percentiles over 10 M spans, against ktrace report on the same file."""

import json
import sys
from pathlib import Path

from recording import MILLION, run
from results import heading, require, row, trace_directory

SPANS = 10 * MILLION
GROUPS = {"name": "name", "queue": "args ->> 'queue'"}


def record_spans(build: Path, path: Path, count: int) -> None:
    summary = run(build / "ktrace", "record", "--buffer", "64M", "-o", path, "--",
                  build / "selftests/bench/progs/spans", str(count)).err
    require(f" {2 * count} events, 0 lost" in summary, summary)


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    with trace_directory() as folder:
        trace = folder / "trace"
        record_spans(build, trace, SPANS)
        heading("ktrace query on 10 M spans, by CPU time")
        report = run(build / "ktrace", "report", trace, quiet=True)
        row("ktrace report", report.cpu, "s")
        for case, group in GROUPS.items():
            query = run(build / "ktrace", "query", "--format", "json",
                        f"SELECT {group}, count(*) AS spans, percentile(duration, 99) "
                        "FROM spans GROUP BY 1", trace)
            require(sum(json.loads(line)["spans"] for line in query.out.splitlines()) == SPANS,
                    "the query has missed spans")
            row(f"p99 by {case}", query.cpu / report.cpu, "x the report", at_most=10)
            row(f"p99 by {case}: memory", query.mib, "MiB", at_most=512)


if __name__ == "__main__":
    main()
