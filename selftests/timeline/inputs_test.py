#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: native
"""Other tools' traces, read directly and through ktrace merge."""

import json
import os
import random
import re
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

sys.dont_write_bytecode = True

from checks import BUILD, case, dump, ktrace, pick, run, run_cases, same, save  # noqa: E402
from samples import (  # noqa: E402
    DECLARATIONS,
    FORMATS,
    FTRACE,
    KERNEL,
    LOG,
    MARKERS,
    PRINTK,
    SIMPLE,
    simpletrace,
    trace_dat,
)

ALL_EVENTS = "/usr/share/qemu/trace-events-all"


def record_ticks(count=3):
    """A ktrace file, and a trace.dat record of each of its events as tracefs would have it."""
    ktrace("record", "-q", "-o", "ring", "--", BUILD / "selftests/timeline/progs/ticks", count)
    lines = ktrace("dump", "--format", "crosvm", "ring").encode().splitlines()
    events = dump("ring")
    return events, [(event["ts"], event["tid"], "ftrace:print", [0, line + b"\n"])
                    for event, line in zip(events, lines, strict=True)]


@case
def kernel_events_by_their_fields():
    events = dump(save("a", trace_dat(KERNEL)))
    same(pick(events, "ts", "cpu", "pid", "tid", "comm", "vcpu", "source")[2:5],
         [(2000, 1, 10, 11, "vcpu", 3, "kernel"), (3000, 0, 10, 11, "vcpu", 3, "kernel"),
          (4000, 1, 10, 11, "vcpu", 3, "kernel")])
    same(pick(events, "category", "name", "args")[2],
         ("kvm", "kvm_exit", {"exit_reason": 0x7b, "isa": 2, "guest_rip": 2**64 - 1,
                              "vcpu_id": 3, "reason_name": "io"}))
    same(events[3]["args"], {"port": 0x3f8, "delta": -2, "bytes": "01000203"})
    same(pick(events[5:], "ts", "kind", "count", "text"),
         [(2**33, "lost", 7, None), (2**33, "print", None, "hello")])


@case
def a_disk_request_names_a_thread_that_has_called_exec():
    with mock.patch.dict(FORMATS, {"block:block_rq_issue": ([("char comm[16]", "16s")], '""')}):
        save("a", trace_dat([[(1, 10, "task:task_newtask", [11, b"sh", 0]),
                              (2, 11, "block:block_rq_issue", [b"dd"])]]))
    same(pick(dump("a"), "comm"), ["vmm", "dd"])


@case
def exit_reasons_of_both_vendors():
    reasons = {(30, 1): "IO_INSTRUCTION", (0x8000000c, 1): "HLT", (0x7b, 1): "0x7b",
               (0x4e, 2): "PF excp", (2**32 - 1, 2): "invalid_guest_state", (30, 2): "0x1e"}
    records = [(1, 10, "kvm:kvm_exit", [*key, 0, 0]) for key in reasons]
    same([event["args"]["reason_name"] for event in dump(save("a", trace_dat([records])))],
         list(reasons.values()))


@case
def version_7_reads_as_version_6():
    expected = dump(save("six", trace_dat(KERNEL)))
    for compression in ("none", "zstd"):
        run("trace-cmd", "convert", "-i", "six", "-o", "seven", "--file-version", 7,
            "--compression", compression)
        same(Path("seven").read_bytes()[10:12], b"7\0")
        same(dump("seven"), expected)
        dump(save("cut", Path("seven").read_bytes()[:-200]), status=1, says="cut: .* cut short")


@case
def a_loss_that_the_kernel_did_not_count():
    records = [(5, -1, "lost", []), (5, 10, "kvm:kvm_entry", [0])]
    same(pick(dump(save("a", trace_dat([records])), says="did not count"), "count"), [1, None])


@case
def a_damaged_trace_dat_is_named_and_crashes_nothing():
    whole, chance = trace_dat(KERNEL), random.Random(1)
    for length in (10, 100, 2000, 9000, len(whole) - 1):
        same(dump(save("a", whole[:length]), status=1, says="a: this trace.dat is cut short"), [])
    dump(save("a", whole.replace(b"tracing6", b"tracing8")), status=1, says="version")
    dump(save("a", trace_dat([[]])), says="a: holds no events")
    places = [at for at, byte in enumerate(whole) if byte and at > 12]
    for _ in range(60):
        damaged = bytearray(whole)
        for at in chance.sample(places, 3):
            damaged[at] = chance.randrange(256)
        done = subprocess.run([BUILD / "ktrace", "dump", "--format", "json", save("a", damaged)],
                              capture_output=True)
        assert done.returncode == 0 or done.returncode == 1 and b" a: " in done.stderr, done
        assert all(json.loads(line) for line in done.stdout.splitlines())


