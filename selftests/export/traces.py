# SPDX-License-Identifier: MIT
"""Makes traces of known events, exports them, and runs a file's test_* functions."""

import os
import struct
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any, Self

BUILD = Path(os.environ["KTRACE_TEST_BUILD"])
FORMATS = ["perfetto", "chrome", "uftrace", "ctf", "simpletrace", "folded"]
KINDS = ["instant", "print", "counter", "begin", "end", "flow_begin", "flow_step", "flow_end",
         "lost"]
USER, KERNEL, GUEST = range(3)
ASYNC, NESTED = 2, 8
START = 5_000_500_000
ALL_BYTES = bytes(range(256))
U64_MAX = 2**64 - 1
S64_MIN = -2**63
# A name that would break out of each format's quoting.
NASTY = b'a "b\\;\n}\x1b[2J\xff\xc3\xa9'

Values = dict[str | bytes, Any]


class Hex(int):
    pass


class Blob(bytes):
    pass


def text(value: str | bytes) -> str:
    return "x" + (value.encode() if isinstance(value, str) else value).hex()


def field(name: str | bytes, value: Any) -> str:
    if value is None:
        typed = "9 -"
    elif isinstance(value, (str, bytes)):
        typed = f"{10 if isinstance(value, Blob) else 9} {text(value)}"
    elif isinstance(value, float):
        typed = f"6 {struct.unpack('Q', struct.pack('d', value))[0]}"
    else:
        kind = {bool: 4, Hex: 3}.get(type(value), 2 if value < 0 else 1)
        typed = f"{kind} {value & U64_MAX}"
    return f" {text(name)} {typed}"


class Trace:
    """Times count from START. A thread's process is its tid without the last digit."""

    def __init__(self) -> None:
        self.lines: list[tuple[int, str]] = []

    def add(self, ts: int, kind: str, name: str, id: int = 0, args: Values | None = None, *,
            tid: int = 11, category: str = "blk", source: int = USER, flags: int = 0,
            vcpu: int = -1, instance: str = "", format: str = "", comm: str = "",
            old_boot: bool = False) -> Self:
        pid = tid // 10 * 10
        producer = {USER: pid, KERNEL: 0, GUEST: pid + 1}[source]
        args = args or {}
        self.lines.append((ts - (old_boot << 63),
                           f"{START + ts} {source} {KINDS.index(kind)} {flags} {old_boot:d} {pid} "
                           f"{tid} {vcpu} {producer} {id} {text(instance)} "
                           f"{text(comm or f't{tid}')} "
                           f"{text(category)} {text(name)} {text(format)} {len(args)}"
                           + "".join(field(*item) for item in args.items()) + "\n"))
        return self

    def span(self, began: int | None, ended: int | None, name: str, args: Values | None = None, *,
             end_tid: int = 0, end_args: Values | None = None, **more: Any) -> Self:
        id = len(self.lines) + 1
        if began is not None:
            self.add(began, "begin", name, id, args, **more)
        if end_tid:
            more["tid"] = end_tid
        if ended is not None:
            self.add(ended, "end", name, id, end_args, **more)
        return self

    def call(self, began: int | None, ended: int | None, name: str, **more: Any) -> Self:
        return self.span(began, ended, name, category="func", flags=NESTED, **more)

    def kvm(self, ts: int, name: str, args: Values | None = None, vcpu: int = 0) -> Self:
        return self.add(ts, "instant", name, 0, args, category="kvm", source=KERNEL, vcpu=vcpu,
                        tid=11 + vcpu)

    def switch(self, ts: int, previous: int, state: int, next: int) -> Self:
        return self.add(ts, "instant", "sched_switch", 0,
                        {"prev_comm": f"t{previous}", "prev_pid": previous, "prev_state": state,
                         "next_comm": f"t{next}", "next_pid": next},
                        category="sched", source=KERNEL, tid=previous)

    def wake(self, ts: int, waker: int, woken: int, name: str = "sched_waking") -> Self:
        return self.add(ts, "instant", name, 0, {"comm": f"t{woken}", "pid": woken},
                        category="sched", source=KERNEL, tid=waker)

    def disk_read(self, began: int, ended: int, sector: int, tid: int = 11) -> Self:
        """As the probes on a QEMU that is not built on ktrace give it."""
        steps: list[tuple[int, str, Values]] = [
            (began, "virtqueue_pop", {"vq": 16, "elem": 160, "in_num": 2, "out_num": 1}),
            (began + 1, "virtio_blk_handle_read",
             {"vdev": 32, "req": 160, "sector": sector, "nsectors": 1}),
            (ended, "virtio_blk_req_complete", {"req": 160})]
        for ts, name, args in steps:
            self.add(ts, "instant", name, 0, args, category="qemu", source=KERNEL, tid=tid)
        return self

    def save(self, path: str = "in.ktrace") -> str:
        lines = "".join(line for _, line in sorted(self.lines, key=lambda pair: pair[0]))
        with open(path, "wb") as file:
            subprocess.run([BUILD / "selftests/export/compose"], input=lines.encode(), stdout=file,
                           check=True)
        return path

    def export(self, format: str, *options: str) -> str:
        ktrace("export", "--format", format, "--force", "-o", format, *options, self.save())
        return format


def extremes() -> Trace:
    return Trace().add(0, "instant", "values", 0, {
        "all": ALL_BYTES, "max": U64_MAX, "min": S64_MIN, "gpa": Hex(U64_MAX), "on": True,
        "real": 0.1, "null": None, "blob": Blob(ALL_BYTES), "nan": float("nan")})


def run(*command: str | Path, status: int = 0, **more: Any) -> subprocess.CompletedProcess[bytes]:
    done = subprocess.run(command, capture_output=True, **more)
    assert done.returncode == status, (command, done.returncode, done.stderr)
    return done


def ktrace(*arguments: str | Path, **more: Any) -> subprocess.CompletedProcess[bytes]:
    return run(BUILD / "ktrace", *arguments, **more)


def same(got: object, wanted: object) -> None:
    assert got == wanted, f"\n   got {got!r}\nwanted {wanted!r}"


def main(names: dict[str, Any]) -> None:
    cases = {name[5:]: case for name, case in names.items() if name.startswith("test_")}
    failed = False
    print(f"1..{len(cases)}")
    for number, (name, case) in enumerate(cases.items(), 1):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                case()
                print(f"ok {number} {name}")
            except Exception:
                failed = True
                print("# " + traceback.format_exc()[-3000:].replace("\n", "\n# "))
                print(f"not ok {number} {name}")
    sys.exit(failed)
