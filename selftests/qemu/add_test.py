#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: native suite=qemu
"""ktrace-add-to-qemu, on the parts of Debian's source trees that it looks at."""

import os
import sys
from itertools import product
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[1] / "guest"))

from guest import CACHE  # noqa: E402
from support import BUILD, RELEASES, run, run_cases, same  # noqa: E402

ADD = BUILD / "ktrace-add-to-qemu"
PARTS = ("trace", "scripts/tracetool", "scripts/tracetool.py", "meson_options.txt",
         "hmp-commands.hx", "include/monitor/hmp.h")


def copy_tree(release):
    os.mkdir("tree")
    run("env", "-C", CACHE / f"sources/qemu-{release}", "cp", "-r", "--parents", *PARTS,
        Path("tree").resolve())
    return contents()


def files():
    return [path for path in Path("tree").rglob("*") if path.is_file()]


def contents():
    return {str(path): path.read_bytes() for path in files()}


def tracetool(*words, **expected):
    return run(sys.executable, "-B", "tree/scripts/tracetool.py", "--backend=ktrace", "--group=all",
               "--format=c", *words, "out.c", **expected)


def a_second_run_touches_nothing_and_remove_undoes_all(release):
    original = copy_tree(release)
    run(ADD, "tree")
    assert contents() != original
    times = [path.stat().st_mtime_ns for path in files()]
    run(ADD, "tree")
    same([path.stat().st_mtime_ns for path in files()], times)
    run(ADD, "--remove", "tree")
    assert contents() == original


def a_tree_that_differs_is_refused_whole(release):
    copy_tree(release)
    run("sed", "-i", "s/trace_init_file/trace_open_file/", "tree/trace/control.c")
    before = contents()
    message = run(ADD, "tree", status=1).stderr
    assert "trace/control.c" in message and "trace_init_file" in message, message
    assert contents() == before
    assert "not the top of a QEMU source tree" in run(ADD, "tree/trace", status=1).stderr


def the_events_of_every_target_and_device_get_a_site(release):
    copy_tree(release)
    run(ADD, "tree")
    paths = sorted((CACHE / f"sources/qemu-{release}").rglob("trace-events"))
    lines = [line.strip() for path in paths for line in path.read_text().splitlines()]
    declared = [line for line in lines if line and not line.startswith(("#", "disable "))]
    assert len(declared) > 3000
    tracetool(*paths)
    same(Path("out.c").read_text().count("KTRACE_SITE_INIT"), len(declared))

    Path("events").write_text('\nwrong(int x) "%s"\n')
    assert tracetool("events", status=1).stderr.startswith("events:2: '%s' in the format needs")


run_cases(list(product([a_second_run_touches_nothing_and_remove_undoes_all,
                        a_tree_that_differs_is_refused_whole,
                        the_events_of_every_target_and_device_get_a_site], RELEASES)))
