#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""ktrace query, and the exports that share its tables."""

import csv
import json
import os
import sqlite3
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "export"))

from traces import (KERNEL, NASTY, S64_MIN, START, U64_MAX, Trace, extremes, ktrace,  # noqa: E402
                    main, same)

TABLES = ["events", "spans", "requests", "stages", "vcpu_periods", "losses"]


def ask(sql, *options):
    lines = ktrace("query", "--format", "json", *options, sql, "in.ktrace").stdout.splitlines()
    return [tuple(json.loads(line).values()) for line in lines]


def reads():
    trace = Trace()
    for n in range(1, 101):
        at = n * 100_000
        trace.add(at, "flow_begin", "submit", 7, {"n": n}, instance="vm1")
        trace.span(at + 10, at + 10 + n * 100, "read", {"queue": n % 2}, instance="vm1")
        trace.span(at + 20, at + 50, "copy", instance="vm1")
        trace.add(at + 20_000, "flow_step", "served", 7, instance="vm1")
        trace.add(at + 30_000 + n, "flow_end", "done", 7, instance="vm1")
    return trace.add(20_000_000, "lost", "lost", 5, instance="vm1").save()


def test_spans():
    reads()
    same(ask("SELECT args ->> 'queue' AS queue, count(*), percentile(duration, 99) "
             "FROM spans WHERE name = 'read' GROUP BY queue"), [(0, 50, 10000), (1, 50, 9900)])
    same(ask("SELECT DISTINCT a.name, a.duration - a.self FROM spans a "
             "JOIN spans b ON b.parent = a.id"), [("read", 30)])
    same(ask("SELECT count(*) FROM EVENTS"), [(700,)])
    same(ask("SELECT count(*) FROM spans JOIN events USING (ts)"), [(200,)])
    same(ask("SELECT count(*) FROM spans, json_each(args)"), [(100,)])
    same(ask("SELECT count, instance FROM losses"), [(5, "vm1")])


def test_requests_equal_the_reports():
    report = json.loads(ktrace("report", "--format", "json", "--slowest", "5", reads()).stdout)
    same(ask("SELECT ts, duration, number, instance, kind, name, cause FROM requests "
             "ORDER BY duration DESC LIMIT 5"),
         [(r["ts"], r["total"], r["number"], r["instance"], r["kind"], r["name"],
           r["cause"]["kind"]) for r in report["slowest"]])
    same(ask("SELECT count(*), count(DISTINCT id) FROM requests"), [(100, 100)])
    same(ask("SELECT position, name, ts, duration FROM stages WHERE request = 1"),
         [(1, "submit -> served", START + 100_000, 20_000),
          (2, "served -> done", START + 120_000, 10_001)])


def test_each_vm_has_its_own_kind_of_request():
    trace = Trace()
    for n in range(3):
        at = n * 100_000
        trace.add(at, "flow_begin", "submit", 7, instance="flows")
        trace.add(at + 100, "flow_end", "done", 7, instance="flows")
        trace.span(at + 200, at + 9200, "read", instance="flows")
        trace.span(at, at + 1000 + n, "read", tid=21, instance="spans")
        trace.disk_read(at, at + 500, 8, tid=31)
        trace.span(at, at + 8000, "read", tid=41, comm="back end")
    trace.save()
    sql = "SELECT instance, kind, count(*), max(duration) FROM requests GROUP BY 1, 2"
    rows = ask(sql)
    same(rows, [("flows", "flow", 3, 100), ("spans", "span", 3, 1002),
                ("vm-30", "virtio-blk", 3, 500)])
    for row in rows:
        same(ask(sql, "--instance", row[0]), [row])
    for count in 1, 20:
        report = ktrace("report", "--format", "json", "--slowest", str(count), "in.ktrace").stdout
        same([(row["instance"], row["total"]) for row in json.loads(report)["slowest"]],
             ask(f"SELECT instance, duration FROM requests ORDER BY 2 DESC LIMIT {count}"))
    page = ktrace("report", "--format", "html", "in.ktrace").stdout.decode()
    points = json.JSONDecoder().raw_decode(page.partition('"points":')[2])[0]
    same(sum(point[2] for point in points), 9)
    trace.span(0, 300_000, "main", tid=51, instance="once").save()
    same(ask(sql), rows)


