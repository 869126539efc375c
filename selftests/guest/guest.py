#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Boot a kernel from the cache under QEMU's emulation, and run a command of the host in it.

The guest sees the host's files read-only, and has its own /tmp, /run and /dev/shm. The exit
status is the command's, or 125 if the guest did not boot, timed out or logged a kernel fault.
"""

import argparse
import ctypes
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("KTRACE_CACHE")
             or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ktrace")
EMULATOR = CACHE / "emulator/qemu-system-x86_64"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# Where the guest sees the one folder that it can write for the host.
SHARE = "/run/guest/share"
BOOT_SECONDS = 300
GUEST_FAILED = 125
PR_SET_PDEATHSIG = 1
MODULE_READERS = {".ko": ("cat",), ".xz": ("xz", "-dc"), ".zst": ("zstd", "-dc"),
                  ".gz": ("gzip", "-dc")}

# loglevel=5 puts warnings on the console, which is the log that is searched for faults.
# The last two are for speed: switching a kernel event off waits for an RCU grace period.
CMDLINE = ("loglevel=5", "panic=-1", "oops=panic", "mitigations=off", "rcupdate.rcu_expedited=1")
FAULT = re.compile(r"WARNING:|\bBUG\b|Oops|UBSAN:|Kernel panic|blocked for more than"
                   r"|new suspected memory leak")


@dataclass(frozen=True)
class Architecture:
    qemu: tuple[str, ...]
    cmdline: tuple[str, ...]
    modules: tuple[str, ...]


# A kernel's folder may hold a file "arch" that picks a row, and for it a "busybox" and a
# "system" whose programs take the place of the host's.
ARCHITECTURES = {
    "x86_64": Architecture(
        qemu=("qemu-system-x86_64", "-M", "q35", "-cpu", "EPYC,+svm,+npt"),
        cmdline=("console=ttyS0", "tsc=reliable", "no_timer_check"),
        modules=("virtio_pci", "9pnet_virtio", "9p", "kvm_amd")),
    "arm64": Architecture(
        qemu=("qemu-system-aarch64", "-M", "virt", "-cpu", "neoverse-n1"),
        cmdline=("console=ttyAMA0",),
        modules=("virtio_pci", "9pnet_virtio", "9p")),
}


class GuestError(Exception):
    """The guest itself failed, whatever the command did."""


@dataclass(frozen=True)
class Guest:
    kernel: str = "6.12"
    build: Path = SOURCE / "build"
    cmdline: tuple[str, ...] = ()  # words to add; -WORD takes a default one away
    cpus: int = 2
    memory: str = "2G"
    load_module: bool = True
    parallel: bool = False
    icount: bool = False  # the clock counts instructions
    mended: bool = False  # the emulator from the cache, which can nest Linux

    @property
    def folder(self) -> Path:
        return CACHE / "kernels" / self.kernel

    @property
    def image(self) -> Path:
        unpacked = self.folder / "vmlinux"
        return unpacked if unpacked.exists() else self.folder / "vmlinuz"

    @property
    def module(self) -> Path:
        return self.build.resolve() / "kmod" / self.kernel / "ktrace.ko"

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[read_text(self.folder / "arch").strip() or "x86_64"]


def read_text(path: Path) -> str:
    """A file's text; one that the guest never came to write is empty."""
    try:
        return path.read_text(errors="replace")
    except FileNotFoundError:
        return ""


def find_program(name: str) -> str:
    path = shutil.which(name, path=f"{SYSTEM_PATH}:{os.environ.get('PATH', '')}")
    if not path:
        raise GuestError(f"{name} is not installed; 'make guest' sets up what a guest needs")
    return path


def module_files(guest: Guest, names: Sequence[str]) -> list[Path]:
    """Those modules and what they need, in load order; none if the kernel has all built in."""
    root = guest.folder / "root"
    releases = list(root.glob("lib/modules/*"))
    if not releases:
        return []
    lines = subprocess.check_output(
        [find_program("modprobe"), "-C", "/dev/null", "-d", root, "-S", releases[0].name,
         "--show-depends", "-a", *names], text=True)
    return [Path(path) for path in dict.fromkeys(re.findall(r"^insmod (.*\.ko\S*)", lines, re.M))]


