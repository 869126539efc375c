#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The formats that uftrace, babeltrace2 and QEMU's scripts read, and folded stacks."""

import re
import struct
from pathlib import Path

from traces import (ALL_BYTES, BUILD, KERNEL, NASTY, S64_MIN, START, U64_MAX, Trace, extremes,
                    ktrace, main, run, same)
from viewers import load_json, read_chrome, read_perfetto

SHOWN = 'a "b\\;\\n}\\x1b[2J\\xffé'


def uftrace(command, *options):
    done = run("uftrace", command, "--no-pager", "--color=no", "-d", "uftrace", *options)
    same(done.stderr, b"")
    return [line for line in done.stdout.decode().splitlines() if not line.startswith("#")]


def replay(*options):
    return uftrace("replay", "-f", "none", *options)


def calls():
    """By name: total and self time in us, and the number of calls."""
    rows = (re.fullmatch(r" *([\d.]+) us +([\d.]+) us +(\d+)  (.*)", line)
            for line in uftrace("report"))
    return {row[4]: (float(row[1]), float(row[2]), int(row[3])) for row in rows if row}


def babeltrace():
    done = run("babeltrace2", "--clock-cycles", "--no-delta", "ctf")
    return done.stdout.decode().splitlines(), done.stderr.decode()


def read_simpletrace():
    """Follows the format's description; the types come from the declarations, as in QEMU."""
    types, names, records = {}, {}, []
    for line in Path("simpletrace.trace-events").read_text().splitlines()[1:]:
        name, parameters = re.fullmatch(r'([A-Za-z_]\w*)\((.*)\) ".*', line, re.ASCII).groups()
        assert name not in types
        types[name] = [re.fullmatch(r"(u?int64_t |const char \*)([A-Za-z_]\w*)", one).groups()
                       for one in parameters.split(", ") if one != "void"]
        assert len({key for _, key in types[name]}) == len(types[name]) <= 10
    names[U64_MAX - 1], types["dropped"] = "dropped", [("uint64_t ", "count")]
    with open("simpletrace", "rb") as file:
        def take(layout):
            return struct.unpack("=" + layout, file.read(struct.calcsize("=" + layout)))

        same(take("QQQ"), (U64_MAX, 0xf2b177cb0aa429b4, 4))
        while file.peek(1):
            (kind, id), start = take("QQ"), file.tell() - 8
            if kind == 0:
                names[id] = file.read(take("I")[0]).decode()
                continue
            ts, length, pid = take("QII")
            args = {key: file.read(take("I")[0]) if "*" in sort else
                    take("Q" if sort[0] == "u" else "q")[0] for sort, key in types[names[id]]}
            same(file.tell() - start, length)
            records.append((ts - START, pid, names[id], args))
    return records


def test_uftrace_replays_calls_spans_and_events():
    trace = Trace().call(0, 9000, "main").call(1000, 3000, "ns::f(int)").call(4000, 5000, NASTY)
    trace.span(6000, 8000, "scope", {"n": 1}).add(7000, "print", "say", 0, {"n": 2}, format="n %d")
    trace.call(20_000, 21_000, "other", tid=21).add(30_000, "instant", "outside").export("uftrace")
    same(replay("--event-full"),
         ["main() {", "  ns::f(int);", f"  {SHOWN}();", "  blk:scope() {",
          "/* external-data: [11] blk:scope n=1 */", "    /* blk:say */",
          "/* external-data: [11] blk:say n 2 */", "  } /* blk:scope */", "} /* main */",
          "other();", "/* blk:outside */"])
    same(calls(), {"main": (9, 4, 1), "ns::f(int)": (2, 2, 1), SHOWN: (1, 1, 1),
                   "blk:scope": (2, 2, 1), "other": (1, 1, 1)})


def test_uftrace_counts_overlapping_spans_once():
    trace = Trace().span(0, 90_000, "first", end_tid=12)
    for n in range(20):
        trace.call(1000 + 4000 * n, 3000 + 4000 * n, "submit")
        trace.span(2000 + 4000 * n, 12_000 + 4000 * n, "io")
    # Enough to have the begin of "first" written out before it turns out not to nest.
    for n in range(5000):
        trace.call(80_000 + 2 * n, 80_001 + 2 * n, "poll", tid=13)
    trace.export("uftrace")
    same(calls(), {"blk:first": (90, 90, 1), "submit": (40, 40, 20), "blk:io": (200, 200, 20),
                   "poll": (5, 5, 5000)})


