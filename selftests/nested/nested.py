# SPDX-License-Identifier: MIT
"""Boot a Linux guest under KVM inside a test guest, and run commands in it.

    with nested.Machine(nested.disk(nested.loop_device(64 << 20))) as vm:
        requests = nested.parse_requests(vm.run("diskload -j 4 -n 400 /dev/vda"))

The nested guest has busybox and progs/diskload. Commands and their output cross its serial
console, where each character costs an exit to the VMM. With host_files, it runs the host's
programs instead, from their usual paths, and starts each command in the folder vm.share, which
both sides can write. The test guest should be an icount one, since the stock emulator hangs a
nested Linux once in a few thousand interrupts.
"""

import contextlib
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "guest"))

import guest  # noqa: E402

# Where Debian's kernels cannot be fetched, both guests boot the machine's own.
KERNEL = guest.Guest("host" if os.environ.get("KTRACE_TEST_KERNEL") == "host" else "6.12")
# Most of these skip calibrations and self-tests, which take minutes under two emulations.
CMDLINE = ("console=ttyS0 quiet oops=panic panic=-1 tsc=reliable no_timer_check lpj=4000000"
           " tsc_early_khz=1000000 pci=lastbus=0 i8042.noaux i8042.nokbd mitigations=off"
           " cryptomgr.notests initcall_blacklist=init_kprobe_trace rcupdate.rcu_expedited=1")
STATUS = re.compile(rb"\n@status (\d+)\n")
SECONDS = 300


class NestedError(Exception):
    """The nested guest ended or did not answer, or a command in it failed."""


@dataclass(frozen=True)
class Request:
    """A line of diskload's output. The times are nanoseconds of the nested CLOCK_MONOTONIC."""
    index: int
    pid: int
    direction: str
    sector: int
    size: int
    start: int
    duration: int


def parse_requests(output: str) -> list[Request]:
    rows = [line.split() for line in output.splitlines() if not line.startswith("#")]
    return [Request(int(index), int(pid), direction, *map(int, numbers))
            for index, pid, direction, *numbers in rows]


def loop_device(size: int) -> str:
    """A new block device of that many bytes, in the test guest's memory."""
    root = Path(os.environ["KTRACE_TEST_KERNEL_DIR"], "root")
    subprocess.run(["modprobe", "-d", root, "loop"], check=True)
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(size)
        device = subprocess.check_output(["losetup", "--find", "--show", file.name], text=True)
    return device.strip()


def disk(path: str | Path, name: str = "a", aio: str = "io_uring",
         iothread: bool = True) -> list[str]:
    """QEMU's options for a virtio disk on a block device. The first is /dev/vda."""
    options = ["-blockdev",
               f"driver=host_device,filename={path},node-name={name},cache.direct=on,aio={aio}"]
    device = f"virtio-blk-pci,drive={name}"
    if iothread:
        options += ["-object", f"iothread,id=io-{name}"]
        device += f",iothread=io-{name}"
    return [*options, "-device", device]


def real_seconds() -> int:
    """The host's time. Under icount every other clock counts instructions."""
    return int(Path("/sys/class/rtc/rtc0/since_epoch").read_text())