def test_the_user_says_what_a_request_is():
    reads()
    sql = "SELECT kind, count(*), max(duration) FROM requests"
    same(ask(sql, "--request", "read"), [("span", 100, 10_000)])
    same(ask(sql, "--from", "submit", "--to", "served"), [("pair", 100, 20_000)])
    ktrace("query", "--from", "submit", sql, "in.ktrace", status=2)


def test_a_stage_names_who_had_the_cpu():
    trace = Trace().switch(0, 21, 1, 11).add(10, "flow_begin", "submit", 7)
    trace.switch(20, 11, 0, 21).switch(9000, 21, 1, 11).add(9010, "flow_end", "done", 7).save()
    same(ask("SELECT cause, tid, comm, holder, device FROM stages"),
         [("cpu_wait", 11, "t11", "t21", "")])


def test_one_vm_keeps_its_causes_and_nothing_of_the_others():
    trace = Trace().switch(0, 21, 1, 11).add(10, "flow_begin", "submit", 7, instance="vm1")
    trace.switch(20, 11, 0, 31).switch(30, 31, 1, 21).add(40, "instant", "hog", tid=21)
    trace.add(50, "lost", "", 3, tid=21).switch(8000, 21, 1, 41).switch(9000, 41, 1, 11)
    trace.add(9010, "flow_end", "done", 7, instance="vm1")
    sql = """SELECT cause, holder, (SELECT count(*) FROM events WHERE name = 'hog'),
             (SELECT count(*) FROM losses) FROM stages"""
    stored = sqlite3.connect(trace.export("sqlite", "--instance", "vm1")).execute(sql).fetchall()
    same([stored, ask(sql, "--instance", "vm1")], [[("cpu_wait", "t21", 0, 0)]] * 2)


def test_a_vm_without_a_name_has_one_name_in_all_its_rows():
    trace = Trace().switch(0, 31, 1, 21).add(10, "flow_begin", "submit", 7, tid=21, comm="vmm")
    trace.switch(20, 21, 0, 11).kvm(30, "kvm_entry").kvm(40, "kvm_exit", {"exit_reason": 1})
    trace.switch(9000, 11, 1, 21).add(9010, "flow_end", "done", 7, tid=21)
    trace.span(9020, 9030, "read", tid=21).add(9040, "lost", "", 3, tid=21)
    trace.add(9900, "instant", "late", source=KERNEL, tid=10, comm="qemu").save()
    same(ask("SELECT DISTINCT pid, instance FROM events ORDER BY 1"),
         [(10, "qemu-10"), (20, "vmm-20"), (30, "")])
    for table in "spans", "requests", "losses":
        same(ask(f"SELECT instance FROM {table}"), [("vmm-20",)])
    same(ask("SELECT DISTINCT instance FROM vcpu_periods"), [("qemu-10",)])
    same(ask("SELECT holder_instance FROM stages"), [("qemu-10",)])
    Trace().disk_read(0, 100, 8).disk_read(200, 300, 8, tid=21).save()
    same(ask("SELECT DISTINCT instance FROM requests JOIN events USING (instance) ORDER BY 1"),
         [("vm-10",), ("vm-20",)])


def test_all_threads_of_a_log_are_one_instance():
    Path("in.ktrace").write_text("7@1.000001:take 1\n8@1.000002:take 2\n")
    for options in [], ["--instance", "qemu-7"]:
        same(ask("SELECT instance FROM events", *options), [("qemu-7",)] * 2)


def test_long_and_missing_text_keeps_its_row():
    trace = Trace()
    for n in range(150):
        trace.add(n, "instant", f"e{n}", 0, {"a": "\1" * 3000 * (n % 3)},
                  format="%.1s" * (n % 2))
    trace.save()
    same(ask("SELECT name, text IS NULL, length(args ->> 'a') FROM events"),
         [(f"e{n}", 1 - n % 2, 3000 * (n % 3)) for n in range(150)])