@case
def lines_and_tracepoints_become_the_programs_events():
    events = dump(save("a", trace_dat([MARKERS])))
    same(pick(events, "source", "category", "name", "kind", "span", "duration"),
         [("user", "Fs", "get", "begin", 1, None), ("user", "Fs", "get", "begin", 2, None),
          ("user", "Fs", "get", "end", 1, 20), ("user", "Fs", "get", "end", 2, 30),
          ("user", "Fs", "put", "begin", 3, None)])
    same((events[0]["args"]["tag"][:3], events[0]["args"]["n"]), ('a"\n', -4))
    same(events[4]["args"], {"f(x)": 1.5, "s": None})


@case
def an_event_from_both_ring_and_tracefs_appears_once():
    events, echoes = record_ticks(40)
    for shift in (1, 300, -300, -20000):
        save("a", trace_dat([[(ts + shift, *rest) for ts, *rest in echoes]]))
        ktrace("merge", "-q", "--force", "-o", "both", "a", "ring")
        same(pick(dump("both"), "ts", "name", "args"), pick(events, "ts", "name", "args"))


@case
def an_echo_stays_where_the_ring_has_no_original():
    events, echoes = record_ticks()
    ktrace("merge", "-q", "-o", "late", "--since", f"{events[6]['ts']}ns", "ring")
    save("a", trace_dat([[(ts + 1, *rest) for ts, *rest in echoes]]))
    same(pick(dump("a", "late"), "ts"),
         [event["ts"] + (event["ts"] < events[6]["ts"]) for event in events])


@case
def a_log_is_typed_by_its_declarations():
    events = dump("--events", save("e", DECLARATIONS), save("log", LOG))
    same(pick(events, "ts", "tid", "name", "args"), [
        (1000000100000, 11, "blk_mac", {"a": 10, "b": 255, "c": -1, "on": True}),
        (1000000200000, 10, "blk_read",
         {"req": 0x7f10, "sector": 2**64 - 1, "ret": -5, "path": "a' b"}),
        (1000000300000, 10, "guest_load_exec", {"cpu": 16, "addr": 0xf0, "info": 3}),
        (1000000400000, 10, "blk_idle", {})])
    same(events[0]["text"], "0aff c=ffffffff on=1")


@case
def a_log_as_people_save_it():
    expected = dump("--events", save("e", DECLARATIONS), save("log", LOG))
    for change in (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
                   lambda text: text.replace(b"\n", b"\r"),
                   lambda text: text.replace(b"\n", b" \n\n\t"),
                   lambda text: text.decode().encode("utf-16")):
        same(dump("--events", save("e", change(DECLARATIONS)),
                  save("log", change(LOG).rstrip(b"\t"))), expected)
    noisy = b"SeaBIOS\n" * 1000 + LOG.replace(b"\n11@", b"\nlogin: 11@") + b"x" * 70000 + b"\n"
    same(dump("--events", "e", save("log", noisy), says="log:1: .*skipped: 1001"), expected)
    same(dump("--events", "e", save("log", LOG[:-1]), says="log:4: .*cut short"), expected)


@case
def a_log_with_iso_stamps_and_no_declarations():
    log = (b"2026-01-02T03:04:05.000006Z vq_pop vq 0x10 n 3, state=idle\n"
           b"2026-01-02T03:04:06Z qemu-system-x86_64: terminating on signal 2\n"
           b"2026-01-02T03:04:07Z vq_idle \n")
    same(pick(dump(save("log", log), says="log:2: not an event"), "ts", "name", "args"),
         [(1767323045000006000, "vq_pop", {"vq": 16, "n": 3, "state": "idle"}),
          (1767323047000000000, "vq_idle", {})])


@case
def what_is_wrong_with_a_log_is_said():
    save("e", DECLARATIONS)
    dump("--events", "e", save("log", b"1@1.0:blk_read x 1\n"), says="line 1, blk_read does not")
    dump("--events", "e", save("log", b"1@1.0:other\n"), says="do not declare other")
    dump("--events", "none", "log", status=1, says="none: No such file")
    dump("--events", "log", "log", status=1, says="log: it has no declaration")


