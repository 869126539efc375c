#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: native
"""Traces from inside a VM, and the options that choose one VM, some values or some dates."""

import random
import re
import struct
import subprocess
import sys
from datetime import datetime, timezone

sys.dont_write_bytecode = True

from checks import BUILD, case, dump, ktrace, pick, run_cases, same, save  # noqa: E402
from samples import KERNEL, LOG, trace_dat  # noqa: E402

SECOND = 10**9
THREAD = 0x10000


def issue_times(seed, count=400):
    chance = random.Random(seed)
    return [100 * SECOND + 2000000 * n + chance.randrange(1500000) for n in range(count)]


def host(issues, pid=10, tsc_offset=None):
    """A VMM whose vCPU, thread pid + 1, rings 2 us after each issue and is answered in 100 us."""
    vcpu, start = pid + 1, 99 * SECOND
    records = [(start, 1, "task:task_newtask", [pid, b"vmm", 0]),
               (start, pid, "task:task_newtask", [pid + 2, b"io", THREAD]),
               (start, pid, "task:task_newtask", [vcpu, b"vcpu", THREAD]),
               (start, pid, "sched:sched_waking", [vcpu])]
    if tsc_offset is not None:
        records += [(start, 0, "ktrace:host_clock", [2 * start, 2 * SECOND]),
                    (start, vcpu, "kvm:kvm_write_tsc_offset", [0, tsc_offset % 2**64])]
    records.append((start, vcpu, "kvm:kvm_entry", [0]))
    for time in issues:
        records += [(time + 2000, vcpu, "kvm:kvm_exit", [0, 2, 0, 0]),
                    (time + 3000, vcpu, "kvm:kvm_mmio", [2]),
                    (time + 90000, pid + 2, "kvm:kvm_msi_set_irq", [37]),
                    (time + 100000, vcpu, "kvm:kvm_inj_virq", [37]),
                    (time + 101000, vcpu, "kvm:kvm_entry", [0])]
    return records


def guest(issues, own_time):
    """Its thread 11 has the number of the host's vCPU thread."""
    return [(own_time(time + delay), 11, f"block:block_rq_{name}", [1, 8 * n])
            for n, time in enumerate(issues)
            for delay, name in ((0, "issue"), (103000, "complete"))]


def worst_error(events, issues):
    found = [event["ts"] for event in events if event["name"] == "block_rq_issue"]
    return max(abs(got - true) for got, true in zip(found, issues, strict=True))


@case
def a_guest_is_aligned_by_the_tsc_offset_and_keeps_its_own_threads():
    issues, offset = issue_times(1), -150 * SECOND
    save("host", trace_dat([host(issues, tsc_offset=offset)]))
    save("guest", trace_dat([guest(issues, lambda time: 2 * time + offset)], "x86-tsc"))
    events = dump("host", "--guest-trace", "guest")
    same(worst_error(events, issues), 0)
    first = next(event for event in events if event["source"] == "guest")
    same(pick([first], "category", "pid", "tid", "comm", "vcpu", "instance"),
         [("block", 11, 11, "", 0, "vmm-10")])
    ktrace("merge", "-q", "-o", "all", "host", "--guest-trace", "guest")
    same(dump("all"), events)
    dump("host", "guest", status=1, says="guest: .*--guest-trace")


