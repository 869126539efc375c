#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""What a viewer draws of perfetto and chrome exports. Each case checks both."""

import random
from pathlib import Path

from traces import (ALL_BYTES, ASYNC, GUEST, KERNEL, NASTY, S64_MIN, START, U64_MAX, Trace,
                    extremes, main, same)
from viewers import NO_PID, pictures, read_as_tracy, read_perfetto


def expect(trace, slices, *options):
    both = pictures(trace, *options)
    for picture in both:
        same(picture.drawn(), slices)
    return both


def test_nested_spans_stay_on_their_thread():
    trace = Trace().span(0, 100, "outer", {"n": 1}, end_args={"n": 2, "status": -5})
    trace.call(10, 20, "f").span(30, 40, "other", tid=21, instance="vm1")
    for picture in expect(trace, [("t11", 0, 100, "outer"), ("t11", 10, 20, "f"),
                                  ("t21", 30, 40, "other")]):
        same(picture.slices[0][4], {"n": 1, "n#2": 2, "status": -5})
        same(picture.processes, {10: "t11", 20: "t21 (vm1)"})


def test_times_of_every_magnitude_are_exact():
    times = [digits * 10**power + 1 for power in range(1, 15) for digits in (1, 5, 9)]
    trace = Trace().add(0, "instant", "start")
    for ts in times:
        trace.span(10 * ts, 11 * ts, "io")
    expect(trace, [("t11", 10 * ts, 11 * ts, "io") for ts in times])


def test_touching_slices_survive_tracys_arithmetic():
    chance, trace, wanted = random.Random(1), Trace(), []
    for power in range(3, 15):
        ts = 10**power + (wanted[-1][1] if wanted else 0)
        for n in range(200):
            wanted.append((ts, ts := ts + chance.randrange(1, 10**(1 + n % 8)), f"s{n % 3}"))
            trace.span(*wanted[-1])
    same(read_as_tracy(trace.export("chrome")), wanted)


def test_a_child_that_ties_with_its_parent_stays_its_child():
    trace = Trace().add(0, "begin", "outer", 1).span(0, 10, "inner").add(50, "end", "outer", 1)
    expect(trace, [("t11", 0, 50, "outer"), ("t11", 1, 10, "inner")])


def test_overlapping_spans_get_as_few_lanes_as_they_need():
    trace = Trace()
    for n in range(30):
        trace.span(10 * n, 10 * n + 25, "io", flags=ASYNC)
    for picture in expect(trace, [("io", 10 * n, 10 * n + 25, "io") for n in range(30)]):
        same(len({item[0] for item in picture.slices}), 3)


def test_a_span_that_outlives_its_scope_leaves_the_thread():
    trace = Trace().span(0, 20, "submit").span(10, 100, "io", end_tid=12)
    trace.span(90, 110, "complete", tid=12)
    for picture in expect(trace, [("t11", 0, 20, "submit"), ("io", 10, 100, "io"),
                                  ("t12", 90, 110, "complete")]):
        same(picture.slices[1][4], {"begin_tid": 11, "end_tid": 12})


def test_a_span_that_ends_inside_a_call_leaves_the_thread():
    expect(Trace().span(0, 20, "io").call(10, 30, "f"), [("io", 0, 20, "io"), ("t11", 10, 30, "f")])


def test_any_tangle_of_spans_keeps_its_times():
    chance, trace, wanted = random.Random(1), Trace(), []
    times = chance.sample(range(0, 100_000, 10), 3000)
    times.sort(key=lambda ts: ts + chance.randrange(600))
    for n in range(0, len(times), 2):
        began, ended = sorted(times[n:n + 2])
        tid, name = chance.choice([11, 12]), f"s{chance.randrange(400)}"
        trace.span(began, ended, name, tid=tid, end_tid=chance.choice([tid] * 9 + [13]))
        wanted.append((began, ended, name))
    for picture in pictures(trace):
        same([item[1:] for item in picture.drawn()], sorted(wanted))


def test_unfinished_spans_reach_the_end():
    trace = Trace().span(0, None, "hung").call(5, 30, "jumper").call(10, None, "left")
    trace.add(50, "instant", "last")
    for picture in expect(trace, [("t11", 0, 50, "hung"), ("t11", 5, 30, "jumper"),
                                  ("t11", 10, 30, "left")]):
        same([item[4] for item in picture.slices], [{"unfinished": True}, {}, {"unfinished": True}])