@case
def a_log_without_times_is_read_but_not_merged():
    save("log", b"blk_idle \nblk_read req 0x1\n")
    same(pick(dump("log", says="log: .*no times.*timestamp=on"), "ts", "name", "args"),
         [(0, "blk_idle", {}), (0, "blk_read", {"req": 1})])
    dump("log", save("a", trace_dat(KERNEL)), status=1, says="log has no times")


@case
def a_log_in_a_containers_wrapping():
    expected = dump(save("log", LOG))
    for prefix in (b"2026-01-02T03:04:05.123456789Z ", b"2026-01-02T03:04:05.1Z stderr F ",
                   b"2026-01-02T03:04:05.1+02:00 stderr F ", b"Jan 02 03:04:05 h qemu[10]: "):
        same(dump(save("log", b"".join(prefix + line for line in LOG.splitlines(True)))), expected)
    for indent in (None, 2):
        wrapped = json.dumps({"log": LOG.decode().splitlines(True)[0]}, indent=indent)
        dump(save("log", wrapped.encode()), status=1, says="log: .*JSON.*jq")
    dump(save("log", b"__CURSOR=s=1\nMESSAGE=blk_idle\n"), status=1, says="journal's export")


@case
def a_log_without_times_in_a_containers_wrapping():
    lines = [b"blk_idle\n", b"blk_read req 0x1 flags A | B queue[1]: is_full\n"]
    expected = dump(save("log", b"".join(lines)), says="no times")
    same(pick(expected, "name"), ["blk_idle", "blk_read"])
    for prefix in (b"my_vm_1  | ", b"[pod/vm/compute] ", b"Jan 02 03:04:05 h qemu[10]: ",
                   b"2026-01-02T03:04:05.1+02:00 stderr F ", b"2026-01-02T03:04:05.1+02:00 ",
                   b"\33[36mvm_1  |\33[0m ", b"\33[36mvm_1  | \33[0m", b"Jan  2 03:04:05 h qemu: ",
                   b"2026-01-02T03:04:05.000001+02:00 h qemu: "):
        save("log", b"".join(prefix + line for line in lines))
        same(dump("log", says="no times"), expected)


@case
def a_log_in_logfmt_is_refused_by_that_name():
    for lines in (LOG.splitlines(), [b"blk_read req 0x1"]):
        save("log", b"".join(b'level=info msg="%s" source=vm\n' % line for line in lines))
        dump("log", status=1, says="log: .*logfmt")
    console = b'level=info msg="net_init done" source=guest\n'
    same(dump(save("log", console + LOG), says="log:1: not an event"), dump(save("log", LOG)))


@case
def a_line_that_kubernetes_has_cut_is_joined():
    def entry(tag, text):
        return b"2026-01-02T03:04:05.1Z %s %s\n" % (tag, text)

    pieces = [entry(b"stderr P", line[:9]) + entry(b"stderr P", line[9:24]) +
              entry(b"stdout F", b"login:") + entry(b"stderr F", line[24:])
              for line in LOG.splitlines()]
    expected = dump(save("log", LOG))
    same(dump(save("log", b"".join(pieces)), says="skipped: 4"), expected)
    same(dump(save("log", entry(b"stderr P", LOG.splitlines()[1])), says="cut short"), expected[:1])


@case
def a_log_that_starts_late_is_read_from_a_pipe():
    save("log", b"SeaBIOS\n" * 3000 + LOG)
    piped = run(BUILD / "ktrace", "dump", "-", input=Path("log").read_bytes())
    same(piped.stdout.decode(), ktrace("dump", "log", says="skipped: 3000"))


@case
def ftrace_text_in_trace_cmds_other_layouts():
    text = (b"CPU 0/KV-11      1d.h1.    50.000010: kvm_entry:   vcpu 2 rip 0x10\n"
            b"  vmm-10    [000]    50.000020: (+10000) kvm_entry:   vcpu 3 rip 0x10\n")
    same(pick(dump(save("text", text)), "ts", "cpu", "tid", "comm", "name", "vcpu"),
         [(50000010000, 1, 11, "CPU 0/KV", "kvm_entry", 2),
          (50000020000, 0, 10, "vmm", "kvm_entry", 3)])