def job_script(guest: Guest, command: Sequence[str]) -> str:
    environment = {
        "PATH": SYSTEM_PATH, "HOME": "/tmp", "LANG": "C.UTF-8",
        "KTRACE_TEST_SRC": SOURCE, "KTRACE_TEST_BUILD": guest.build.resolve(),
        "KTRACE_TEST_KO": guest.module, "KTRACE_TEST_KERNEL": guest.kernel,
        "KTRACE_TEST_KERNEL_DIR": guest.folder, "KTRACE_CACHE": CACHE.resolve(),
    }
    exports = shlex.join(f"{name}={value}" for name, value in environment.items())
    load = 'insmod "$KTRACE_TEST_KO"' if guest.load_module else "true"
    # Debian's busybox prefers its own applets; /usr/bin/env finds the host's programs.
    return f"""export {exports}
exec </dev/null >>{SHARE}/stdout 2>>{SHARE}/stderr
if cd {shlex.quote(os.getcwd())} && {load}; then
    : >{SHARE}/started
    /usr/bin/env -- {shlex.join(command)}
    echo $? >{SHARE}/status
fi
/run/guest/busybox reboot -f
"""


def start_initramfs(tree: Path, guest: Guest, init: Path, modules: Sequence[str]) -> None:
    """Fill a new folder with busybox, a first program, and modules numbered in load order."""
    for name in ("bin", "dev", "host", "root", "modules"):
        (tree / name).mkdir(parents=True)
    busybox = guest.folder / "busybox"
    shutil.copy(busybox if busybox.exists() else find_program("busybox"), tree / "bin/busybox")
    shutil.copy(init, tree / "init")
    for index, path in enumerate(module_files(guest, modules)):
        (tree / f"modules/{index:02}.ko").write_bytes(
            subprocess.check_output([*MODULE_READERS[path.suffix], path]))


def pack_initramfs(tree: Path) -> Path:
    archive = tree.with_suffix(".cpio")
    names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    subprocess.run([find_program("cpio"), "--quiet", "-o", "-H", "newc", "-R", "0:0",
                    "-O", archive], input=names, text=True, cwd=tree, check=True)
    return archive


def make_initramfs(guest: Guest, command: Sequence[str], work: Path) -> Path:
    tree = work / "initramfs"
    start_initramfs(tree, guest, Path(__file__).with_name("init"), guest.architecture.modules)
    visible = {SOURCE, guest.build.resolve(), CACHE.resolve(), Path.cwd()}
    (tree / "visible").write_text("".join(f"{p}\n" for p in sorted(visible) if p.is_dir()))
    if (guest.folder / "system").exists():
        (tree / "system").write_text(str((guest.folder / "system").resolve()))
    (tree / "job").write_text(job_script(guest, command))
    return pack_initramfs(tree)


def export_options(share: Path) -> list[str]:
    """QEMU's options that offer all files read-only as "host", and one folder as "share"."""
    export = "local,security_model=none,multidevs=remap"
    return ["-virtfs", f"{export},mount_tag=host,path=/,readonly=on",
            "-virtfs", f"{export},mount_tag=share,path={str(share).replace(',', ',,')}"]


def qemu_command(guest: Guest, initramfs: Path, share: Path) -> list[str]:
    program, *machine = guest.architecture.qemu
    words = [word for word in (*guest.architecture.cmdline, *CMDLINE, *guest.cmdline)
             if not word.startswith("-") and f"-{word}" not in guest.cmdline]
    # With a thread a CPU, QEMU 7.2 can run a stale breakpoint of code that the kernel has just
    # patched, as switching a tracepoint does. So only tests of races ask for that.
    threads = "multi" if guest.parallel and not guest.kernel.startswith("debug") else "single"
    if guest.icount:
        machine += ["-icount", "shift=0"]
    return [
        str(EMULATOR) if guest.mended else find_program(program), *machine,
        "-accel", f"tcg,thread={threads}",
        "-smp", str(guest.cpus), "-m", guest.memory,
        "-nodefaults", "-display", "none", "-no-reboot", "-serial", f"file:{share}/console",
        "-kernel", str(guest.image), "-initrd", str(initramfs),
        "-append", " ".join(words), *export_options(share),
    ]


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def watch(qemu: "subprocess.Popen[bytes]", share: Path, timeout: float,
          poll: Callable[[], None]) -> str | None:
    """Wait for QEMU to end; return what took too long, if something did."""
    started = False
    deadline = time.monotonic() + BOOT_SECONDS
    while qemu.poll() is None:
        if not started and (share / "started").exists():
            started = True
            deadline = time.monotonic() + timeout
        if time.monotonic() > deadline:
            return f"timed out after {timeout:g} s" if started else "did not boot in time"
        poll()
        time.sleep(0.05)
    return None


