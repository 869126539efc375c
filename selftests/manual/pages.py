# SPDX-License-Identifier: MIT
"""The manual's pages, and how the example that opens each one is tested.

A page's opening is all before its second heading. Its first sh block is the example, a c block is
the file vmm.c, and a text block shows the output. An example runs in a folder of its own, with
./vmm, a recording vm.ktrace, and the checkout's build/ and Documentation/.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

SOURCE = Path(os.environ["KTRACE_TEST_SRC"])
MANUAL = SOURCE / "Documentation"
sys.path.append(str(SOURCE / "selftests/timeline"))

from checks import BUILD, CASES, run  # noqa: E402

PATIENCE_SECONDS = 120


@dataclass
class Example:
    """Run from the page's text. Its output, and what the page shows of that, must match prints."""
    prints: str
    needs_guest: bool = False
    prepare: str = "true"
    then: str = "true"  # a command whose output is added
    beside_a_vm: bool = False
    interrupt_after: str = ""  # for an example that runs until Ctrl-C: a file that it writes


@dataclass
class Elsewhere:
    """An example that another test runs. The page must hold .shown, and that test .runs."""
    shown: str
    test: str
    runs: str


PAGES: dict[str, Example | Elsewhere] = {
    "api.md": Example(r"(?s)Block:popped .*sector=0x800.*sector 2048: ok"),
    "architecture.md": Example(r"blk:request +20 "),
    "choosing-events.md": Example(r"(?s)off +virtio:notify .*on +virtio:pop ", beside_a_vm=True),
    "control.md": Example(r"virtio:notify +queue=3"),
    "declared-events.md": Example(r"virtio_notify queue 3 addr 0xfee00000\n"),
    "dump.md": Example(r"\A(.* o- blk:request +flow=\w+ queue=1\n.* > blk:read +queue=1\n"
                       r".* < blk:read .*\n.* -o blk:completed .*\n)+\Z"),
    "export.md": Example(r"(?s)blk:read_begin.*completed\n", then="grep -ao completed vm.pftrace"),
    "file-format.md": Example(r"read.*queue"),
    "functions.md": Example(r"\| main\(\) {\n.*\|   square\(\);\n.*\| } /\* main"),
    "guests.md": Example(r"(?s)make_request\(\).*cpu_crash\(\)", needs_guest=True),
    "migrating.md": Example(r"\d+ blk Enter: read - \(queue: 1\)"),
    "module.md": Example(r"kvm_userspace_exit.*\n(.*\n){0,2}.* Vcpu Enter: port_", needs_guest=True,
                         prepare="rmmod ktrace"),
    "query.md": Example(r"0 +10 +\d+\n *1 +10 +\d{8,}\n"),
    "record.md": Example(r"20 +user +virtio:notify"),
    "report.md": Example(r"(?s)The \w+ blk:request of 20 took .*<html",
                         then="grep -i '<html' vm.html"),
    "safety.md": Example(r"misc:main +last words"),
    "timeline.md": Example(r"(?s)kvm:kvm_userspace_exit.*> Vcpu:port_.*kvm:kvm_entry",
                           needs_guest=True),
    "watch.md": Example(r'(?s)REQ/s.*\nvmm-\d+ .*"trigger": ?"request>50ms"', beside_a_vm=True,
                        interrupt_after="incidents/incidents.jsonl"),

    "contributing.md": Elsewhere("make lint", ".ci/run", "make lint"),
    "disk-requests.md": Elsewhere("ktrace record --vmm PID -o vm.ktrace",
                                  "selftests/disk/planting.py", '"ktrace", "record", "--vmm"'),
    "installing.md": Elsewhere("make install", "selftests/packaging/install_test.c",
                               'make("install"'),
    "qemu.md": Elsewhere("--enable-trace-backends=ktrace", "selftests/qemu/build-qemu.sh",
                         "--enable-trace-backends=ktrace"),
    "rust.md": Elsewhere("```rust\n", "selftests/rust/builds_test.c", "cargo test --frozen --doc"),
    "tutorial.md": Elsewhere("    $ ktrace record --vm", "selftests/report/vmm_test.c",
                             "Documentation/tutorial.md"),
}


