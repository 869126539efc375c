#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Writes other tools' traces from their specifications. Run alone, it makes fuzzers' seeds."""

import struct
import sys
from collections.abc import Sequence
from pathlib import Path

PAGE = 4096
MISSED_EVENTS = 1 << 31
MISSED_STORED = 1 << 30
TIME_EXTEND = 30

HEADER_PAGE = """\
\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;
\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;
\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;
\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;
"""
COMMON = [("unsigned short common_type", "H"), ("unsigned char common_flags", "B"),
          ("unsigned char common_preempt_count", "B"), ("int common_pid", "i")]
EXIT_REASONS = (
    '"vcpu %u reason %s%s rip 0x%lx", REC->vcpu_id, (REC->isa == 1) ? '
    '__print_symbolic(REC->exit_reason & 0xffff, { 12, "HLT" }, { 30, "IO_INSTRUCTION" }) : '
    '__print_symbolic(REC->exit_reason, { 0x040 + 14, "PF excp" }, { 0x07b, "io" }, '
    '{ -1, "invalid_guest_state" }), (REC->isa == 1 && REC->exit_reason & ~0xffff) ? " " : "", '
    'REC->guest_rip')
EXIT_CLASSES = (
    '"%s: 0x%04x (%s)", __print_symbolic(REC->ret, {0, "IRQ" }, {2ull, "TRAP" }), REC->esr_ec, '
    '__print_symbolic(REC->esr_ec, { ((((0x24UL)))), "DABT_LOW" }, { (u8)(0x16), "HVC64" })')
STRING = "__data_loc char[]"
FUNCTIONS = b"ffffffff81000000 T kick\nffffffff81000100 t raise\t[kvm]\n"
CONSTANTS = b'0xffffffff82000000 : "%c %hd %llx %6s %ps 100%%\\n"\n'

# By system:name, the fields with their struct codes, and the print format.
FORMATS = {
    "ftrace:print": ([("unsigned long ip", "Q"), ("char buf[]", "0s")], '"%s", REC->buf'),
    "kvm:kvm_entry": ([("unsigned int vcpu_id", "I")], '"vcpu %u", REC->vcpu_id'),
    "kvm:kvm_exit": ([("unsigned int exit_reason", "I"), ("u32 isa", "I"),
                      ("unsigned long guest_rip", "Q"), ("unsigned int vcpu_id", "I")],
                     EXIT_REASONS),
    "kvm:kvm_pio": ([("unsigned int port", "I"), ("int delta", "i"), ("u8 bytes[4]", "4s")],
                    '"at 0x%x", REC->port'),
    "task:task_newtask": ([("pid_t pid", "i"), ("char comm[16]", "16s"),
                           ("unsigned long clone_flags", "Q")], '"pid=%d", REC->pid'),
    "ktrace:ktrace_begin": ([("u64 producer", "Q"), ("u64 id", "Q"), (f"{STRING} category", "I"),
                             (f"{STRING} slice_name", "I"), (f"{STRING} text", "I"),
                             ("u8 kind", "B")], '"id=%llu", REC->id'),
    "ftrace:bprint": ([("unsigned long ip", "Q"), ("const char * fmt", "Q"), ("u32 buf[]", "0s")],
                      '"%ps: %s", (void *)REC->ip, REC->fmt'),
    "kvm:kvm_nested_vmexit": ([("int ret", "i"), ("unsigned int esr_ec", "I")], EXIT_CLASSES),
    "kvm:kvm_userspace_exit": ([("u32 reason", "I"), ("int errno", "i")],
                               '"reason %s (%d)", REC->errno < 0 ? "error" : __print_symbolic('
                               'REC->reason, { 0, "KVM_EXIT_" "UNKNOWN" }, { 2, "KVM_EXIT_" "IO" })'
                               ', REC->errno < 0 ? -REC->errno : REC->reason'),
}
# Events whose fields are all numbers.
for _event, _names in {
    "kvm:kvm_mmio": "type", "kvm:kvm_inj_virq": "vector", "kvm:kvm_msi_set_irq": "data",
    "kvm:kvm_write_tsc_offset": "vcpu_id next_tsc_offset", "ktrace:host_clock": "tsc tsc_hz",
    "block:block_rq_issue": "dev sector", "block:block_rq_complete": "dev sector",
    "sched:sched_switch": "prev_pid prev_state next_pid", "sched:sched_waking": "pid",
}.items():
    FORMATS[_event] = ([(f"u64 {name}", "Q") for name in _names.split()], '""')

Value = int | bytes
# The time, the tid, the event's name and its values; or the time, a count, "lost" and none.
Record = tuple[int, int, str, Sequence[Value]]