@case
def ftrace_text_has_the_fields_of_a_recording():
    events = dump(save("text", FTRACE))
    same(pick(events, "kind", "count", "cpu")[0], ("lost", 3, -1))
    same(pick(events, "ts", "cpu", "pid", "tid", "comm", "vcpu", "category")[1],
         (50000010000, 1, 10, 11, "CPU 0/KVM", 2, "kvm"))
    same(pick(events, "args")[2:5], [
        {"vcpu_id": 2, "reason_name": "PF excp", "guest_rip": 0x1001},
        {"prev_comm": "CPU 0/KVM", "prev_pid": 11, "prev_prio": 120, "prev_state": 256,
         "next_comm": "a b:1", "next_pid": 7, "next_prio": -1},
        {"dev": 254 << 20 | 16, "rwbs": "RS", "sector": 64, "nr_sector": 8, "error": -5}])
    same(pick(events[5:], "kind", "name", "count", "duration"),
         [("lost", "lost", 5, None), ("begin", "get", None, None), ("end", "get", None, 2000)])
    same(dump(save("text", b"\xef\xbb\xbf" + FTRACE.replace(b"\n", b"\r\n"))), events)
    dump("text", save("a", trace_dat(KERNEL)), status=1, says="--clock-offset ftrace=0")


@case
def a_loss_at_the_end_of_ftrace_text_counts():
    marker = b"CPU:0 [LOST 5000 EVENTS]\n"
    same(pick(dump(save("text", FTRACE + marker)), "ts", "kind", "cpu", "count")[-2:],
         [(50000052000, "end", 1, None), (50000052000, "lost", 0, 5000)])
    same(pick(dump(save("text", b"# tracer: nop\n" + marker)), "count"), [5000])


@case
def the_text_of_trace_cmd_report():
    expected = pick(dump(save("a", trace_dat([MARKERS[:4]]))), "ts", "tid", "name", "args")
    save("text", run("trace-cmd", "report", "-t", "-i", "a").stdout)
    same(pick(dump("text"), "ts", "tid", "name", "args"), expected)


def kvm_text(*events):
    return b"".join(b"vcpu-11 [001] 50.%06d: %s\n" % (10 * number, event)
                    for number, event in enumerate(events))


@case
def trace_cmds_text_has_the_kernels_names_for_exits():
    def exits(*reasons):
        return kvm_text(*(event for reason in reasons for event in (
            b"kvm_entry: vcpu 0 rip 0x1", b"kvm_exit: reason %s rip 0x1 info 0 0" % reason)))

    theirs = exits(b"EXIT_HLT", b"EXIT_IOIO", b"EXIT_NPF", b"PENDING_INTERRUPT", b"HLT")
    kernels = exits(b"hlt", b"io", b"npf", b"INTERRUPT_WINDOW", b"HLT")
    same(ktrace("report", save("text", theirs)), ktrace("report", save("text", kernels)))


@case
def ftrace_text_names_the_msr():
    text = kvm_text(b"kvm_msr: msr_write 6e0 = 0x6f", b"kvm_msr: msr_read 10 = 0x0 (#GP)")
    same(pick(dump(save("text", text)), "args"),
         [{"write": 1, "ecx": 0x6e0, "data": 0x6f}, {"write": 0, "ecx": 0x10, "data": 0}])


@case
def an_access_without_its_address_gets_no_row():
    def report(access):
        return ktrace("report", "--top", 0, save("text", kvm_text(
            b"kvm_exit: reason msr rip 0x1", access, b"kvm_entry: vcpu 0")))

    assert "msr 0x6e0 write" in report(b"kvm_msr: msr_write 6e0 = 0x1")
    for name in (b"kvm_msr", b"kvm_pio", b"kvm_mmio", b"kvm_fast_mmio"):
        assert " 0x0 " not in report(name + b": in another layout")


@case
def printk_lines_and_function_names():
    events = dump(save("a", trace_dat([PRINTK])))
    same(events[0]["text"], "x -2 fffffffff   eth0 kick 100%")
    same(events[0]["args"]["ip_name"], "raise")


@case
def exit_classes_of_arm64_and_values_with_a_suffix():
    records = [(1, 10, "kvm:kvm_nested_vmexit", values)
               for values in ([0, 0], [2, 0x24], [2, 0x16], [2, 0x3f])]
    same([event["args"]["reason_name"] for event in dump(save("a", trace_dat([records])))],
         ["IRQ", "DABT_LOW", "HVC64", "0x3f"])


@case
def names_that_a_macro_has_put_together():
    records = [(1, 10, "kvm:kvm_userspace_exit", values) for values in ([0, 0], [2, 0], [2, -5])]
    same([event["args"]["reason_name"] for event in dump(save("a", trace_dat([records])))],
         ["KVM_EXIT_UNKNOWN", "KVM_EXIT_IO", "error"])


