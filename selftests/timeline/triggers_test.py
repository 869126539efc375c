#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: 6.12 icount cpus=1
"""Triggers save the very kernel events that a plain recording has in their windows.

This program makes the events itself, and numbers them by the argument of a system call.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time

sys.dont_write_bytecode = True

from checks import BUILD, case, dump, pick, run_cases, same  # noqa: E402

MS = 10**6
FIRST = 5000000  # no process has so high an ID
STEPS = 900
FIRING = (300, 310, 750)
EVENTS = "syscalls:sys_enter_getsid,syscalls:sys_enter_getpgid"
# Each recorder's copy of an event has its own time.
SKEW = 20000


@contextlib.contextmanager
def recording(name, *options):
    command = [BUILD / "ktrace", "record", "-o", name, "-e", EVENTS, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        try:
            assert "Ctrl-C" in recorder.stderr.readline()
            yield
        finally:
            recorder.send_signal(signal.SIGINT)
            said = recorder.stderr.read()
    assert not recorder.returncode, said


def record(*options):
    """Returns the events of a plain recording, and those of one with these options."""
    with recording("all"), recording("some", *options):
        for step in range(STEPS):
            for call in (os.getsid, os.getpgid) if step in FIRING else (os.getsid,):
                with contextlib.suppress(ProcessLookupError):
                    call(FIRST + step)
            time.sleep(0.001)
    everything = dump("-t", "wall", "all")
    same(len(everything), STEPS + len(FIRING))
    return everything, dump("-t", "wall", "some")


def content(events):
    return pick(events, "name", "args", "pid", "tid", "comm", "cpu")


def times_of(events, name):
    return [event["ts"] for event in events if event["name"] == name]


def check_window(window, everything, since, until):
    start = content(everything).index(content(window)[0])
    end = start + len(window)
    same(content(window), content(everything[start:end]))
    assert everything[start - 1]["ts"] - SKEW < since <= everything[start]["ts"] + SKEW, window[0]
    assert everything[end - 1]["ts"] - SKEW <= until < everything[end]["ts"] + SKEW, window[-1]
    for ours, theirs in zip(window, everything[start:end], strict=True):
        assert abs(ours["realtime"] - theirs["realtime"]) < MS, (ours, theirs)


@case
def windows_that_overlap_run_together_and_a_break_parts_the_others():
    everything, saved = record("--trigger", "sys_enter_getpgid", "--before", "50ms", "--after",
                               "20ms", "--windows", "all")
    fired = times_of(everything, "sys_enter_getpgid")
    kinds = pick(saved, "kind")
    same(kinds.count("lost"), 1)
    gap = kinds.index("lost")
    check_window(saved[:gap], everything, fired[0] - 50 * MS, fired[1] + 20 * MS)
    check_window(saved[gap + 1:], everything, fired[2] - 50 * MS, fired[2] + 20 * MS)


@case
def a_window_that_ends_at_once_has_the_event_that_fired():
    everything, saved = record("--trigger", "sys_enter_getsid", "--where", f"pid == {FIRST + 600}",
                               "--before", "100ms", "--after", "0s")
    fired = times_of(everything, "sys_enter_getsid")[600]
    same(saved[-1]["args"]["pid"], FIRST + 600)
    check_window(saved, everything, fired - 100 * MS, fired)


@case
def a_slow_pair_of_kernel_events_fires():
    everything, saved = record("--trigger", "request>5ms", "--from", "sys_enter_getpgid", "--to",
                               "sys_enter_getpgid", "--before", "30ms", "--after", "300ms")
    fired = times_of(everything, "sys_enter_getpgid")
    check_window(saved, everything, fired[0] - 30 * MS, fired[1] + 300 * MS)


@case
def a_count_keeps_the_first_events():
    everything, saved = record("-n", "305")
    same(content(saved), content(everything[:305]))


run_cases()