def sized(code: str, data: bytes) -> bytes:
    return struct.pack("<" + code, len(data)) + data


def event_id(event: str) -> int:
    return list(FORMATS).index(event) + 5


def format_text(event: str) -> bytes:
    fields, printed = FORMATS[event]
    text, offset = f"name: {event.split(':')[1]}\nID: {event_id(event)}\nformat:\n", 0
    for group in (COMMON, fields):
        for declaration, code in group:
            size = struct.calcsize(code)
            text += (f"\tfield:{declaration};\toffset:{offset};\tsize:{size};"
                     f"\tsigned:{int(code == 'i')};\n")
            offset += size
        text += "\n"
    return sized("Q", f"{text}print fmt: {printed}\n".encode())


def record_bytes(tid: int, event: str, values: Sequence[Value]) -> bytes:
    fields = FORMATS[event][0]
    layout = "<" + "".join(code for _, code in COMMON + fields)
    words: list[Value] = [event_id(event), 0, 0, tid]
    tail = b""
    for (declaration, code), value in zip(fields, values, strict=True):
        if isinstance(value, bytes) and (code == "0s" or declaration.startswith(STRING)):
            place = len(value) + 1 << 16 | struct.calcsize(layout) + len(tail)
            tail += value + b"\0"
            value = b"" if code == "0s" else place
        words.append(value)
    data = struct.pack(layout, *words) + tail
    return data + bytes(-len(data) % 4)


def cpu_pages(records: Sequence[Record]) -> bytes:
    """Records share a page until it is full, or a loss starts the next."""
    pages: list[tuple[int, int, bytearray]] = []
    last = 0
    for time, tid, event, values in records:
        data = b"" if event == "lost" else record_bytes(tid, event, values)
        if not data or not pages or len(pages[-1][2]) + len(data) > PAGE - 48:
            pages.append((time, 0 if data else tid, bytearray()))
            last = time
        delta, last = time - last, time
        if delta:
            pages[-1][2].extend(struct.pack("<II", TIME_EXTEND | delta % 2**27 << 5, delta >> 27))
        if data:
            pages[-1][2].extend(struct.pack("<II", 0, len(data) + 4) + data)
    whole = b""
    for time, lost, body in pages:
        flags = MISSED_EVENTS * (lost != 0) | MISSED_STORED * (lost > 0)
        page = struct.pack("<QQ", time, len(body) | flags) + body + struct.pack("<q", lost)
        whole += page.ljust(PAGE, b"\0")
    return whole