@case
def programs_with_one_file_name_keep_their_own_functions():
    for name, body in (("a", "return 0;"), ("b", 'return execl("a/prog", "prog", (char *)0);')):
        Path(name).mkdir()
        source = f"#include <unistd.h>\nvoid in_{name}() {{}} int main() {{ in_{name}(); {body} }}"
        run("cc", "-pg", "-xc", "-", "-o", f"{name}/prog", input=source.encode())
    run("uftrace", "record", "--no-event", "--no-libcall", "b/prog")
    expected = ["main", "in_b", "in_b", "main", "in_a"]
    same(pick(dump("uftrace.data"), "name")[:5], expected)
    # rftrace writes a short session ID.
    tasks = Path("uftrace.data/task.txt")
    sid = re.search(r"sid=(\w+)", tasks.read_text())[1]
    tasks.write_text(tasks.read_text().replace(sid, "00"))
    Path(f"uftrace.data/sid-{sid}.map").rename("uftrace.data/sid-00.map")
    same(pick(dump("uftrace.data"), "name")[:5], expected)


@case
def a_function_whose_address_is_a_stubs():
    source = b"""static int real(void) { return 0; }
        __attribute__((no_instrument_function)) static void *choose(void) { return real; }
        int chosen(void) __attribute__((ifunc("choose")));
        int getpid(void);
        void __cyg_profile_func_enter(void *, void *);
        int main(void) { __cyg_profile_func_enter(chosen, 0); __cyg_profile_func_enter(getpid, 0); }
        """
    run("cc", "-fno-pie", "-no-pie", "-finstrument-functions", "-xc", "-", "-xnone",
        BUILD / "libktrace-func.a", BUILD / "libktrace.a", "-o", "stubs", input=source)
    ktrace("record", "-q", "-o", "out", "--", "./stubs")
    same(set(pick(dump("out"), "name")), {"main", "chosen", "getpid"})


@case
def the_log_of_a_real_qemu():
    run("qemu-system-x86_64", "-S", "-nodefaults", "-display", "none", "-monitor", "stdio",
        "-msg", "timestamp=on", "-D", "log", "-trace", "*", input=b"quit\n")
    lines = re.findall(r"^\d+@[\d.]+:", Path("log").read_text(errors="replace"), re.M)
    events = dump("--events", ALL_EVENTS, "log", says=r"\A(.*not an event[^\n]*\n)?\Z")
    same(len(events), len(lines))
    command = [event["args"] for event in events if event["name"] == "handle_hmp_command"]
    same(pick(command, "cmdline"), ["quit"])


@case
def simpletrace_with_and_without_declarations():
    save("e", DECLARATIONS)
    whole = simpletrace(SIMPLE)
    events = dump("--events", "e", save("s", whole))
    same(pick(events, "ts", "pid", "kind", "count"),
         [(100, 10, "instant", None), (200, 10, "instant", None), (300, 10, "lost", 5)])
    same(pick(events, "args", "text")[0],
         ({"a": 10, "b": 255, "c": -1, "on": True}, "0aff c=ffffffff on=1"))
    same((events[1]["args"]["sector"], events[1]["args"]["path"][:2]), (2**64 - 1, "a\0"))
    same(len(dump("s", says="--events")[0]["args"]["data"]), 64)
    same(dump("--events", "e", save("s", whole[:-3]), says="s: cut short"), events[:2])
    same(dump("--events", "e", save("s", whole + bytes([9] * 40)), says="s: damaged"), events)
    dump(save("s", whole[:16] + b"\3" + whole[17:]), status=1, says="s: .*version 4")


@case
def uftrace_as_it_replays_itself():
    program = Path(__file__).parent / "progs/calls.cc"
    run("g++", "-pg", "-pthread", program, "-o", "calls")
    arguments = ["-A", "disk::leaf@arg1/s,arg2", "-R", "disk::leaf@retval"]
    for options, says in (([], None), (arguments, "arguments .* left out")):
        run("uftrace", "record", "--no-event", "--no-libcall", *options, "./calls")
        theirs = re.findall(r"^ *(\d+)\.(\d{9}) +(\d+): \[(entry|exit )\] (.*)\(",
                            run("uftrace", "dump", "--no-pager").stdout.decode(), re.M)
        events = dump("uftrace.data", says=says)
        assert len(theirs) > 4000
        same(pick(events, "ts", "tid", "kind", "name"),
             sorted(((int(s + ns), int(tid), "begin" if kind == "entry" else "end", name)
                     for s, ns, tid, kind, name in theirs), key=lambda row: row[0]))
        same((len(set(pick(events, "tid"))), len(set(pick(events, "pid")))), (3, 2))
        same(events[-1]["duration"], events[-1]["ts"] - events[0]["ts"])
    path = Path(f"uftrace.data/{events[0]['tid']}.dat")
    path.write_bytes(path.read_bytes()[:-5])
    same(len(dump("uftrace.data", says=f"{path}: cut short")), len(events) - 1)
    Path("uftrace.data/task.txt").unlink()
    dump("uftrace.data", status=1, says="task.txt: No such file")