def test_ends_without_begins():
    trace = Trace().call(10, 20, "leaf").call(None, 30, "caller").call(None, 40, "main")
    trace.span(None, 50, "io", end_args={"status": 3})
    for picture in expect(trace, [("t11", 8, 40, "main"), ("t11", 9, 30, "caller"),
                                  ("t11", 10, 20, "leaf")]):
        same(picture.slices[0][4], {"unbegun": True})
        same(picture.marked(), [("t11", 50, "io", {"status": 3, "unbegun": True})])


def test_a_window_cuts_spans_at_its_edges():
    trace = Trace().span(0, 1500, "io").call(5, 1600, "main").call(1000, 1100, "f")
    trace.span(1700, 5000, "late").add(1900, "instant", "last").span(6000, 7000, "outside")
    expect(trace, [("t11", 999, 1600, "main"), ("io", 1000, 1500, "io"), ("t11", 1000, 1100, "f"),
                   ("t11", 1700, 1900, "late")], "--since", "+1us", "--until", f"{START + 2000}ns")


def test_counters_have_a_track_for_each_key_and_process():
    trace = Trace()
    for ts, (key, value) in enumerate([(0, 1), (1, S64_MIN), (0, 2), ("rx", 0.5)]):
        trace.add(ts, "counter", "depth", 0, {"value": value, "key": key})
    trace.add(5, "counter", "depth", 0, {"value": 2**63, "key": 0}, tid=21)
    trace.add(6, "counter", "on", 0, {"value": True})
    trace.add(7, "counter", "ratio", 0, {"value": float("nan")})
    for picture in pictures(trace):
        same({key: [(ts, float(value)) for ts, value in counts]
              for key, counts in picture.counts.items()},
             {(10, "blk:depth[0]"): [(0, 1), (2, 2)], (10, "blk:depth[1]"): [(1, S64_MIN)],
              (10, "blk:depth[rx]"): [(3, 0.5)], (20, "blk:depth[0]"): [(5, 2**63)],
              (10, "blk:on"): [(6, 1)]})
        same(picture.marked(), [("t11", 7, "ratio", {"value": "NaN"})])


def expect_flows(marks, flows):
    trace = Trace()
    for ts, phase, tid in marks:
        trace.add(ts, f"flow_{phase}", phase, U64_MAX, tid=tid, instance="vm" if tid < 30 else "")
    for picture in pictures(trace):
        same(sorted(picture.flows.values()), flows)
        same([(ts, args) for _, ts, _, args in picture.marks],
             [(ts, {"flow": hex(U64_MAX)}) for ts, _, _ in marks])


def test_flows_link_within_an_instance_and_not_across_uses_of_an_id():
    expect_flows([(0, "end", 11), (10_000, "begin", 11), (11_000, "begin", 31),
                  (12_000, "begin", 41), (20_000, "step", 21), (30_000, "end", 12),
                  (31_000, "end", 32), (40_000, "begin", 11), (50_000, "begin", 11),
                  (60_000, "end", 21)],
                 [[10_000, 20_000, 30_000], [11_000, 31_000], [12_000], [40_000], [50_000, 60_000]])


def test_flows_survive_an_effect_stamped_before_its_cause():
    expect_flows([(0, "step", 12), (100, "begin", 11), (9000, "begin", 11), (9100, "end", 12),
                  (20_000, "end", 12)], [[0, 100, 9100], [9000, 20_000]])


def test_perfetto_draws_a_flow_with_its_stages():
    trace = Trace().add(0, "flow_begin", "submit", 7, {"n": 3}, instance="vm1")
    trace.add(2000, "flow_step", "served", 7, tid=12, instance="vm1")
    trace.add(5000, "flow_end", "done", 7, instance="vm1")
    picture = read_perfetto(trace.export("perfetto"))
    same([item[1:] for item in picture.requests], [
        (0, 2000, "submit -> served", {"cause": "unknown", "thread": "t12", "tid": 12}),
        (2000, 5000, "served -> done", {"cause": "unknown", "thread": "t11", "tid": 11}),
        (0, 5000, "submit", {"n": 3, "number": 1})])
    same({picture.tracks[item[0]] for item in picture.requests},
         {(NO_PID, "blk:submit requests of vm1")})