def test_uftrace_shows_loss_and_calls_cut_at_either_end():
    trace = Trace().call(10, 20, "leaf").call(None, 30, "caller").call(None, 40, "main")
    trace.add(50, "lost", "", 7).add(55, "lost", "", 2**32 + 5).call(60, None, "hung")
    trace.export("uftrace")
    lines = [line.strip() for line in replay() if "ktrace:lost" not in line]
    same(lines, ["main() {", "caller() {", "leaf();", "} /* caller */", "} /* main */",
                 "/* LOST 7 records!! */", "/* LOST some records!! */", "hung();"])


def test_uftrace_leaves_out_what_is_too_deep_and_says_so():
    trace = Trace()
    for n in range(1030):
        trace.call(n, 3000 - n, "f")
    done = ktrace("export", "--format", "uftrace", "-o", "uftrace", trace.save())
    assert b"6 deeper calls are left out" in done.stderr
    same(calls()["f"][2], 1024)


def test_uftrace_takes_every_byte_in_one_line():
    extremes().add(1, "instant", "numbers", 0, {"max": U64_MAX, "min": S64_MIN}).export("uftrace")
    lines = replay("--event-full")
    same(len(lines), 4)
    assert all(line.isprintable() for line in lines) and "xyz{|}~" in lines[1]
    same(lines[3], f"/* external-data: [11] blk:numbers max={U64_MAX} min={S64_MIN} */")


def test_ctf_keeps_every_byte_and_extreme_numbers():
    extremes().export("ctf")
    (line,), errors = babeltrace()
    shown = "".join(chr(byte) if 32 <= byte < 127 else repr(bytes([byte]))[2:-1]
                    for byte in ALL_BYTES)
    shown = re.sub(r"""([\\"'?])""", r"\\\1", shown)
    same((line, errors),
         (f'[{START:020}] blk:values: {{ pid = 10, tid = 11, cpu = 0, vcpu = -1, comm = "t11" }}, '
          f'{{ all = "{shown}", max = {U64_MAX}, min = {S64_MIN}, gpa = 0x{U64_MAX:X}, on = 1, '
          f'real = 0.1, null = "(null)", blob = "{ALL_BYTES.hex()}", nan = nan }}', ""))


def test_ctf_takes_any_name():
    names = ["event", "string", "vq->n", "vq.n", "vq_n_2", "1", "?", "_x", "x", "span", NASTY]
    trace = Trace().span(0, 5, NASTY, dict.fromkeys(names, 1), category=NASTY)
    trace.add(6, "print", "say", 0, {"n": 2}, format="n %d").add(7, "flow_step", "on", 255)
    trace.export("ctf")
    same([re.sub(r"^\S+ |\{ pid[^}]*\}, ", "", line) for line in babeltrace()[0]],
         [f"{SHOWN}:{SHOWN}_begin: {{ span = 1 }}, {{ event = 1, string = 1, vq_n = 1, "
          "vq_n_2 = 1, vq_n_2_2 = 1, n1 = 1, value = 1, x = 1, x_2 = 1, span = 1, a_b_2J = 1 }",
          f"{SHOWN}:{SHOWN}_end: {{ span = 1 }}, {{ }}", 'blk:say: { text = "n 2" }, { n = 2 }',
          "blk:on_flow_step: { flow = 0xFF }, { }"])


def test_ctf_reports_loss_and_spans_packets():
    trace = Trace().add(0, "lost", "", 3).add(5000, "lost", "", 2**40, source=KERNEL)
    for n in range(1, 3001):
        trace.add(2 * n, "instant", "tick", 0, {"n": n, "pad": "x" * 200})
    trace.export("ctf")
    lines, errors = babeltrace()
    same(re.findall(r"discarded (\d+) events", errors), ["3", str(2**40)])
    same(re.findall(r"\{ n = (\d+)", "".join(lines)), [str(n) for n in range(1, 3001)])