def opening(page: str) -> str:
    return (MANUAL / page).read_text().split("\n## ")[0]


def block(page: str, language: str) -> str:
    match = re.search(rf"^```{language}\n(.*?)^```$", opening(page), re.M | re.S)
    return match[1] if match else ""


def furnish(page: str, example: Example) -> dict[str, str]:
    """Fills the current folder, and returns the example's environment."""
    here = Path.cwd()
    environment = os.environ | {"PATH": f"{here}/bin:{BUILD}:{os.environ['PATH']}",
                                "PKG_CONFIG_PATH": str(BUILD), "TMPDIR": str(here)}
    for folder in "bin", "build", "rings":
        Path(folder).mkdir(mode=0o700)
    for built in BUILD.glob("*ktrace*"):
        Path("build", built.name).symlink_to(built)
    Path("Documentation").symlink_to(MANUAL)
    Path("vmm.c").write_text(block(page, "c"))
    if example.needs_guest:
        # The guest's tests are root already.
        Path("bin/sudo").symlink_to("/usr/bin/env")
        Path("build/ktrace.ko").unlink(missing_ok=True)
        Path("build/ktrace.ko").symlink_to(os.environ["KTRACE_TEST_KO"])
        Path("vmm").symlink_to(BUILD / "ktrace-sample-vmm")
    else:
        shutil.copy(BUILD / "selftests/manual/progs/vmm", "vmm")
        run(BUILD / "ktrace", "record", "-o", "vm.ktrace", "--", "./vmm")
        environment["KTRACE_DIR"] = str(here / "rings")
    return environment


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


def run_script(script: str, environment: dict[str, str], interrupt_after: str = "") -> str:
    log, awaited = Path("output"), Path(interrupt_after)
    with log.open("w") as output:
        shell = subprocess.Popen(["bash", "-ec", f"trap : INT\n{script}"], env=environment,
                                 stdout=output, stderr=output, process_group=0)
    try:
        if interrupt_after:
            wait_for(lambda: shell.poll() is not None or
                     (awaited.exists() and awaited.stat().st_size), interrupt_after)
            if shell.poll() is None:
                os.killpg(shell.pid, signal.SIGINT)
        shell.wait(PATIENCE_SECONDS)
    finally:
        if shell.poll() is None:
            os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0, f"status {shell.returncode}:\n{script}\n{log.read_text()[-2000:]}"
    return log.read_text()


def check(page: str, example: Example) -> None:
    script, shown = block(page, "sh"), block(page, "text")
    assert script, f"{page} opens with no sh block"
    assert not shown or re.search(example.prints, shown), f"{page} shows other output"
    if not example.needs_guest:
        # As root, these two would switch on this machine's kernel events and probe its VMMs.
        script = re.sub(r"ktrace (top|watch)\b", r"\g<0> --no-kernel", script)
    environment = furnish(page, example)
    run_script(example.prepare, environment)
    vm = subprocess.Popen(["./vmm", "forever"], env=environment) if example.beside_a_vm else None
    try:
        if vm:
            wait_for(lambda: b"blk:read" in run(BUILD / "ktrace", "dump", env=environment).stdout,
                     "the VM's first event")
        output = run_script(script, environment, example.interrupt_after)
        output += run_script(example.then, environment)
    finally:
        if vm:
            vm.kill()
            vm.wait()
    assert re.search(example.prints, output), f"no {example.prints!r} in:\n{output[-2000:]}"


def add_examples(in_guest: bool) -> None:
    for page, example in PAGES.items():
        if isinstance(example, Example) and example.needs_guest == in_guest:
            case = partial(check, page, example)
            setattr(case, "__name__", f"the example of {page}")
            CASES.append(case)