@case
def clocks_are_never_guessed():
    save("log", LOG), save("mono", trace_dat(KERNEL)), save("local", trace_dat(KERNEL, "local"))
    ktrace("merge", "-o", "out", "mono", "log", status=1, says="log is on .*--realtime-offset NS")
    ktrace("merge", "-o", "out", "mono", "local", status=1, says="-C mono.*--clock-offset local=")
    ktrace("merge", "-o", "out", save("tsc", trace_dat(KERNEL, "x86-tsc")), status=1,
           says="tsc: .*-C mono")
    ktrace("merge", "-o", "out", "--realtime-offset", 10**15, "log", status=1, says="before the")
    ktrace("merge", "-o", "out", "--realtime-offset", "1.5", "log", status=2, says="whole number")
    assert not Path("out").exists()
    dump("--realtime-offset", 1, "mono", "log", says="mono ends before log begins")


@case
def given_offsets_put_inputs_in_order():
    save("log", LOG), save("mono", trace_dat(KERNEL)), save("boot", trace_dat(KERNEL, "boot"))
    events = dump("--realtime-offset", 1000000100000 - 2500, "mono", "log")
    same(pick(events[2:5], "ts", "name", "pid", "comm"),
         [(2000, "kvm_exit", 10, "vcpu"), (2500, "blk_mac", 10, "vcpu"),
          (3000, "kvm_pio", 10, "vcpu")])
    events = dump("--clock-offset", "boot=-50", "mono", "boot", says="the same events")
    same(pick(events, "ts")[:3], [1000, 1050, 1100])
    save("dated", trace_dat(KERNEL, "local", date=hex(1000000098)))
    same(pick(dump("dated", "log"), "name")[2:6], ["kvm_exit", "blk_mac", "kvm_pio", "kvm_entry"])


@case
def a_merged_file_remembers_a_foreign_clock():
    save("mono", trace_dat(KERNEL))
    ktrace("merge", "-q", "-o", "a", save("local", trace_dat(KERNEL, "local")), says="'local'")
    dump("a", "mono", status=1, says="a is on the clock 'local'")
    ktrace("merge", "-q", "-o", "b", save("log", LOG))
    dump("b", "mono", status=1, says="--realtime-offset")
    same(pick(dump("--realtime-offset", 10**12, "b", "mono"), "ts", "name"),
         pick(dump("--realtime-offset", 10**12, "log", "mono"), "ts", "name"))


@case
def a_ktrace_file_relates_the_wall_clock_and_the_tsc():
    before = time.time_ns()
    events, _ = record_ticks()
    stamps = [f"{ns // 10**9}.{ns % 10**9:09}" for ns in (before, time.time_ns())]
    save("log", f"1@{stamps[0]}:before\n1@{stamps[1]}:after\n".encode())
    same(pick(dump("log", "ring"), "name"), ["before", *pick(events, "name"), "after"])
    counters = [event["args"]["counter"] for event in events if event["name"] == "sample"]
    save("tsc", trace_dat([[(counters[1], 10, "kvm:kvm_entry", [0])]], "x86-tsc"))
    names = [name for name in pick(dump("tsc", "ring"), "name") if name in ("sample", "kvm_entry")]
    same(names, ["sample", "kvm_entry", "sample", "sample"])


@case
def merge_keeps_all_of_any_mix():
    record_ticks()
    inputs = ["--events", save("e", DECLARATIONS), "--realtime-offset", 10**12 + 99900, "ring",
              save("1", LOG), save("2", simpletrace(SIMPLE)), save("3", trace_dat(KERNEL))]
    ktrace("merge", "-z", "-o", "out", *inputs, says=r"\d+ events, 12 lost")
    same(dump("out"), dump(*inputs, says=r"\A(.*ends before.*\n)*\Z"))


def breaks(*words, **expected):
    """How many breaks the report finds, by their reason."""
    counts = json.loads(ktrace("report", "--format=json", *words, **expected))["breaks"]
    return {reason: count for reason, count in counts.items() if count}


