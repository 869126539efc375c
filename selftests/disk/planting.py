# SPDX-License-Identifier: MIT
"""A nested Linux guest whose disks can be made slow in known ways, and what ktrace says of them."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "nested"))

import nested  # noqa: E402

MIB = 1 << 20
# Loads keep below this sector. From it on, the host's disk is slow.
SLOW_SECTOR = 65536
SECTORS = 2 * SLOW_SECTOR
FAULT_MS = 80
CAUSES = ("disk", "held", "cpu_wait", "stopped", "guest")
# The x2APIC's task priority. This one masks the devices' vectors, and not the timer's.
SET_PRIORITY = r"printf '\{:o}\0\0\0\0\0\0\0' | dd of=/dev/cpu/0/msr bs=8 seek=257 2>/dev/null"

Json = dict[str, Any]
os.environ["PATH"] = os.environ["KTRACE_TEST_BUILD"] + ":" + os.environ["PATH"]


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def load_module(name: str) -> None:
    run("modprobe", "-d", Path(os.environ["KTRACE_TEST_KERNEL_DIR"], "root"), name)


def slow_device(name: str) -> str:
    """A device whose second half delays each request."""
    load_module("dm_delay")
    loop = nested.loop_device(SECTORS * 512)
    table = (f"0 {SLOW_SECTOR} linear {loop} 0\n"
             f"{SLOW_SECTOR} {SLOW_SECTOR} delay {loop} {SLOW_SECTOR} {FAULT_MS}\n")
    subprocess.run(["dmsetup", "create", "--noudevsync", name], input=table, text=True, check=True)
    run("dmsetup", "mknodes")
    return f"/dev/mapper/{name}"


def kernel_name(device: str) -> str:
    number = os.stat(device).st_rdev
    return Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve().name


@dataclass
class Disk:
    """guest is its name in the nested guest, and host the device behind it."""
    guest: str
    host: str
    iothread: str = ""

    def reads(self) -> int:
        return int(Path("/sys/block", kernel_name(self.host), "stat").read_text().split()[0])


@dataclass
class Trial:
    """What was planted, how the guest timed its slowest requests, and what the report says."""
    planted: str | None
    slowest: list[nested.Request]
    answer: Json
    detail: Json

    @property
    def cause(self) -> str:
        return str(self.answer["cause"]["kind"])

    @property
    def is_right(self) -> bool:
        """A stall delays all requests in flight alike, so any of those is the right one."""
        longest = self.slowest[-1].duration
        delayed = [r.sector for r in self.slowest if r.duration > 0.9 * longest]
        cause = self.answer["cause"]
        found = {"device": cause.get("device"), "holder": cause.get("holder", {}).get("tid"),
                 "pid": cause.get("thread", {}).get("pid")}
        return (self.cause == self.planted and self.answer["args"].get("sector") in delayed
                and all(found[key] == value for key, value in self.detail.items()))

    def __str__(self) -> str:
        last = self.slowest[-1]
        return (f"planted {self.planted} {self.detail}: the guest timed sector {last.sector} at "
                f"{last.duration} ns; the report has {self.answer['args']} at "
                f"{self.answer['total']} ns, {self.answer['cause']}")


class Bench:
    """A running VM with a disk on QEMU's thread pool, one on io_uring and one on a back end."""

    def __init__(self, vm: nested.Machine, disks: dict[str, Disk], back_end: int) -> None:
        self.vm = vm
        self.disks = disks
        self.back_end = back_end
        self.trace = vm.work / "vm.ktrace"
        self.said = ""

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        command = ["ktrace", "record", "--vmm", str(self.vm.pid), "--force", "-o", str(self.trace)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
            assert recorder.stderr
            self.said = ""
            try:
                while "Ctrl-C" not in self.said:
                    line = recorder.stderr.readline()
                    assert line, self.said
                    self.said += line
                yield
            finally:
                recorder.send_signal(signal.SIGINT)
                self.said += recorder.stderr.read()
        assert recorder.returncode == 0, self.said

    def report(self, *options: str) -> Json:
        result: Json = json.loads(run("ktrace", "report", "--format", "json", *options, self.trace))
        return result

    def hog(self, disk: Disk) -> None:
        """Keep the disk's iothread from the only CPU that it may use."""
        iothread = self.vm.thread(disk.iothread)
        os.sched_setaffinity(iothread, {1})
        os.sched_setaffinity(0, {1})
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
        until = time.monotonic() + FAULT_MS / 1000
        while time.monotonic() < until:
            pass
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        for thread in 0, iothread:
            os.sched_setaffinity(thread, {0, 1})

    def stop_back_end(self, disk: Disk) -> None:
        os.kill(self.back_end, signal.SIGSTOP)
        time.sleep(FAULT_MS / 1000)
        os.kill(self.back_end, signal.SIGCONT)

    def trial(self, cause: str | None, aio: str, seed: int) -> Trial:
        """Plant a cause, or none, at a seeded place among the reads of four processes."""
        chance = random.Random(seed)
        index = chance.randrange(40, 100)
        disk = self.disks["vhost-user" if cause == "stopped" else aio]
        load = f"diskload -j 4 -n 300 -s {seed} -r 0:{SLOW_SECTOR // 2} /dev/{disk.guest}"
        detail: Json = {}
        act: Callable[[Disk], None] | None = None
        if cause == "disk":
            load += f" {index}:read:{SLOW_SECTOR + 8 * chance.randrange(4096)}:4096"
            detail = {"device": kernel_name(disk.host)}
        elif cause == "held":
            sector = SLOW_SECTOR // 2 + 8 * chance.randrange(1024)
            load += f" {index}:write:{sector + 16384}:{MIB // 4} {index + 4}:write:{sector}:4096"
        elif cause == "cpu_wait":
            act, detail = self.hog, {"holder": os.getpid()}
        elif cause == "stopped":
            act, detail = self.stop_back_end, {"pid": self.back_end}
        elif cause == "guest":
            reads = f"awk '{{ print $1 }}' /sys/block/{disk.guest}/stat"
            load = (f"n=$({reads}); {load} -p 500 & "
                    f"while [ $({reads}) -lt $((n + {index})) ]; do :; done; "
                    f"{SET_PRIORITY.format(0xd0)}; usleep {FAULT_MS}000; "
                    f"{SET_PRIORITY.format(0)}; wait")
        with self.recording():
            due = disk.reads() + index
            self.vm.start(f"({load}) >timings; grep -v '#' timings | sort -nk7 | tail -n 5")
            while act and disk.reads() < due:
                time.sleep(0.001)
            if act:
                act(disk)
            slowest = nested.parse_requests(self.vm.wait())
        return Trial(cause, slowest, self.report()["slowest"][0], detail)


def drive(name: str, device: str, aio: str) -> list[str]:
    """Writes are throttled: after one of 256 KiB, the next waits for about 150 ms."""
    return ["-drive", f"file={device},if=none,id={name},format=raw,cache=none,aio={aio},"
            f"throttling.bps-write={MIB}", "-object", f"iothread,id={name}",
            "-device", f"virtio-blk-pci,drive={name},iothread={name}"]


@contextlib.contextmanager
def storage_daemon(device: str) -> Iterator[tuple[int, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        socket, pidfile = Path(folder, "socket"), Path(folder, "pid")
        with subprocess.Popen(
                ["qemu-storage-daemon", "--blockdev",
                 f"driver=host_device,filename={device},node-name=a,cache.direct=on", "--export",
                 f"vhost-user-blk,id=a,node-name=a,writable=on,addr.type=unix,addr.path={socket}",
                 "--pidfile", pidfile]) as daemon:
            try:
                while not pidfile.exists():
                    assert daemon.poll() is None
                    time.sleep(0.05)
                yield daemon.pid, socket
            finally:
                daemon.kill()


@contextlib.contextmanager
def bench(options: Sequence[str] = (), qemu: Sequence[str] = ("qemu-system-x86_64",),
          has_back_end: bool = True, cpus: int = 1) -> Iterator[Bench]:
    """The disks of options come after vda, vdb and the back end's vdc."""
    disks = {"threads": Disk("vda", slow_device("threads"), "IO a"),
             "io_uring": Disk("vdb", slow_device("io_uring"), "IO b")}
    given = [*drive("a", disks["threads"].host, "threads"),
             *drive("b", disks["io_uring"].host, "io_uring")]
    with contextlib.ExitStack() as stack:
        stack.callback(run, "dmsetup", "remove", "--noudevsync", "--retry", *disks)
        pid = 0
        if has_back_end:
            disks["vhost-user"] = Disk("vdc", nested.loop_device(SECTORS * 512))
            pid, socket = stack.enter_context(storage_daemon(disks["vhost-user"].host))
            given += ["-object", "memory-backend-memfd,id=ram,size=384M,share=on",
                      "-machine", "memory-backend=ram", "-chardev", f"socket,id=c,path={socket}",
                      "-device", "vhost-user-blk-pci,chardev=c,num-queues=1"]
        vm = stack.enter_context(nested.Machine([*given, *options], qemu, name="shop", cpus=cpus,
                                                modules=("msr", "virtio_scsi", "sd_mod")))
        yield Bench(vm, disks, pid)


def score(trials: Sequence[Trial]) -> None:
    """At least 19 in 20 are right, and the others are unknown: none has a wrong cause."""
    for trial in trials:
        print(f"# {'right' if trial.is_right else 'MISSED'}: {trial}", flush=True)
    assert 20 * sum(trial.is_right for trial in trials) >= 19 * len(trials)
    assert all(trial.cause in (trial.planted, "unknown") for trial in trials)


def run_cases(bench: Bench, cases: Sequence[Callable[[Bench], None]]) -> None:
    print(f"1..{len(cases)}", flush=True)
    for number, case in enumerate(cases, 1):
        try:
            case(bench)
            print(f"ok {number} {case.__name__}", flush=True)
        except AssertionError as error:
            print("".join(f"# {line}\n" for line in str(error).splitlines()), end="")
            print(f"not ok {number} {case.__name__}", flush=True)