def test_simpletrace_keeps_every_byte_and_extreme_numbers():
    extremes().add(5, "lost", "", U64_MAX >> 1).export("simpletrace")
    same(read_simpletrace(),
         [(0, 10, "blk_values", {"all": ALL_BYTES, "max": U64_MAX, "min": S64_MIN, "gpa": U64_MAX,
                                 "on": 1, "real": b"0.1", "null": b"",
                                 "blob": ALL_BYTES.hex().encode(), "nan": b"NaN", "tid": 11}),
          (5, 10, "dropped", {"count": U64_MAX >> 1})])


def test_simpletrace_stays_within_qemus_rules():
    trace = Trace().span(0, 1, NASTY, {f"a{n}": n for n in range(12)}).kvm(2, "kvm_exit")
    trace.add(3, "instant", "x", 0, {"tid": 1}).add(4, "instant", "x", 0, {"s": "two"})
    trace.add(5, "instant", "bare", category="qemu")
    trace.add(6, "print", "say", 0, {"n": 2}, format="n %d").export("simpletrace")
    same([record[2:] for record in read_simpletrace()],
         [("blk_a_b_2J__begin", {f"a{n}": n for n in range(7)} |
           {"more": b"a7=7 a8=8 a9=9 a10=10 a11=11", "span": 1, "tid": 11}),
          ("blk_a_b_2J__end", {"span": 1, "tid": 11}), ("kvm_exit", {"tid": 11}),
          ("blk_x", {"tid": 1, "tid_2": 11}), ("blk_x_2", {"s": b"two", "tid": 11}), ("bare", {}),
          ("blk_say", {"n": 2, "text": b"n 2", "tid": 11})])
    lines = ktrace("dump", "--format", "json", "--events", "simpletrace.trace-events",
                   "simpletrace").stdout.splitlines()
    same([load_json(line)["text"] for line in lines[3:5]], ["tid=1 tid_2=11", "s=two tid=11"])


def test_uftrace_makes_no_file_for_each_of_very_many_overlapping_spans():
    trace = Trace()
    for n in range(1100):
        trace.span(10 * n, 50_000 + 10 * n, "io")
    done = ktrace("export", "--format", "uftrace", "-o", "uftrace", trace.save())
    assert b"75 spans overlap 1024 others" in done.stderr, done.stderr
    same(len(list(Path("uftrace").glob("[0-9]*.dat"))), 1025)


def test_folded_gives_each_stack_its_own_time():
    trace = Trace().call(0, 100, "main").call(10, 30, "f").call(40, 70, "f").span(45, 50, NASTY)
    trace.call(5, 12, "main", tid=21).span(200, 300, "io", end_tid=12).export("folded")
    same(sorted(Path("folded").read_text().splitlines()),
         ["blk:io 100", "main 57", "main;f 45", f"main;f;blk:{SHOWN.replace(';', ',')} 5"])
    trace.export("folded", "--since", "+35ns", "--until", "+150ns")
    same(Path("folded").read_text().splitlines()[0::2], ["f 25"])


def test_a_real_recording_in_every_format():
    ktrace("record", "-o", "real", "--", BUILD / "selftests/export/progs/calls", "50")

    def export(format):
        same(ktrace("export", "--format", format, "-o", format, "real").stderr, b"")
        return format

    for picture in read_perfetto(export("perfetto")), read_chrome(export("chrome")):
        same([(item[0], item[3]) for item in picture.drawn()],
             [("calls", name) for name in ("serve", "request", "copy_sector")] * 50)
        same([len(marks) for marks in picture.flows.values()], [2] * 50)
        same([[value for _, value in counts] for counts in picture.counts.values()],
             [list(range(0, 50, 2)), list(range(1, 50, 2))])
    export("uftrace")
    same(replay().count("    copy_sector() {"), 50)
    export("ctf")
    same(len(babeltrace()[0]), 500)
    export("simpletrace")
    same(len(read_simpletrace()), 500)
    same([line.split()[0] for line in Path(export("folded")).read_text().splitlines()],
         ["serve", "serve;Disk:request", "serve;Disk:request;copy_sector"])


main(globals())