@case
def merged_files_of_separate_recordings_stay_separate():
    for name in "ab":
        record_ticks()
        ktrace("merge", "-q", "-o", "once", "--force", "ring")
        ktrace("merge", "-q", "-o", name, "once")
        Path("ring").unlink()
    same(breaks("b", "a", says="a and b are separate recordings"), {"run": 1})


@case
def merged_parts_join_unless_one_is_missing():
    ktrace("record", "-q", "-o", "p", "--rotate", "128K", "--buffer", "16M", "--", "taskset", "-c",
           min(os.sched_getaffinity(0)), BUILD / "selftests/read/progs/emit", "tick=120000")
    for part in "123":
        ktrace("merge", "-q", "-o", part, f"p.00{part}")
    same(breaks("1", "2", "3"), {})
    same(breaks("1", "3", says="1 part is missing between 1 and 3"), {"part": 1})


@case
def a_file_that_is_merged_across_a_restart_joins_the_next_part():
    for ticks, says in (1, None), (90000, "starts at p.002"):
        ktrace("record", "-q", "-o", "p", "--rotate", "128K", "--buffer", "16M", "--",
               BUILD / "selftests/read/progs/emit", f"tick={ticks}", says=says)
    ktrace("merge", "-q", "-o", "both", "p.001", "p.002", says="separate recordings")
    same(breaks("both", "p.003"), {"run": 1})


@case
def a_merged_file_remembers_damage():
    record_ticks()
    for cut in (Path("ring").read_bytes()[:-1], LOG[:-1]):
        ktrace("merge", "-q", "--force", "-o", "once", save("cut", cut), says="cut short")
        ktrace("merge", "-q", "--force", "-o", "again", "once", says="once: .*cut short")
        report = ktrace("report", "--format=json", "again", says="again: .*cut short")
        assert json.loads(report)["damaged"]


def log_of(*events):
    return b"".join(b"10@%d.000000:vq_%s req 1\n" % event for event in events)


@case
def imported_runs_that_lie_apart_get_a_break():
    pair = ["--from", "vq_pop", "--to", "vq_push", "--key", "req"]
    save("a", log_of((100, b"pop"), (101, b"push"), (102, b"pop")))
    save("b", log_of((2102, b"push")))
    says = r"\A[^\n]* a and b are 2000.000 s apart[^\n]*\n\Z"
    same(breaks("b", "a", says=says), {"run": 1})
    report = json.loads(ktrace("report", "--format=json", *pair, "a", "b", says=says))
    same(pick(report["slowest"], "total"), [10**9])

    save("a", kvm_text(b"kvm_entry: vcpu 0", b"kvm_exit: reason io rip 0x1"))
    save("b", kvm_text(b"kvm_entry: vcpu 0").replace(b" 50.", b" 5050."))
    same(breaks("a", "b", says="separate runs"), {"run": 1})
    assert not re.search(r"(?m)^io .* s\b", ktrace("report", "a", "b", says="separate runs"))


@case
def pieces_of_one_log_join():
    for times in ((100, 101, 110), (100, 700, 1500)):
        events = [(seconds, b"pop") for seconds in times]
        same(dump(save("b", log_of(events[2])), save("a", log_of(*events[:2]))),
             [{**event, "producer": 1 + (event["ts"] < times[2] * 10**9)}
              for event in dump(save("whole", log_of(*events)))])
    across = save("across", log_of(*((seconds, b"kick") for seconds in range(99, 130))))
    same(breaks(save("a", log_of((100, b"pop"))), save("b", log_of((125, b"pop"))), across), {})


@case
def files_that_name_no_recording_are_parted_by_their_times():
    for name, ts in (("a", 10**9), ("near", 15 * 10**8), ("far", 25 * 10**8)):
        save("dat", trace_dat([[(ts, 10, "kvm:kvm_entry", [0])]]))
        ktrace("merge", "-q", "-o", name, "dat")
    same(breaks("a", "near"), {})
    same(breaks("a", "far", says="a and far are 1.500 s apart"), {"run": 1})


@case
def a_guests_cut_trace_is_damage():
    save("cut", FTRACE[:-1])
    report = ktrace("report", "--format=json", "--guest-trace", "cut", says="cut short")
    assert json.loads(report)["damaged"]


@case
def a_viewers_colours_are_no_part_of_a_line():
    for text in (LOG, FTRACE):
        coloured = b"".join(b"\33[1m\33[0;31m%s\33[0m\n" % line for line in text.splitlines())
        same(dump(save("coloured", coloured), says=".*"), dump(save("plain", text), says=".*"))
    same(dump(save("a", b"1@2.000003:uart_write \33[0m\n"))[0]["text"], "\33[0m")