def test_vcpus_and_guests_have_tracks_of_their_own():
    io = {"exit_reason": 123, "reason_name": "io"}
    trace = Trace().kvm(0, "kvm_entry").kvm(100, "kvm_exit", io).kvm(110, "kvm_pio", {"port": 1})
    trace.kvm(120, "kvm_userspace_exit", {"reason": 2, "errno": 0}).span(130, 140, "port_out")
    trace.kvm(200, "kvm_entry").kvm(300, "kvm_exit", {"exit_reason": 120, "reason_name": "hlt"})
    trace.kvm(400, "kvm_entry").kvm(5, "kvm_entry", vcpu=1).kvm(50, "kvm_exit", io, vcpu=1)
    trace.call(90, 210, "outb", source=GUEST, vcpu=0, comm="init")
    for picture in expect(trace, [
            ("vCPU 0", 0, 100, "guest"), ("vCPU 1", 5, 50, "guest"), ("vCPU 1", 50, 400, "kvm: io"),
            ("guest init 11", 90, 210, "outb"), ("vCPU 0", 100, 120, "kvm: io"),
            ("vCPU 0", 120, 200, "vmm: io"), ("t11", 130, 140, "port_out"),
            ("vCPU 0", 200, 300, "guest"), ("vCPU 0", 300, 400, "halted")]):
        same({picture.tracks[item[0]][0] for item in picture.slices}, {10})
        assert ("t11", 100, "kvm_exit", io) in picture.marked()


def test_a_process_has_its_name_from_after_exec():
    trace = Trace().add(0, "instant", "host_clock", category="ktrace", source=KERNEL, tid=0)
    for ts, comm in enumerate(["sh", "ls"]):
        trace.add(ts, "instant", "tick", source=KERNEL, tid=10, comm=comm)
        trace.add(ts, "instant", "tick", source=KERNEL, tid=20, comm=comm)
    trace.add(5, "instant", "kick", tid=20, comm="vmm")
    trace.add(6, "instant", "tick", source=KERNEL, tid=20, comm="main loop")
    for picture in pictures(trace):
        same(picture.processes, {10: "ls", 20: "vmm"})
        same(sorted(picture.tracks.values()), [(10, "ls"), (20, "main loop")])


def test_loss_shows_and_breaks_a_vcpu_track():
    trace = Trace().kvm(0, "kvm_entry").kvm(10, "kvm_pio", {"port": 1}, vcpu=1)
    trace.add(50, "lost", "", 7, source=KERNEL, tid=0).add(60, "lost", "", 2**40)
    trace.kvm(900, "kvm_exit", {"exit_reason": 1})
    for picture in expect(trace, [("vCPU 0", 0, 10, "guest")]):
        same([(picture.tracks[track], args["count"]) for track, _, name, args in picture.marks
              if name == "lost"], [((NO_PID, "lost events"), 7), ((10, "lost events"), 2**40)])


def test_every_byte_and_extreme_numbers():
    perfetto, chrome = (picture.marks[0][3] for picture in pictures(extremes()))
    high = "".join(f"\\x{byte:02x}" for byte in ALL_BYTES[128:])
    low = ALL_BYTES[:128].decode()
    wanted = {"max": U64_MAX, "min": S64_MIN, "gpa": hex(U64_MAX), "on": True, "real": 0.1,
              "blob": ALL_BYTES.hex(), "nan": "NaN"}
    same(chrome, wanted | {"all": low + high, "null": None})
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in low)
    same(perfetto, wanted | {"all": shown + high, "null": "(null)"})


def test_names_and_messages_stay_text():
    trace = Trace().add(0, "print", NASTY, 0, {NASTY: 5, "text": "x" * 300}, category=NASTY,
                        comm=NASTY[:15], format="%d\n%.2s")
    perfetto, chrome = (picture.marks[0][2:] for picture in pictures(trace))
    name = 'a "b\\;\n}\x1b[2J\\xffé'
    same(chrome, (name, {name: 5, "text": "x" * 300, "text#2": "5\nxx"}))
    name = 'a "b\\;\\n}\\x1b[2J\\xffé'
    same(perfetto, (name, {name: 5, "text": "x" * 300, "text#2": "5\\nxx"}))
    assert b"\x1b" not in Path("chrome").read_bytes()


main(globals())
