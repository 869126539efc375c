#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""push.py BUILD: how fast ktrace push fills a ClickHouse server on loopback, and in what memory."""

import sys
from pathlib import Path

from query import record_spans
from recording import MILLION, run
from results import heading, require, row, trace_directory

sys.path.append(str(Path(__file__).resolve().parents[1] / "query"))

from clickhouse import cluster  # noqa: E402

TABLES = ["events", "spans", "requests", "stages"]


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    with trace_directory() as folder, cluster(1) as (server,):
        heading("ktrace push, to a server on the same machine")
        for spans in MILLION // 4, 2 * MILLION:
            trace, database = folder / f"{spans}.ktrace", f"spans{spans}"
            record_spans(build, trace, spans)
            push = run(build / "ktrace", "push", "--clickhouse", server.url, "--create",
                       "--database", database, trace)
            rows = sum(int(server.ask(f"SELECT count() FROM {database}.{table}")[0][0])
                       for table in TABLES)
            # A span is three rows, and every fourth is also a request of one stage.
            require(rows == 3 * spans + spans // 2, f"the server has {rows} rows")
            case = f"{rows / MILLION:g} M rows"
            row(case, rows / push.seconds / MILLION, "M rows/s", at_least=0.5)
            row(f"{case}: by push's own CPU time", rows / push.cpu / MILLION, "M rows/s")
            row(f"{case}: memory", push.mib, "MiB", at_most=128)


if __name__ == "__main__":
    main()