class Machine:
    """A nested guest, which runs from the start of a with block to its end.

    qemu is the command that the options are added to, so it may start with a wrapper such as
    trace-cmd record. process is that command's process, and pid is QEMU's own.
    """

    def __init__(self, options: Sequence[str] = (), qemu: Sequence[str] = ("qemu-system-x86_64",),
                 name: str = "nested", cpus: int = 1, memory: str = "384M",
                 host_files: bool = False, modules: Sequence[str] = (),
                 seconds: int = SECONDS) -> None:
        self.command = [*qemu, "-name", f"guest={name},debug-threads=on", "-smp", str(cpus),
                        "-m", memory, *options]
        self.host_files = host_files
        self.modules = modules
        self.boot_seconds = seconds

    def __enter__(self) -> "Machine":
        """On rare occasions the emulator garbles the nested CPU's flags, and a boot crashes."""
        try:
            self.boot()
        except NestedError:
            if b"Kernel panic" not in self.received:
                raise
            print("# The nested kernel crashed while it booted, so it is booted again.",
                  file=sys.stderr)
            self.boot()
        return self

    def boot(self) -> None:
        self.received = b""
        with contextlib.ExitStack() as stack:
            self.work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nested-")))
            self.share = self.work / "share"
            self.share.mkdir()
            self.input = self.open_fifo("console.in", stack)
            self.output = self.open_fifo("console.out", stack)
            with open(self.work / "log", "wb") as log:
                self.process = subprocess.Popen(
                    [*self.command, *self.boot_options()], stdin=subprocess.DEVNULL, stdout=log,
                    stderr=log, preexec_fn=guest.die_with_parent)
            stack.callback(self.stop)
            self.wait_until_ready()
            self.cleanup = stack.pop_all()

    def wait_until_ready(self) -> None:
        self.wait(self.boot_seconds)

    def __exit__(self, *exception: object) -> None:
        self.cleanup.close()

    @property
    def pid(self) -> int:
        return int((self.work / "pid").read_text())

    @property
    def log(self) -> str:
        """What QEMU and its wrapper have printed."""
        return guest.read_text(self.work / "log")

    def thread(self, name: str) -> int:
        tasks = Path(f"/proc/{self.pid}/task").iterdir()
        return next(int(t.name) for t in tasks if (t / "comm").read_text().strip() == name)

    def open_fifo(self, name: str, stack: contextlib.ExitStack) -> int:
        os.mkfifo(self.work / name)
        fd = os.open(self.work / name, os.O_RDWR)
        stack.callback(os.close, fd)
        return fd

    def make_initramfs(self) -> Path:
        build = Path(os.environ["KTRACE_TEST_BUILD"])
        diskload = build / "selftests/nested/progs/diskload"
        modules = ["virtio_pci", "virtio_blk", *self.modules]
        settings = {"PATH": "/bin"}
        if self.host_files:
            modules += ["9pnet_virtio", "9p"]
            settings = {"PATH": f"{build}:{diskload.parent}:{guest.SYSTEM_PATH}",
                        "SHARE": str(self.share)}
        tree = self.work / "initramfs"
        guest.start_initramfs(tree, KERNEL, Path(__file__).with_name("init"), modules)
        shutil.copy(diskload, tree / "bin")
        (tree / "settings").write_text(
            "export " + shlex.join(f"{name}={value}" for name, value in settings.items()))
        return guest.pack_initramfs(tree)

    def boot_options(self) -> list[str]:
        options = ["-accel", "kvm", "-cpu", "host", "-nodefaults", "-nic", "none",
                   "-display", "none", "-no-reboot", "-pidfile", f"{self.work}/pid",
                   "-serial", f"pipe:{self.work}/console", "-kernel", str(KERNEL.image),
                   "-initrd", str(self.make_initramfs()), "-append", CMDLINE]
        return options + guest.export_options(self.share) if self.host_files else options

    def start(self, command: str) -> None:
        """Start a shell command, whose output wait() then returns."""
        os.write(self.input, command.encode() + b"\0")

    def receive(self, seconds: float) -> None:
        if select.select([self.output], [], [], seconds)[0]:
            self.received += os.read(self.output, 65536)

    def wait(self, seconds: int = SECONDS) -> str:
        """The output of the command that was started. The bound is in real seconds."""
        deadline = real_seconds() + seconds
        while not (match := STATUS.search(self.received)):
            if self.process.poll() is not None:
                self.receive(0)
                raise self.error(f"ended with status {self.process.returncode}")
            if real_seconds() > deadline:
                raise self.error(f"did not answer in {seconds} s")
            # A pause gathers the characters, which come one at a time.
            time.sleep(0.05)
            self.receive(0.2)
        output = self.received[:match.start()].decode(errors="replace")
        self.received = self.received[match.end():]
        if int(match[1]):
            raise NestedError(f"a nested command ended with status {int(match[1])}:\n{output}")
        return output

    def run(self, command: str, seconds: int = SECONDS) -> str:
        self.start(command)
        return self.wait(seconds)

    def error(self, problem: str) -> NestedError:
        console = self.received[-4000:].decode(errors="replace")
        return NestedError(f"the nested guest {problem}\n{console}\n{self.log}")

    def stop(self) -> None:
        """End QEMU in good order, and wait for its wrapper to finish."""
        if self.process.poll() is None:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                os.kill(self.pid, signal.SIGTERM)
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
