#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: native suite=perfetto
"""What Perfetto's own trace processor makes of the exports. No import may count an error."""

import json
import os
import sys
from pathlib import Path

from processor import ask
from traces import BUILD, KERNEL, NASTY, START, Trace, extremes, ktrace, main, run, same

GUEST = Path(os.environ["KTRACE_TEST_SRC"], "selftests/guest/guest.py")
TOTALS = """SELECT category, name, count(*), sum(dur), max(dur) FROM slice
    WHERE dur > 0 AND coalesce(extract_arg(arg_set_id, 'debug.unfinished'),
                               extract_arg(arg_set_id, 'args.unfinished')) IS NULL GROUP BY 1, 2"""
STATES = """SELECT CASE WHEN state = 'Running' THEN 'running' WHEN state GLOB 'R*' THEN 'runnable'
                        ELSE 'sleeping' END, sum(min(ts + dur, {2}) - max(ts, {1}))
    FROM thread_state JOIN thread USING (utid)
    WHERE tid = {0} AND ts < {2} AND ts + dur > {1} GROUP BY 1"""


def export_and_report(*inputs):
    for format in "perfetto", "chrome":
        ktrace("export", "--format", format, "--force", "-o", format, *inputs)
    return json.loads(ktrace("report", "--format", "json", "--slowest", "1", *inputs).stdout)


def check_totals(format, report):
    totals = {(category, name): rest for category, name, *rest in ask(format, TOTALS)[0]}
    wanted = {(row["category"], row["name"]): row for row in report["spans"]}
    if format == "perfetto":
        wanted |= {("request", row["name"]): row for row in report["flows"] + report["requests"]}
    same({key: totals.get(key) for key in wanted},
         {key: [row["count"], row["total"], row["max"]] for key, row in wanted.items()})
    for layer in "guest", "kvm", "vmm", "halted", "preempted":
        same(sum(total for (category, name), (_, total, _) in totals.items()
                 if category == "vcpu" and name.split(":")[0] == layer),
             sum(row[layer] for row in report["vcpus"]))


def check_slowest(request):
    drawn, = ask("perfetto", f"""
        SELECT stage.ts - whole.ts, stage.dur FROM slice whole
        JOIN slice stage ON stage.parent_id = whole.id
        WHERE whole.category = 'request' AND whole.ts = {request['ts']}
            AND extract_arg(whole.arg_set_id, 'debug.number') = {request['number']} ORDER BY 1""")
    same(drawn, [(stage["offset"], stage["duration"]) for stage in request["stages"]
                 if stage["duration"]])


def test_a_real_vm():
    run(sys.executable, "-B", GUEST, "--build", BUILD, "--no-module", "--keep", ".", "--",
        BUILD / "ktrace", "record", "--vm", "-o", "/run/guest/share/vm.ktrace", "--",
        BUILD / "ktrace-sample-vmm", "-n", "20", "--delay", "worker", "--delay-ms", "2000")
    report = export_and_report("vm.ktrace")
    request, = report["slowest"]
    assert report["spans"] and report["flows"] and report["vcpus"]
    check_totals("perfetto", report)
    check_totals("chrome", report)
    check_slowest(request)

    stages = [(stage, request["ts"] + stage["offset"]) for stage in request["stages"]]
    states = ask("perfetto", *(STATES.format(stage["thread"]["tid"], ts, ts + stage["duration"])
                               for stage, ts in stages))
    same([dict(rows) for rows in states],
         [{state: stage[state] for state in ("running", "runnable", "sleeping") if stage[state]}
          for stage, _ in stages])

    _, path = ask("perfetto", "INCLUDE PERFETTO MODULE sched.thread_executing_span; SELECT 1", f"""
        SELECT thread.name FROM _thread_executing_span_critical_path(
            (SELECT utid FROM thread WHERE tid = {request['first']['tid']}),
            {request['ts']}, {request['total']}) JOIN thread USING (utid)
        GROUP BY 1 ORDER BY sum(dur) DESC LIMIT 1""")
    same(path, [("worker",)])

    # With one process, most switches are missing.
    export_and_report("-p", str(report["vcpus"][0]["pid"]), "vm.ktrace")
    assert ask("perfetto", "SELECT count(*) FROM sched")[0][0][0] > 20


def test_disk_requests_that_overlap():
    lines = []
    for n in range(30):
        lines += [(50 * n + offset, text) for offset, text in [
            (0, f"virtqueue_pop vq 0x10 elem {n + 1:#x} in_num 2 out_num 1"),
            (1, f"virtio_blk_handle_read vdev 0x20 req {n + 1:#x} sector {16 * n} nsectors 8"),
            (110 + n, f"virtio_blk_req_complete vdev 0x20 req {n + 1:#x} status 0")]]
    Path("qemu.log").write_text("".join(f"7@1.{us:06}:{text}\n" for us, text in sorted(lines)))
    report = export_and_report("qemu.log")
    same([row["count"] for row in report["requests"]], [30])
    check_totals("perfetto", report)
    check_slowest(report["slowest"][0])
    same(ask("perfetto", """
        SELECT track.name, extract_arg(arg_set_id, 'debug.sector'), depth FROM slice
        JOIN track ON track.id = track_id WHERE category = 'request' ORDER BY ts"""),
         [[("virtio-blk:read requests", 16 * n, 0) for n in range(30)]])


def test_states_wakers_and_a_gap():
    trace = Trace()
    for ts, state in enumerate([1, 2, 4, 0x80, 0x100, 0]):
        trace.switch(20 * ts, 21, 1, 11).switch(20 * ts + 10, 11, state, 21)
    trace.wake(12, 21, 11).wake(13, 21, 11, "sched_wakeup").wake(115, 21, 31, "sched_wakeup_new")
    trace.add(500, "lost", "", 7, source=KERNEL, tid=0).switch(600, 31, 1, 0)
    first, wakers, last = ask(
        trace.export("perfetto"),
        "SELECT state, dur FROM thread_state JOIN thread USING (utid) "
        "WHERE tid = 11 AND state != 'Running' ORDER BY ts",
        f"SELECT ts - {START}, woken.tid, waker.tid FROM thread_state "
        "JOIN thread woken USING (utid) JOIN thread waker ON waker.utid = waker_utid ORDER BY ts",
        "SELECT name, dur, end_state FROM sched JOIN thread USING (utid) "
        f"WHERE ts >= {START + 110} AND dur > 0 ORDER BY ts")
    same(first, [("S", 2), ("R", 8), ("D", 10), ("T", 10), ("I", 10), ("R+", 10), ("R", -1)])
    same(wakers, [(12, 11, 21), (115, 31, 21)])
    same(last, [("t21", 5, "N"), ("unknown", 485, "N")])


def test_odd_names_and_values():
    trace = extremes().span(1, 9, NASTY, {NASTY: NASTY}, category=NASTY, comm=NASTY[:15])
    trace.add(10, "flow_begin", NASTY, 1, {"number": 5}, instance=NASTY, tid=21)
    trace.add(5000, "flow_end", "done", 1, instance=NASTY, tid=21)
    trace.add(5001, "counter", "depth", 0, {"value": 3}).add(5002, "lost", "", 4)
    for format, durations in ("perfetto", [8, 4990, 4990]), ("chrome", [8]):
        same(ask(trace.export(format), "SELECT dur FROM slice WHERE dur > 0 ORDER BY ts",
                 "SELECT count(*) FROM flow"), [[(dur,) for dur in durations], [(1,)]])


main(globals())