@case
def an_event_in_two_inputs_counts_once():
    record_ticks()
    offset = ["--realtime-offset", 10**12 + 99900]
    inputs = ["ring", save("log", LOG), save("dat", trace_dat(KERNEL))]
    ktrace("merge", "-q", "-o", "all", *offset, *inputs, says=r"\A(.*ends before.*\n)*\Z")
    keys = "ts", "name", "tid", "duration", "count"
    whole = pick(dump("all"), *keys)
    for again in inputs:
        for order in (["all", again], [again, "all"]):
            events = dump(*offset, *order, says=r"(?s)\A(?!.*twice).*each counts once")
            same(sorted(pick(events, *keys), key=str), sorted(whole, key=str))
    same(dump("dat", "dat", "dat", says="counts once"), dump("dat"))
    same(dump("log", "log", says="counts once"), dump("log"))


@case
def equal_events_that_are_no_repeats_all_count():
    line = b"2026-01-01T00:00:00.000001Z vm_kick queue 1\n"
    same(len(dump(save("a", line * 2), "a", says="counts once")), 2)
    same(len(dump("a", save("b", line + line.replace(b"queue 1", b"queue 2")))), 4)
    on_cpu_1 = [[], [(5, 10, "kvm:kvm_entry", [0])]]
    same(len(dump(save("a", trace_dat(on_cpu_1)), save("b", trace_dat(on_cpu_1[::-1])))), 2)


def wrap(prefix, text):
    return b"".join(prefix + line for line in text.splitlines(True))


@case
def a_log_and_its_wrapped_copy_or_its_tail_count_once():
    log = log_of(*((seconds, b"pop") for seconds in range(100, 110)))
    whole = pick(dump(save("log", log)), "ts")
    save("wrapped", wrap(b"2026-01-02T03:04:05.1Z stderr F ", log))
    save("tail", b"".join(log.splitlines(True)[4:]))
    for inputs in (["log", "wrapped"], ["log", "tail"], ["tail", "wrapped", "log"]):
        same(pick(dump(*inputs, says="each counts once"), "ts"), whole)
    same(len(dump("log", save("other", log_of((99, b"pop"), (105, b"pop"), (107, b"pop"))))), 13)


@case
def equal_logs_that_name_no_thread_get_a_warning():
    lines = [b"2026-01-01T00:00:0%d.000001Z vm_kick queue 1\n" % second for second in range(6)]
    save("log", b"".join(lines)), save("tail", b"".join(lines[2:]))
    same(len(dump("log", "tail", says="log and tail .* may count twice")), 10)


@case
def a_trace_dat_and_its_text():
    records = [(10**9 + 5000 * number + 123, 10, "kvm:kvm_entry", [0]) for number in range(5)]
    inputs = ["--clock-offset", "ftrace=0", save("dat", trace_dat([records])), "text"]
    lines = [b"vmm-10 [000] 1.%09d: kvm_entry: vcpu 0\n" % (ts % 10**9) for ts, *_ in records]
    save("text", b"".join(lines))
    same(dump(*inputs, says="each counts once"), dump("dat"))
    save("text", b"".join(lines).replace(b"123:", b":"))
    same(len(dump(*inputs, says="dat and text .* may count twice")), 10)


@case
def no_output_replaces_what_an_option_named():
    save("a", trace_dat(KERNEL)), save("named", b"precious")
    for command, status in ((["merge"], 1), (["report"], 2), (["export", "--format=chrome"], 2)):
        for option in ("--guest-trace", "--guest-elf", "--events"):
            ktrace(*command, "--force", "-o", "./named", option, "named", "a", status=status,
                   says="named is both an input and the output")
    same(Path("named").read_bytes(), b"precious")


@case
def merge_harms_no_file():
    save("a", trace_dat(KERNEL)), save("out", b"precious")
    ktrace("merge", "-o", "./a", "a", status=1, says="both an input and the output")
    ktrace("merge", "-o", "out", "a", "./a", status=1, says="twice")
    ktrace("merge", "-o", "out", "a", save("empty", b""), status=1, says="empty: .*is empty")
    ktrace("merge", "-o", "out", "a", save("text", b"Hello\n"), status=1, says="text: .*is text")
    ktrace("merge", "-o", "out", "a", ".", status=1, says="directory")
    ktrace("merge", "-o", "/dev/full", "a", status=1, says="No space")
    ktrace("merge", "a", status=2, says="-o")
    same((Path("a").read_bytes(), Path("out").read_bytes()), (trace_dat(KERNEL), b"precious"))


run_cases()