def test_percentile():
    Trace().add(0, "instant", "a").save()
    numbers = "WITH n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n WHERE x < 1000) "
    same(ask(numbers + "SELECT percentile(x, 0), percentile(x, 99.9), percentile(-x, 100), "
             "percentile(x / -4.0, 50), percentile(x + (1 << 62), 50), percentile(NULL, 1) FROM n"),
         [(1, 999, -1, -125.25, 2**62 + 500, None)])
    assert b"0 to 100" in ktrace("query", "SELECT percentile(1, 101)", "in.ktrace", status=1).stderr


def test_formats_and_help():
    sql = "SELECT name, max(duration) AS longest FROM spans GROUP BY 1"
    same(ktrace("query", sql, reads()).stdout, b"name  longest\ncopy       30\nread    10000\n")
    same(ktrace("query", "--format", "csv", sql, "in.ktrace").stdout,
         b'name,longest\n"copy",30\n"read",10000\n')
    listing = ktrace("query").stdout.decode()
    assert all(f"  {table} " in listing for table in TABLES), listing


def test_mistakes_and_writes_are_refused():
    reads()
    error = ktrace("query", "SELECT ts,\n nmae FROM spans", "in.ktrace", status=2).stderr
    assert b"line 2, column 2: no such column: nmae" in error, error
    for sql in ["ATTACH 'new' AS new", "VACUUM INTO 'new'", "DELETE FROM spans", "",
                "SELECT load_extension('new')", "PRAGMA journal_mode", "SELECT 1; SELECT 2"]:
        ktrace("query", sql, "in.ktrace", status=2)
    same(os.listdir(), ["in.ktrace"])


def test_exports_hold_the_same_rows():
    ktrace("export", "--format", "sqlite", "-o", "db", reads())
    ktrace("export", "--format", "csv", "-o", "csv", "in.ktrace")
    for table in TABLES:
        rows = ask(f"SELECT * FROM {table}")
        same(sqlite3.connect("db").execute(f"SELECT * FROM {table}").fetchall(), rows)
        same(list(csv.reader(Path(f"csv/{table}.csv").open()))[1:],
             [["" if cell is None else str(cell) for cell in row] for row in rows])
    ktrace("export", "--format", "sqlite", "-o", "-", "in.ktrace", status=1)


def test_exports_take_the_users_requests():
    reads()
    for kind, *options in (["span", "--request", "read"],
                           ["pair", "--from", "submit", "--to", "served"]):
        for format in "sqlite", "csv":
            ktrace("export", "--format", format, "--force", "-o", format, *options, "in.ktrace")
        same(sqlite3.connect("sqlite").execute("SELECT * FROM requests").fetchall(),
             ask("SELECT * FROM requests", *options))
        same([row["kind"] for row in csv.DictReader(Path("csv/requests.csv").open())], [kind] * 100)
        ktrace("export", "--format", "ctf", "-o", "ctf", *options, "in.ktrace", status=2)


def test_text_stays_text_and_numbers_exact():
    trace = extremes()
    for ts, name in enumerate(["=1+1", " @a", "-2", "\t=1", NASTY], 1):
        trace.add(ts, "instant", name)
    rows = list(csv.DictReader(Path(trace.export("csv"), "events.csv").open(encoding="utf-8")))
    same([row["name"] for row in rows[1:]],
         ["'=1+1", "' @a", "'-2", "\\t=1", 'a "b\\;\\n}\\x1b[2J\\xff\xe9'])
    stored = sqlite3.connect(trace.export("sqlite")).execute("SELECT args, name FROM events")
    first, second, *_ = stored.fetchall()
    same(second[1], "=1+1")
    for args in map(json.loads, [rows[0]["args"], first[0]]):
        same((args["max"], args["min"]), (U64_MAX, S64_MIN))
    assert b"\x1b" not in ktrace("query", "SELECT * FROM events", "in.ktrace").stdout


main(globals())