def verdict(share: Path, problem: str | None) -> int:
    log = read_text(share / "console").splitlines()
    faults = [index for index, line in enumerate(log) if FAULT.search(line)]
    status = read_text(share / "status").strip()
    if not problem and not (share / "started").exists():
        problem = "did not boot, or could not load the module"
    if not problem and faults:
        problem = "logged a kernel fault"
    if not problem and not status:
        problem = "stopped before the command ended"
    if problem:
        excerpt = log[max(faults[0] - 3, 0):][:100] if faults else log[-30:]
        excerpt += [line for line in read_text(share / "qemu").splitlines()
                    if "TCG doesn't support requested feature" not in line]
        raise GuestError("\n".join([f"the guest {problem}", *excerpt]))
    return int(status)


def run(guest: Guest, command: Sequence[str], share: Path, timeout: float,
        poll: Callable[[], None]) -> int:
    """Return the command's status, and call poll() now and then meanwhile.

    The files stdout, stderr and console (the kernel's log) grow in share as it runs.
    """
    if not guest.image.exists():
        raise GuestError(f"no kernel in {guest.folder}; run 'make guest K={guest.kernel}'")
    if guest.icount and guest.parallel:
        raise GuestError("the emulator cannot count instructions with a thread for each CPU")
    if guest.mended and not EMULATOR.exists():
        raise GuestError(f"no {EMULATOR}; run 'make guest ICOUNT=1'")
    if guest.load_module and not guest.module.exists():
        raise GuestError(f"no {guest.module}; run 'make guest K={guest.kernel}'")
    with tempfile.TemporaryDirectory(prefix="ktrace-guest-") as work, \
            open(share / "qemu", "wb") as messages:
        argv = qemu_command(guest, make_initramfs(guest, command, Path(work)), share)
        with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=messages, stderr=messages,
                              preexec_fn=die_with_parent) as qemu:
            try:
                problem = watch(qemu, share, timeout, poll)
            finally:
                qemu.kill()
    poll()
    return verdict(share, problem)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-k", "--kernel", default=Guest.kernel,
        help="5.10, 6.1, 6.12 (the default), newest, host or debug")
    add("--build", type=Path, default=Guest.build, help="the build folder")
    add("--cmdline", default="", help="words for the kernel; --cmdline=-WORD drops a default")
    add("--parallel", action="store_true",
        help="a thread for each CPU; switching a busy tracepoint can then crash the guest")
    add("--icount", action="store_true", help="each instruction takes 1 ns on the guest's clock")
    add("--mended", action="store_true", help="use the emulator that never hangs a nested Linux")
    add("--cpus", type=int, default=Guest.cpus)
    add("--memory", default=Guest.memory)
    add("--timeout", type=float, default=600, help="seconds for the command (600)")
    add("--no-module", action="store_true", help="do not load ktrace.ko")
    add("--keep", type=Path, metavar="DIR",
        help=f"copy the kernel's log, and what the command left in {SHARE}, to DIR")
    add("command", nargs="+")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    guest = Guest(args.kernel, args.build, tuple(args.cmdline.split()), args.cpus, args.memory,
                  not args.no_module, args.parallel, args.icount, args.mended)
    with tempfile.TemporaryDirectory(prefix="ktrace-share-") as share, \
            open(f"{share}/stdout", "w+b") as out, open(f"{share}/stderr", "w+b") as err:
        def relay() -> None:
            for source, sink in ((out, sys.stdout.buffer), (err, sys.stderr.buffer)):
                sink.write(source.read())
                sink.flush()

        try:
            return run(guest, args.command, Path(share), args.timeout, relay)
        except GuestError as error:
            print(f"guest {guest.kernel}: {error}", file=sys.stderr)
            return GUEST_FAILED
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
        finally:
            if args.keep:
                shutil.copytree(share, args.keep, dirs_exist_ok=True)


if __name__ == "__main__":
    sys.exit(main())