def trace_dat(cpus: Sequence[Sequence[Record]], clock: str = "mono", date: str = "",
              options: Sequence[tuple[int, bytes]] = ()) -> bytes:
    """Version 6, as in trace-cmd.dat.v6(5). Thread 10 is called vmm."""
    head = b"\x17\x08\x44tracing6\0\0\x08" + struct.pack("<I", PAGE)
    head += b"header_page\0" + sized("Q", HEADER_PAGE.encode()) + b"header_event\0"
    head += sized("Q", b"#\n") + struct.pack("<I", 1) + format_text("ftrace:print")
    head += struct.pack("<I", len(FORMATS) - 1)
    for event in list(FORMATS)[1:]:
        head += event.split(":")[0].encode() + b"\0" + struct.pack("<I", 1) + format_text(event)
    head += sized("I", FUNCTIONS) + sized("I", CONSTANTS) + sized("Q", b"10 vmm\n")
    clocks = f"global [{clock}] perf\n".encode()
    head += struct.pack("<I", len(cpus)) + b"options  \0\4\0" + sized("I", clocks + b"\0")
    if date:
        head += b"\1\0" + sized("I", date.encode() + b"\0")
    for option, body in options:
        head += struct.pack("<H", option) + sized("I", body)
    head += b"\0\0flyrecord\0"
    data, start = b"", (len(head) // PAGE + 2) * PAGE
    for records in cpus:
        pages = cpu_pages(records)
        head += struct.pack("<QQ", start + len(data), len(pages))
        data += pages
    return (head + sized("Q", clocks)).ljust(start, b"\0") + data


def simpletrace(records: Sequence[Record]) -> bytes:
    """Version 4. Strings are bytes, and "lost" has its count as a value."""
    data = struct.pack("<QQQ", 2**64 - 1, 0xf2b177cb0aa429b4, 4)
    ids = {"lost": 2**64 - 2}
    for time, pid, name, values in records:
        if name not in ids:
            ids[name] = 7 * len(ids)
            data += struct.pack("<QQ", 0, ids[name]) + sized("I", name.encode())
        packed = b"".join(sized("I", value) if isinstance(value, bytes)
                          else struct.pack("<Q", value % 2**64) for value in values)
        data += struct.pack("<QQQII", 1, ids[name], time, 24 + len(packed), pid) + packed
    return data


DECLARATIONS = b"""\
# hw/block.c
blk_read(void *req, uint64_t sector, int ret, const char *path) "req %p at 0x%"PRIx64" %d '%s'"
disable blk_mac(uint8_t a, uint8_t b, int8_t c, bool on) "%02x%02x c=%x on=%d"
vcpu tcg guest_load(TCGv addr, uint8_t info) "info=%d", "addr=0x%016" PRIx64 " info=%d"
blk_idle(void) ""
"""
LOG = b"""\
10@1000.000200:blk_read req 0x7f10 at 0xffffffffffffffff -5 'a' b'
11@1000.000100:blk_mac 0aff c=ffffffff on=1
10@1000.000300:guest_load_exec cpu=0x10 addr=0x00000000000000f0 info=3
10@1000.000400:blk_idle
"""
SIMPLE: list[Record] = [(200, 10, "blk_read", [0x7f10, -1, -5, b"a\0\xff"]),
                        (100, 10, "blk_mac", [10, 255, -1, 1]), (300, 10, "lost", [5])]
KERNEL: list[list[Record]] = [
    [(1000, 1, "task:task_newtask", [10, b"vmm", 0]),
     (1100, 10, "task:task_newtask", [11, b"vcpu", 0x10000]),
     (3000, 11, "kvm:kvm_pio", [0x3f8, -2, b"\1\0\2\3"]),
     (2**33, 7, "lost", []), (2**33, 10, "ftrace:print", [0, b"hello\n"])],
    [(2000, 11, "kvm:kvm_exit", [0x7b, 2, 2**64 - 1, 3]), (4000, 11, "kvm:kvm_entry", [3])],
]
MARKERS: list[Record] = [
    (10, 10, "ftrace:print", [0, b'5 Fs Enter: get - (tag: "a\\"\\n\\xff")(n: -4)(p: 0x10)\n']),
    (20, 12, "ftrace:print", [0, b"5 Fs Enter: get\n"]),
    (30, 10, "ftrace:print", [0, b"5 Fs Exit: get\n"]),
    (50, 13, "ftrace:print", [0, b"5 Fs Exit: get\n"]),
    (60, 10, "ktrace:ktrace_begin", [9, 1, b"Fs", b"put", b"(f(x): 1.5)(s: NULL)", 4]),
]
PRINTK: list[Record] = [
    (10, 10, "ftrace:bprint", [0xffffffff81000104, 0xffffffff82000000,
                               struct.pack("<cxhQ8sQ", b"x", -2, 2**36 - 1, b"eth0",
                                           0xffffffff81000008)]),
]
FTRACE = b"""\
# tracer: nop
# entries-in-buffer/entries-written: 6/9   #P:2
       CPU 0/KVM-11      (     10) [001] d....    50.000010: kvm_entry: vcpu 2, rip 0x1000
       CPU 0/KVM-11      [001] d....    50.000020: kvm_exit: vcpu 2 reason PF excp rip 0x1001 info 0
       CPU 0/KVM-11    [001] 50.000030: sched_switch:  CPU 0/KVM:11 [120] R+ ==> a b:1:7 [-1]
          <idle>-0 (-------) [000] d.h1. 50.000040: block_rq_complete: 254,16 RS () 64 + 8 [-5]
CPU:1 [LOST 5 EVENTS]
           <...>-12      [001] .....    50.000050: tracing_mark_write: 5 Fs Enter: get - (n: 1)
           <...>-12      [001] .....00050.000052: tracing_mark_write: 5 Fs Exit: get
"""


def write_seeds(kind: str, folder: Path) -> None:
    seeds: dict[str, Sequence[Value]] = {
        "dat": [trace_dat(KERNEL), trace_dat([MARKERS], date="0x10"), trace_dat([PRINTK])],
        "ftrace": [FTRACE],
        "marker": [record[3][-1] for record in MARKERS[:3]],
        "qemu": [DECLARATIONS + b"\0" + LOG, DECLARATIONS + b"\0" + simpletrace(SIMPLE),
                 b"\0" + "2026-01-02T03:04:05.5Z a_b x=1 y 2.5\r\n".encode("utf-16")],
    }
    for number, seed in enumerate(seeds[kind]):
        assert isinstance(seed, bytes)
        (folder / str(number)).write_bytes(seed)


if __name__ == "__main__":
    write_seeds(sys.argv[1], Path(sys.argv[2]))