@case
def a_drifting_guest_is_aligned_by_its_requests_within_the_stated_error():
    issues = issue_times(2)
    save("host", trace_dat([host(issue_times(3), 20), host(issues, 10)]))
    save("guest", trace_dat([guest(issues, lambda time: time + time // 10000 - 93 * SECOND)],
                            "local"))
    events = dump("host", "--guest-trace", "guest", says=r"guest: aligned .* within 2\.\d us")
    assert worst_error(events, issues) < 2000
    same({event["instance"] for event in events if event["source"] == "guest"}, {"vmm-10"})


@case
def requests_that_fit_nowhere_or_everywhere_align_nothing():
    regular = [100 * SECOND + 500000 * n for n in range(400)]
    for ours, theirs in ((issue_times(4), issue_times(5)), (regular[100:200], regular)):
        save("host", trace_dat([host(theirs)]))
        save("guest", trace_dat([guest(ours, lambda time: time - SECOND)], "local"))
        dump("host", "--guest-trace", "guest", status=1, says="--clock-offset guest=NS")
    events = dump("host", "--guest-trace", "guest", "--clock-offset", f"guest={-SECOND}")
    same(worst_error(events, ours), 0)


@case
def the_requests_tell_which_of_two_vms_ran_the_guest():
    issues = issue_times(6)
    save("host", trace_dat([host(issue_times(7), 20, -SECOND), host(issues, 10, -2 * SECOND)]))
    save("guest", trace_dat([guest(issues, lambda time: 2 * time - 2 * SECOND)], "x86-tsc"))
    same(worst_error(dump("host", "--guest-trace", "guest"), issues), 0)
    dump("host", "--guest-pid", 5, "--guest-trace", "guest", status=1, says="--guest-pid .* 10")


@case
def an_agents_file_is_recognised():
    issues, trace_id = issue_times(8, 5), struct.pack("<Q", 77)
    shift = struct.pack("<QIIIQqQQ", 1, 0, 1, 1, 0, 7 * SECOND, 1, 0)
    save("guest", trace_dat([guest(issues, lambda time: time - 7 * SECOND)],
                            options=[(11, trace_id), (12, shift)]))
    save("host", trace_dat([host(issues)],
                           options=[(13, b"shop\0" + trace_id + struct.pack("<III", 1, 0, 11))]))
    events = [event for event in dump("host", "guest") if event["source"] == "guest"]
    same((worst_error(events, issues), set(pick(events, "instance"))), (0, {"shop"}))


@case
def a_log_is_aligned_by_its_doorbells_and_interrupts():
    issues, ahead = issue_times(9), 1700000000 * SECOND
    lines = [f"12@{(time + delay + ahead) // SECOND}.{(time + delay) % SECOND // 1000:06}:{name}\n"
             for time in issues
             for delay, name in ((9000, "virtio_queue_notify"), (87000, "virtio_notify_irqfd"))]
    events = dump(save("host", trace_dat([host(issues)])), save("log", "".join(lines).encode()),
                  says="log: aligned")
    order = ["kvm_mmio", "virtio_queue_notify", "virtio_notify_irqfd", "kvm_msi_set_irq"]
    same([name for name in pick(events, "name") if name in order], order * len(issues))
    save("host", trace_dat([host(issues)], "local"))
    again = dump("host", "log", "--realtime-offset", ahead, says="aligned.*offset is ignored")
    same(pick(again, "ts", "name"), pick(events, "ts", "name"))


@case
def another_machines_trace_and_an_unused_offset_get_warnings():
    def switches(tid, start):
        return [(start + 100 * n, tid, "sched:sched_switch", [tid, 0, tid]) for n in range(40)]

    save("a", trace_dat([switches(5, 1000)]))
    dump("a", save("b", trace_dat([switches(5, 1001)])), says=r"\A[^\n]*may count twice[^\n]*\n\Z")
    dump("a", save("b", trace_dat([switches(6, 1001)])), says="two machines.*--guest-trace")
    dump("a", "--clock-offset", "boot=1", says="'boot' is ignored")


@case
def one_vm_keeps_what_others_write_about_it():
    wanted = [(10, 0, "sched:sched_waking", [11]), (20, 7, "sched:sched_switch", [7, 1, 8]),
              (30, 8, "sched:sched_switch", [8, 1, 11]), (40, 11, "block:block_rq_issue", [1, 64]),
              (50, 11, "sched:sched_switch", [11, 1, 7]),
              (60, 7, "block:block_rq_complete", [1, 64])]
    others = [(15, 0, "sched:sched_waking", [8]), (55, 7, "sched:sched_switch", [7, 1, 8]),
              (65, 8, "block:block_rq_complete", [2, 64]), (70, 8, "kvm:kvm_entry", [0])]
    threads = [(1, 1, "task:task_newtask", [10, b"vmm", 0]),
               (2, 10, "task:task_newtask", [11, b"vcpu", THREAD])]
    save("a", trace_dat([sorted(threads + wanted + others)]))
    for option in (["--instance", "vmm-10"], ["-p", 10]):
        same(pick(dump("a", *option), "ts"), [2] + [record[0] for record in wanted])
    same(dump("a", "--instance", "vm", says="no event is of the instance 'vm'"), [])


@case
def values_choose_events_and_whole_spans_and_flows():
    lines = ['1 B Enter: io - (queue: 3)(op: "read8")', '2 B Enter: io - (queue: 4)(op: "write")',
             "7 B FlowBegin: r - (queue: 3)", "8 B FlowBegin: r - (queue: -1)",
             "2 B Exit: io - (queue: 3)", "1 B Exit: io", "7 B FlowEnd: r", "8 B FlowEnd: r",
             "7 B FlowStep: r", "B Event: big - (size: 18446744073709551615)(load: 0.1)"]
    save("a", trace_dat([[(n, 10, "ftrace:print", [0, line.encode()])
                          for n, line in enumerate(lines)]]))
    for where, expected in {
        "queue == 3": [0, 2, 5, 6, 8], 'queue>=3&&op~"read*"': [0, 5], "queue < 0": [3, 7],
        "op == 'write' || queue == 3 && op != 'read8'": [1, 4], "load == 0.1": [9],
        "(op == 'write' || queue == 3) && queue != 4 && tid == 10": [0, 2, 5, 6, 8],
        "size > 0xfffffffffffffffe": [9], 'queue == "3"': [],
    }.items():
        same(pick(dump("a", "--where", where), "ts"), expected)
    for where, says in {"queue = 3": "one of ==.* before '= 3'", "(a == 1": "bracket at the end",
                        "op == read": "in quotes", "a == 1 b": "&& or", "": "name"}.items():
        dump("a", "--where", where, status=2, says=says)
    dump("a", "--where", "queu == 3", says="field called 'queu'")
    only_one = r"\A[^\n]*'blk:\*' matches no event[^\n]*\n\Z"
    same(len(dump("a", "-e", "B:big,blk:*", says=only_one)), 1)


@case
def dates_choose_a_window():
    save("log", LOG)
    local = datetime.fromtimestamp(1000, timezone.utc).astimezone().strftime("%Y-%m-%d %H:%M:%S")
    for since in ("1970-01-01T00:16:40.0002Z", "1970-01-01 02:16:40.0002 +02:00", local + ".0002"):
        same(pick(dump("log", "--since", since, "--until", "1970-01-01T00:16:40.0003Z"), "name"),
             ["blk_read", "guest_load_exec"])
    dump("log", "--since", "2026-02-30", status=2, says="--since takes")
    dump("log", "--since", "2026-02-02", "--until", "2026-02-01", status=2, says="earlier")
    dump(save("a", trace_dat(KERNEL)), "--since", "2026-02-01", status=1, says="no wall-clock")


@case
def a_bare_command_names_the_recording():
    ktrace("record", "-q", "--", BUILD / "selftests/timeline/progs/ticks", 1)
    for command in ("dump", "report"):
        done = subprocess.run([BUILD / "ktrace", command], capture_output=True, text=True,
                              env={"KTRACE_DIR": "empty"})
        assert re.search(f"ktrace {command} trace.ktrace", done.stderr), done.stderr


run_cases()
